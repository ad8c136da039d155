"""How well a shape agrees with the policy's other answers. A picture cannot judge what it does not show."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from towerforge.meshes.raster import FAR, axis_views
from towerforge.meshes.surface import GRID
from towerforge.models.meshing import mesh_of
from towerforge.models.program import Program


class Consensus:
    """Choosing by it is minimum Bayes risk decoding, with the surface F-score as the utility."""

    def __init__(self, programs: Sequence[Program], weights: NDArray[np.float64]) -> None:
        surfaces, nears = (
            np.stack(grids).astype(np.float32) for grids in zip(*map(_grids, programs), strict=True)
        )
        shares = (weights / weights.sum()).astype(np.float32)
        self._near, self._surface = shares @ nears, shares / (surfaces.sum(axis=1) + 1e-6) @ surfaces

    def agreement(self, program: Program) -> float:
        """The F-score of its expected precision and recall."""
        surface, near = _grids(program)
        precision, recall = self._near[surface].sum() / (surface.sum() + 1e-6), self._surface[near].sum()
        return float(2 * precision * recall / (precision + recall + 1e-6))


def _grids(program: Program) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The voxels of its surface, and those that touch them, flattened."""
    depth = axis_views(mesh_of(program).normalised().triangles, GRID)[0]
    surface = np.zeros((GRID,) * 3, bool)
    for axis, views in enumerate(depth):
        _, rows, columns = pixels = np.nonzero(views < FAR)
        along = np.minimum(np.abs(views[pixels]), GRID - 1).astype(int)
        surface.transpose(axis, (axis + 1) % 3, (axis + 2) % 3)[along, rows, columns] = True
    near = surface.copy()
    for axis in range(3):
        lines = near.swapaxes(0, axis)
        lines[1:] |= lines[:-1]
        lines[:-1] |= lines[1:]
    return surface.ravel(), near.ravel()
