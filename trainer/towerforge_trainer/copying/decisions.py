"""From the policy's log-probabilities, `[batch, cell, head, option]`, to actions, and back to their odds."""

import torch
from torch import Tensor

from towerforge_trainer.copying.actions import APPLIES, OBJECT, applicable
from towerforge_trainer.learning.chance import draw


def likeliest(log_probs: Tensor) -> Tensor:
    """`[batch, 1, cell, head]`."""
    choices = log_probs.argmax(dim=-1)[:, None]
    return choices * applicable(choices)


def sample(log_probs: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """`[batch, count, cell, head]`."""
    choices = draw(log_probs, count, generator).permute(0, 3, 1, 2)
    return choices * applicable(choices)


def log_likelihood(log_probs: Tensor, actions: Tensor, cells: Tensor) -> Tensor:
    """`[batch, count, cell]`, for actions `[batch, count, cell, head]`. It is 0 outside `cells`."""
    chosen = log_probs.gather(-1, actions.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
    return (chosen * (applicable(actions) & cells[:, None, :, None])).sum(dim=3)


def entropy(log_probs: Tensor, cells: Tensor) -> Tensor:
    """`[batch]`: of a whole action, in nats. An attribute counts as far as an object is likely to have it."""
    probabilities = log_probs.exp()
    applies = probabilities[:, :, OBJECT, : len(APPLIES)].detach() @ APPLIES.to(log_probs)
    return (-(probabilities * log_probs).sum(dim=-1) * applies * cells[..., None]).sum(dim=(1, 2))
