"""Hill climbing by mutations, towards a target whose geometry is known.

Mutations are screened here, on six small depth views, at tens of thousands a second. Only the program that
results goes to the reward service, which decides whether it is kept.
"""

from typing import NamedTuple, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray
from PIL import Image

from towerforge.meshes.mesh import Floats, Mesh, lab_of
from towerforge.meshes.raster import FAR, Faces, axis_views, rasterise
from towerforge.models.meshing import MAX_PART_TRIANGLES, place
from towerforge.models.program import (
    LOW,
    MAX_PARTS,
    PART_COLUMNS,
    RED,
    STEPS,
    Program,
    Tokens,
    repair,
)
from towerforge.models.shapes import TEMPLATES, Templates
from towerforge_trainer.tasks.model.search.mutation import below, irregularity, mutate, split

_SIDE = 32
_COLORS = 8
# A pixel earns half at this error in depth, in pixels. It loses half of colour's share at this one in CIELAB.
_DEPTH_TOLERANCE, _COLOR_TOLERANCE = 1.3, 15
_COLOR_SHARE = 0.35
# What a part must add to the score, and what more if it is unusual or off-centre. So programs stay regular
# enough to learn.
_PART_COST, _IRREGULAR_COST = 0.015, 0.003
_LEAST_GAIN = 0.002
_MUTATIONS_IN_A_ROUND = 32


class _Target(NamedTuple):
    depth: Floats
    """As `axis_views` gives it."""
    colors: NDArray[np.uint8]
    """For each pixel, an index in the palette."""
    palette: Tokens
    credit: Floats
    """`[color, color]`: what a pixel at the right depth earns."""
    pixels: int

    @classmethod
    def of(cls, mesh: Mesh) -> Self:
        depth, faces = axis_views(mesh.triangles, _SIDE)
        shown = mesh.colors[faces[faces >= 0]] if (faces >= 0).any() else mesh.colors
        few = Image.fromarray(shown[None]).quantize(_COLORS, Image.Quantize.FASTOCTREE)
        palette = np.array(few.getpalette(), np.uint8).reshape(-1, 3)[np.unique(np.asarray(few))]
        lab = lab_of(palette)
        nearest = np.square(lab_of(mesh.colors)[:, None] - lab).sum(axis=2).argmin(axis=1).astype(np.uint8)
        alike = 1 / (1 + np.square((lab[:, None] - lab) / _COLOR_TOLERANCE).sum(axis=2))
        tokens = np.rint(palette / 255 * STEPS).astype(np.int64)
        return cls(depth, nearest[faces], tokens, 1 - _COLOR_SHARE * (1 - alike), len(shown))


class _Canvas(NamedTuple):
    """The parts drawn so far."""

    depth: Floats
    earned: Floats
    """By each pixel."""
    totals: NDArray[np.float64]
    """What all pixels earn, how many are covered, and the cost of the parts."""
    own_depth: Floats
    """This and the rest are room to draw one part in."""
    own_faces: Faces
    triangles: Floats


def fitted(start: Program, target: Mesh, rounds: int, rng: np.random.Generator) -> Program:
    """`target` must lie in the header's bounding box. A round changes, adds, splits or removes one part."""
    start = start.repaired()
    views = np.full((3, 2, _SIDE, _SIDE), FAR)
    room = np.empty((MAX_PART_TRIANGLES, 3, 3), np.float32)
    canvas = _Canvas(views.copy(), views.copy(), np.zeros(3), views, np.empty(views.shape, np.int32), room)
    parts = _climb(start.parts, start.size, _Target.of(target), canvas, TEMPLATES, rounds, rng)
    return start._replace(parts=parts).largest_first()


@njit(cache=True, nogil=True)
def _climb(
    parts: Tokens,
    size: Floats,
    target: _Target,
    canvas: _Canvas,
    templates: Templates,
    rounds: int,
    rng: np.random.Generator,
) -> Tokens:
    is_square, best = size[0] == size[2], _draw_all(parts, -1, size, target, canvas, templates)
    for _ in range(rounds):
        kind, chosen, count = rng.random(), below(rng, len(parts)), len(parts)
        trial, changed = parts.copy(), [chosen]
        if kind < 0.1 and count > 1:
            trial, changed = parts[np.arange(count) != chosen], [below(rng, count - 1)]
        elif kind < 0.35 and count < MAX_PARTS:
            _draw_all(parts, -1, size, target, canvas, templates)
            trial, changed = np.vstack((parts, _box_at_an_error(size, target, canvas, rng))), [count, count]
        elif kind < 0.5 and count < MAX_PARTS:
            trial, changed = (
                split(parts, chosen, LOW[1 if rng.random() < 0.5 else below(rng, 3)], rng),
                [count, chosen],
            )
        for index in changed:
            repair(trial[index], is_square, templates.spans)
        for index in changed:
            _draw_all(trial, index, size, target, canvas, templates)
            own = _draw(trial[index], size, target, canvas, templates, False)
            for _ in range(_MUTATIONS_IN_A_ROUND):
                mutant = trial[index].copy()
                for _ in range(1 + (rng.random() < 0.25)):
                    mutate(mutant, is_square, templates.spans, rng, False)
                score = _draw(mutant, size, target, canvas, templates, False)
                if score > own + _LEAST_GAIN:
                    trial[index], own = mutant, score
        score = _draw_all(trial, -1, size, target, canvas, templates)
        if score > best:
            parts, best = trial, score
    # Each part takes the colour of what stays visible of it.
    for index in range(len(parts)):
        _draw_all(parts, index, size, target, canvas, templates)
        _draw(parts[index], size, target, canvas, templates, False)
    return parts


@njit(cache=True, nogil=True)
def _box_at_an_error(size: Floats, target: _Target, canvas: _Canvas, rng: np.random.Generator) -> Tokens:
    box = np.zeros((1, PART_COLUMNS), np.int64)
    axis = end = row = column = 0
    for _ in range(300):
        axis, end, row, column = below(rng, 3), below(rng, 2), below(rng, _SIDE), below(rng, _SIDE)
        if target.depth[axis, end, row, column] < FAR and canvas.earned[axis, end, row, column] < 0.7:
            break
    point = (min(abs(target.depth[axis, end, row, column]), _SIDE) / 1, row + 0.5, column + 0.5)
    for turn in range(3):
        along, half = (axis + turn) % 3, 1 + int(12 * rng.random() ** 2)
        at = round(((point[turn] / _SIDE - 0.5) / size[along] + 0.5) * STEPS) + (
            half * (1 - 2 * end) if turn == 0 else 0
        )
        box[0, LOW[along]], box[0, LOW[along] + 1] = at - half, at + half
    return box


@njit(cache=True, nogil=True)
def _draw_all(
    parts: Tokens, omitted: int, size: Floats, target: _Target, canvas: _Canvas, templates: Templates
) -> float:
    canvas.depth[:], canvas.earned[:], canvas.totals[:] = FAR, 0, 0
    score = 0.0
    for index in range(len(parts)):
        if index != omitted:
            score = _draw(parts[index], size, target, canvas, templates, True)
    return score


@njit(cache=True, nogil=True)
def _draw(
    part: Tokens, size: Floats, target: _Target, canvas: _Canvas, templates: Templates, keep: bool
) -> float:
    """The canvas's score with the part, which stays on it if `keep`, and else gets its best colour."""
    triangles = canvas.triangles[: place(part, size, templates, canvas.triangles)]
    low, high = np.full(3, _SIDE), np.zeros(3, np.int64)
    for face in range(len(triangles)):
        for corner in range(3):
            for axis in range(3):
                triangles[face, corner, axis] = at = (triangles[face, corner, axis] + 0.5) * _SIDE
                low[axis], high[axis] = (
                    min(low[axis], max(int(at) - 1, 0)),
                    max(high[axis], min(int(at) + 1, _SIDE)),
                )
    color, least = 0, 3 * STEPS
    for index in range(len(target.palette)):
        distance = np.abs(target.palette[index] - part[RED:]).sum() if keep else least
        if distance < least:
            color, least = index, distance

    earned, covered, by_color = canvas.totals[0], canvas.totals[1], np.zeros(len(target.palette), np.float32)
    for axis in range(3):
        rasterise(triangles, axis, canvas.own_depth[axis], canvas.own_faces[axis])
        rows, columns = (axis + 1) % 3, (axis + 2) % 3
        for end in range(2):
            for row in range(low[rows], high[rows]):
                for column in range(low[columns], high[columns]):
                    pixel = axis, end, row, column
                    depth, canvas.own_depth[pixel] = canvas.own_depth[pixel], FAR
                    if depth == FAR or depth > canvas.depth[pixel] + 0.01:
                        continue
                    near = 1 / (1 + ((depth - target.depth[pixel]) / _DEPTH_TOLERANCE) ** 2)
                    by_color[target.colors[pixel]] += near
                    earned, covered = earned - canvas.earned[pixel], covered + (canvas.depth[pixel] == FAR)
                    if keep:
                        canvas.depth[pixel], canvas.earned[pixel] = (
                            depth,
                            near * target.credit[color, target.colors[pixel]],
                        )
    gains = (target.credit * by_color).sum(axis=1)
    if not keep:
        color = gains.argmax()
        part[RED:] = target.palette[color]
    earned, cost = earned + gains[color], canvas.totals[2] + _PART_COST + _IRREGULAR_COST * irregularity(part)
    if keep:
        canvas.totals[0], canvas.totals[1], canvas.totals[2] = earned, covered, cost
    return 2 * earned / (covered + target.pixels) - cost
