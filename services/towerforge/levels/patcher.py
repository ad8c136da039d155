"""Edits a program so that it builds another level, changing as few statements as possible."""

import math
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cached_property
from itertools import groupby, product

import towerforge.levels.printer as printer
from towerforge.errors import InputError
from towerforge.files.text import with_newlines
from towerforge.levels.generator import around
from towerforge.levels.level import Cell, Level, Placement
from towerforge.levels.parser import parse_program, read_calls, terrain_under_routes
from towerforge.levels.rewriter import Rewriter
from towerforge.levels.statements import Draft

_SETTINGS = ("camera", "theme", "palette", "backdrop")


def patch_program(source: str, level: Level) -> str:
    """Comments, layout and line ends stay. `source` must be made of literal calls, for the same kit."""
    return _patched(source, level, level)


def patch_board(source: str, level: Level, terrain: tuple[str, ...]) -> str:
    """As `patch_program`, but the program also paints `terrain` where the routes hide it."""
    return _patched(source, level, replace(level, routes=(), terrain=terrain))


def _patched(source: str, level: Level, painted: Level) -> str:
    text = with_newlines(source)
    now = parse_program(text)
    if now.kit != level.kit:
        raise InputError("a program can be patched only into a level of the same kit")
    # Each part parses the text that the one before has left, so that must hold both levels in between.
    both, ground = _padded(level, now.size), _padded(painted, now.size)
    parts = [(_Patch.routes, both), (_Patch.terrain, ground), (_Patch.paint, ground), (_Patch.objects, both)]
    if now.size != level.size:
        parts = [(_Patch.size, both), *parts, (_Patch.size, level)]
    for part, wanted in [*parts, (_Patch.settings, level), (_Patch.waves, level)]:
        part(patch := _Patch(text, wanted))
        text = patch.rewriter.text()
    return text.replace("\n", "\r\n") if "\r\n" in source else text


class _Patch:
    def __init__(self, source: str, wanted: Level) -> None:
        self._now, self._calls = read_calls(source)
        self._source, self._wanted, self._kit = source, wanted, wanted.kit
        self._names = {call.name for call in self._calls}
        self.rewriter = Rewriter(source, self._calls)

    def size(self) -> None:
        """Also cuts off terrain that a later statement or a route hides beyond the new edge."""
        columns, rows = self._wanted.size
        if self._now.size != (columns, rows):
            self.rewriter.set_size(columns, rows)
        for index, cells in self._painted().items():
            if (kept := {(x, z) for x, z in cells if x < columns and z < rows}) != cells:
                self.rewriter.replace(index, printer.terrain_calls(self._calls[index].name, kept, self._kit))

    def settings(self) -> None:
        now, wanted = self._now, self._wanted
        if now.camera != wanted.camera:
            self._set("camera", [printer.camera_call(wanted.camera)])
        if now.theme != wanted.theme:
            self._set("theme", [f'theme("{wanted.theme}")'])
        if (now.theme, now.palette) != (wanted.theme, wanted.palette):
            self._set("palette", printer.palette_calls(wanted))
        if now.backdrop != wanted.backdrop:
            self._set("backdrop", printer.backdrop_calls(wanted))
        if (now.gold, now.lives) != (wanted.gold, wanted.lives):
            self._set("start", [printer.start_call(wanted)], after=self._names - {"wave"})

    def routes(self) -> None:
        now, wanted = self._now.routes, self._wanted.routes
        if now == wanted:
            return
        indices = self._indices({"route"})
        before = indices[0] - 1 if indices else self._last(self._kit.terrain, _SETTINGS)
        for change, start, end, first, last in SequenceMatcher(None, now, wanted).get_opcodes():
            if change == "equal":
                continue
            calls = list(map(printer.route_call, wanted[first:last]))
            for number, index in enumerate(indices[start:end]):
                self.rewriter.replace(index, calls[number : number + 1])
            self.rewriter.add_after([before, *indices][end], calls[end - start :])

    def terrain(self) -> None:
        """Rewrites each statement that paints a wrong cell, or that alone can take in adjoining new ones."""
        painted = self._painted()
        owners = {cell: index for index, cells in painted.items() for cell in cells}
        shown_by = defaultdict[int, set[Cell]](set)
        for cell in owners.keys() - self._wanted.route_cells:
            shown_by[owners[cell]].add(cell)
        for name, kind in self._kit.terrain.items():
            right = self._wanted.cells_of(kind.symbol)
            new = right - self._shown(kind.symbol) if kind.symbol != self._kit.symbols[0] else set()
            for index in self._indices({name}):
                shown = shown_by[index]
                if (kept := _grown(shown & right, new)) == shown:
                    continue
                calls = printer.terrain_calls(name, kept, self._kit)
                if shown - right or (len(calls) == 1 and shown == painted[index]):
                    new -= kept
                    self.rewriter.replace(index, calls)

    def paint(self) -> None:
        """Adds statements for the terrain that is still missing."""
        for name, kind in self._kit.terrain.items():
            cells = self._wanted.cells_of(kind.symbol) - self._shown(kind.symbol)
            last = self._last(self._kit.terrain, _SETTINGS)
            self.rewriter.add_after(last, printer.terrain_calls(name, cells, self._kit))

    def objects(self) -> None:
        now = {placed.cell: placed for placed in self._now.objects}
        wanted = {placed.cell: placed for placed in self._wanted.objects}
        new = [placed for cell, placed in wanted.items() if cell not in now]
        for index in self._indices(self._kit.kinds_by_statement):
            x, z = next(given for given in self._calls[index].arguments if isinstance(given, list))
            if (placed := wanted.get((x, z)) or _take_moved(now[x, z], new)) != now[x, z]:
                self.rewriter.replace(index, [printer.object_call(placed, self._kit)] if placed else [])
        for statement, alike in groupby(new, lambda placed: self._kit.objects[placed.kind].statement):
            last = self._last({statement}, self._names - {"start", "wave"})
            self.rewriter.add_after(last, [printer.object_call(placed, self._kit) for placed in alike])

    def waves(self) -> None:
        wanted = self._wanted.waves
        for number, index in enumerate(self._indices({"wave"})):
            if wanted[number : number + 1] != self._now.waves[number : number + 1]:
                self.rewriter.replace(index, list(map(printer.wave_call, wanted[number : number + 1])))
        more = list(map(printer.wave_call, wanted[len(self._now.waves) :]))
        self.rewriter.add_after(self._last({"wave"}, self._names), more)

    def _shown(self, symbol: str) -> set[Cell]:
        """Where the statements give that terrain, under the routes that the wanted level has."""
        return self._under_wanted_routes.cells_of(symbol)

    @cached_property
    def _under_wanted_routes(self) -> Level:
        if self._now.routes == self._wanted.routes:
            return self._now
        return replace(self._now, routes=self._wanted.routes, terrain=terrain_under_routes(self._source))

    def _painted(self) -> dict[int, set[Cell]]:
        """The cells of each terrain statement."""
        draft, calls = Draft({"size": self._now.size}, kit=self._kit), self._calls
        return {
            index: {cell for area in draft.painted_by(*calls[index][:2]) for cell in product(*area)}
            for index in self._indices(self._kit.terrain)
        }

    def _set(self, name: str, calls: Sequence[str], after: Container[str] = _SETTINGS) -> None:
        indices = self._indices({name})
        for index in indices:
            self.rewriter.replace(index, calls if index == indices[0] else [])
        if not indices:
            self.rewriter.add_after(self._last(after), calls)

    def _indices(self, names: Container[str]) -> list[int]:
        return [index for index, call in enumerate(self._calls) if index and call.name in names]

    def _last(self, *groups: Container[str]) -> int:
        """The last call named in the first group that names any, or else `new Level`."""
        return next((indices[-1] for names in groups if (indices := self._indices(names))), 0)


def _padded(level: Level, size: tuple[int, int]) -> Level:
    """With bare ground added on the right and at the near edge, until it is at least of `size`."""
    columns, rows = map(max, level.size, size)
    terrain = [*level.terrain, *[""] * (rows - level.size[1])]
    return replace(level, terrain=tuple(row.ljust(columns, level.kit.symbols[0]) for row in terrain))


def _take_moved(gone: Placement, new: list[Placement]) -> Placement | None:
    """Takes the nearest new object of the same kind, so that it inherits the statement's comment."""
    alike = (placed for placed in new if placed.kind == gone.kind)
    if moved := min(alike, key=lambda placed: math.dist(placed.cell, gone.cell), default=None):
        new.remove(moved)
    return moved


def _grown(cells: set[Cell], into: set[Cell]) -> set[Cell]:
    grown, edge = set(cells), cells
    while edge := {other for cell in edge for other in around(cell)} & into - grown:
        grown |= edge
    return grown
