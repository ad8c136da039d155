"""Hill climbing by mutations, towards a picture.

Mutations are screened here, on a small shaded view, at tens of thousands a second. Only the program that
results is rendered. One view says little of depth, so mutations keep symmetries, and each has a small cost.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from towerforge.meshes.mesh import Floats
from towerforge.meshes.raster import FAR, Faces, normals_of, rasterise
from towerforge.models.meshing import MAX_PART_TRIANGLES, place
from towerforge.models.program import (
    DEPTH,
    LOW,
    MAX_PARTS,
    PART_COLUMNS,
    RED,
    STEPS,
    WIDTH,
    Program,
    Tokens,
    repair,
)
from towerforge.models.shapes import TEMPLATES, Templates
from towerforge_trainer.tasks.model.camera import axes_of, view_of
from towerforge_trainer.tasks.model.cutout import FILL
from towerforge_trainer.tasks.model.pictures import Style
from towerforge_trainer.tasks.model.search.mutation import below, irregularity, mutate, mutate_header, split

SIDE = 48
_MUTATIONS_IN_A_ROUND = 24
_STAGE = np.array([*Style().light, Style().ambient, Style().sky], np.float32)
# A pixel that both cover earns 1, less this share for a wrong colour. It loses half of that at this distance.
_COLOR_SHARE, _COLOR_TOLERANCE = np.float32(0.45), np.float32(0.07)
# What a part must add to the score, what more if it is irregular, and what a step of a token must.
_PART_COST, _IRREGULAR_COST, _STEP_COST = 0.006, 0.001, 0.0002
_HEADER_SHARE = 0.3
_NOTHING = float(FAR)


class _Canvas(NamedTuple):
    """The picture, and the parts drawn so far."""

    picture: Floats
    camera: Floats
    """Its three axes; its distance; and the middle and the scale of the picture."""
    light: Floats
    """The direction times the strength, then the ambient light and the sky's, as in `Style`."""
    size: Floats
    depth: Floats
    earned: Floats
    totals: NDArray[np.float64]
    """What all pixels earn, how many are covered, and the cost of the parts."""
    own_depth: Floats
    """This and the rest are room to draw one part in."""
    own_faces: Faces
    triangles: Floats


class Fit(NamedTuple):
    program: Program
    light: Floats = _STAGE
    """An estimate of the picture's."""


def fitted(
    start: Fit, picture: Floats, rounds: int, rng: np.random.Generator, likely: Tokens, fixed: int = 0
) -> Fit:
    """`picture` is from `picture_of`, at `SIDE`. `likely` is the header that the policy expects.

    A round changes the header, or changes, adds, splits or removes one part. The first `fixed` parts stay as
    they are, and with them the model's size.
    """
    flat, both = np.zeros((SIDE, SIDE), np.float32), np.full((2, SIDE, SIDE), FAR)
    straight = np.dstack([picture[..., :3] / np.maximum(picture[..., 3:], 1e-3), picture[..., 3]])
    header, room = start.program.header.copy(), np.empty((MAX_PART_TRIANGLES, 3, 3), np.float32)
    canvas = _Canvas(
        picture=straight,
        camera=np.zeros((5, 3), np.float32),
        light=start.light.copy(),
        size=start.program.size,
        depth=flat,
        earned=flat.copy(),
        totals=np.zeros(3),
        own_depth=both,
        own_faces=np.empty(both.shape, np.int32),
        triangles=room,
    )
    parts = _climb(header, start.program.parts.copy(), likely, fixed, canvas, TEMPLATES, rounds, rng)
    return Fit(Program(header, parts), canvas.light)


@njit(cache=True, nogil=True)
def _climb(
    header: Tokens,
    parts: Tokens,
    likely: Tokens,
    fixed: int,
    canvas: _Canvas,
    templates: Templates,
    rounds: int,
    rng: np.random.Generator,
) -> Tokens:
    for round_ in range(rounds):
        if round_ == 0 or rng.random() < _HEADER_SHARE:
            _climb_header(header, parts, likely, fixed, canvas, templates, rng)
            continue
        best, is_square = _draw_all(parts, -1, canvas, templates), header[WIDTH] == header[DEPTH]
        kind, count = rng.random(), len(parts)
        chosen = fixed + int((count - fixed) * rng.random() ** 1.5)
        trial, changed = parts.copy(), [chosen]
        if kind < 0.1 and count > fixed + 1:
            trial, changed = parts[np.arange(count) != chosen], [fixed + below(rng, count - fixed - 1)]
        elif kind < 0.25 and count < MAX_PARTS and not fixed:
            trial, changed = np.vstack((parts, _box_at_an_error(canvas, rng))), [count]
        elif kind < 0.37 and count < MAX_PARTS:
            trial, changed = split(parts, chosen, LOW[1], rng), [count, chosen]
        for index in changed:
            repair(trial[index], is_square, templates.spans)
        for index in changed:
            _draw_all(trial, index, canvas, templates)
            first = trial[index].copy()
            own = _draw(trial[index], canvas, templates, False)
            for _ in range(_MUTATIONS_IN_A_ROUND):
                mutant = trial[index].copy()
                for _ in range(1 + (rng.random() < 0.2)):
                    mutate(mutant, is_square, templates.spans, rng, True)
                score = (
                    _draw(mutant, canvas, templates, False)
                    - _STEP_COST * np.abs(mutant[:RED] - first[:RED]).sum()
                )
                if score > own:
                    trial[index], own = mutant, score
        if _draw_all(trial, -1, canvas, templates) > best:
            parts = trial
    return parts


@njit(cache=True, nogil=True)
def _climb_header(
    header: Tokens,
    parts: Tokens,
    likely: Tokens,
    fixed: int,
    canvas: _Canvas,
    templates: Templates,
    rng: np.random.Generator,
) -> None:
    best = _whole(header, parts, likely, canvas, templates)
    for _ in range(_MUTATIONS_IN_A_ROUND // 3):
        trial, light = header.copy(), canvas.light.copy()
        if rng.random() < 0.25:
            canvas.light[below(rng, 4)] += 0.15 * rng.standard_normal()
            canvas.light[3] = max(canvas.light[3], 0.15)
        else:
            mutate_header(trial, parts, fixed > 0, rng)
        score = _whole(trial, parts, likely, canvas, templates)
        if score > best:
            header[:], best = trial, score
        else:
            canvas.light[:] = light
    _frame(header, parts, canvas, templates)


@njit(cache=True, nogil=True)
def _whole(header: Tokens, parts: Tokens, likely: Tokens, canvas: _Canvas, templates: Templates) -> float:
    _frame(header, parts, canvas, templates)
    return _draw_all(parts, -1, canvas, templates) - _STEP_COST * np.abs(header - likely).sum()


@njit(cache=True, nogil=True)
def _frame(header: Tokens, parts: Tokens, canvas: _Canvas, templates: Templates) -> None:
    """Sets the size and the camera, as `Camera.framing` would."""
    canvas.size[:] = header[WIDTH:] / STEPS
    azimuth, elevation, perspective = view_of(header)
    canvas.camera[:3] = axes_of(azimuth, elevation)
    canvas.camera[3] = np.sqrt((canvas.size**2).sum()) / 2 / perspective
    canvas.camera[4, :2], canvas.camera[4, 2] = 0, 1
    top = left = _NOTHING
    bottom = right = -_NOTHING
    for part in parts:
        triangles = canvas.triangles[: place(part, canvas.size, templates, canvas.triangles)]
        own = _project(triangles, canvas.camera)
        top, bottom = min(top, own[0]), max(bottom, own[1])
        left, right = min(left, own[2]), max(right, own[3])
    canvas.camera[4, 0], canvas.camera[4, 1] = (top + bottom - SIDE) / 2, (left + right - SIDE) / 2
    canvas.camera[4, 2] = FILL * SIDE / max(bottom - top, right - left)


@njit(cache=True, nogil=True)
def _project(triangles: Floats, camera: Floats) -> tuple[float, float, float, float]:
    """In place, to row, column and depth. Returns the top, bottom, left and right."""
    top = left = _NOTHING
    bottom = right = -_NOTHING
    for face in range(len(triangles)):
        for corner in range(3):
            x, y, z = triangles[face, corner, 0], triangles[face, corner, 1], triangles[face, corner, 2]
            towards = camera[2, 0] * x + camera[2, 1] * y + camera[2, 2] * z
            shrink = camera[3, 0] / (camera[3, 0] - towards)
            up = camera[1, 0] * x + camera[1, 1] * y + camera[1, 2] * z
            across = camera[0, 0] * x + camera[0, 2] * z
            row = (-up * shrink - camera[4, 0]) * camera[4, 2] + np.float32(SIDE / 2)
            column = (across * shrink - camera[4, 1]) * camera[4, 2] + np.float32(SIDE / 2)
            triangles[face, corner, 0], triangles[face, corner, 1] = row, column
            triangles[face, corner, 2] = -towards * shrink
            top, bottom, left, right = min(top, row), max(bottom, row), min(left, column), max(right, column)
    return top, bottom, left, right


@njit(cache=True, nogil=True)
def _box_at_an_error(canvas: _Canvas, rng: np.random.Generator) -> Tokens:
    """At a pixel that is poorly matched: on the model if that covers it, or else as deep as its axis."""
    row = column = 0
    for _ in range(200):
        row, column = below(rng, SIDE), below(rng, SIDE)
        if canvas.picture[row, column, 3] > 0.9 and canvas.earned[row, column] < 0.75:
            break
    camera, depth = canvas.camera, canvas.depth[row, column]
    up = -((row + 0.5 - SIDE / 2) / camera[4, 2] + camera[4, 0])
    if depth == FAR:
        depth = -up * camera[2, 1] / camera[1, 1]
    right = (column + 0.5 - SIDE / 2) / camera[4, 2] + camera[4, 1]
    point = (right * camera[0] + up * camera[1] - depth * camera[2]) / (1 - depth / camera[3, 0])
    box = np.zeros((1, PART_COLUMNS), np.int64)
    for axis in range(3):
        at, half = round((point[axis] / canvas.size[axis] + 0.5) * STEPS), 1 + below(rng, 4)
        at = min(max(at, 0), STEPS)
        box[0, LOW[axis]], box[0, LOW[axis] + 1] = at - half, at + half
        box[0, RED + axis] = round(STEPS * canvas.picture[row, column, axis])
    return box


@njit(cache=True, nogil=True)
def _draw_all(parts: Tokens, omitted: int, canvas: _Canvas, templates: Templates) -> float:
    canvas.depth[:], canvas.earned[:], canvas.totals[:] = FAR, 0, 0
    canvas.totals[1] = canvas.picture[..., 3].sum()
    score = 0.0
    for index in range(len(parts)):
        if index != omitted:
            score = _draw(parts[index], canvas, templates, True)
    return score


@njit(cache=True, nogil=True, fastmath=True)
def _draw(part: Tokens, canvas: _Canvas, templates: Templates, keep: bool) -> float:
    """The canvas's score with the part, which stays on it if `keep`, and else gets a better colour."""
    triangles = canvas.triangles[: place(part, canvas.size, templates, canvas.triangles)]
    normals, shades = normals_of(triangles), np.zeros(len(triangles), np.float32)
    top, bottom, left, right = _project(triangles, canvas.camera)
    rasterise(triangles, 2, canvas.own_depth, canvas.own_faces)
    # A face that points at the camera is always as bright as on the stage, so the light leaves colours alone.
    exposure = _light_on(canvas.camera[2], _STAGE) / _light_on(canvas.camera[2], canvas.light)
    color = part[RED:].astype(np.float32) / np.float32(STEPS)
    earned, covered, sums = canvas.totals[0], canvas.totals[1], np.zeros(4, np.float32)
    picture, depths, earnings = canvas.picture, canvas.depth, canvas.earned
    own_depth, faces = canvas.own_depth, canvas.own_faces
    tolerance = _COLOR_TOLERANCE * _COLOR_TOLERANCE
    for row in range(max(int(top) - 1, 0), min(int(bottom) + 1, SIDE)):
        for column in range(max(int(left) - 1, 0), min(int(right) + 1, SIDE)):
            depth, own_depth[0, row, column] = own_depth[0, row, column], FAR
            if depth == FAR or depth > depths[row, column] + 1e-3:
                continue
            face = faces[0, row, column]
            if shades[face] == 0:
                shades[face] = (exposure * _light_on(normals[face], canvas.light)) ** (1 / 2.2)
            shade, alpha = shades[face], picture[row, column, 3]
            error = np.float32(0)
            for channel in range(3):
                error += (color[channel] * shade - picture[row, column, channel]) ** 2
            match = alpha * tolerance / (tolerance + error)
            for channel in range(3):
                sums[channel] += match * shade * picture[row, column, channel]
            sums[3] += match * shade * shade
            credit = alpha + _COLOR_SHARE * (match - alpha)
            earned, covered = earned + credit - earnings[row, column], covered + (depths[row, column] == FAR)
            if keep:
                depths[row, column], earnings[row, column] = depth, credit
    cost = canvas.totals[2] + _PART_COST + _IRREGULAR_COST * irregularity(part)
    if keep:
        canvas.totals[0], canvas.totals[1], canvas.totals[2] = earned, covered, cost
    elif sums[3] > 0:
        for channel in range(3):
            part[RED + channel] = min(round(STEPS * sums[channel] / sums[3]), STEPS)
    return 2 * earned / covered - cost


@njit(cache=True, nogil=True)
def _light_on(normal: Floats, light: Floats) -> float:
    return (
        light[3]
        + light[4] * normal[1]
        + max(normal[0] * light[0] + normal[1] * light[1] + normal[2] * light[2], 0)
    )
