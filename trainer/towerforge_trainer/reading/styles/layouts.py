"""What a picture is to show: a level, and for a drawing the curves that stand for it."""

import random
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from towerforge.game.generating import level_along
from towerforge.game.roads import random_roads
from towerforge.levels import Level, Placement, generate_level
from towerforge.levels.generator import GROUND, HILL, ROAD, WATER, around
from towerforge.levels.kit import KIT
from towerforge.levels.level import Cell
from towerforge.levels.printer import paths
from towerforge_trainer.reading.pose import Floats, Size

TOWERS = KIT.kinds_by_statement["tower"]
_FINE = 8
"""Samples for each cell, along curves and across areas."""


class Layout(NamedTuple):
    level: Level
    roads: list[Floats]
    """The middle lines."""
    areas: dict[str, Image.Image]
    """Masks over the board, for water and hills."""
    on_grid: bool


def any_level(rng: random.Random, size: Size) -> Level:
    """From either generator, and often with more lying about than a generator would leave."""
    if rng.random() < 0.5:
        level = generate_level(f"reading/{rng.getrandbits(64)}", size)
    else:
        level = level_along(rng, random_roads(rng, size), size, list(KIT.themes))
    objects = {placed.cell: placed for placed in level.objects if rng.random() < 0.97}
    land = level.cells_of(GROUND) | level.cells_of(HILL)
    for cell in rng.sample(sorted(land), rng.randint(0, len(land) // 12)):
        kind = rng.choice([*TOWERS, *TOWERS, *KIT.objects])
        options = {name: rng.choice(KIT.file.values_of(name)) for name in KIT.objects[kind].attributes}
        if kind not in ("spawn", "base") or rng.random() < 0.1:
            objects.setdefault(cell, Placement(kind, *cell, options))
    return Level(level.terrain, objects.values())


def layout(
    rng: random.Random, size: Size, kinds: set[str], hills: bool, curved: float, round_: float
) -> Layout:
    """With objects of `kinds` alone. It leaves the grid with the chance `curved`, or rounds its corners."""
    level, on_grid = any_level(rng, size), rng.random() >= curved
    rounded = not on_grid or rng.random() < round_
    symbols = [WATER] * (rng.random() < 0.92) + [HILL] * hills
    areas = {s: _area(level.cells_of(s), size, rounded) if on_grid else _blobs(rng, size) for s in symbols}
    roads = _along(rng, level, rounded) if on_grid else [_curve(rng, size)]
    grid = np.full(size[::-1], GROUND)
    for symbol, mask in reversed(areas.items()):
        covered = np.asarray(mask.reduce(_FINE)) > (0 if not rounded else 127)
        grid[_grid_of(level.cells_of(symbol), size) if on_grid else covered] = symbol
    road = sorted(level.cells_of(ROAD)) if on_grid else _crossed(roads[0])
    grid[_grid_of(set(road), size)] = ROAD

    objects = {o.cell: o for o in level.objects if on_grid or o.kind not in ("spawn", "base")}
    if not on_grid:
        objects = {(x, z): o for (x, z), o in objects.items() if grid[z, x] in (GROUND, HILL)}
        objects |= {road[0]: Placement("spawn", *road[0]), road[-1]: Placement("base", *road[-1])}
    share = rng.choice((1, 1, 0.5))
    kept = (
        o
        for o in objects.values()
        if o.kind in kinds and (o.kind in ("spawn", "base") or rng.random() < share)
    )
    return Layout(
        replace(level, terrain=tuple(map("".join, grid)), objects=tuple(kept)), roads, areas, on_grid
    )


def evenly(points: Floats) -> Floats:
    """The same line, through evenly spaced points."""
    travelled = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
    steps = np.linspace(0, travelled[-1], max(2, round(travelled[-1] * _FINE) + 1))
    return np.column_stack([np.interp(steps, travelled, axis) for axis in points.T])


def _grid_of(cells: set[Cell], size: Size) -> np.ndarray:
    grid = np.zeros(size[::-1], bool)
    for x, z in cells:
        grid[z, x] = True
    return grid


def _area(cells: set[Cell], size: Size, rounded: bool) -> Image.Image:
    grid = Image.fromarray(_grid_of(cells, size).astype(np.uint8) * 255)
    resampling = Image.Resampling.BICUBIC if rounded else Image.Resampling.NEAREST
    return grid.resize((size[0] * _FINE, size[1] * _FINE), resampling).point(
        lambda value: 255 * (value > 115)
    )


def _blobs(rng: random.Random, size: Size) -> Image.Image:
    z, x = (np.indices((size[1] * _FINE, size[0] * _FINE), np.float32) + 0.5) / _FINE
    inside = np.zeros(x.shape, bool)
    for _ in range(rng.randint(1, 3)):
        radius = rng.uniform(0.8, max(1.5, min(size) / 4.5))
        dx, dz = (x - rng.uniform(0, size[0])) * rng.uniform(0.6, 1.4), z - rng.uniform(0, size[1])
        bulges = rng.uniform(0, 0.25) * np.sin(rng.randint(2, 4) * np.arctan2(dz, dx) + rng.uniform(0, 6))
        inside |= np.hypot(dx, dz) < radius * (1 + bulges)
    return Image.fromarray(inside.astype(np.uint8) * 255)


def _along(rng: random.Random, level: Level, rounded: bool) -> list[Floats]:
    cells, lines = level.cells_of(ROAD), []
    bend, overshoot = rng.uniform(0.1, 0.45) * _FINE, rng.choice((0, 0.3, 0.5))

    def beyond(end: Cell, inner: Cell) -> Floats:
        """A path joins the road that it branches from, or runs on a little."""
        onward = np.sign(np.subtract(end, inner))
        joins = [cell for cell in around(end) if cell in cells and cell != tuple(end - onward)]
        return np.array(joins[0], float) if joins else end + overshoot * onward

    for path in paths(cells):
        first, last = beyond(path[0], path[:2][-1]), beyond(path[-1], path[-2:][0])
        line = evenly(np.array([first, *path, last]) + 0.5)
        lines.append(gaussian_filter1d(line, bend, axis=0, mode="nearest") if rounded else line)
    return lines


def _curve(rng: random.Random, size: Size) -> Floats:
    count = rng.randint(3, 4 + max(size) // 5)
    along = [0.01, *((n + rng.uniform(-0.4, 0.4)) / (count - 1) for n in range(1, count - 1)), 0.99]
    knots = np.array([(at, rng.uniform(0.1, 0.9)) for at in along])[
        :: rng.choice((1, -1)), :: rng.choice((1, -1))
    ]
    line = CubicSpline(np.arange(count), knots)(np.linspace(0, count - 1, 200))
    return evenly(np.clip(line, 0.01, 0.99) * size)


def _crossed(line: Floats) -> list[Cell]:
    """The cells that a line passes through, in order. Each shares a side with the one before."""
    cells = [tuple(line[0].astype(int).tolist())]
    for start, end in pairwise(line):
        (x, z), (to_x, to_z) = cells[-1], end.astype(int).tolist()
        if x != to_x and z != to_z:
            reached = (np.maximum((x, z), (to_x, to_z)) - start) / (end - start)
            cells.append((to_x, z) if reached[0] < reached[1] else (x, to_z))
        if (to_x, to_z) != (x, z):
            cells.append((to_x, to_z))
    return cells
