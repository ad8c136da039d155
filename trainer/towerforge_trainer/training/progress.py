"""How far a run has come, and what it has measured. Stored in each checkpoint."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal, get_args

from pydantic import BaseModel

from towerforge_trainer.algorithms.curriculum import Curriculum
from towerforge_trainer.algorithms.plateau import Trend

Phase = Literal["warm_start", "rl", "report"]
Stage = Literal["untrained", "warm_start", "rl"]

_MOST_CURVE_POINTS = 100


class Curve(BaseModel):
    """Means of metrics over stretches of steps. The stretches double in length to keep the curve short."""

    stride: int = 1
    steps: int = 0
    figures: dict[str, dict[int, tuple[float, int]]] = {}
    """A sum and a count for each stretch. A metric need not come with every step."""

    def add(self, metrics: dict[str, float]) -> None:
        if self.steps == self.stride * _MOST_CURVE_POINTS:
            self.stride *= 2
            finer, self.figures = self.figures, {}
            for name, stretches in finer.items():
                for stretch, (total, count) in stretches.items():
                    self._count(name, stretch // 2, total, count)
        for name, value in metrics.items():
            self._count(name, self.steps // self.stride, value, 1)
        self.steps += 1

    def points(self, name: str) -> list[tuple[int, float]]:
        """`(step, mean)`."""
        return [
            (min((stretch + 1) * self.stride, self.steps), total / count)
            for stretch, (total, count) in self.figures.get(name, {}).items()
        ]

    def points_between(self, name: str, start: int, end: int) -> list[tuple[int, float]]:
        """Those whose whole stretch lies after `start` steps, and up to `end`."""
        return [
            (step, mean)
            for step, mean in self.points(name)
            if start <= (step - 1) // self.stride * self.stride and step <= end
        ]

    def _count(self, name: str, stretch: int, total: float, count: int) -> None:
        so_far, counted = self.figures.setdefault(name, {}).get(stretch, (0, 0))
        self.figures[name][stretch] = so_far + total, counted + count


class Evaluation(BaseModel):
    stage: Stage
    step: int
    """Within the stage."""
    renders: int
    """Candidates that RL had rendered by then."""
    held_out: dict[str, float]
    shown: list[str]
    """The programs written for the first few held-out problems."""
    captions: list[str]

    @property
    def title(self) -> str:
        if self.stage == "untrained":
            return "At the start"
        return f"{'RL' if self.stage == 'rl' else 'Warm start'}, step {self.step:,}"

    @property
    def grid_name(self) -> str:
        """Of its picture. Such names sort by time."""
        return f"{get_args(Stage).index(self.stage)}-{self.stage}-{self.step:06}.png"


class Validation(BaseModel):
    step: int
    renders: int
    measures: dict[str, float]


class RewardChoice(BaseModel):
    preset: str | None
    changes: dict[str, float]
    """Weights on top of the preset's, or of the service's own."""
    fingerprint: str = ""
    """Without the render backend's part, since a run may resume on another machine."""


class RewardPeriod(BaseModel):
    """The part of RL that had one reward."""

    step: int
    renders: int
    """RL's steps and renders before it began."""
    preset: str | None = None
    weights: dict[str, float] | None = None
    """None if this reward was not recorded."""

    @property
    def title(self) -> str:
        if self.weights is None:
            return "earlier rewards"
        return f"preset {self.preset}" if self.preset else "the service's own preset"


class Progress(BaseModel):
    """All ranks count alike. Only the leader evaluates."""

    phase: Phase = "warm_start"
    warm_start: Curve = Curve()
    rl: Curve = Curve()
    rl_seconds: float = 0
    seconds: dict[str, float] = {}
    """The learner's time in RL, by activity."""
    renders: int = 0
    episodes: int = 0
    curriculum: Curriculum = Curriculum()
    trend: Trend = Trend()
    failures: dict[str, int] = {}
    """Episodes, by cause."""
    events: dict[str, int] = {}
    """Counts of mutants, proposals and the like."""
    labelled: float | None = None
    """How the warm start does on its own training levels."""
    reward_weights: list[dict[str, float]] = []
    """Each reward that the run has had."""
    reward: RewardChoice | None = None
    """What the latest of them came from. The first release did not record it."""
    rewards: list[RewardPeriod] = []
    """When each began. The first release did not record that."""
    changes: list[tuple[int, str]] = []
    """The RL step and the assignment of each change while it ran."""
    proxy: bool = False
    """Whether any of its pictures came from the proxy renderer."""
    truths: list[str] = []
    """The right answers to `Evaluation.shown`, if there are any."""
    held_out_set: str = ""
    held_out_levels: int = 0
    """The set's name and size, as of the latest evaluation. The first release recorded neither."""
    evaluations: list[Evaluation] = []
    validations: list[Validation] = []

    @property
    def steps(self) -> int:
        return self.warm_start.steps + self.rl.steps

    def count(
        self, failures: Mapping[str, int] | None = None, events: Mapping[str, int] | None = None
    ) -> None:
        self.failures = dict(Counter(self.failures) + Counter(failures))
        self.events = dict(Counter(self.events) + Counter(events))

    def begin_reward(self, period: RewardPeriod) -> None:
        """One that lasted no step is dropped."""
        kept = [each for each in self.rewards if each.step < period.step]
        if period.step and not kept:
            kept = [RewardPeriod(step=0, renders=0)]
        goes_on = kept and (kept[-1].preset, kept[-1].weights) == (period.preset, period.weights)
        self.rewards = kept if goes_on else [*kept, period]

    def points_by_reward(self, name: str) -> list[tuple[RewardPeriod, list[tuple[int, float]]]]:
        """RL's curve, in a part for each reward. A mean that spans two rewards is in neither."""
        ends = [*(each.step for each in self.rewards[1:]), self.rl.steps]
        return [
            (period, self.rl.points_between(name, period.step, end))
            for period, end in zip(self.rewards, ends, strict=False)
        ]

    @property
    def before_rl(self) -> Evaluation:
        return [each for each in self.evaluations if each.stage != "rl"][-1]

    def evaluations_of(self, stage: Stage) -> list[Evaluation]:
        return [evaluation for evaluation in self.evaluations if evaluation.stage == stage]

    def add_validation(self, measures: dict[str, float]) -> None:
        """A long list is thinned."""
        kept = self.validations[:: 2 if len(self.validations) >= 2 * _MOST_CURVE_POINTS else 1]
        self.validations = [*kept, Validation(step=self.rl.steps, renders=self.renders, measures=measures)]
