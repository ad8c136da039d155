"""Campaigns: levels whose difficulty rises evenly, as their boards, roads, enemies and waves grow."""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from towerforge.errors import TowerforgeError
from towerforge.game import drafts, engine
from towerforge.game.balancing import TOLERANCE, Balanced, check_difficulty, tuned
from towerforge.game.generating import check_request
from towerforge.game.roads import Roads, random_roads, shape_of_level
from towerforge.levels import Level, Route, Wave
from towerforge.levels.generator import ROAD
from towerforge.levels.kit import KIT, Kit
from towerforge.levels.level import checked_size
from towerforge.levels.route import Point
from towerforge.processes.system import usable_cores

_FIRST_SIZE, _LAST_SIZE = (11, 8), (18, 12)
_FIRST_WAVES, _LAST_WAVES = 4, 12
_FORKS_FROM, _SECOND_SPAWN_FROM = 0.25, 0.6
_NEAR = 0.02
_TRIES_FOR_NEAR, _TRIES = 12, 200
_ROAD_TRIES = 40


class _Stage(NamedTuple):
    seed: str
    progress: float
    """From 0 in the first level to 1 in the last."""
    difficulty: float
    size: tuple[int, int]
    theme: str


def campaign(
    count: int,
    seed: int = 0,
    *,
    difficulties: tuple[float, float] = (0.15, 0.85),
    size: tuple[int, int] | None = None,
    theme: str | None = None,
    kit: Kit = KIT,
) -> Iterator[Balanced]:
    """Each level is within 0.05 of its even share of the way from the first difficulty to the last.

    Without a size the boards grow, and without a theme the themes take turns. No two have the same road.
    Raises TowerforgeError at a level whose difficulty no draft reaches.
    """
    first, last = difficulties
    check_request(count, first)
    check_difficulty(last)
    themes, stages = drafts.themes_for(kit, theme), []
    for number in range(count):
        progress = number / max(1, count - 1)
        columns, rows = (round(a + progress * (b - a)) for a, b in zip(_FIRST_SIZE, _LAST_SIZE, strict=True))
        board, look = checked_size(size or (columns, rows)), themes[number * len(themes) // count]
        stages.append(
            _Stage(f"campaign/{seed}/{number}", progress, first + progress * (last - first), board, look)
        )
    return _distinct(stages, kit)


def _distinct(stages: Sequence[_Stage], kit: Kit) -> Iterator[Balanced]:
    pool, shapes = ThreadPoolExecutor(usable_cores()), set[object]()
    try:
        for stage, made in zip(stages, pool.map(partial(_level, kit=kit), stages), strict=True):
            for again in itertools.count(1):
                if (shape := shape_of_level(made.level)) not in shapes:
                    break
                if again > _TRIES:
                    raise TowerforgeError(
                        f"only {len(shapes):,} distinct levels were found; a larger board has more"
                    )
                made = _level(stage._replace(seed=f"{stage.seed}/{again}"), kit)
            shapes.add(shape)
            yield made
    finally:
        pool.shutdown(cancel_futures=True)


def _level(stage: _Stage, kit: Kit) -> Balanced:
    """Nearer than the tolerance if a few tries allow it, so that the difficulty seldom dips."""
    best, least = None, math.inf
    for number in range(_TRIES):
        found = tuned(_draft(random.Random(f"{stage.seed}/{number}"), stage, kit), stage.difficulty, _NEAR)
        if found and (error := abs(found.difficulty - stage.difficulty)) < least:
            best, least = found, error
        if best and least <= (_NEAR if number < _TRIES_FOR_NEAR else TOLERANCE):
            return best
    nearest = f"the nearest had {best.difficulty:.2f}" if best else "the bots won none"
    raise TowerforgeError(f"no level was found with the difficulty {stage.difficulty:.2f}: {nearest}")


def _draft(rng: random.Random, stage: _Stage, kit: Kit) -> Level:
    # A tile's curve lies within its own cell.
    routes = _routes(rng, stage, radius=0.5 if kit.file.tiles else 1)
    road = replace(Level.empty(stage.size, kit=kit), routes=routes).cells_of(ROAD)
    level = drafts.landscape(rng, road, stage.size, kit, towers=False)
    gold = drafts.gold_for(kit, 1 + 0.25 * (len(routes) > 1) + 0.25 * stage.progress)
    level = replace(
        level,
        routes=routes,
        theme=stage.theme,
        palette=(),
        gold=gold,
        waves=tuple(_waves(rng, stage.progress, kit)),
    )
    return drafts.furnished(level)


def _routes(rng: random.Random, stage: _Stage, radius: float) -> tuple[Route, ...]:
    """One road at first, then one that forks, and then also a second spawn, where the board has room."""
    wanted = stage.progress >= _FORKS_FROM, stage.progress >= _SECOND_SPAWN_FROM

    def misfit(roads: Roads) -> int:
        # A road without a loop has one link fewer than it has cells.
        links = sum(((x + 1, z) in roads.cells) + ((x, z + 1) in roads.cells) for x, z in roads.cells)
        return 2 * ((links >= len(roads.cells)) != wanted[0]) + ((len(roads.spawns) > 1) != wanted[1])

    roads = min((random_roads(rng, stage.size) for _ in range(_ROAD_TRIES)), key=misfit)
    ways = engine.call("routes", drafts.level_along(rng, roads, stage.size, list(KIT.themes)))
    return tuple(Route(list(_rounded(way, radius)), smooth=True) for way in ways)


def _rounded(cells: Sequence[Point], radius: float) -> Iterator[Point]:
    """The ends of a path along cells, and three points of an arc at each of its corners."""
    turns = (b for a, b, c in zip(cells, cells[1:], cells[2:], strict=False) if a[0] != c[0] and a[1] != c[1])
    corners, last = [cells[0], *turns, cells[-1]], tuple(cells[0])
    yield cells[0]
    for before, (x, z), after in zip(corners, corners[1:], corners[2:], strict=False):
        reach = min(radius, math.dist(before, (x, z)) / 2, math.dist(after, (x, z)) / 2)
        (ax, az), (bx, bz) = (
            [reach * ((p > q) - (p < q)) for p, q in zip(end, (x, z), strict=True)] for end in (before, after)
        )
        for point in (x + ax, z + az), (x + 0.3 * (ax + bx), z + 0.3 * (az + bz)), (x + bx, z + bz):
            if point != last:
                yield (last := (round(point[0], 2), round(point[1], 2)))
    yield cells[-1]


def _waves(rng: random.Random, progress: float, kit: Kit) -> Iterator[Wave]:
    """Enemies join in the kit's order, and all have by the last quarter. Each comes at least once."""
    kinds = list(kit.rules["enemies"])
    known = kinds[: round(2 + min(1, progress / 0.75) * (len(kinds) - 2))]
    count = max(len(known), round(_FIRST_WAVES + progress * (_LAST_WAVES - _FIRST_WAVES)))
    rounds = (rng.sample(known, len(known)) for _ in itertools.count())
    order = itertools.chain(known, itertools.chain.from_iterable(rounds))
    return drafts.rising_waves(rng, list(itertools.islice(order, count)), kit)
