"""Reads a map that Towerforge exported, with whatever was changed in Tiled since."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field, Json

from towerforge import limits
from towerforge.errors import InputError, errors_prefixed
from towerforge.levels import Level, Placement, Route, level_from_json
from towerforge.levels.checks import checked_name
from towerforge.levels.kit import KIT, kit_named
from towerforge.levels.level import Cell, checked_backdrop, checked_size, painted
from towerforge.levels.level_json import FORMAT as LEVEL_FORMAT
from towerforge.levels.route import cells_under
from towerforge.tiled import tileset
from towerforge.tiled.board import Board, RouteStyle, extent_of
from towerforge.tiled.document import Layer, Object, Part
from towerforge.tiled.drawing import draw
from towerforge.tiled.export import FORMAT, digest_of
from towerforge.tiled.grid import Points
from towerforge.tiled.loading import LoadedMap
from towerforge.tiled.tiled_map import TiledMap, backdrop_of
from towerforge.tiled.waypoints import lines_of

# In cells. Tiled saves coordinates with six digits.
_UNMOVED = 1e-3
# A level of road cells has up to three ways from each spawn.
_MAX_LINES = 1000


class _ExportedRoute(Part):
    points: list[tuple[float, float]]
    width: float
    smooth: bool


class _Properties(Part):
    format: int = FORMAT
    kit: str = KIT.name
    theme: str = next(iter(KIT.themes))
    gold: int | None = None
    lives: int | None = None
    waves: Json[Any] = Field(default_factory=list)
    standard_waves: bool = False
    camera: Json[Any] = Field(default_factory=dict)
    palette: Json[Any] = Field(default_factory=dict)
    exported_routes: Json[list[_ExportedRoute]] = Field(default_factory=list)
    routes_follow_road: bool = False


def is_export(loaded: LoadedMap) -> bool:
    """Whether the map uses our tile set, which Tiled may have moved to a file of its own."""
    gids = (gid for _, tiles in loaded.layers for gid in np.unique(tiles.gids).tolist())
    return any(each.name == tileset.NAME for each in loaded.document.tilesets) or (
        "waves" in loaded.document.properties and any(_tile_number(loaded, gid) is not None for gid in gids)
    )


def read_export(loaded: LoadedMap, stem: str) -> TiledMap:
    given = _Properties.of(loaded.document.properties, "the map")
    if given.format > FORMAT:
        raise InputError(f"the map's format is {given.format}, and this release reads up to {FORMAT}")
    extent = extent_of(loaded, [])
    board = Board(extent, checked_size((extent[1] - extent[0]).astype(int).tolist()))
    level = _settings(given, board.size)
    terrain, objects = _contents(loaded, board, level)
    level = _with_routes(replace(level, terrain=terrain, objects=objects), loaded, board, given)
    assets = dict([found]) if (found := _backdrop(loaded, board, stem)) else {}
    level = replace(level, backdrop=next(iter(assets), None))
    # The level needs no picture of our tile set.
    problems = dict(loaded.problems)
    picture = draw(loaded, extent)
    loaded.problems = problems
    return TiledMap(level=level, assets=assets, picture=picture, size=board.size, warnings=[], is_export=True)


def _settings(given: _Properties, size: tuple[int, int]) -> Level:
    """An empty board with what the map's properties say, checked as a `level.json` is."""
    fields = given.model_dump(
        include={"kit", "theme", "gold", "lives", "waves", "camera", "palette"}, exclude_none=True
    )
    if given.waves == kit_named(given.kit).rules["waves"] and (given.standard_waves or given.format == 1):
        del fields["waves"]
    board = {"format": LEVEL_FORMAT, "size": size, "terrain": Level.empty(size).terrain}
    try:
        return level_from_json(json.dumps(board | fields))
    except InputError as error:
        raise InputError(f"the map's properties: {getattr(error, 'message', error)}") from None


def _tile_number(loaded: LoadedMap, gid: int) -> int | None:
    """A tile's number in our tile set, if it is from there."""
    located = loaded.locate(gid) if gid else None
    return located[1] if located and located[0].name == tileset.NAME else None


def _contents(loaded: LoadedMap, board: Board, level: Level) -> tuple[tuple[str, ...], tuple[Placement, ...]]:
    """Hidden layers count too, since a layer is hidden to work on another."""
    rows, stamped = [list(row) for row in level.terrain], dict[Cell, Placement]()
    left, top = board.extent[0].astype(int).tolist()
    for _, tiles in loaded.layers:
        cells = (tiles.columns - left).tolist(), (tiles.rows - top).tolist()
        for x, z, gid in zip(*cells, tiles.gids.tolist(), strict=True):
            is_on_board = 0 <= x < level.size[0] and 0 <= z < level.size[1]
            if (number := _tile_number(loaded, gid)) is None or not is_on_board:
                continue
            if symbol := tileset.symbol_at(number):
                rows[z][x] = symbol
            elif variant := tileset.variant_at(number, level.kit):
                stamped[x, z] = Placement(
                    variant[0], x, z, {"color": variant[1]} if variant[1] else {}, kit=level.kit
                )
    placed = (_placement(loaded, board, level, layer, obj) for layer, obj in loaded.objects())
    return tuple(map("".join, rows)), (*stamped.values(), *filter(None, placed))


def _placement(loaded: LoadedMap, board: Board, level: Level, layer: Layer, obj: Object) -> Placement | None:
    """A tile that was swapped decides the colour, and otherwise the property does."""
    number = _tile_number(loaded, obj.gid)
    # A kit's own tiles get other numbers when the kit gains a kind, so there the name counts for more.
    is_own = number is not None and number >= len(tileset.names_of(KIT))
    if is_own and obj.name in level.kit.objects and str(obj.properties.get("exported_tile")) == str(number):
        kind, color = obj.name, ""
    elif number is not None and (variant := tileset.variant_at(number, level.kit)):
        kind, color = checked_name("object kind", variant[0], level.kit.objects), variant[1]
    elif not (obj.gid or obj.polyline or obj.polygon) and obj.name in level.kit.objects:
        kind, color = obj.name, ""
    else:
        return None
    options = {
        name: obj.properties[name] for name in level.kit.objects[kind].options if name in obj.properties
    }
    if color and ("color" not in options or str(obj.properties.get("exported_tile", number)) != str(number)):
        options["color"] = color
    x, z = np.floor(board.cells_of(loaded.grid.middle(layer, obj)) + 0.5).astype(int).tolist()
    with errors_prefixed(f"the {kind} at [{x}, {z}]"):
        return Placement(kind, x, z, options, kit=level.kit)


def _with_routes(level: Level, loaded: LoadedMap, board: Board, given: _Properties) -> Level:
    """Polylines that only show the ways along the road cells are no routes until one of them is changed."""
    lines = [
        (board.cells_of(line.points), RouteStyle.of(line.properties, "a route")) for line in lines_of(loaded)
    ]
    if max(len(lines), len(given.exported_routes)) > _MAX_LINES:
        raise InputError(f"a level takes at most {limits.MAX_ROUTES} routes")
    exported = [Route(each.points, each.width, each.smooth) for each in given.exported_routes]
    if given.format == 1:
        exported = [Route(points.round()) for points, _ in lines if _goes_from_cell_to_cell(points)]
    kept = [_exported_as(points, style, exported) for points, style in lines]
    if (given.routes_follow_road or given.format == 1) and set(kept) == set(exported):
        return level
    changed = [
        (points, style.road_width or 1, style.smooth)
        for (points, style), route in zip(lines, kept, strict=True)
        if route is None
    ]
    new = iter(
        board.routes(changed, limits.MAX_ROUTE_POINTS - sum(len(each.points) for each in kept if each))
    )
    routed = replace(level, routes=tuple(route or next(new) for route in kept))
    gone = [route for route in exported if route not in kept]
    return _without_road(routed, gone) if routed.routes or not given.routes_follow_road else level


def _goes_from_cell_to_cell(points: Points) -> bool:
    """True of every polyline of format 1, which does not list the routes that it exported."""
    steps = np.abs(np.diff(points.round(), axis=0)).sum(axis=1)
    return bool(np.abs(points - points.round()).max() < _UNMOVED and (steps == 1).all())


def _exported_as(points: Points, style: RouteStyle, exported: Sequence[Route]) -> Route | None:
    """The exported route with its control points, if the polyline has not been moved."""
    for route in exported:
        if len(route.walked) == len(points) and np.abs(points - route.walked).max() < _UNMOVED:
            if style.road_width is None or abs(style.road_width - route.width) < _UNMOVED:
                return Route(route.points, route.width, style.smooth)
            return Route(route.points, style.road_width, style.smooth)
    return None


def _without_road(level: Level, gone: Sequence[Route]) -> Level:
    """Removes the road, spawns and bases under routes that were moved or deleted."""
    cells = {cell for route in gone for cell in cells_under(route, level.size)} - level.route_cells
    cells &= level.cells_of(KIT.terrain["road"].symbol)
    objects = (each for each in level.objects if not (each.kind in ("spawn", "base") and each.cell in cells))
    return replace(level, terrain=painted(level.terrain, cells, KIT.symbols[0]), objects=tuple(objects))


def _backdrop(loaded: LoadedMap, board: Board, stem: str) -> tuple[str, bytes] | None:
    """The original backdrop if the map shows only its copy, or else a drawing of the other layers."""
    images = [layer for layer, _ in loaded.layers if layer.image]
    has_other_tiles = any(_tile_number(loaded, gid) is None for gid in _shown_gids(loaded))
    if len(images) == 1 and not has_other_tiles and (original := _original(loaded, images[0])):
        return original
    if not (has_other_tiles or any(layer.visible and loaded.image(layer.image) for layer in images)):
        return None

    def is_drawn(gid: int) -> bool:
        return (number := _tile_number(loaded, gid)) is None or bool(not images and tileset.symbol_at(number))

    picture = draw(loaded, board.extent, is_drawn)
    return None if picture is None else backdrop_of(picture, stem)


def _shown_gids(loaded: LoadedMap) -> Iterator[int]:
    for layer, tiles in loaded.layers:
        if layer.visible:
            yield from np.unique(tiles.gids).tolist()
            yield from (obj.gid for obj in layer.objects if obj.gid)


def _original(loaded: LoadedMap, layer: Layer) -> tuple[str, bytes] | None:
    if not isinstance(name := layer.properties.get("original"), str) or layer.offsetx or layer.offsety:
        return None
    copy = loaded.files(layer.image)
    if copy is not None and digest_of(copy) != layer.properties.get("image_sha256"):
        return None
    original = loaded.files(checked_backdrop(name))
    return None if original is None else (name, original)
