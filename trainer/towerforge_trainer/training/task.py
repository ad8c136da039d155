"""The base class of tasks. A task supplies targets, a policy, how samples become programs, and evaluation.

To add one, see `towerforge_trainer.tasks.registry`.
"""

import random
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Generic, Literal, NamedTuple, TypeVar

from torch import Tensor, nn

from towerforge import Client
from towerforge.levels.differences import Ring
from towerforge.levels.kit import KIT
from towerforge.media.pictures import Pixels
from towerforge.settings import Settings
from towerforge.stores.run_status import EpisodeSample
from towerforge.v1.replay_pb2 import Episode
from towerforge_trainer.algorithms.experience import Assessment, Experience
from towerforge_trainer.training.progress import Progress
from towerforge_trainer.training.replay import Replay
from towerforge_trainer.training.reward_client import RewardClient, Usage

P = TypeVar("P", bound=nn.Module)
R = TypeVar("R", bound="Rollout")

Split = Literal["held-out", "validation", "labelled"]
"""The problems of the first two are never trained on. "labelled" asks for the warm start's own."""
SupervisedLoss = Callable[[P, random.Random], Tensor]
"""Draws a batch with the given generator, and returns the policy's loss on it."""


class RolloutRequest(NamedTuple):
    """Asks for one batch of episodes."""

    numbers: range
    """One for each episode, unique within the run."""
    rng: random.Random
    """The source of every random choice, so that a resumed run makes the same ones."""
    reward_client: RewardClient
    stage: int
    """Of the curriculum, from 0."""
    with_values: bool
    """Whether the learning rule needs `Experience.next_values`."""
    retries: Sequence[Episode]
    """Unsolved episodes from replay, whose targets the batch's first episodes try again."""


@dataclass(eq=False, kw_only=True)
class Rollout:
    """A batch of episodes that has been played. Subclass it to keep what `Task.assess` needs."""

    experience: Experience | None
    """None if the actions came from search. The policy then learns only by imitation."""
    metrics: dict[str, float]
    """For the logs. It must have "reward", and has "diversity" if the task measures that."""
    usage: Usage = field(default_factory=Usage)
    successes: Sequence[bool] = ()
    """For the curriculum: whether each new target was solved."""
    failures: Counter[str] = field(default_factory=Counter)
    """Failed episodes, by cause."""
    events: Counter[str] = field(default_factory=Counter)
    """Other counts for the report."""
    episodes: Sequence[Episode] = ()
    """To add to replay, which keeps one for each `origin`. Set `number`, `origin`, `target` and `best`."""
    samples: Sequence[EpisodeSample] = ()
    """For people to look at and rate."""


class EvaluationResult(NamedTuple):
    measures: Mapping[str, Sequence[float]]
    """One value for each problem. Give successes and failures as booleans."""
    digest: str
    """Of the problems. Results are comparable where it is equal."""
    programs: Iterable[str] = ()
    """What the policy wrote. The report renders the first few."""
    captions: Sequence[str] = ()
    """A few words on each program."""
    targets: Iterable[str] = ()
    """The right programs if there are any, or whatever else `Task.target_picture` takes."""


class Mistakes(NamedTuple):
    """How a program differs from the right one."""

    number: int
    rings: Sequence[Ring] = ()
    """Where they show in its render."""


class Task(ABC, Generic[P, R]):
    """A subclass needs `policies`, `headline` and `evaluate`, and for RL `play` and `assess`.

    A task is also made only to evaluate, so costly setup belongs in `start`. `play` is called on other
    threads, and all else on the trainer's.
    """

    policies: ClassVar[Mapping[str, type[nn.Module]]]
    """By `training.model.policy`, whose default is "standard". Each takes `training.model` and a kit."""
    policy_base: ClassVar[type[nn.Module]] = nn.Module
    """What a user's own policy must subclass."""
    headline: ClassVar[str]
    """The measure that says how good a policy is: a share from 0 to 1."""
    headline_text: ClassVar[str] = "of unseen problems solved"
    """What follows its percentage in a report."""
    charted: ClassVar[Mapping[str, str]] = {}
    """Measures to draw against renders, with their labels. Empty: the headline."""
    report_template: ClassVar[Path | None] = None
    """A Jinja template that extends `page.html.jinja`."""
    held_out_set: ClassVar[str] = ""
    """Such as `copy-1`. Increase its version when the problems change. Empty: the task's name and 1."""
    preset: ClassVar[str | None] = None
    """The reward preset of all its requests. None: the run's settings choose the reward."""
    has_stages: ClassVar[bool] = False
    """Whether it follows `RolloutRequest.stage`."""
    has_samples: ClassVar[bool] = False
    """Whether it gives `Rollout.samples`."""
    adapts: ClassVar[bool] = False
    """Whether it learns from `trainer.targets`."""
    retry_share: ClassVar[float] = 0
    """The share of episodes that get `RolloutRequest.retries`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.training = settings.training
        self.kit = KIT
        self.exhausted = False
        """Set it to end RL, when nothing more can be learned."""
        self.resources = ExitStack()
        """Closed when training ends."""

    def play(self, policy: P, request: RolloutRequest) -> R:
        """Samples actions and scores them, without gradients. It must not change the task."""
        raise NotImplementedError

    def assess(self, policy: P, rollout: R, states: Sequence[int]) -> Assessment:
        """The sampled actions of those states, under the present weights. Only if there is experience."""
        raise NotImplementedError

    @abstractmethod
    def evaluate(
        self, policy: P, reward_client: RewardClient, split: Split, count: int, in_depth: bool = False
    ) -> EvaluationResult:
        """The same split and count must give the same problems. `in_depth` allows slower measures."""

    def start(self, policy: P, progress: Progress) -> None:
        """Called whenever training starts or resumes. It may set a new run's weights, or raise InputError."""
        return

    def supervised_loss(self, policy: P, reward_client: RewardClient) -> SupervisedLoss[P] | None:
        """None if the task has no warm start."""
        return None

    def priority(self, episode: Episode) -> float:
        """A new episode's weight when replay is sampled for imitation. It must be at least 0."""
        return 0

    def imitation_loss(
        self, policy: P, episodes: Sequence[Episode], reward_client: RewardClient, rng: random.Random
    ) -> tuple[Tensor, Mapping[int, float]]:
        """The loss on episodes from replay, and new priorities by `Episode.origin`."""
        raise NotImplementedError

    def rescore(self, episodes: Sequence[Episode], reward_client: RewardClient) -> None:
        """Replaces the rewards in episodes from replay, after the run's reward has changed."""
        return

    def after_rollout(self, rollout: R, replay: Replay, reward_client: RewardClient, stuck: bool) -> None:
        """Called once its episodes are in replay. It may add to the rollout's events and usage."""
        return

    def held_out_name(self, result: EvaluationResult) -> str:
        """Results are comparable where this is equal."""
        return f"{self.held_out_set or f'{self.training.task}-1'}-{result.digest[:12]}"

    def held_out_count(self) -> int:
        """How many problems a run is measured on."""
        return self.training.evaluation.levels

    def mistakes(self, program: str, target: str) -> Mistakes:
        """For the report's pictures."""
        return Mistakes(int(program != target))

    def target_picture(self, client: Client, target: str, side: int) -> Pixels | None:
        """Of one of `EvaluationResult.targets`, for the report. None if there is none."""
        (render,) = client.render([target], size=side)
        return None if render.error else render.pixels

    def kit_signature(self) -> str:
        """The kit's name, and after a slash a digest of whatever in it the weights depend on."""
        return f"{self.kit.name}/"
