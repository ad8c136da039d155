"""Writes a level as a Tiled map. Custom properties hold what tiles and objects cannot."""

import dataclasses
import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from towerforge import limits
from towerforge.errors import InputError, quote
from towerforge.game import engine
from towerforge.levels import Camera, Level, Placement, Route
from towerforge.levels.checks import checked_name
from towerforge.levels.kit import KIT, Kit
from towerforge.levels.level import custom_colors
from towerforge.levels.tiles import SIDE
from towerforge.media import pictures
from towerforge.media.assets import NO_ASSETS
from towerforge.media.backdrops import find_backdrop
from towerforge.media.pictures import Pixels
from towerforge.tiled import tileset, tmx
from towerforge.tiled.polylines import simplified

FORMAT = 2
SUFFIXES = (".tmj", ".tmx")

_TILED_VERSION = "1.10"
_TERRAIN_OPACITY_OVER_BACKDROP = 0.3
_CHECKSUM = re.compile(rb"sha256:[0-9a-f]{64}")
_NO_CHECKSUM = "sha256:" + "0" * 64


def export_tiled(level: Level, name: str, assets: Mapping[str, bytes] = NO_ASSETS.files) -> dict[str, bytes]:
    """The map `name`, which ends in .tmj or .tmx, and the pictures that belong beside it.

    `assets` holds the level's backdrop, if it has one.
    """
    engine.check_game(level)
    suffix = checked_name("ending", PurePath(name).suffix.lower(), SUFFIXES)
    # XML can hold neither control characters nor bytes that are no text.
    stem = re.sub(r"[\x00-\x1f\\]", "-", os.fsencode(PurePath(name).stem).decode(errors="replace"))
    sheet, sheet_name = tileset.sheet_of(level), f"{stem}.tileset.png"
    files, layers = {sheet_name: pictures.encode_png(sheet)}, []
    if level.backdrop:
        shown = f"{stem}.ground.jpg"
        if level.backdrop.casefold() in (sheet_name.casefold(), shown.casefold()):
            raise InputError(
                f"the backdrop is named {quote(level.backdrop)}, as one of the map's own pictures is; "
                "give the map another name"
            )
        files[level.backdrop] = find_backdrop(level.backdrop, assets)
        # Tiled cannot stretch an image layer.
        size = level.size[0] * SIDE, level.size[1] * SIDE
        files[shown] = pictures.encode_jpeg(pictures.resized(pictures.decode(files[level.backdrop]), size))
        layers.append(_image_layer(level, shown, files[shown]))
    document = _document(level, layers, _tileset(sheet_name, sheet, level.kit))
    data = (tmx.write(document) if suffix == ".tmx" else json.dumps(document) + "\n").encode()
    return {name: _with_checksum(data), **files}


def has_its_checksum(data: bytes) -> bool:
    """Whether a map is byte for byte as it was exported."""
    return bool(_CHECKSUM.search(data)) and _with_checksum(data) == data


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _with_checksum(data: bytes) -> bytes:
    blank = _CHECKSUM.sub(_NO_CHECKSUM.encode(), data, count=1)
    return _CHECKSUM.sub(f"sha256:{digest_of(blank)}".encode(), data, count=1)


def _document(level: Level, image_layers: Sequence[dict[str, Any]], tiles: dict[str, Any]) -> dict[str, Any]:
    routes = level.routes or _road_paths(level)
    objects = [_tile_object(placement, level.kit) for placement in level.objects]
    lines = [_polyline_object(route, number) for number, route in enumerate(routes, 1)]
    for number, obj in enumerate([*objects, *lines], 1):
        obj |= {"id": number, "rotation": 0, "visible": True}
    grid = {"width": level.size[0], "height": level.size[1]}
    layers = [
        *image_layers,
        {
            "name": "terrain",
            "type": "tilelayer",
            "opacity": _TERRAIN_OPACITY_OVER_BACKDROP if image_layers else 1,
            "data": [1 + KIT.symbols.index(symbol) for row in level.terrain for symbol in row],
            **grid,
        },
        {"name": "routes", "type": "objectgroup", "draworder": "index", "color": "#b01026", "objects": lines},
        {"name": "objects", "type": "objectgroup", "draworder": "topdown", "objects": objects},
    ]
    return {
        "type": "map",
        "version": _TILED_VERSION,
        "tiledversion": _TILED_VERSION,
        "orientation": "orthogonal",
        "renderorder": "right-down",
        **grid,
        "tilewidth": SIDE,
        "tileheight": SIDE,
        "infinite": False,
        "nextlayerid": len(layers) + 1,
        "nextobjectid": len(objects) + len(lines) + 1,
        "properties": _map_properties(level, routes),
        "tilesets": [tiles],
        "layers": [
            {"id": number, "x": 0, "y": 0, "opacity": 1, "visible": True, **layer}
            for number, layer in enumerate(layers, 1)
        ],
    }


def _road_paths(level: Level) -> list[Route]:
    """The paths along the road cells, simplified where they have more points than a route takes."""
    paths = (np.array(cells, float) for cells in engine.call("routes", level) if len(cells) > 1)
    return [Route(path if len(path) <= limits.MAX_ROUTE_POINTS else simplified(path, 0.01)) for path in paths]


def _map_properties(level: Level, routes: Iterable[Route]) -> list[dict[str, object]]:
    values: dict[str, Any] = {
        "format": FORMAT,
        "checksum": _NO_CHECKSUM,
        "theme": level.theme,
        "gold": level.gold,
        "lives": level.lives,
        "waves": json.dumps([dataclasses.asdict(wave) for wave in level.played_waves]),
        "standard_waves": not level.waves,
        "exported_routes": json.dumps([dataclasses.asdict(route) for route in routes]),
        "routes_follow_road": not level.routes,
    }
    if level.kit != KIT:
        values["kit"] = level.kit.name
    if level.camera != Camera.fitting(level.size):
        values["camera"] = json.dumps(level.camera.options())
    if custom := custom_colors(level):
        values["palette"] = json.dumps(dict(custom))
    return _properties(values)


def _tileset(image: str, sheet: Pixels, kit: Kit) -> dict[str, Any]:
    return {
        "firstgid": 1,
        "name": tileset.NAME,
        "tilewidth": SIDE,
        "tileheight": SIDE,
        "margin": 0,
        "spacing": 0,
        "columns": tileset.COLUMNS,
        "image": image,
        "imagewidth": sheet.shape[1],
        "imageheight": sheet.shape[0],
        "tilecount": sheet.shape[0] // SIDE * tileset.COLUMNS,
        "tiles": [{"id": number, "type": name} for number, name in enumerate(tileset.names_of(kit))],
    }


def _tile_object(placement: Placement, kit: Kit) -> dict[str, Any]:
    number = tileset.number_of(placement, kit)
    return {
        "name": placement.kind,
        "type": kit.objects[placement.kind].statement,
        "gid": 1 + number,
        # Tiled anchors a tile object at its bottom left corner.
        "x": placement.x * SIDE,
        "y": (placement.z + 1) * SIDE,
        "width": SIDE,
        "height": SIDE,
        "properties": _properties({**dict(placement.attributes), "exported_tile": number}),
    }


def _polyline_object(route: Route, number: int) -> dict[str, Any]:
    return {
        "name": f"route {number}",
        "type": "route",
        "x": SIDE // 2,
        "y": SIDE // 2,
        "width": 0,
        "height": 0,
        "properties": _properties({"road_width": route.width, "smooth": route.smooth}),
        "polyline": [{"x": round(x * SIDE, 3), "y": round(z * SIDE, 3)} for x, z in route.walked],
    }


def _image_layer(level: Level, image: str, data: bytes) -> dict[str, Any]:
    return {
        "name": "backdrop",
        "type": "imagelayer",
        "properties": _properties({"original": str(level.backdrop), "image_sha256": digest_of(data)}),
        "image": image,
        "imagewidth": level.size[0] * SIDE,
        "imageheight": level.size[1] * SIDE,
    }


def _properties(values: Mapping[str, str | float]) -> list[dict[str, object]]:
    types = {bool: "bool", int: "int", float: "float", str: "string"}
    return [{"name": name, "type": types[type(value)], "value": value} for name, value in values.items()]
