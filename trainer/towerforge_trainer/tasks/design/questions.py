"""Builds a level from a series of questions: where the road goes, what lies around it, and who attacks.

Every series of answers gives a program, and the road never touches itself. Nothing else is guaranteed: a lake
may cut the road, a tree may stand on it, and the waves may be unbeatable or harmless.
"""

import math
from collections.abc import Generator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from towerforge.levels import Level, Placement, Wave
from towerforge.levels.generator import GROUND, HILL, ROAD, WATER, around
from towerforge.levels.kit import KIT
from towerforge.levels.level import Cell

T = TypeVar("T")

TOPICS = (
    *("theme", "entrance", "stretch", "terrain", "extent", "patch", "scenery", "site"),
    *("gold", "waves", "enemy", "count", "strength"),
)
CONTEXT_FEATURES = 16
OPTION_FEATURES = 8

_SCENERY = [kind for statement in ("prop", "resource") for kind in KIT.kinds_by_statement[statement]]
_EXTENTS = [(1, 2), (2, 1), (2, 2), (2, 3), (3, 2), (3, 3)]
_STRENGTHS = np.geomspace(0.3, 16, 24).round(2).tolist()
_CELLS_PER_PATCH, _CELLS_PER_OBJECT = 36, 16
_TOWER_REACH = 2.5


class Question(NamedTuple):
    topic: int
    """In `TOPICS`."""
    context: NDArray[np.float32]
    """The difficulty that is asked for, and the level so far."""
    options: NDArray[np.float32]
    """`[option, feature]`. What a feature means depends on the topic."""


Dialogue = Generator[Question, int, T]
"""Yields questions, and is sent the position of each one's chosen option."""


class LevelDraft:
    def __init__(self, size: tuple[int, int], difficulty: float) -> None:
        self._size = size
        self._side = math.sqrt(size[0] * size[1])
        self._difficulty = difficulty
        self._terrain = np.full(size, GROUND)
        """`[x, z]`, as are all grids here."""
        self._road: list[Cell] = []
        self._objects: dict[Cell, str] = {}
        self._waves: list[Wave] = []
        self._wanted_waves = self._gold = 0
        self._defence = 0.0
        self._subject = -1
        """The option just chosen that the next questions are about: a terrain, a scenery kind or an enemy."""

    def level(self) -> Dialogue[Level]:
        theme = yield from self._pick("theme", list(KIT.themes))
        yield from self._lay_road()
        places = np.argwhere(np.ones(self._size, bool))
        distances = np.linalg.norm(places[:, None] - np.array(self._road), axis=2)
        to_road = distances.min(axis=1).reshape(self._size)
        for _ in range(len(places) // _CELLS_PER_PATCH):
            yield from self._lay_patch(to_road)
        for _ in range(len(places) // _CELLS_PER_OBJECT):
            yield from self._place_scenery(to_road)

        covered = (distances <= _TOWER_REACH).sum(axis=1) * np.isin(self._terrain, [GROUND, HILL]).ravel()
        self._defence = float(np.sort(covered)[-6:].mean())
        self._gold = yield from self._amount("gold", range(160, 340, 20))
        self._wanted_waves = yield from self._amount("waves", range(4, 8))
        for _ in range(self._wanted_waves):
            yield from self._add_wave()
        objects = [Placement(kind, *cell) for cell, kind in self._objects.items()]
        return Level(map("".join, self._terrain.T), objects, theme=theme, waves=self._waves, gold=self._gold)

    def _lay_road(self) -> Dialogue[None]:
        columns, rows = self._size
        edge = [
            (x, z)
            for x in range(columns)
            for z in range(rows)
            if (x % (columns - 1) == 0) != (z % (rows - 1) == 0)
        ]
        self._road = [edge[(yield self._ask("entrance", list(map(self._position, edge))))]]
        while stretches := self._stretches():
            options = [[0, len(cells) / 3, *self._position(cells[-1])] for cells in stretches]
            if len(self._road) >= 1.5 * self._side:
                stretches, options = [*stretches, []], [*options, [2, 0, 0, 0, 0, 0]]
            if not (chosen := stretches[(yield self._ask("stretch", options))]):
                break
            self._road += chosen
        self._terrain[tuple(np.array(self._road).T)] = ROAD
        self._objects = {self._road[0]: "spawn", self._road[-1]: "base"}

    def _stretches(self) -> list[list[Cell]]:
        """Each way to turn, and to go on for two cells or more inside the board's rim."""
        (x, z), earlier, found = self._road[-1], set(self._road[:-1]), []
        for dx, dz in around((0, 0)):
            cells: list[Cell] = []
            while (x - dx, z - dz) not in earlier and len(cells) < self._side / 2:
                cell = x + dx * (len(cells) + 1), z + dz * (len(cells) + 1)
                inside = all(0 < at < side - 1 for at, side in zip(cell, self._size, strict=True))
                if not inside or earlier.intersection([cell, *around(cell)]):
                    break
                cells.append(cell)
            found += [cells[:length] for length in range(2, len(cells) + 1)]
        return found

    def _lay_patch(self, to_road: NDArray[np.float64]) -> Dialogue[None]:
        symbol = yield from self._pick("terrain", [WATER, HILL])
        extent = _EXTENTS[(yield self._ask("extent", _EXTENTS))]

        def windows(grid: ArrayLike) -> NDArray[np.float64]:
            return np.lib.stride_tricks.sliding_window_view(grid, extent)

        nearest, same = windows(to_road).min(axis=(2, 3)), windows(self._terrain == symbol).mean(axis=(2, 3))
        chosen = yield self._ask("patch", _per_cell(3 * (nearest == 0), nearest == 1, nearest / 3, same))
        x, z = np.unravel_index(chosen, nearest.shape)
        self._terrain[x : x + extent[0], z : z + extent[1]] = symbol

    def _place_scenery(self, to_road: NDArray[np.float64]) -> Dialogue[None]:
        kind = yield from self._pick("scenery", _SCENERY)
        # Nothing in a game forbids a tree in a lake, so no reward would teach that it looks wrong.
        free = self._terrain != WATER
        free[tuple(np.array(list(self._objects)).T)] = False
        features = _per_cell(3 * (to_road == 0), to_road == 1, to_road / 3, self._terrain == HILL)
        x, z = np.argwhere(free)[(yield self._ask("site", features[free.ravel()]))].tolist()
        self._objects[x, z] = kind

    def _add_wave(self) -> Dialogue[None]:
        kind = yield from self._pick("enemy", list(KIT.rules["enemies"]))
        share = yield from self._amount("count", (0.7, 0.85, 1, 1.2, 1.4))
        strength = yield from self._amount("strength", _STRENGTHS)
        self._waves.append(Wave(kind, round(share * KIT.rules["enemies"][kind]["count"]), strength))

    def _pick(self, topic: str, options: Sequence[T]) -> Dialogue[T]:
        self._subject = -1
        self._subject = yield self._ask(topic, np.eye(len(options)))
        return options[self._subject]

    def _amount(self, topic: str, options: Sequence[T]) -> Dialogue[T]:
        """The features are the position on the scale and its square, enough to express a Gaussian."""
        scale = np.linspace(-1, 1, len(options)) * len(options) / 6
        return options[(yield self._ask(topic, np.column_stack([scale, scale**2 / 2])))]

    def _position(self, cell: Cell) -> list[float]:
        x, z = (2 * at / (side - 1) - 1 for at, side in zip(cell, self._size, strict=True))
        return [x, z, x * x, z * z]

    def _ask(self, topic: str, options: ArrayLike) -> Question:
        strengths = [math.log(wave.strength) for wave in self._waves] or [0]
        context = [
            6 * (self._difficulty - 0.5),
            self._side / 12 - 1,
            len(self._road) / self._side - 2,
            *self._position(self._road[-1] if self._road else (0, 0))[:2],
            self._defence and self._defence / 2 - 4,
            self._gold and self._gold / 60 - 4,
            sum(kind == "crystal" for kind in self._objects.values()) / 3,
            len(self._waves) / 2,
            (self._wanted_waves - len(self._waves)) / 2,
            strengths[-1],
            max(strengths),
            *(self._subject == option for option in range(4)),
        ]
        given = np.asarray(options, np.float32)
        features = np.zeros((len(given), OPTION_FEATURES), np.float32)
        features[:, : given.shape[1]] = given
        return Question(TOPICS.index(topic), np.array(context, np.float32), features)


def _per_cell(*grids: ArrayLike) -> NDArray[np.float64]:
    return np.stack(grids, axis=-1).reshape(-1, len(grids))
