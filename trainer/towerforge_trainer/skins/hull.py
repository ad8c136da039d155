"""The visual hull: the space that lies inside the object's silhouette in every picture."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from towerforge.errors import InputError
from towerforge.skins.views import View

_SEARCH_RESOLUTION = 64
# The object may reach this much further than a typical picture shows.
_REACH = 1.5


class Grid(NamedTuple):
    """Points at `origin + (x, y, z) * spacing` in the views' world."""

    origin: NDArray[np.float64]
    spacing: float
    size: tuple[int, int, int]

    def points(self) -> NDArray[np.float64]:
        """`[z, y, x, 3]`."""
        return self.origin + np.moveaxis(np.indices(self.size[::-1])[::-1], 0, -1) * self.spacing

    def world_to_mesh(self) -> NDArray[np.float64]:
        """A skin's mesh stands on the origin, and its longest side is 1."""
        extent = (np.array(self.size) - 1) * self.spacing
        matrix = np.eye(4)
        matrix[:3, 3] = -self.origin - extent * (0.5, 0, 0.5)
        matrix[:3] /= extent.max()
        return matrix


def carve(views: Sequence[View], resolution: int) -> tuple[Grid, Tensor]:
    """A tight grid around the object, and as `[z, y, x]` a mask of its points inside the hull."""
    centre, half_view = focus(views)
    radius = _REACH * half_view
    grid = spanning(centre - radius, centre + radius, _SEARCH_RESOLUTION)
    for _ in range(2):
        if not len(found := grid.points()[_inside(grid, views).numpy()]):
            raise InputError(
                "no point in space lies on the object in all pictures; are the matrices camera-to-world, "
                "with cameras that look along -Z, and does every picture show the object?"
            )
        grid = spanning(found.min(axis=0) - grid.spacing, found.max(axis=0) + grid.spacing, resolution)
    return grid, _inside(grid, views)


def focus(views: Sequence[View]) -> tuple[NDArray[np.float64], float]:
    """The point nearest to all cameras' axes, and how much around it they see."""
    positions, axes = (np.array([view.camera_to_world[:3, column] for view in views]) for column in (3, 2))
    across = np.eye(3) - axes[:, :, None] * axes[:, None]
    if np.linalg.eigvalsh(across.mean(axis=0))[0] < 0.01:
        raise InputError("all cameras look the same way; a skin needs pictures from around the object")
    centre = np.linalg.solve(across.sum(axis=0), (across @ positions[..., None]).sum(axis=0)[:, 0])
    half_views = np.linalg.norm(positions - centre, axis=1) / [2 * view.lens[:2].min() for view in views]
    return centre, float(np.median(half_views))


def spanning(low: NDArray[np.float64], high: NDArray[np.float64], resolution: int) -> Grid:
    spacing = max(float((high - low).max()), 1e-12) / (resolution - 1)
    x, y, z = (np.ceil((high - low) / spacing - 1e-3).astype(int) + 1).clip(2).tolist()
    return Grid((low + high - (np.array([x, y, z]) - 1) * spacing) / 2, spacing, (x, y, z))


def _inside(grid: Grid, views: Sequence[View]) -> Tensor:
    """A picture may crop the object, so it rules out only points in its view. Half must see a point."""
    points, middle = grid.points().reshape(-1, 3), grid.origin + grid.spacing * np.array(grid.size) / 2
    remaining, shown = np.arange(len(points)), np.zeros(len(points), int)
    for view in views:
        eye = view.camera_to_world[:3, 3]
        pixels, seen = projected(points[remaining], view)
        # A thin part must not slip between the grid's points, so the silhouette grows by about one spacing.
        spacing_pixels = grid.spacing / (np.linalg.norm(middle - eye) + 1e-12) * view.lens[0] * view.shape[0]
        margin = int(np.clip(np.ceil(spacing_pixels), 1, 16))
        covered = torch.from_numpy(view.picture[None, ..., 3] > 0.02).float()
        silhouette = functional.max_pool2d(covered, 2 * margin + 1, 1, margin)[0].numpy() > 0
        across, down = np.where(seen[:, None], pixels, 0).astype(int).T
        shown[remaining] += seen
        remaining = remaining[~seen | silhouette[down, across]]
    inside = np.zeros(len(points), bool)
    inside[remaining] = shown[remaining] >= len(views) / 2
    return torch.from_numpy(inside.reshape(grid.size[::-1]))


def projected(points: NDArray[np.float64], view: View) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Their pixels, and whether each is in the picture."""
    local = (points - view.camera_to_world[:3, 3]) @ view.camera_to_world[:3, :3]
    depth = np.maximum(-local[:, 2:], 1e-12)
    pixels = (local[:, :2] * (1, -1) / depth * view.lens[:2] + view.lens[2:]) * view.shape
    return pixels, (local[:, 2] < 0) & ((pixels >= 0) & (pixels < view.shape)).all(axis=1)
