"""A reward function for TRL's `GRPOTrainer` and `RLOOTrainer`, and the multi-turn `EnvironmentFactory`."""

import itertools
import uuid
import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Unpack

from towerforge.client import Client, ScoreOptions
from towerforge.client.configured import client_from_environment
from towerforge.client.pins import Pins
from towerforge.client.scores import Group
from towerforge.client.sources import named_source
from towerforge.errors import InputError, UnavailableError, unknown
from towerforge.integrations.samples import THINK, answer_of, difficulty_of, target_of
from towerforge.integrations.trl_environment import EnvironmentFactory
from towerforge.programs.reasoning import reasoning_opened_by

__all__ = ["EnvironmentFactory", "Reward"]


class Reward:
    """`reward_funcs=Reward()` scores each completion against the dataset's `target` column.

    `column=None` scores without a target, and a `difficulty` column is passed on if there is one. The preset
    is `code` unless the options name another. Once the service has answered, an outage that outlasts
    `timeout` gives None for each completion, which TRL leaves out. The first score pins the reward: another
    one raises ConflictError. `prompt_opens_reasoning` says that the chat template ends with `<think>`.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        column: str | None = "target",
        timeout: float = 120,
        prompt_opens_reasoning: bool = False,
        **options: Unpack[ScoreOptions],
    ) -> None:
        self.__name__ = "towerforge"
        self._address, self._column, self._timeout = address, column, timeout
        self._options: ScoreOptions = {"preset": "code", **options}
        self._opening = THINK if prompt_opens_reasoning else ""
        # A client has pins too, but does not go along to another process.
        self._pins = Pins()
        self._answered = False

    def __call__(self, *, completions: Sequence[Any], **columns: Any) -> list[float | None]:
        options = self._pins.applied(self._options)
        try:
            groups = self._client.score_groups(self._groups(completions, columns), **options)
        except UnavailableError as outage:
            if not self._answered:
                raise
            warnings.warn(
                f"{len(completions)} completions go unscored: {outage}", RuntimeWarning, stacklevel=2
            )
            return [None] * len(completions)
        self._answered = True
        self._pins.check(self._options, scores := [score for group in groups for score in group])
        return [score.reward for score in scores]

    def __getstate__(self) -> dict[str, Any]:
        """A channel cannot be copied to another process, which opens its own."""
        return {name: value for name, value in vars(self).items() if name != "_client"}

    @cached_property
    def _client(self) -> Client:
        return client_from_environment(self._address, self._timeout)

    def _groups(self, completions: Sequence[Any], columns: dict[str, Any]) -> Iterator[Group]:
        """TRL puts the completions of one prompt next to each other."""
        if self._column and self._column not in columns:
            raise InputError(unknown("dataset column", self._column, columns))
        names, absent = (self._column or "", "difficulty", "prompts"), [None] * len(completions)
        labels, difficulties, prompts = (columns.get(name, absent) for name in names)
        targets = [named_source(target_of(label)) if self._column else None for label in labels]
        rows = zip(targets, difficulties, prompts, completions, strict=True)
        for (target, difficulty, prompt), group in itertools.groupby(rows, lambda row: row[:3]):
            own = difficulty_of(difficulty, self._options)
            own["group"] = self._options.get("group") or uuid.uuid4().hex
            opening = self._opening or (reasoning_opened_by(prompt) if isinstance(prompt, str) else "")
            yield [answer_of(row[3], opening) for row in group], target, own
