"""Trains the agent that writes Three.js: on generated programs, then by RL on targets that have none."""

import random
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from torch import Tensor

from towerforge import Client
from towerforge.errors import InputError
from towerforge.media.pictures import Pixels
from towerforge.models.program import Program
from towerforge.v1.replay_pb2 import Episode
from towerforge_trainer.algorithms.experience import Assessment
from towerforge_trainer.tasks.model import evaluation
from towerforge_trainer.tasks.model.policy import ModelPolicy, Programs
from towerforge_trainer.tasks.model.rl import imitation, proposals, rollout
from towerforge_trainer.tasks.model.rl.rollout import ModelRollout
from towerforge_trainer.tasks.model.rl.scoring import flattened, scores_of
from towerforge_trainer.tasks.model.rl.targets import ModelTarget, Targets, generated_target
from towerforge_trainer.tasks.model.supervised import generated_example, loss_on
from towerforge_trainer.tasks.model.weights import SHIPPED, load_policy
from towerforge_trainer.training.progress import Progress
from towerforge_trainer.training.proposer import Proposer, proposer_for
from towerforge_trainer.training.replay import Replay
from towerforge_trainer.training.reward_client import RewardClient, Usage
from towerforge_trainer.training.task import (
    EvaluationResult,
    Mistakes,
    RolloutRequest,
    Split,
    SupervisedLoss,
    Task,
)


class ModelTask(Task[ModelPolicy, ModelRollout]):
    policies: ClassVar = {"standard": ModelPolicy}
    policy_base = ModelPolicy
    headline = "similarity"
    headline_text = "mean similarity to unseen targets"
    report_template = Path(__file__).with_name("report.html.jinja")
    preset = "model"
    adapts = True
    retry_share = 0.125

    _proposer: Proposer | None = None

    @cached_property
    def targets(self) -> Targets:
        return Targets(self.settings.trainer.targets, self.training.evaluation.levels, self.training.seed)

    def start(self, policy: ModelPolicy, progress: Progress) -> None:
        """Without a warm start, a run begins from the shipped policy."""
        self._proposer = proposer_for(self)
        base_model = self.settings.trainer.base_model or (None if self.training.warm_start.steps else SHIPPED)
        if base_model and not progress.steps:
            if (base := load_policy(base_model)).shape != policy.shape:
                needed = "training.model.width={} and training.model.layers={}".format(*base.shape)
                raise InputError(f"{base_model} needs {needed}")
            policy.load_state_dict(base.state_dict())

    def supervised_loss(
        self, policy: ModelPolicy, reward_client: RewardClient
    ) -> SupervisedLoss[ModelPolicy]:
        size = self.training.warm_start.batch_size
        return lambda policy, rng: loss_on(policy, [generated_example(rng) for _ in range(size)])

    def play(self, policy: ModelPolicy, request: RolloutRequest) -> ModelRollout:
        return rollout.play(policy, request, self.targets, self.training.rl)

    def assess(self, policy: ModelPolicy, played: ModelRollout, states: Sequence[int]) -> Assessment:
        rows = list(states)
        programs = Programs(*(each[rows] for each in played.programs))
        return rollout.assess(policy, policy.encoder(played.inputs[rows]), programs)

    def priority(self, episode: Episode) -> float:
        """A program that is far from its target would teach mistakes."""
        return max(episode.best.reward, 0) ** 2

    def imitation_loss(
        self,
        policy: ModelPolicy,
        episodes: Sequence[Episode],
        reward_client: RewardClient,
        rng: random.Random,
    ) -> tuple[Tensor, Mapping[int, float]]:
        shuffled = self.training.rl.shuffle_targets
        return imitation.imitation_loss(
            policy, episodes, self.targets, reward_client.client, rng, shuffled
        ), {}

    def after_rollout(
        self, played: ModelRollout, replay: Replay, reward_client: RewardClient, stuck: bool
    ) -> None:
        """Stores the language model's better programs, and asks it about the worst model if RL is stuck."""
        if not self._proposer:
            return
        self._proposer.collect(played, replay)
        if stuck and not self._proposer.is_busy:
            worst = min(played.episodes, key=lambda episode: episode.best.reward)
            for target in self.targets.load(
                [self.targets.name_of[worst.origin]], reward_client.client
            ).values():
                if isinstance(target, ModelTarget):
                    self._proposer.ask(proposals.problem_of(worst, target, reward_client))

    def rescore(self, episodes: Sequence[Episode], reward_client: RewardClient) -> None:
        names = self.targets.name_of
        steps = {names[each.origin]: each.best for each in episodes if each.origin in names}
        loaded = self.targets.load(steps, reward_client.client)
        pairs = (([Program.from_bytes(steps[name].tokens)], target) for name, target in loaded.items())
        for name, (score,) in zip(loaded, scores_of(pairs, reward_client, Usage()), strict=True):
            steps[name].reward = score.reward
        if self._proposer:
            self._proposer.drop_outcomes()

    def evaluate(
        self,
        policy: ModelPolicy,
        reward_client: RewardClient,
        split: Split,
        count: int,
        in_depth: bool = False,
    ) -> EvaluationResult:
        """The held-out set is from the run's targets. The others are generated, to show what is forgotten."""
        if split != "held-out":
            names = (f"{split} {number}" for number in range(count))
            return evaluation.evaluate(
                policy, {name: generated_target(name) for name in names}, reward_client
            )
        loaded = self.targets.load(self.targets.measured[:count], reward_client.client)
        return evaluation.evaluate(policy, loaded or self.targets.any(reward_client.client), reward_client)

    def held_out_count(self) -> int:
        readable = self.targets.measured[: super().held_out_count()] - self.targets.unreadable.keys()
        return max(len(readable), 1)

    def mistakes(self, program: str, target: str) -> Mistakes:
        return Mistakes(0)

    def target_picture(self, client: Client, target: str, side: int) -> Pixels | None:
        if (found := self.targets.load([target], client).get(target)) is None:
            return None
        if isinstance(found, ModelTarget):
            return client.render([found.source], size=side)[0].pixels
        return flattened(found, side)[0]


TASKS = [ModelTask]
