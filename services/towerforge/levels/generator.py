"""Seeded boards for training: a winding road from a spawn to a base, with lakes, hills and objects."""

import random

from towerforge.errors import InputError
from towerforge.levels.builder import Builder
from towerforge.levels.kit import KIT, Kit
from towerforge.levels.kit_file import NO_SKIN, SKIN
from towerforge.levels.level import Cell, Level, Placement, checked_size, terrain_rows

GROUND, ROAD, WATER, HILL = (KIT.terrain[name].symbol for name in ("ground", "road", "water", "hill"))
_SCENERY_WEIGHTS = {"tree": 5, "rock": 3, "crystal": 2}
_KIT_SCENERY_WEIGHT = 3
_TOWER_PROBABILITY = 0.5


def generate_level(
    seed: int | str,
    size: tuple[int, int] = (12, 12),
    objects: tuple[int, int] | None = None,
    *,
    skins: bool = False,
    kit: Kit = KIT,
) -> Level:
    """The level for `seed`, the same on every machine.

    `objects` is the least and the most objects, counting the spawn and the base. The default is 8 to
    22 on a 12×12 board, and in proportion to the area on others. With `skins`, it is the same level, in
    which a tower is as likely to wear any one skin as none. A kit with a generator of its own gets only
    the seed and the size.
    """
    columns, rows = checked_size(size)
    if kit.file.generator:
        return _run_kit_generator(kit, kit.file.generator, seed, (columns, rows))
    if not kit.file.game:
        raise InputError(f'the kit {kit.name} cannot make levels, since it names no "generator"')
    scenery = _SCENERY_WEIGHTS | dict.fromkeys(added_scenery(kit), _KIT_SCENERY_WEIGHT)
    least, most = objects or default_object_range(size)
    if not 2 <= least <= most <= columns * rows // 4:
        raise InputError(f"a {columns}×{rows} board takes 2 to {columns * rows // 4} objects, not {objects}")

    rng = random.Random(seed)
    grid = {(x, z): GROUND for z in range(rows) for x in range(columns)}
    road = _road(rng, columns, rows)
    grid.update(dict.fromkeys(road, ROAD))
    for symbol in (WATER, HILL):
        for _ in range(rng.randint(1, max(1, len(grid) // 64))):
            spread(rng, grid, symbol, rng.randint(2, min(9, len(grid) // 12)))

    placed = [Placement("spawn", *road[0]), Placement("base", *road[-1])]
    free = [cell for cell, symbol in grid.items() if symbol in (GROUND, HILL)]
    beside_road = {cell for step in road for cell in around(step)}
    for _ in range(rng.randint(least, most) - len(placed)):
        if rng.random() < _TOWER_PROBABILITY:
            kind = rng.choice(kit.kinds_by_statement["tower"])
            cell = rng.choice([cell for cell in free if cell in beside_road] or free)
        else:
            (kind,) = rng.choices(list(scenery), list(scenery.values()))
            cell = rng.choice(free)
        free.remove(cell)
        options = {name: rng.choice(kit.file.values_of(name)) for name in kit.objects[kind].attributes}
        if skins and SKIN in kit.objects[kind].options:
            options[SKIN] = random.Random(f"{seed}/{cell}").choice([NO_SKIN, *kit.skins])
        placed.append(Placement(kind, *cell, options, kit=kit))
    return Level(terrain_rows(grid, (columns, rows)), placed, kit=kit)


def added_scenery(kit: Kit) -> list[str]:
    """The kinds of object that a kit adds to the game, and that its rules know nothing of."""
    known = {*KIT.objects, *kit.rules["towers"], *["site"] * kit.rules["building_sites"]}
    return [kind for kind in kit.objects if kind not in known]


def _run_kit_generator(kit: Kit, generator: str, seed: int | str, size: tuple[int, int]) -> Level:
    generate, level = kit.code(generator), Builder(size, kit)
    try:
        generate(level, random.Random(seed))
    except Exception as error:
        problem = error if isinstance(error, InputError) else repr(error)
        raise InputError(
            f"the kit {kit.name}: {generator} failed on a {size[0]}×{size[1]} board: {problem}"
        ) from error
    return level.build()


def default_object_range(size: tuple[int, int]) -> tuple[int, int]:
    return max(3, size[0] * size[1] * 8 // 144), size[0] * size[1] * 22 // 144


def _road(rng: random.Random, columns: int, rows: int) -> list[Cell]:
    """Cells in order from one edge to the opposite one. Turns are two cells apart, so it never forks."""
    lengthwise = rng.random() < 0.5
    length, width = (columns, rows) if lengthwise else (rows, columns)
    side = rng.randrange(1, width - 1)
    turn = rng.randint(1, 3)
    cells = []
    for along in range(length):
        cells.append((along, side))
        if along == turn and along < length - 1:
            goal = rng.choice([other for other in range(1, width - 1) if abs(other - side) >= 2])
            step = 1 if goal > side else -1
            cells += [(along, across) for across in range(side + step, goal + step, step)]
            side, turn = goal, along + rng.randint(2, 5)
    if rng.random() < 0.5:
        cells.reverse()
    return cells if lengthwise else [(x, z) for z, x in cells]


def spread(rng: random.Random, grid: dict[Cell, str], symbol: str, count: int) -> None:
    """Turns a connected patch of up to `count` ground cells into `symbol`."""
    frontier = [rng.choice([cell for cell, at in grid.items() if at == GROUND])]
    for _ in range(count):
        if not frontier:
            return
        # A cell stands in the frontier once for each neighbour in the patch, which keeps patches round.
        cell = rng.choice(frontier)
        grid[cell] = symbol
        frontier = [other for other in frontier + around(cell) if grid.get(other) == GROUND]


def around(cell: Cell) -> list[Cell]:
    x, z = cell
    return [(x + 1, z), (x - 1, z), (x, z + 1), (x, z - 1)]
