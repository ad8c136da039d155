"""Trained policies: the one in the package, and those of runs."""

from pathlib import Path

from towerforge.errors import InputError, NotFoundError
from towerforge.levels.kit import KIT
from towerforge_trainer.tasks.model.policy import ModelPolicy
from towerforge_trainer.training import checkpoints
from towerforge_trainer.training.learner import restore_weights

SHIPPED = Path(__file__).with_name("shipped")
"""Laid out as a run, with one checkpoint that has only the weights."""


def load_policy(run: Path = SHIPPED) -> ModelPolicy:
    remedy = "`towerforge train --profile model-supervised` makes one"
    if (checkpoint := checkpoints.load_latest(run / "checkpoints")) is None:
        raise NotFoundError(f"{run} holds no checkpoint; {remedy}")
    if checkpoint.settings.task != "model":
        raise InputError(f"{run} is not a run of the task `model`; {remedy}")
    policy = ModelPolicy(checkpoint.settings.model, KIT)
    restore_weights(policy, checkpoint.tensors)
    return policy.eval()
