"""Surfaces in half precision, so that the cache holds thousands of targets. Numba loads on first use."""

from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from towerforge.meshes.mesh import Mesh

if TYPE_CHECKING:
    from towerforge.meshes.surface import Agreement, Surface


class CompactSurface(NamedTuple):
    voxels: NDArray[np.int8]
    values: NDArray[np.float16]
    """Points, normals and colours."""

    @classmethod
    def of(cls, mesh: Mesh) -> Self:
        from towerforge.meshes.surface import Surface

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
