"""The triangles that a program's text would make, without running it."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from towerforge.meshes.mesh import Floats, Mesh
from towerforge.models.program import (
    DIRECTION,
    LOW,
    REPEAT,
    REPEATS,
    SHAPE,
    SIDES,
    STEPS,
    Program,
    Tokens,
    color_bytes,
)
from towerforge.models.shapes import TEMPLATES, Templates

MAX_PART_TRIANGLES = int(np.diff(TEMPLATES.spans).max() * np.prod(REPEATS, axis=1).max())


def mesh_of(program: Program) -> Mesh:
    """The middle of the header's bounding box is at the origin."""
    triangles, owners = triangles_of(program.parts, program.size, TEMPLATES)
    return Mesh(triangles, color_bytes(program.parts)[owners])


@njit(cache=True, nogil=True)
def triangles_of(parts: Tokens, size: Floats, templates: Templates) -> tuple[Floats, NDArray[np.int32]]:
    """And for each, the index of its part."""
    triangles = np.empty((len(parts) * MAX_PART_TRIANGLES, 3, 3), np.float32)
    owners, count = np.empty(len(triangles), np.int32), 0
    for index in range(len(parts)):
        placed = place(parts[index], size, templates, triangles[count:])
        owners[count : count + placed] = index
        count += placed
    return triangles[:count].copy(), owners[:count].copy()


@njit(cache=True, nogil=True)
def place(part: Tokens, size: Floats, templates: Templates, out: Floats) -> int:
    """Writes the triangles of all the part's copies, and returns their number."""
    first, last = templates.spans[part[SHAPE], part[SIDES], part[DIRECTION]]
    along_x, along_z, around = REPEATS[part[REPEAT]]
    (x0, width), (y0, height), (z0, depth) = _span(part, size, 0), _span(part, size, 1), _span(part, size, 2)
    count = 0
    for i, j, k in np.ndindex(along_x, along_z, around):
        left = x0 - (2 * x0 + width) * i / max(along_x - 1, 1)
        back = z0 - (2 * z0 + depth) * j / max(along_z - 1, 1)
        sine, cosine = math.sin(2 * math.pi * k / around), math.cos(2 * math.pi * k / around)
        for face in range(first, last):
            for corner in range(3):
                x = left + width * templates.triangles[face, corner, 0]
                z = back + depth * templates.triangles[face, corner, 2]
                out[count, corner, 0], out[count, corner, 2] = cosine * x + sine * z, cosine * z - sine * x
                out[count, corner, 1] = y0 + height * templates.triangles[face, corner, 1]
            count += 1
    return count


@njit(cache=True, nogil=True)
def _span(part: Tokens, size: Floats, axis: int) -> tuple[float, float]:
    """Where the part begins along an axis, and its length."""
    low, high = part[LOW[axis]], part[LOW[axis] + 1]
    return (low / STEPS - 0.5) * size[axis], (high - low) / STEPS * size[axis]
