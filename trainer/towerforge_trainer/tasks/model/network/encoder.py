"""Turns a picture and the last render into tokens."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from towerforge_trainer.algorithms.attention import Block
from towerforge_trainer.tasks.model.pictures import POINTS_SIDE, SIDE

CHANNELS = 8
"""The picture's RGBA, and the last render's, which is 0 unless the policy revises."""
_GRID = SIDE // 8


class Encoder(nn.Module):
    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(CHANNELS, width // 4, 4, stride=2, padding=1),
            nn.GELU(),
            nn.Conv2d(width // 4, width // 2, 4, stride=2, padding=1),
            nn.GroupNorm(1, width // 2),
        )
        self.residual = nn.Sequential(nn.GELU(), nn.Conv2d(width // 2, width // 2, 3, padding=1))
        self.patches = nn.Sequential(nn.GELU(), nn.Conv2d(width // 2, width, 4, stride=2, padding=1))
        along = torch.cos((torch.arange(_GRID)[:, None] + 0.5) * torch.arange(_GRID) * torch.pi / _GRID)
        waves = torch.cat([along.repeat_interleave(_GRID, dim=0), along.repeat(_GRID, 1)], dim=1)
        self.places = nn.Parameter(0.1 * waves @ torch.randn(2 * _GRID, width))
        self.blocks = nn.Sequential(*(Block(width) for _ in range(layers)), nn.LayerNorm(width))
        self.to_points = nn.Linear(width, 3 * (POINTS_SIDE // _GRID) ** 2)

    def forward(self, pictures: Tensor) -> Tensor:
        """`[picture, token, width]`, from `[picture, row, column, channel]`."""
        maps = self.stem(2 * pictures.permute(0, 3, 1, 2))
        maps = self.patches(maps + self.residual(maps))
        return self.blocks(maps.flatten(2).transpose(1, 2) + self.places)

    def points(self, tokens: Tensor) -> Tensor:
        """Where in the model each pixel is. Learning this teaches the encoder 3D faster than programs do."""
        maps = self.to_points(tokens).transpose(1, 2).unflatten(2, (_GRID, _GRID))
        return 0.2 * functional.pixel_shuffle(maps, POINTS_SIDE // _GRID).permute(0, 2, 3, 1)
