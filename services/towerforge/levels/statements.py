"""What each statement of a level program means. `kit/level.js` gives them the same meaning."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from towerforge.errors import InputError, unknown
from towerforge.levels.camera import RANGES, Camera, checked_view
from towerforge.levels.checks import checked_name
from towerforge.levels.kit import KIT, Kit, kit_named
from towerforge.levels.kit_file import GAME_STATEMENTS, SETTING_STATEMENTS
from towerforge.levels.level import (
    Cell,
    Level,
    Placement,
    check_takes_routes,
    checked_backdrop,
    checked_cell,
    checked_color,
    checked_size,
    checked_theme,
    checked_waves,
)
from towerforge.levels.route import Route, checked_routes
from towerforge.levels.waves import Wave, checked_amount


class Draft:
    """A mutable level that statements are applied to. A bad statement raises InputError."""

    def __init__(self, *arguments: object, kit: Kit = KIT) -> None:
        match arguments:
            case () | (dict(),):
                options = _options("Level option", arguments[0] if arguments else {}, ["size", "kit"])
            case _:
                raise InputError("write new Level({ size: [columns, rows] })")
        self.kit = kit_named(options["kit"]) if "kit" in options else kit
        self._size = checked_size(options.get("size", (12, 12)))
        self._terrain = np.full(self._size[::-1], self.kit.symbols[0])
        self._objects: dict[Cell, Placement] = {}
        self._view: dict[str, float] = {}
        self._palette: dict[str, str] = {}
        self._waves: tuple[Wave, ...] = ()
        self._routes: tuple[Route, ...] = ()
        self._settings: dict[str, Any] = {}
        """Those of `theme`, `backdrop`, `gold` and `lives` that were given."""

    def call(self, statement: str, arguments: tuple[object, ...], line: int = 0) -> None:
        only = arguments[0] if len(arguments) == 1 else arguments
        if statement in self.kit.kinds_by_statement:
            self._place(statement, arguments, line)
        elif statement in self.kit.terrain:
            self._paint(statement, arguments)
        elif statement == "route":
            self.add_route(*arguments)
        elif statement not in (allowed := self._statements()):
            raise InputError(unknown("statement", statement, allowed))
        elif statement == "backdrop":
            self._settings["backdrop"] = checked_backdrop(only, self.kit)
        elif statement == "wave":
            self._add_wave(arguments)
        elif statement == "theme":
            self._settings["theme"] = checked_theme(only, self.kit)
        elif len(arguments) != 1:
            raise InputError(f"write {statement}({{ name: value, ... }})")
        elif statement == "start":
            amounts = _options("start option", only, ["gold", "lives"])
            self._settings |= {name: checked_amount(name, value) for name, value in amounts.items()}
        elif statement == "camera":
            view = _options("camera option", only, list(RANGES))
            self._view |= {name: checked_view(name, value) for name, value in view.items()}
        else:
            colors = _options("palette entry", only, list(self.kit.palette))
            self._palette |= {name: checked_color(name, color, self.kit) for name, color in colors.items()}

    def finish(self) -> Level:
        angles = {name: value for name, value in self._view.items() if name in ("azimuth", "elevation")}
        camera = replace(Camera.fitting(self._size, **angles), **self._view)
        board = map("".join, self._terrain.tolist()), self._objects.values(), camera, self._palette
        return Level(*board, waves=self._waves, routes=self._routes, kit=self.kit, **self._settings)

    def _statements(self) -> list[str]:
        of_game = (*GAME_STATEMENTS, "route") if self.kit.file.game else ()
        return [*SETTING_STATEMENTS, "backdrop", *of_game, *self.kit.terrain, *self.kit.kinds_by_statement]

    def add_route(self, *arguments: Any) -> None:
        check_takes_routes(self.kit)
        if not 1 <= len(arguments) <= 2 or isinstance((*arguments, {})[1], list):
            raise InputError("write route([[x0, z0], [x1, z1], ...], { width: 1, smooth: false })")
        options = _options("route option", (*arguments, {})[1], ["width", "smooth"])
        self._routes = checked_routes([*self._routes, Route(arguments[0], **options)], self._size)

    def _add_wave(self, arguments: tuple[Any, ...]) -> None:
        if not 1 <= len(arguments) <= 2:
            raise InputError('write wave("grunt", { count: 10, strength: 1.5 })')
        options = _options("wave option", (*arguments, {})[1], ["count", "strength"])
        self._waves = checked_waves([*self._waves, Wave(arguments[0], **options, kit=self.kit)], self.kit)

    def painted_by(self, name: str, arguments: tuple[object, ...]) -> list[tuple[range, range]]:
        """The columns and rows of each rectangle that a terrain's statement covers."""
        shape = self.kit.terrain[name].shape
        match shape, arguments:
            case "area", (_,) | (_, _):
                return [_between(*(checked_cell(arguments[i], self._size) for i in (0, -1)))]
            case "path", ([list(), *_] as points,):
                cells = [checked_cell(point, self._size) for point in points]
                for start, end in pairwise(cells):
                    if start[0] != end[0] and start[1] != end[1]:
                        raise InputError(
                            f"the {name} from {list(start)} to {list(end)} must follow a row or a column; "
                            f"add a corner such as {[end[0], start[1]]}"
                        )
                return [_between(start, end) for start, end in pairwise([cells[0], *cells])]
        if shape == "area":
            raise InputError(f"write {name}([x, z]) or {name}([x0, z0], [x1, z1])")
        raise InputError(f"write {name}([[x0, z0], [x1, z1], ...])")

    def _paint(self, name: str, arguments: tuple[object, ...]) -> None:
        symbol = self.kit.terrain[name].symbol
        for columns, rows in self.painted_by(name, arguments):
            self._terrain[rows.start : rows.stop, columns.start : columns.stop] = symbol

    def _place(self, statement: str, arguments: tuple[object, ...], line: int) -> None:
        kinds = self.kit.kinds_by_statement[statement]
        named = statement in kinds
        match (statement, *arguments) if named else arguments:
            case (str(kind), cell):
                options: dict[str, object] = {}
            case (str(kind), cell, dict(options)):
                pass
            case _:
                raise InputError(f"write {statement}({'' if named else f'{kinds[0]!r}, '}[x, z])")
        checked_name(statement, kind, kinds)
        self.put(Placement(kind, *checked_cell(cell, self._size), options, line, kit=self.kit))

    def put(self, placement: Placement) -> None:
        x, z = checked_cell(placement.cell, self._size)
        if other := self._objects.get((x, z)):
            raise InputError(f"[{x}, {z}] already holds a {other.kind}")
        self._objects[x, z] = placement


def _between(corner: Cell, opposite: Cell) -> tuple[range, range]:
    columns, rows = (range(min(ends), max(ends) + 1) for ends in zip(corner, opposite, strict=True))
    return columns, rows


def _options(what: str, given: object, allowed: list[str]) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise InputError(f"each {what} goes in braces, like {{ {allowed[0]}: ... }}")
    return {checked_name(what, name, allowed): value for name, value in given.items()}
