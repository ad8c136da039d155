"""Small maps of another game, in the dictionaries of Tiled's JSON format."""

import io
import json

import numpy as np
from PIL import Image

GRASS, ROAD = (40, 160, 60), (170, 120, 70)
CORNERS = [(0, 2), (6, 2), (6, 5), (9, 5)]
"""Of the road, in cells of a 10x8 map."""


def png(image):
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def sheet():
    """Tile 1 is grass and tile 2 road, of 16 pixels."""
    (image := Image.new("RGB", (32, 16), GRASS)).paste(ROAD, (16, 0, 32, 16))
    return png(image)


def road_tiles():
    gids = np.ones((8, 10), "<u4")
    gids[2, :7] = gids[2:6, 6] = gids[5, 6:] = 2
    return gids


def tile_layer(gids=None, **fields):
    gids = road_tiles() if gids is None else np.array(gids)
    size = {"width": gids.shape[1], "height": gids.shape[0]}
    return {
        "type": "tilelayer",
        "data": gids.ravel().tolist(),
        "visible": True,
        "opacity": 1,
        **size,
        **fields,
    }


def object_layer(name, *objects, **fields):
    return {"type": "objectgroup", "name": name, "objects": list(objects), **fields}


def line(cells=CORNERS, shape="polyline", **fields):
    """Through the centres of tiles of 16 pixels."""
    return {"x": 8, "y": 8, shape: [{"x": 16 * x, "y": 16 * z} for x, z in cells], **fields}


def point(x, z, **fields):
    return {"x": 16 * x + 8, "y": 16 * z + 8, "point": True, **fields}


def tileset(**fields):
    return {"firstgid": 1, "name": "land", "image": "land.png", "tilewidth": 16, "tileheight": 16, **fields}


def map_of(*layers, **fields):
    usual = {"width": 10, "height": 8, "tilewidth": 16, "tileheight": 16, "tilesets": [tileset()]}
    return json.dumps({"type": "map", **usual, "layers": list(layers), **fields}).encode()
