"""Runs a benchmark: checks the targets, gets the models' answers, and scores all answers."""

import asyncio
import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import TypeVar

from towerforge.bench import agent, output_folder
from towerforge.bench.answers import AnswerFolder
from towerforge.bench.asking import Asker
from towerforge.bench.comparison import Comparison, Target
from towerforge.bench.results import Scorer
from towerforge.cli.arguments.model_options import ModelOptions
from towerforge.cli.setup import command_settings, services
from towerforge.cli.setup.reward_options import without_unused_network
from towerforge.cli.terminal import output
from towerforge.client import ScoreOptions
from towerforge.client.chat import ChatEndpoint
from towerforge.client.configured import client_of
from towerforge.client.trainer import TrainerClient
from towerforge.errors import ConflictError, DeniedError, InputError, UnavailableError
from towerforge.freeform import Environment, Task, frozen, load_tasks
from towerforge.freeform.task import digest_of
from towerforge.settings import Settings

T = TypeVar("T")

_AT_ONCE = 16
_SHIPPED = "shipped"


class BenchRunner:
    def __init__(
        self, targets: Path, answers: Sequence[Path], asking: ModelOptions, out: Path, limit: int | None
    ) -> None:
        """Refuses what it can before any service starts."""
        self._tasks, self._asking, self._out = load_tasks(targets), asking, out
        self._is_frozen = frozen.equals(self._tasks)
        # The frozen set's own order, in which any first few are a fair sample.
        self._names = list(itertools.islice(frozen.tasks() if self._is_frozen else self._tasks, limit))
        self._folders = [AnswerFolder(path, takes_pictures=not self._is_frozen) for path in answers]
        self._endpoints = {self._folder(asking.row_name(each.model)): each for each in asking.endpoints()}
        runs = [None if each == _SHIPPED else Path(each) for each in dict.fromkeys(asking.agents or ())]
        self._agents = {self._folder(f"agent-{_model_run(run) if run else _SHIPPED}"): run for run in runs}
        if len(self._endpoints | self._agents) < len({*(asking.models or ())}) + len(runs):
            raise InputError("two models or agents would save their answers in one folder; ask them in turn")
        self.bad_targets: list[str] = []
        for folder in self._folders:
            if unused := folder.unused(self._tasks):
                output.notify("note", f"files that answer no target: {len(unused):,}, such as {unused[0]}")
        output_folder.claim(out, answers if self._tasks is frozen.tasks() else [targets, *answers])

    def run(self, settings: Settings, reward: ScoreOptions, is_chosen: bool) -> Comparison:
        """`is_chosen` says that the user asked for that reward, which then replaces the frozen set's."""
        if is_pinned := self._is_frozen and not is_chosen:
            reward = {"preset": "", **frozen.REWARD}
        elif self._is_frozen:
            output.warn(f"with these options, the table cannot be compared with others of {frozen.NAME}")
        with (
            services.scoring_stack(without_unused_network(settings, reward)) as settings,
            client_of(settings.reward.address or "", settings) as client,
        ):
            scorer = Scorer(client, reward, self._out)
            pictures = self._for_each("Targets", scorer.target_picture)
            environment = Environment(
                client, turns=self._asking.turns, pictures=not self._asking.text, **reward
            )
            if self._endpoints:
                self._for_each("Checking", scorer.check)
            for folder, endpoint in self._endpoints.items():
                self._ask_model(endpoint, environment, scorer.fingerprint, folder)
            for folder, run in self._agents.items():
                self._ask_agent(run, settings, Environment(client, turns=1, **reward), folder)
            folders = [*self._folders, *map(AnswerFolder, self._endpoints | self._agents)]
            results = self._for_each("Scoring", lambda task: scorer.results(task, folders))
        targets = [Target(name, pictures[name], results[name]) for name in self._names]
        comparison = Comparison(self._task_set(is_pinned), scorer.fingerprint, folders, targets)
        output_folder.write(self._out, comparison)
        return comparison

    def _folder(self, name: str) -> Path:
        return output_folder.answers_folder(self._out, name)

    def _task_set(self, is_pinned: bool) -> str:
        if is_pinned and not self.bad_targets:
            return frozen.NAME + f", first {len(self._names)}" * (len(self._names) < len(self._tasks))
        return digest_of(*(digest_of(name, self._tasks[name].target) for name in sorted(self._names)))[:12]

    def _for_each(self, title: str, work: Callable[[Task], T]) -> dict[str, T]:
        """A target for which `work` raises InputError is reported, and left out from then on."""

        def attempt(name: str) -> T | InputError:
            try:
                return work(self._tasks[name])
            except DeniedError:
                raise
            except InputError as error:
                return error

        pool, done = ThreadPoolExecutor(_AT_ONCE), dict[str, T]()
        try:
            with self._progress(title) as advance:
                for name, outcome in zip(self._names, pool.map(attempt, self._names), strict=True):
                    if isinstance(outcome, InputError):
                        self.bad_targets.append(name)
                        output.notify("error", f"the target {name} is left out: {outcome}")
                    else:
                        done[name] = outcome
                    advance()
        finally:
            pool.shutdown(cancel_futures=True)
        if not done:
            raise InputError("no target can be used")
        self._names = list(done)
        return done

    def _ask_model(
        self, endpoint: ChatEndpoint, environment: Environment, fingerprint: str, folder: Path
    ) -> None:
        if self._asking.text and (
            bare := [name for name in self._names if not self._tasks[name].description]
        ):
            raise InputError(f"--text needs a description beside each target, and {bare[0]}.txt has none")
        asker = Asker(endpoint, environment, fingerprint, folder, lambda text: output.notify("note", text))
        try:
            with self._progress("Asking", folder.name) as advance:
                tasks = map(self._tasks.__getitem__, self._names)
                asyncio.run(asker.ask_all(tasks, self._asking.concurrency, advance))
        except DeniedError as error:
            hint = "; name its key with --key-from" * (not endpoint.api_key)
            raise DeniedError(f"{endpoint.model}: {error}{hint}") from None
        except (UnavailableError, ConflictError) as error:
            raise type(error)(f"{endpoint.model}: {error}; the same command goes on from here") from None
        except InputError as error:
            raise InputError(f"{endpoint.model}: {error}") from None
        if asker.refusals:
            output.warn(
                f"{endpoint.model}: requests refused: {len(asker.refusals):,}, such as: {asker.refusals[0]}"
            )

    def _ask_agent(
        self, run: Path | None, settings: Settings, environment: Environment, folder: Path
    ) -> None:
        name = services.run_name(run) if run else ""
        version = (
            max((each.name for each in (run / "checkpoints").glob("step-*")), default="") if run else _SHIPPED
        )
        with ExitStack() as started, self._progress("Writing", folder.name) as advance:

            @cache
            def trainer() -> TrainerClient:
                """Not started if every answer is saved."""
                return started.enter_context(
                    services.trainer_of(settings, run) if run else services.any_trainer(settings)
                )

            for task in map(self._tasks.__getitem__, self._names):
                agent.answer(task, environment, trainer, name, version, folder)
                advance()

    @contextmanager
    def _progress(self, title: str, note: str = "") -> Iterator[Callable[[], None]]:
        with output.progress_bars() as bars:
            bar = bars.add_task(title, total=len(self._names), note=note)
            yield lambda: bars.advance(bar)


def _model_run(run: Path) -> str:
    name, training = services.run_name(run), command_settings.manifest_of(run).get("training", {})
    if (task := training.get("task", "model")) != "model":
        raise InputError(f"{run} was trained for the task {task}; --agent needs training.task=model")
    return name
