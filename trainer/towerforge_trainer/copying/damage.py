"""Spoils a level so that one kind of edit mends it. For the warm start's labels, and for measuring."""

import random
from collections.abc import Callable, Mapping

from towerforge.levels import Edit, Level, Placement, PlaceObject, RemoveObject, SetTerrain, apply_edits
from towerforge.levels.generator import ROAD, around
from towerforge.levels.kit import KIT
from towerforge.levels.level import Cell

_CHUNK = 4


def damaged(level: Level, remedy: str, rng: random.Random) -> Level:
    """A level that is `remedy`, one of `REMEDIES`, away from `level`."""
    return apply_edits(level, REMEDIES[remedy](level, rng))


def random_object(cell: Cell, rng: random.Random) -> Placement:
    kind = rng.choice(list(KIT.objects))
    options = {name: rng.choice(list(KIT.attributes[name])) for name in KIT.objects[kind].attributes}
    return Placement(kind, *cell, options)


def _without_object(level: Level, rng: random.Random) -> list[Edit]:
    return [RemoveObject(*rng.choice(level.objects).cell)]


def _with_stray(level: Level, rng: random.Random) -> list[Edit]:
    return [PlaceObject(random_object(rng.choice(_free_cells(level)), rng))]


def _shifted(level: Level, rng: random.Random) -> list[Edit]:
    free = set(_free_cells(level))
    old, cell = rng.choice(
        [(old, cell) for old in level.objects for cell in around(old.cell) if cell in free]
    )
    return [RemoveObject(*old.cell), PlaceObject(Placement(old.kind, *cell, old.attributes))]


def _swapped(level: Level, rng: random.Random) -> list[Edit]:
    old = rng.choice(level.objects)
    while (new := random_object(old.cell, rng)) == old:
        pass
    return [PlaceObject(new)]


def _without_stretch(level: Level, rng: random.Random) -> list[Edit]:
    road = [(x, z) for z, row in enumerate(level.terrain) for x, at in enumerate(row) if at == ROAD]
    return [SetTerrain(*cell, next(iter(KIT.terrain))) for cell in _huddle(road, rng)]


def _without_cluster(level: Level, rng: random.Random) -> list[Edit]:
    towers = [o for o in level.objects if KIT.objects[o.kind].statement == "tower"]
    return [RemoveObject(*cell) for cell in _huddle([o.cell for o in towers or level.objects], rng)]


def _huddle(cells: list[Cell], rng: random.Random) -> list[Cell]:
    x, z = rng.choice(cells)
    return sorted(cells, key=lambda cell: abs(cell[0] - x) + abs(cell[1] - z))[:_CHUNK]


def _free_cells(level: Level) -> list[Cell]:
    taken, (columns, rows) = {placement.cell for placement in level.objects}, level.size
    return [(x, z) for z in range(rows) for x in range(columns) if (x, z) not in taken]


REMEDIES: Mapping[str, Callable[[Level, random.Random], list[Edit]]] = {
    "add": _without_object,
    "delete": _with_stray,
    "move": _shifted,
    "change": _swapped,
    "road_stretch": _without_stretch,
    "tower_cluster": _without_cluster,
}
