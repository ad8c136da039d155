"""Trains an editor: a supervised warm start, then PPO or GRPO on generated targets."""

import random
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from torch import Tensor

from towerforge.levels import parse_program
from towerforge.settings import Settings
from towerforge.settings.kits import kit_of
from towerforge.v1 import replay_pb2 as pb
from towerforge_trainer.algorithms.experience import Assessment
from towerforge_trainer.tasks.level.base import LevelTask
from towerforge_trainer.tasks.level.editor import evaluation, imitation, targets
from towerforge_trainer.tasks.level.editor.environment import Environment
from towerforge_trainer.tasks.level.editor.observation import Observation
from towerforge_trainer.tasks.level.editor.policy import Policy, RandomPolicy
from towerforge_trainer.tasks.level.editor.proposals import problem_of
from towerforge_trainer.tasks.level.editor.rollout import EditorRollout, Player, assess
from towerforge_trainer.tasks.level.editor.supervised import WarmStart
from towerforge_trainer.tasks.level.editor.transformer import Transformer
from towerforge_trainer.training.progress import Progress
from towerforge_trainer.training.proposer import Proposer, proposer_for
from towerforge_trainer.training.replay import Replay
from towerforge_trainer.training.reward_client import RewardClient
from towerforge_trainer.training.task import EvaluationResult, RolloutRequest, Split, SupervisedLoss

# Each attempt holds its picture, so this bounds the memory.
_RESCORED_AT_ONCE = 64


class EditorTask(LevelTask[Policy, EditorRollout]):
    policies: ClassVar = {"standard": Transformer, "random": RandomPolicy}
    policy_base = Policy
    charted: ClassVar = {"exact": "whole episode", "exact_first_step": "first step alone"}
    report_template = Path(__file__).with_name("report.html.jinja")
    held_out_set = "copy-1"
    has_stages = has_samples = True
    retry_share = 0.125

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.kit = kit_of(settings)
        self.stages = targets.stages(self.training, self.kit)
        self._proposer: Proposer | None = None

    def start(self, policy: Policy, progress: Progress) -> None:
        self._proposer = proposer_for(self)

    def supervised_loss(self, policy: Policy, reward_client: RewardClient) -> SupervisedLoss[Policy]:
        return WarmStart(Environment(reward_client), self.training, self.kit).loss

    def play(self, policy: Policy, request: RolloutRequest) -> EditorRollout:
        return Player(self.training, self.stages[request.stage], request).play(policy)

    def assess(self, policy: Policy, rollout: EditorRollout, states: Sequence[int]) -> Assessment:
        seen = Observation(*(part[list(states)] for part in rollout.seen))
        return assess(policy.predict(seen), rollout.actions[list(states)])

    def priority(self, episode: pb.Episode) -> float:
        return imitation.first_priority(episode)

    def imitation_loss(
        self, policy: Policy, episodes: Sequence[pb.Episode], reward_client: RewardClient, rng: random.Random
    ) -> tuple[Tensor, Mapping[int, float]]:
        batch_size = self.training.memory.batch_size
        return imitation.imitation_loss(policy, episodes, Environment(reward_client), batch_size, rng)

    def after_rollout(
        self, rollout: EditorRollout, replay: Replay, reward_client: RewardClient, stuck: bool
    ) -> None:
        """Stores the language model's better programs, and asks it about another target if RL is stuck."""
        if not self._proposer:
            return
        self._proposer.collect(rollout, replay)
        unsolved = [each for each in rollout.played if not each.best.perfect]
        if stuck and unsolved and not self._proposer.is_busy:
            nearest = max(unsolved, key=lambda each: each.best.reward)
            episode = nearest.episode.starting_from(nearest.best)
            self._proposer.ask(problem_of(nearest.origin, episode, reward_client))

    def rescore(self, episodes: Sequence[pb.Episode], reward_client: RewardClient) -> None:
        """An episode's best program becomes whichever of its own now earns most."""
        environment = Environment(reward_client)
        for start in range(0, len(episodes), _RESCORED_AT_ONCE):
            part = episodes[start : start + _RESCORED_AT_ONCE]
            steps = [[stored.best, *stored.steps] for stored in part]
            levels = [[parse_program(step.program) for step in own] for own in steps]
            begun = [
                environment.begin_again(stored, own[0]) for stored, own in zip(part, levels, strict=True)
            ]
            for stored, own, attempts in zip(part, steps, environment.try_levels(begun, levels), strict=True):
                for step, attempt in zip(own, attempts, strict=True):
                    step.reward = attempt.reward
                best = max(own, key=lambda step: step.reward)
                stored.best.program, stored.best.reward = best.program, best.reward
        if self._proposer:
            self._proposer.drop_outcomes()

    def evaluate(
        self, policy: Policy, reward_client: RewardClient, split: Split, count: int, in_depth: bool = False
    ) -> EvaluationResult:
        truths = targets.of_split(self.training, split, count, self.kit)
        return evaluation.evaluate(policy, self.training, Environment(reward_client), truths, in_depth)
