"""A depth-buffer rasteriser for the CPU. A small model takes microseconds, far less than a trip to WebGL."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from towerforge.meshes.mesh import Floats

Faces = NDArray[np.int32]

FAR = np.float32(1e9)
"""The depth of a pixel that shows nothing."""
# In pixels. A centre on the edge between two triangles must be in at least one.
_SLACK = 1e-4


@njit(cache=True, nogil=True)
def rasterise(triangles: Floats, axis: int, depth: Floats, faces: Faces) -> None:
    """Draws triangles, whose units are pixels, as seen along an axis from both of its ends.

    Rows follow the next axis, and columns the one after. Both buffers are `[end, row, column]`. `depth` gets
    the least coordinate for end 0, and the least negated one for end 1. `faces` gets its triangle's index.
    """
    rows, columns = (axis + 1) % 3, (axis + 2) % 3
    for face in range(len(triangles)):
        a, b, c = triangles[face, 0], triangles[face, 1], triangles[face, 2]
        if a[rows] > b[rows]:
            a, b = b, a
        if b[rows] > c[rows]:
            b, c = c, b
        if a[rows] > b[rows]:
            a, b = b, a
        ab_y, ab_x, ab_z = b[rows] - a[rows], b[columns] - a[columns], b[axis] - a[axis]
        ac_y, ac_x, ac_z = c[rows] - a[rows], c[columns] - a[columns], c[axis] - a[axis]
        area = ab_x * ac_y - ac_x * ab_y
        if not abs(area) > _SLACK:
            continue
        by_x, by_y = (ab_z * ac_y - ac_z * ab_y) / area, (ac_z * ab_x - ab_z * ac_x) / area
        for row in range(max(math.ceil(a[rows] - 0.5), 0), min(math.ceil(c[rows] - 0.5), depth.shape[1])):
            y = row + 0.5 - a[rows]
            long = ac_x * y / ac_y
            short = (
                ab_x * y / ab_y if y < ab_y else ab_x + (ac_x - ab_x) * (y - ab_y) / max(ac_y - ab_y, 1e-9)
            )
            left, right = min(long, short) + a[columns] - 0.5, max(long, short) + a[columns] - 0.5
            start = a[axis] + by_y * y + by_x * (0.5 - a[columns])
            for column in range(
                max(math.ceil(left - _SLACK), 0), min(math.ceil(right + _SLACK), depth.shape[2])
            ):
                z = start + by_x * column
                if z < depth[0, row, column]:
                    depth[0, row, column], faces[0, row, column] = z, face
                if -z < depth[1, row, column]:
                    depth[1, row, column], faces[1, row, column] = -z, face


@njit(cache=True, nogil=True)
def axis_views(triangles: Floats, side: int) -> tuple[Floats, Faces]:
    """The six orthographic views of the unit cube about the origin, as `[axis, end, row, column]`.

    Depth is as `rasterise` gives it, in pixels from the cube's lowest corner. An empty pixel has face -1.
    """
    depth, faces = np.full((3, 2, side, side), FAR), np.full((3, 2, side, side), -1, np.int32)
    in_pixels = (triangles + np.float32(0.5)) * np.float32(side)
    for axis in range(3):
        rasterise(in_pixels, axis, depth[axis], faces[axis])
    return depth, faces


@njit(cache=True, nogil=True)
def normals_of(triangles: Floats) -> Floats:
    """Of unit length, or 0 for a triangle without area."""
    normals = np.empty((len(triangles), 3), np.float32)
    for face in range(len(triangles)):
        a, b, c = triangles[face, 0], triangles[face, 1], triangles[face, 2]
        for axis in range(3):
            i, j = (axis + 1) % 3, (axis + 2) % 3
            normals[face, axis] = (b[i] - a[i]) * (c[j] - a[j]) - (b[j] - a[j]) * (c[i] - a[i])
        length = math.sqrt(normals[face, 0] ** 2 + normals[face, 1] ** 2 + normals[face, 2] ** 2)
        for axis in range(3):
            normals[face, axis] /= length + 1e-30
    return normals
