"""Landscapes and waves for generated levels, which are balanced afterwards."""

import random
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from towerforge.game.roads import Roads
from towerforge.game.sites import building_sites
from towerforge.levels import Level, Placement, Wave
from towerforge.levels.generator import GROUND, HILL, ROAD, WATER, added_scenery, around, spread
from towerforge.levels.kit import KIT, Kit
from towerforge.levels.level import Cell, checked_theme, terrain_rows
from towerforge.levels.rules import LIMITS

_KIT_PROP_PROBABILITY = 0.3


def themes_for(kit: Kit, theme: str | None) -> list[str]:
    """A kit's tiles look the same in every theme but those that it has other files for."""
    themes = list(kit.themes)
    own = [name for name in themes if name == themes[0] or name in (kit.file.by_theme or ())]
    return [checked_theme(theme, kit)] if theme else own if kit.file.tiles else themes


def level_along(
    rng: random.Random, roads: Roads, size: tuple[int, int], themes: list[str], kit: Kit = KIT
) -> Level:
    level = landscape(rng, roads.cells, size, kit, towers=not kit.rules["building_sites"])
    ends = [*(Placement("spawn", *cell) for cell in roads.spawns), Placement("base", *roads.base)]
    gold, theme = gold_for(kit, rng.randrange(180, 320, 20) / KIT.rules["gold"]), rng.choice(themes)
    enemies = list(kit.rules["enemies"])
    kinds = [enemies[0], *rng.sample(enemies, len(enemies)), *rng.choices(enemies, k=rng.randint(1, 3))]
    waves = () if kit.file.waves else tuple(rising_waves(rng, kinds, kit))
    return Level(level.terrain, [*ends, *level.objects], waves=waves, gold=gold, theme=theme, kit=kit)


def landscape(
    rng: random.Random, road: Collection[Cell], size: tuple[int, int], kit: Kit, towers: bool
) -> Level:
    columns, rows = size
    grid = {(x, z): ROAD if (x, z) in road else GROUND for z in range(rows) for x in range(columns)}
    if len(grid) >= 64 and rng.random() < 0.35:
        grid.update((cell, WATER) for cell in _river(rng, size) if grid.get(cell) == GROUND)
    for symbol, patches in (
        (WATER, rng.randint(0, len(grid) // 60)),
        (HILL, rng.randint(1, 1 + len(grid) // 50)),
    ):
        for _ in range(patches):
            spread(rng, grid, symbol, rng.randint(2, min(10, len(grid) // 12)))
    return Level(terrain_rows(grid, size), _scenery(rng, grid, kit, towers), kit=kit)


def furnished(level: Level) -> Level:
    """With its kit's building sites, and with the kit's own props in place of some trees and rocks."""
    kit, rng = level.kit, random.Random(repr(level.terrain))
    kinds = added_scenery(kit)
    objects = [
        Placement(rng.choice(kinds), *placed.cell, kit=kit)
        if kinds and kit.objects[placed.kind].statement == "prop" and rng.random() < _KIT_PROP_PROBABILITY
        else placed
        for placed in level.objects
    ]
    return replace(
        level, objects=(*objects, *(building_sites(level, rng) if kit.rules["building_sites"] else ()))
    )


def gold_for(kit: Kit, share: float) -> int:
    return min(round(share * kit.rules["gold"]), LIMITS["gold"][1])


def rising_waves(rng: random.Random, kinds: Sequence[str], kit: Kit) -> Iterator[Wave]:
    for number, kind in enumerate(kinds):
        count = round(kit.rules["enemies"][kind]["count"] * (0.8 + 0.08 * number) * rng.uniform(0.9, 1.1))
        yield Wave(kind, min(count, LIMITS["count"][1]), round(1.1 + 0.45 * number, 2), kit=kit)


def _river(rng: random.Random, size: tuple[int, int]) -> Iterator[Cell]:
    axis = rng.randrange(2)
    across = rng.randrange(2, size[1 - axis] - 2)
    for along in range(size[axis]):
        bend = rng.choice((-1, 0, 0, 0, 1))
        for at in (across, across + bend):
            yield (at, along) if axis else (along, at)
        across += bend


def _scenery(rng: random.Random, grid: dict[Cell, str], kit: Kit, towers: bool) -> Iterator[Placement]:
    """Towers stand by the road and woods away from it, so that the good sites stay free."""
    land = [cell for cell, symbol in grid.items() if symbol in (GROUND, HILL)]
    rng.shuffle(land)
    near = [cell for cell in land if any(grid.get(other) == ROAD for other in around(cell))]
    far = [cell for cell in land if cell not in near]
    for cell in near[: rng.randint(0, 2) * towers]:
        kind, color = rng.choice(kit.kinds_by_statement["tower"]), rng.choice(list(KIT.colors["color"]))
        yield Placement(kind, *cell, {"color": color}, kit=kit)
    crystals = rng.randint(1, 1 + len(grid) // 70)
    yield from (Placement("crystal", *cell) for cell in far[:crystals])
    woods = rng.sample(land, min(len(land), 1 + len(grid) // 70))
    for x, z in far[crystals:]:
        if rng.random() < (0.55 if any(abs(x - a) + abs(z - b) <= 2 for a, b in woods) else 0.1):
            yield Placement("tree" if rng.random() < 0.75 else "rock", x, z)
