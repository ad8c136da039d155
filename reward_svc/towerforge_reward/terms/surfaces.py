"""Surfaces in half precision, so that the cache holds thousands of targets. Numba loads on first use."""

from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from towerforge.errors import ProgramError
from towerforge.meshes.mesh import Mesh

if TYPE_CHECKING:
    from towerforge.meshes.surface import Agreement, Surface

# The work of the depth views grows with the area of each triangle's bounding box, seen along each axis.
_MAX_LAYERS = 20_000


class CompactSurface(NamedTuple):
    voxels: NDArray[np.int8]
    values: NDArray[np.float16]
    """Points, normals and colours."""

    @classmethod
    def of(cls, mesh: Mesh) -> Self:
        """Raises ProgramError for a mesh that would take seconds."""
        from towerforge.meshes.surface import Surface

        if 3 * len(mesh.triangles) > _MAX_LAYERS:
            sides = np.ptp(mesh.normalised().triangles, axis=1)
            if (sides * np.roll(sides, 1, axis=1)).sum() > _MAX_LAYERS:
                raise ProgramError("too many large triangles overlap to compare the surface", kind="limit")
        surface = Surface.of(mesh)
        return cls(surface.voxels, np.array(surface[1:], np.float16))

    @property
    def nbytes(self) -> int:
        return self.voxels.nbytes + self.values.nbytes

    def compared_with(self, target: "CompactSurface") -> "Agreement":
        from towerforge.meshes.surface import compare

        return compare(self._expanded(), target._expanded())

    def _expanded(self) -> "Surface":
        from towerforge.meshes.surface import Surface

        return Surface(self.voxels, *self.values.astype(np.float32))
