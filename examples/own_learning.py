"""A policy and a learning rule of your own:

PYTHONPATH=examples towerforge train --out runs/own \\
  --set training.model.policy=own_learning:CellByCell --set training.rl.rule=own_learning:BestOfGroup
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from towerforge.levels import Kit
from towerforge_trainer.extending import (
    Assessment,
    Experience,
    ModelSettings,
    Objective,
    Observation,
    Policy,
    Rule,
)


class CellByCell(Policy):
    """Looks at 7×7 spots of the target around each cell, and at nothing else."""

    def __init__(self, settings: ModelSettings, kit: Kit) -> None:
        super().__init__(settings, kit)
        width, _ = settings.shape
        self.layers = nn.Sequential(
            nn.Linear(3 * 49, width), nn.GELU(), nn.Linear(width, self.offered.numel())
        )

    def forward(self, seen: Observation) -> tuple[Tensor, Tensor]:
        line = torch.linspace(-0.6, 0.6, 7, device=seen.places.device)
        spots = seen.places[..., None, :2] + seen.places[..., None, 2:3] * torch.cartesian_prod(line, line)
        colors = functional.grid_sample(seen.target / 64 - 2, spots, align_corners=False)
        logits = self.layers(colors.transpose(1, 2).flatten(2)).unflatten(-1, self.offered.shape)
        return logits, logits.new_zeros(len(logits))


class BestOfGroup(Rule):
    """Makes the best sample of each group likelier."""

    def objective(self, now: Assessment, experience: Experience) -> Objective:
        best = experience.rewards.argmax(dim=1, keepdim=True)
        likelihood = now.log_likelihood.sum(dim=2).gather(1, best).mean()
        return Objective(-likelihood, {"best_likelihood": likelihood.detach()})
