"""Keeps a run's reward across resumes, whatever the service's defaults have become, until it is changed."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import structlog

from towerforge import Client
from towerforge.client.scores import ScoreOptions
from towerforge.errors import ConflictError
from towerforge.levels import Level
from towerforge.limits import MIN_SCORE_SIDE
from towerforge.settings.given_weights import WEIGHTS
from towerforge_trainer.training.checkpoints import Checkpoint
from towerforge_trainer.training.progress import RewardChoice, RewardPeriod
from towerforge_trainer.training.reward_client import RewardClient
from towerforge_trainer.training.task import Task

# The first release recorded weights for these, though it left them out of every score.
_NEVER_COUNTED = ("difficulty", "diversity", "gain", "repetition", "syntax")

log = structlog.get_logger()


class RewardSettings(NamedTuple):
    """All that a run's settings say of its reward."""

    preset: str | None
    weights: dict[str, float]

    @classmethod
    def of(cls, changes: Mapping[str, str], preset: str | None) -> Self:
        """`preset` holds unless `changes` name another."""
        weights = {
            key.removeprefix(WEIGHTS): float(value)
            for key, value in changes.items()
            if key.startswith(WEIGHTS)
        }
        return cls(changes.get("training.preset", preset) or None, weights)


class RunReward(NamedTuple):
    choice: RewardChoice
    weights: dict[str, float]
    """Of every term that counts."""

    def client(self, client: Client, task: Task[Any, Any], pinned: bool = True) -> RewardClient:
        """Unless `pinned`, the same terms and weights may be computed by other backends."""
        options = ScoreOptions(weights=self.weights, deterministic=task.training.deterministic)
        if task.preset:
            options["preset"] = task.preset
        else:
            options |= {"terms": list(self.weights), "fingerprint": self.choice.fingerprint if pinned else ""}
        return RewardClient(client, **options)

    def period(self, task: Task[Any, Any], step: int, renders: int) -> RewardPeriod:
        preset = task.preset or self.choice.preset
        return RewardPeriod(step=step, renders=renders, preset=preset, weights=self.weights)


def stored_reward(checkpoint: Checkpoint) -> RunReward | None:
    progress = checkpoint.progress
    if not progress.reward_weights:
        return None
    if progress.reward:
        return RunReward(progress.reward, progress.reward_weights[-1])
    changes = dict(assignment.split("=", 1) for _, assignment in progress.changes)
    wanted = RewardSettings.of(changes, checkpoint.settings.preset)
    weights = {name: w for name, w in progress.reward_weights[-1].items() if name not in _NEVER_COUNTED}
    return RunReward(RewardChoice(preset=wanted.preset, changes=wanted.weights), weights)


def reward_for(
    wanted: RewardSettings,
    given: Mapping[str, float],
    before: RunReward | None,
    client: Client,
    task: Task[Any, Any],
) -> RunReward:
    """`given` are weights with which this preset begins, beneath those that are `wanted`.

    Raises whatever the service has against it, and ConflictError if equal weights score otherwise.
    """
    if task.preset:
        return RunReward(RewardChoice(preset=None, changes=wanted.weights), {**given, **wanted.weights})
    if before and before.choice.preset == wanted.preset:
        new = dict(wanted.weights.items() - before.choice.changes.items())
        # As in a request, a weight for `lpips` displaces its stand-in.
        kept = {name: w for name, w in before.weights.items() if name != "resnet18" or "lpips" not in new}
        # Naming each of the service's own weights keeps those that the run never had at 0.
        options = ScoreOptions(weights=dict.fromkeys(client.weights(), 0.0) | kept | new)
    else:
        options = ScoreOptions(preset=wanted.preset or "", weights=_servable(given, client) | wanted.weights)

    target = np.zeros((MIN_SCORE_SIDE, MIN_SCORE_SIDE, 3), np.uint8)
    (score,) = client.score([Level.empty(kit=task.kit)], target, **options)
    offered = client.weights(options.get("preset")) | dict(options["weights"])
    weights, fingerprint = {name: offered[name] for name in score.shares}, score.fingerprint.partition("-")[0]
    if before and before.weights == weights and before.choice.fingerprint not in ("", fingerprint):
        now = ", ".join(f"{name} by {backend}" for name, backend in score.backends.items()) or "no network"
        raise ConflictError(
            f"the run's reward had the fingerprint {before.choice.fingerprint}, and now has {fingerprint} "
            f"({now}); give the reward service the networks, kit and hidden views that it had, "
            "or take the new reward by changing a weight in the run's settings.yaml"
        )
    return RunReward(
        RewardChoice(preset=wanted.preset, changes=wanted.weights, fingerprint=fingerprint), weights
    )


def _servable(given: Mapping[str, float], client: Client) -> dict[str, float]:
    """Unlike a request's weight for `lpips`, the setting also covers the service's stand-in."""
    if not given.get("lpips") or "lpips" in (offered := client.weights("picture")):
        return dict(given)
    others = {name: weight for name, weight in given.items() if name != "lpips"}
    if "resnet18" in offered:
        return others | {"resnet18": given["lpips"]}
    log.warning("the reward service has no weights for LPIPS, so the run does without that term")
    return others
