"""Has Towerforge's own model agent answer a task."""

from collections.abc import Callable
from pathlib import Path

from towerforge.bench import conversations
from towerforge.client.trainer import TrainerClient
from towerforge.errors import InputError, NotFoundError
from towerforge.freeform import Environment, Task
from towerforge.freeform.task import digest_of


def answer(
    task: Task,
    environment: Environment,
    trainer: Callable[[], TrainerClient],
    run: str,
    version: str,
    folder: Path,
) -> None:
    """From the picture that a language model gets. `version` tells one state of the run from another."""
    saved = conversations.resume(folder, task.name, digest_of(version, task.target))
    if saved.done:
        return
    try:
        program = trainer().write_model(environment.reset(task)[1].picture or b"", run=run).program
    except NotFoundError:
        raise
    except InputError as error:
        saved.refusal = str(error)
    else:
        saved.turns, saved.done = [conversations.Turn(answer=f"```js\n{program}```\n")], True
    conversations.save(folder, task.name, saved)
