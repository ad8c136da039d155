"""The levels that generated views show."""

import random

from towerforge.game.drafts import level_along
from towerforge.game.roads import random_roads
from towerforge.levels import Level, Placement, generate_level
from towerforge.levels.generator import GROUND, HILL
from towerforge.levels.kit import KIT
from towerforge_trainer.geometry.pose import Size

_TOWERS = KIT.kinds_by_statement["tower"]


def random_level(rng: random.Random, size: Size) -> Level:
    """A level from either generator, often with extra objects."""
    if rng.random() < 0.5:
        level = generate_level(f"reading/{rng.getrandbits(64)}", size)
    else:
        level = level_along(rng, random_roads(rng, size), size, list(KIT.themes))
    objects = {placed.cell: placed for placed in level.objects if rng.random() < 0.97}
    land = level.cells_of(GROUND) | level.cells_of(HILL)
    for cell in rng.sample(sorted(land), rng.randint(0, len(land) // 12)):
        kind = rng.choice([*_TOWERS, *_TOWERS, *KIT.objects])
        options = {name: rng.choice(KIT.file.values_of(name)) for name in KIT.objects[kind].attributes}
        if kind not in ("spawn", "base") or rng.random() < 0.1:
            objects.setdefault(cell, Placement(kind, *cell, options))
    return Level(level.terrain, objects.values())
