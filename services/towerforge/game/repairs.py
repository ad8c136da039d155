"""Repairs a board so that it can be played, changing as few cells as it can."""

import heapq
import random
from collections.abc import Iterator
from dataclasses import replace

from towerforge.game.engine import check_game
from towerforge.game.sites import building_sites
from towerforge.levels import Level, Placement
from towerforge.levels.generator import GROUND, HILL, ROAD, WATER, around
from towerforge.levels.level import Cell, terrain_rows

ENDS = ("spawn", "base")
_NEW_ROAD_COST = 1000
_OBSTACLE_COST = 1500


def repaired(level: Level) -> tuple[Level, list[str]]:
    """The level with a road from each spawn to a base and nothing misplaced; and what was changed.

    Routes need no repair, so in a level that has them, only objects move.
    """
    check_game(level)
    board = _Board(level)
    changes = [] if level.routes else [*board.add_ends(), *board.connect()]
    changes += board.move_misplaced()
    terrain = terrain_rows(board.grid, level.size)
    level = replace(level, terrain=terrain, objects=tuple(board.objects.values()))
    if level.kit.rules["building_sites"] and not any(placed.kind == "site" for placed in level.objects):
        sites = building_sites(level, random.Random(0))
        level = replace(level, objects=(*level.objects, *sites))
        changes += [f"added {len(sites)} building sites"] * bool(sites)
    return level, changes


class _Board:
    def __init__(self, level: Level) -> None:
        self.kit = level.kit
        self.grid = {(x, z): symbol for z, row in enumerate(level.terrain) for x, symbol in enumerate(row)}
        self.objects = {placement.cell: placement for placement in level.objects}

    def add_ends(self) -> Iterator[str]:
        """A missing end goes on the road, as far from the other as can be.

        Where each end of a road has one of the other kind, it takes the place of the further one.
        """
        for kind, other in (ENDS, ENDS[::-1]):
            if self._cells_of(kind):
                continue
            free = [cell for cell in self.grid if cell not in self.objects]
            free = free or [c for c, found in self.objects.items() if found.kind not in ENDS] or [*self.grid]
            road = [cell for cell in (*free, *self._cells_of(other)[1:]) if self.grid[cell] == ROAD]
            origin = next(iter(self._cells_of(other) or road[-1:] or free[-1:]))
            steps = {cell: len(way) for cell, way in self._cheapest_paths(origin)}
            cell = max([cell for cell in road if steps[cell] > 3] or free, key=steps.__getitem__)
            replaces = cell in self._cells_of(other)
            self.objects[cell] = Placement(kind, *cell)
            yield (
                f"made the {other} at {list(cell)} a {kind}"
                if replaces
                else f"added a {kind} at {list(cell)}"
            )

    def connect(self) -> Iterator[str]:
        bases = self._cells_of("base")
        for spawn in self._cells_of("spawn"):
            way = next(way for cell, way in self._cheapest_paths(spawn) if cell in bases)
            yield from self._pave(way)
        yield from self._pave(bases)

    def move_misplaced(self) -> Iterator[str]:
        for cell, found in list(self.objects.items()):
            is_tower = self.kit.objects[found.kind].statement in ("tower", "site")
            if found.kind in ENDS or not (self.grid[cell] == ROAD or (is_tower and self.grid[cell] == WATER)):
                continue
            del self.objects[cell]
            free = [
                other
                for other, symbol in self.grid.items()
                if symbol in (GROUND, HILL) and other not in self.objects
            ]
            if free:
                new = min(free, key=lambda other: (other[0] - cell[0]) ** 2 + (other[1] - cell[1]) ** 2)
                self.objects[new] = Placement(found.kind, *new, found.attributes, kit=self.kit)
                yield f"moved the {found.kind} from {list(cell)} to {list(new)}"
            else:
                yield f"removed the {found.kind} at {list(cell)}"

    def _cells_of(self, kind: str) -> list[Cell]:
        return [cell for cell, found in self.objects.items() if found.kind == kind]

    def _pave(self, cells: list[Cell]) -> Iterator[str]:
        if new := [cell for cell in cells if self.grid[cell] != ROAD]:
            self.grid.update(dict.fromkeys(new, ROAD))
            yield f"laid road on {', '.join(str(list(cell)) for cell in new)}"

    def _cheapest_paths(self, start: Cell) -> Iterator[tuple[Cell, list[Cell]]]:
        """The path to each cell that needs the least new road, the cheapest first."""
        reached, frontier = set[Cell](), [(0, [start])]
        while frontier:
            cost, way = heapq.heappop(frontier)
            if way[-1] in reached:
                continue
            reached.add(way[-1])
            yield way[-1], way
            for cell in around(way[-1]):
                if cell in self.grid and cell not in reached:
                    blocked = cell in self.objects and self.objects[cell].kind not in ENDS
                    step = 1 if self.grid[cell] == ROAD else _NEW_ROAD_COST + _OBSTACLE_COST * blocked
                    heapq.heappush(frontier, (cost + step, [*way, cell]))
