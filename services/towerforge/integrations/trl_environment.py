"""The multi-turn environment as the `environment_factory` of TRL's `GRPOTrainer`."""

import asyncio
import io
import warnings
from typing import Any, Unpack

from PIL import Image

from towerforge.client import ScoreOptions
from towerforge.errors import InputError, UnavailableError, unknown
from towerforge.freeform import Environment, Task
from towerforge.freeform.prompts import turns_note
from towerforge.integrations.samples import content_of


class EnvironmentFactory:
    """`environment_factory=EnvironmentFactory()` plays each row of a dataset against its `target` column.

    The model answers by calling the tool `submit`. The reward is that of its best answer. It is shown its
    renders if the row has `images`. Once the service has answered, an outage gives None, which TRL skips.
    """

    def __init__(
        self, address: str | None = None, *, turns: int = 3, **options: Unpack[ScoreOptions]
    ) -> None:
        self.environment = Environment(address, turns=turns, **options)
        self.has_answered = False

    def __call__(self) -> "Towerforge":
        return Towerforge(self)


class Towerforge:
    """One rollout. TRL logs the reward under this class's name, and makes a tool of each public method."""

    def __init__(self, factory: EnvironmentFactory) -> None:
        self._factory = factory
        # A model may call the tool twice in one message, and TRL runs those calls together.
        self._lock = asyncio.Lock()

    def reset(self, **row: Any) -> str:
        if "target" not in row:
            raise InputError(unknown("dataset column", "target", row))
        environment, task = self._factory.environment, Task(row.get("name", ""), content_of(row["target"]))
        self._episode = environment.episode(task, pictures=bool(row.get("images") or row.get("image")))
        self._failure: Exception | None = None
        return f"\nGive your program to the tool `submit`. {turns_note(environment.turns)}"

    async def submit(self, program: str) -> str | list[dict[str, Any]]:
        """Draws a Three.js program, and scores it against the target.

        Args:
            program: The whole program.

        Returns:
            Its score, and its error and console if it has any.
        """
        async with self._lock:
            if self._episode.done or self._failure:
                return "No tries are left."
            try:
                seen = await asyncio.to_thread(self._episode.step, str(program))
            except Exception as error:  # noqa: BLE001 (TRL would show it to the model, and train on the result)
                self._failure = error
                return "No tries are left."
        self._factory.has_answered = True
        if not seen.picture:
            return seen.text
        return [
            {"type": "image", "image": Image.open(io.BytesIO(seen.picture))},
            {"type": "text", "text": seen.text},
        ]

    def get_reward(self) -> float | None:
        if isinstance(self._failure, UnavailableError) and self._factory.has_answered:
            warnings.warn(f"an episode goes unscored: {self._failure}", RuntimeWarning, stacklevel=2)
            return None
        if self._failure:
            raise self._failure
        return self._episode.reward
