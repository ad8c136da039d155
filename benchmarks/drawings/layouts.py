"""What a picture is to show, measured in cells, and the level that is its truth."""

import random
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from towerforge.game.roads import random_roads
from towerforge.levels import Level, Placement, generate_level
from towerforge.levels.generator import around
from towerforge.levels.level import Cell

Array = NDArray[Any]
FINE = 8
"""Samples of `Layout.water` to a cell's side."""


@dataclass(frozen=True)
class Layout:
    level: Level
    roads: list[Array]
    """Centre lines."""
    water: Array
    """Above a half where it is wet."""
    marks: list[tuple[str, Array]]
    """Each object's kind and where it is drawn."""
    curved: bool
    """Whether the road is a free curve, which ignores the grid."""


def make_layout(rng: Generator, curved: bool, extras: set[str], loose: float = 0.0) -> Layout:
    """Road, water, towers and the kinds in `extras`, which stand up to `loose` off their cells' centres."""
    columns = int(rng.integers(8, 25))
    rows = columns if rng.random() < 0.4 else int(np.clip(columns * rng.uniform(0.6, 1.3), 8, 24))
    size, seed = (columns, rows), f"drawings/{rng.integers(1 << 40)}"
    wet, kinds = np.zeros((rows, columns), bool), dict[Cell, str]()
    if curved:
        roads = [_spline(rng, size)]
        way = _crossed(roads[0])
        road, kinds = set(way), {way[0]: "spawn", way[-1]: "base"}
    elif rng.random() < 0.5:
        cells, spawns, base = random_roads(random.Random(seed), size)
        road, kinds = set(cells), dict.fromkeys(spawns, "spawn") | {base: "base"}
        roads = _chains(road)
    else:
        source = generate_level(seed, size)
        grid = np.array([list(row) for row in source.terrain])
        road, wet = _cells(grid == "="), grid == "~"
        kinds = {o.cell: "cannon" if o.kind in ("archer", "mage") else o.kind for o in source.objects}
        roads = _chains(road)
    paved = np.array([[(x, z) in road for x in range(columns)] for z in range(rows)])
    if not wet.any():
        water = _lakes(rng, paved)
        wet = (water > 0.5).reshape(rows, FINE, columns, FINE).mean((1, 3)) > 0.5
    if not curved:
        water = ndimage.gaussian_filter(np.kron(wet, np.ones((FINE, FINE))), 1.3)

    kinds = {(x, z): k for (x, z), k in kinds.items() if k in {"cannon", *extras} and not wet[z, x]}
    dry = (water > 0.5).reshape(rows, FINE, columns, FINE).mean((1, 3)) < 0.15
    free = sorted(_cells(dry & ~paved) - set(kinds))
    away = ndimage.distance_transform_edt(~paved)
    for kind in sorted({"cannon"} | extras & {"tree", "rock"}):
        if kind not in kinds.values():
            odds = np.array([away[z, x] ** (-3 if kind == "cannon" else 0.5) for x, z in free])
            count = min(len(free) // 3, int(rng.integers(2, 4 + columns * rows // 40)))
            for index in sorted(rng.choice(len(free), count, False, odds / odds.sum()), reverse=True):
                kinds[free.pop(index)] = kind
    if not wet.any() or "cannon" not in kinds.values():
        return make_layout(rng, curved, extras, loose)
    terrain = ["".join(row) for row in np.where(paved, "=", np.where(wet, "~", "."))]
    reach = 0.28 if curved else loose
    marks = [(k, np.add(cell, 0.5) + rng.uniform(-reach, reach, 2)) for cell, k in kinds.items()]
    level = Level(terrain, [Placement(k, *cell) for cell, k in kinds.items()])
    return Layout(level, roads, water, marks, curved)


def _cells(mask: Array) -> set[Cell]:
    return {(int(x), int(z)) for z, x in np.argwhere(mask)}


def _chains(road: set[Cell]) -> list[Array]:
    """The stretches between the road's ends and junctions."""
    links = {cell: [other for other in around(cell) if other in road] for cell in sorted(road)}
    chains = []
    for start in (cell for cell in links if len(links[cell]) != 2):
        for step in links[start]:
            chain = [start, step]
            while len(links[chain[-1]]) == 2:
                chain.append(next(cell for cell in links[chain[-1]] if cell != chain[-2]))
            if chain < chain[::-1]:
                chains.append(np.array(chain) + 0.5)
    return chains


def _spline(rng: Generator, size: Cell) -> Array:
    """A road that swings from side to side on its way across the board."""
    axis = int(rng.integers(2))
    count = int(rng.integers(4, 5 + size[axis] // 6))
    along = np.linspace(0, 1, count) + np.r_[0, rng.uniform(-0.25, 0.25, count - 2) / count, 0]
    across = 0.5 + rng.choice([-1, 1]) * (-1) ** np.arange(count) * rng.uniform(0.05, 0.4, count)
    along = along * rng.choice([1, 0.88])
    knots = [along if rng.random() < 0.5 else 1 - along, across][:: 1 - 2 * axis]
    steps = [np.linspace(0, count - 1, 500)]
    line = np.stack([ndimage.map_coordinates(k, steps, mode="nearest") for k in knots], 1)
    return np.clip(line, 0, 1) * np.subtract(size, 0.8) + 0.4


def _crossed(line: Array) -> list[Cell]:
    """The cells that a finely sampled line passes through, in order and 4-connected."""
    cells = [(int(line[0, 0]), int(line[0, 1]))]
    for a, b in pairwise(line.tolist()):
        (x, z), cell = cells[-1], (int(b[0]), int(b[1]))
        if cell[0] != x and cell[1] != z:
            x_first = (max(x, cell[0]) - a[0]) / (b[0] - a[0]) < (max(z, cell[1]) - a[1]) / (b[1] - a[1])
            cells.append((cell[0], z) if x_first else (x, cell[1]))
        if cell != cells[-1]:
            cells.append(cell)
    return cells


def _lakes(rng: Generator, paved: Array) -> Array:
    clear = ndimage.distance_transform_edt(np.kron(~paved, np.ones((FINE, FINE)))) / FINE
    z, x = (np.indices(clear.shape) + 0.5) / FINE
    field, odds = np.zeros(clear.shape), np.minimum(clear, 2.5).ravel() ** 4
    for at in rng.choice(clear.size, rng.integers(1, 4), p=odds / odds.sum()):
        offset = x - x.flat[at] + 1j * (z - z.flat[at])
        turn, phase = np.angle(offset), rng.uniform(0, 7, 2)
        radius = rng.uniform(1, 1.2 + min(paved.shape) / 9)
        shore = radius * (1 + 0.22 * np.sin(2 * turn + phase[0]) + 0.12 * np.sin(3 * turn + phase[1]))
        field = np.maximum(field, 0.5 + shore - abs(offset))
    return ndimage.gaussian_filter(np.clip(np.minimum(field, clear + 0.2), 0, 1), 2)
