"""Compares the visible surfaces of two meshes, whatever their position and scale.

A surface is the voxels of a 24³ grid that six cameras see along the axes. So faces inside a model are no
part of it.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from towerforge.meshes.mesh import Floats, Mesh, lab_of
from towerforge.meshes.raster import Faces, axis_views, normals_of

GRID = 24
_VOXELS = GRID**3
_PIXELS_PER_VOXEL = 4
# The CIE76 distance at which two colours earn nothing.
_UNLIKE = 50

Voxels = NDArray[np.int8]
_STEPS = np.indices((2 * GRID - 1,) * 3, np.int8).reshape(3, -1).T - np.int8(GRID - 1)
_NEAREST_FIRST: Voxels = _STEPS[np.argsort(np.square(_STEPS, dtype=np.int32).sum(axis=1), kind="stable")]


class Surface(NamedTuple):
    """Each array has a row for each voxel."""

    voxels: Voxels
    points: Floats
    """The mean of what the cameras see in it, where the model's longest side is 1."""
    normals: Floats
    """Of the face in it that a camera sees most squarely."""
    colors: Floats
    """The mean, in CIELAB."""

    @classmethod
    def of(cls, mesh: Mesh) -> "Surface":
        triangles = mesh.normalised().triangles
        depth, faces = axis_views(triangles, GRID * _PIXELS_PER_VOXEL)
        return cls(*_voxelised(depth, faces, normals_of(triangles), lab_of(mesh.colors)))


class Agreement(NamedTuple):
    """Each voxel is paired with the other surface's nearest. Means give both surfaces the same weight."""

    f_score: float
    """The harmonic mean of the two shares of voxels that touch the other surface, if only by a corner."""
    chamfer: float
    """The mean distance, where the longest side is 1."""
    normals: float
    """The mean absolute cosine."""
    color_error: float
    """The mean CIE76 distance."""
    color: float
    """The mean of a score that falls evenly from 1, for equal colours, to 0 at a distance of 50."""


def compare(candidate: Surface, target: Surface) -> Agreement:
    if not (len(candidate.voxels) and len(target.voxels)):
        return Agreement(0, 1, 0, 100, 0)
    forth, back = _one_way(candidate, target, _NEAREST_FIRST), _one_way(target, candidate, _NEAREST_FIRST)
    f_score = 2 * forth[0] * back[0] / (forth[0] + back[0] or 1)
    return Agreement(float(f_score), *((forth + back) / 2)[1:].tolist())


@njit(cache=True, nogil=True)
def _voxelised(
    depth: Floats, faces: Faces, normals: Floats, colors: Floats
) -> tuple[Voxels, Floats, Floats, Floats]:
    side = depth.shape[2]
    rows, count = np.full((GRID, GRID, GRID), -1, np.int16), 0
    voxels, squarest = np.empty((_VOXELS, 3), np.int8), np.empty((_VOXELS, 3), np.float32)
    # A point, a colour, the number of pixels, and how squarely the best was seen.
    sums, point = np.empty((_VOXELS, 8), np.float32), np.empty(3, np.float32)
    for axis, end, row, column in np.ndindex(faces.shape):
        face = faces[axis, end, row, column]
        if face < 0:
            continue
        point[axis] = min(max(depth[axis, end, row, column] * (1 - 2 * end), 0), side - 0.01)
        point[(axis + 1) % 3], point[(axis + 2) % 3] = row + 0.5, column + 0.5
        x, y, z = (
            int(point[0] / _PIXELS_PER_VOXEL),
            int(point[1] / _PIXELS_PER_VOXEL),
            int(point[2] / _PIXELS_PER_VOXEL),
        )
        if rows[x, y, z] < 0:
            rows[x, y, z], sums[count] = count, 0
            voxels[count, 0], voxels[count, 1], voxels[count, 2] = x, y, z
            count += 1
        at = rows[x, y, z]
        for i in range(3):
            sums[at, i] += point[i]
            sums[at, 3 + i] += colors[face, i]
        sums[at, 6] += 1
        if sums[at, 6] == 1 or abs(normals[face, axis]) > sums[at, 7] + 1e-3:
            sums[at, 7], squarest[at] = abs(normals[face, axis]), normals[face]
    means = sums[:count, :6] / sums[:count, 6:7]
    return (
        voxels[:count].copy(),
        means[:, :3] / np.float32(side),
        squarest[:count].copy(),
        means[:, 3:].copy(),
    )


@njit(cache=True, nogil=True)
def _one_way(own: Surface, other: Surface, steps: Voxels) -> NDArray[np.float64]:
    """The share of voxels that touch the other surface, then the means in the order of `Agreement`."""
    # With a margin, so that no step leaves the grid.
    rows = np.full((3 * GRID, 3 * GRID, 3 * GRID), -1, np.int16)
    for at in range(len(other.voxels)):
        rows[other.voxels[at, 0] + GRID, other.voxels[at, 1] + GRID, other.voxels[at, 2] + GRID] = at
    sums = np.zeros(5)
    for at in range(len(own.voxels)):
        x, y, z = own.voxels[at, 0] + GRID, own.voxels[at, 1] + GRID, own.voxels[at, 2] + GRID
        step = near = -1
        while near < 0:
            step += 1
            near = rows[x + steps[step, 0], y + steps[step, 1], z + steps[step, 2]]
        distance = cosine = unlike = 0.0
        for i in range(3):
            distance += (own.points[at, i] - other.points[near, i]) ** 2
            cosine += own.normals[at, i] * other.normals[near, i]
            unlike += (own.colors[at, i] - other.colors[near, i]) ** 2
        # The 27 shortest steps reach a voxel and those that touch it.
        sums[0] += step < 27
        sums[1] += distance**0.5
        sums[2] += min(abs(cosine), 1)
        sums[3] += unlike**0.5
        sums[4] += max(1 - unlike**0.5 / _UNLIKE, 0)
    return sums / len(own.voxels)
