"""The tile set of our exports: terrain first, then objects. Stored maps depend on this order."""

import numpy as np
from PIL import Image

from towerforge.levels import Level, Placement, tiles
from towerforge.levels.kit import KIT, Kit
from towerforge.levels.tiles import SIDE, variants_of
from towerforge.media.pictures import Pixels

NAME = "towerforge"
COLUMNS = 8


def names_of(kit: Kit) -> list[str]:
    return [*KIT.terrain, *(kind for kind, _ in variants_of(kit))]


def sheet_of(level: Level) -> Pixels:
    images = [
        *(tiles.terrain_tile(level, name) for name in KIT.terrain),
        *map(tiles.object_tile, variants_of(level.kit)),
    ]
    sheet = Image.new("RGBA", (COLUMNS * SIDE, -(-len(images) // COLUMNS) * SIDE))
    for number, image in enumerate(images):
        sheet.paste(image, (number % COLUMNS * SIDE, number // COLUMNS * SIDE))
    return np.asarray(sheet)


def number_of(placement: Placement, kit: Kit) -> int:
    return len(KIT.terrain) + variants_of(kit).index(tiles.variant_of(placement))


def symbol_at(number: int) -> str | None:
    return KIT.symbols[number] if number < len(KIT.terrain) else None


def variant_at(number: int, kit: Kit) -> tiles.Variant | None:
    variants, place = variants_of(kit), number - len(KIT.terrain)
    return variants[place] if 0 <= place < len(variants) else None
