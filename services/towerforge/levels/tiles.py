"""A level seen from above, as flat tiles: for Tiled and for heat maps."""

from functools import cache

from PIL import Image, ImageDraw, ImageFont

from towerforge.levels import Level, Placement
from towerforge.levels.kit import KIT, Kit

SIDE = 32
_SUPERSAMPLING = 4
_OUTLINE_COLOR = "#20242c"

Variant = tuple[str, str]
"""An object's kind, and its colour's name if it has one."""


@cache
def variants_of(kit: Kit) -> list[Variant]:
    """The built-in kit's, whether or not this one has them, and then its own."""
    kinds = KIT.objects | {name: kind for name, kind in kit.objects.items() if name not in KIT.objects}
    colors = list(KIT.colors["color"])
    return [
        (name, color)
        for name, kind in kinds.items()
        for color in (colors if "color" in kind.attributes else [""])
    ]


def variant_of(placement: Placement) -> Variant:
    return placement.kind, str(dict(placement.attributes).get("color", ""))


def terrain_tile(level: Level, name: str) -> Image.Image:
    tile = Image.new("RGB", (SIDE * _SUPERSAMPLING,) * 2, dict(level.palette)[name])
    draw = ImageDraw.Draw(tile, "RGBA")
    draw.rectangle((0, 0, 127, 127), outline=(0, 0, 0, 26), width=3)
    if name == "water":
        for x, y in ((20, 40), (60, 84)):
            draw.arc((x, y - 16, x + 44, y + 8), 20, 160, (255, 255, 255, 130), 5)
    elif name == "hill":
        draw.line([(24, 92), (56, 44), (76, 72), (88, 58), (108, 92)], (0, 0, 0, 60), 6, joint="curve")
    return tile.reduce(_SUPERSAMPLING).convert("RGBA")


def object_tile(variant: Variant) -> Image.Image:
    kind, color = variant[0], KIT.colors["color"].get(variant[1])
    tile = Image.new("RGBA", (SIDE * _SUPERSAMPLING,) * 2)
    draw = ImageDraw.Draw(tile)

    def shape(sides: int, radius: int, fill: str | None, turn: float = 0) -> None:
        draw.regular_polygon((64, 64, radius), sides, turn, fill, _OUTLINE_COLOR, 5)

    match kind:
        case "cannon":
            shape(32, 48, color)
            draw.line((64, 64, 112, 16), _OUTLINE_COLOR, 20)
        case "archer":
            shape(4, 58, color)
            shape(3, 24, "#f4f1e8")
        case "mage":
            shape(6, 52, color, 30)
            shape(4, 24, "#f4f1e8", 45)
        case "tree":
            shape(3, 56, "#1f6b3c")
        case "rock":
            shape(5, 40, "#9a9ea6", 15)
        case "crystal":
            shape(4, 46, "#6ff5ec", 45)
        case "spawn":
            shape(8, 56, "#352b40")
            shape(32, 28, "#ff7a29")
        case "base":
            shape(4, 72, "#f4f1e8")
            shape(32, 26, "#1f9e95")
        case _:
            shape(8 if color else 32, 48, color or "#c9ccd2")
            draw.text((64, 64), kind[:2].title(), _OUTLINE_COLOR, ImageFont.load_default(52), anchor="mm")
    return tile.reduce(_SUPERSAMPLING)


def ground_of(level: Level) -> Image.Image:
    tiles = {kind.symbol: terrain_tile(level, name) for name, kind in KIT.terrain.items()}
    picture = Image.new("RGBA", (level.size[0] * SIDE, level.size[1] * SIDE))
    for z, row in enumerate(level.terrain):
        for x, symbol in enumerate(row):
            picture.paste(tiles[symbol], (x * SIDE, z * SIDE))
    return picture


def add_objects(picture: Image.Image, level: Level) -> None:
    for placement in level.objects:
        picture.alpha_composite(object_tile(variant_of(placement)), (placement.x * SIDE, placement.z * SIDE))
