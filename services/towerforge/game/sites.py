"""Chooses fixed building sites for a level whose kit has them."""

import math
import random

from towerforge.levels import Level, Placement
from towerforge.levels.generator import GROUND, HILL, ROAD
from towerforge.levels.level import Cell

_ROAD_CELLS_PER_SITE = 2.5
_LEAST = 4
_REACH = 2.5


def building_sites(level: Level, rng: random.Random) -> list[Placement]:
    """Free cells beside the road. Each covers the most road that the earlier ones cover least."""
    road, taken = level.cells_of(ROAD), {placed.cell for placed in level.objects}
    free = sorted((level.cells_of(GROUND) | level.cells_of(HILL)) - taken)
    near = {cell: [each for each in _within(cell, _REACH) if each in road] for cell in free}
    candidates = {
        cell: rng.uniform(0.7, 1) for cell in free if any(math.dist(cell, r) < 1.5 for r in near[cell])
    }
    covered, chosen = dict.fromkeys(road, 1), list[Cell]()
    while candidates and len(chosen) < max(_LEAST, len(road) / _ROAD_CELLS_PER_SITE):
        chosen.append(
            best := max(candidates, key=lambda c: candidates[c] * sum(covered[r] ** -2 for r in near[c]))
        )
        for cell in near[best]:
            covered[cell] += 1
        for cell in _within(best, 1):
            candidates.pop(cell, None)
    return [Placement("site", *cell, kit=level.kit) for cell in chosen]


def _within(cell: Cell, reach: float) -> list[Cell]:
    steps = range(-int(reach), int(reach) + 1)
    return [(cell[0] + x, cell[1] + z) for x in steps for z in steps if math.hypot(x, z) <= reach]
