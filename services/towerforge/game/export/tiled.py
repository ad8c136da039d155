"""A map in Tiled's JSON format, and its tileset."""

import dataclasses
import json

import numpy as np
from PIL import Image

from towerforge.errors import InputError
from towerforge.game import engine, tiles
from towerforge.game.tiles import LOOKS, SIDE
from towerforge.levels import Level
from towerforge.levels.kit import KIT
from towerforge.pictures import Pixels

_COLUMNS = 8


def tileset(level: Level) -> Pixels:
    """Terrain first, then objects."""
    images = [*(tiles.terrain_tile(level, name) for name in KIT.terrain), *map(tiles.object_tile, LOOKS)]
    sheet = Image.new("RGBA", (_COLUMNS * SIDE, -(-len(images) // _COLUMNS) * SIDE))
    for number, image in enumerate(images):
        sheet.paste(image, (number % _COLUMNS * SIDE, number // _COLUMNS * SIDE))
    return np.asarray(sheet)


def tiled_map(level: Level, image: str, sheet: Pixels) -> str:
    """`image` is the name of the file beside the map that holds `sheet`."""
    if strangers := [placement.kind for placement in level.objects if placement.kind not in KIT.objects]:
        raise InputError(f"a Tiled map has tiles only for the built-in kit, and none for a {strangers[0]}")
    things = [
        {
            "name": placement.kind,
            "type": KIT.objects[placement.kind].statement,
            "gid": 1 + len(KIT.terrain) + LOOKS.index(tiles.look_of(placement)),
            # Tiled anchors a tile object at its bottom left corner.
            "x": placement.x * SIDE,
            "y": (placement.z + 1) * SIDE,
            "width": SIDE,
            "height": SIDE,
            "properties": _properties(dict(placement.attributes)),
        }
        for placement in level.objects
    ]
    routes = [
        {
            "name": f"route {number}",
            "type": "route",
            "x": SIDE / 2,
            "y": SIDE / 2,
            "polyline": [{"x": x * SIDE, "y": z * SIDE} for x, z in route],
        }
        for number, route in enumerate(engine.call("routes", level), 1)
    ]
    for number, thing in enumerate([*things, *routes], 1):
        thing |= {"id": number, "rotation": 0, "visible": True}
    grid = {"width": level.size[0], "height": level.size[1]}
    cells = [1 + KIT.symbols.index(symbol) for row in level.terrain for symbol in row]
    layers: list[dict[str, object]] = [
        {"name": "terrain", "type": "tilelayer", "data": cells, **grid},
        {
            "name": "routes",
            "type": "objectgroup",
            "draworder": "index",
            "color": "#b01026",
            "objects": routes,
        },
        {"name": "objects", "type": "objectgroup", "draworder": "topdown", "objects": things},
    ]
    waves = json.dumps([dataclasses.asdict(wave) for wave in level.played_waves])
    tile = {"tilewidth": SIDE, "tileheight": SIDE}
    names = [*KIT.terrain, *(kind for kind, _ in LOOKS)]
    document = {
        "type": "map",
        "version": "1.10",
        "orientation": "orthogonal",
        "renderorder": "right-down",
        **grid,
        **tile,
        "infinite": False,
        "nextlayerid": len(layers) + 1,
        "nextobjectid": len(things) + len(routes) + 1,
        "properties": _properties(
            {"format": 1, "theme": level.theme, "gold": level.gold, "lives": level.lives, "waves": waves}
        ),
        "tilesets": [
            {
                "firstgid": 1,
                "name": "towerforge",
                **tile,
                "margin": 0,
                "spacing": 0,
                "columns": _COLUMNS,
                "image": image,
                "imagewidth": sheet.shape[1],
                "imageheight": sheet.shape[0],
                "tilecount": sheet.shape[0] // SIDE * _COLUMNS,
                "tiles": [{"id": number, "type": name} for number, name in enumerate(names)],
            }
        ],
        "layers": [
            {"id": number, "x": 0, "y": 0, "opacity": 1, "visible": True, **layer}
            for number, layer in enumerate(layers, 1)
        ],
    }
    return json.dumps(document) + "\n"


def _properties(values: dict[str, str | int]) -> list[dict[str, object]]:
    return [
        {"name": name, "type": "int" if isinstance(value, int) else "string", "value": value}
        for name, value in values.items()
    ]
