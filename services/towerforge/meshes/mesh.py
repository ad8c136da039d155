"""The geometry of a scene, as coloured triangles."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# From linear sRGB to CIE XYZ, over the white point D65.
_TO_XYZ = np.array([[0.4340, 0.3762, 0.1898], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]], np.float32)
_TO_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]], np.float32)
_LEVELS = np.arange(256, dtype=np.float32) / 255
LINEAR: Floats = np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92)
"""The linear intensity of each sRGB byte."""


class Mesh(NamedTuple):
    triangles: Floats
    """`[triangle, corner, axis]`, in world space."""
    colors: NDArray[np.uint8]
    """`[triangle, channel]`: the unlit base colour, in sRGB."""

    def bounds(self) -> tuple[Floats, Floats]:
        """The lowest and the highest corner of its bounding box. It must have a triangle."""
        by_axis = np.ascontiguousarray(self.triangles.reshape(-1, 3).T)
        return by_axis.min(axis=1), by_axis.max(axis=1)

    def normalised(self) -> "Mesh":
        """With its bounding box centred on the origin, and a longest side of 1."""
        if not len(self.triangles):
            return self
        low, high = (corner.astype(np.float64) for corner in self.bounds())
        moved = (self.triangles - (low + high) / 2) / ((high - low).max() or 1)
        return self._replace(triangles=moved.astype(np.float32))


def lab_of(colors: NDArray[np.uint8]) -> Floats:
    """CIELAB, from `[..., channel]` in sRGB."""
    xyz = LINEAR[colors] @ _TO_XYZ.T
    lab = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116) @ _TO_LAB.T
    lab[..., 0] -= 16
    return lab
