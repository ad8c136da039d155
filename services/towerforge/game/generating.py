"""Generates playable levels at a chosen difficulty, no two with the same road."""

import itertools
import random
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from towerforge.errors import InputError, TowerforgeError, quote
from towerforge.game.balancing import TOLERANCE, Balanced, check_difficulty, tuned
from towerforge.game.drafts import furnished, level_along, themes_for
from towerforge.game.playtesting import playtest
from towerforge.game.roads import random_roads, shape_of_level, shape_of_road
from towerforge.levels import Level
from towerforge.levels.kit import KIT, Kit
from towerforge.levels.level import checked_size
from towerforge.processes.system import usable_cores

MAX_COUNT = 100_000
_TUNING_TOLERANCE = 0.02
_REPEATS_IN_A_ROW = 2000
# A difficulty near 1 is out of reach for most boards, so the tolerance grows with each miss in a row.
_TOLERANCE_PER_MISS = 0.01
_MISSES_IN_A_ROW = 200


def generate(
    count: int,
    seed: int = 0,
    *,
    difficulty: float = 0.5,
    size: tuple[int, int] = (12, 12),
    theme: str | None = None,
    kit: Kit = KIT,
) -> Iterator[Balanced]:
    """The same arguments give the same levels, and a larger count only adds to them. No theme: any.

    No two have the same road under rotation or mirroring. Raises TowerforgeError if roads run out.
    """
    check_request(count, difficulty)
    drafts = _drafts(seed, checked_size(size), themes_for(kit, theme), kit)
    return _accepted(drafts, count, difficulty, _TUNING_TOLERANCE)


def select(written: Iterable[Level], count: int, difficulty: float) -> Iterator[Balanced]:
    """Filters levels that an agent wrote, to the guarantees of `generate`.

    Unplayable ones and repeated roads are dropped. Waves are scaled only where they miss the difficulty.
    """
    return _accepted(_playable_and_distinct(written), count, difficulty, TOLERANCE)


def check_request(count: int, difficulty: float) -> None:
    if not 1 <= count <= MAX_COUNT:
        raise InputError(f"count must be from 1 to {MAX_COUNT:,}, not {quote(count)}")
    check_difficulty(difficulty)


def _playable_and_distinct(written: Iterable[Level]) -> Iterator[Level]:
    shapes, drops = set(), 0
    for level in written:
        if (shape := shape_of_level(level)) not in shapes and playtest(level).playable:
            shapes.add(shape)
            drops = 0
            yield level
        elif (drops := drops + 1) > _REPEATS_IN_A_ROW:
            return


def _accepted(drafts: Iterator[Level], count: int, difficulty: float, tolerance: float) -> Iterator[Balanced]:
    made = misses = 0
    with ThreadPoolExecutor(cores := usable_cores()) as pool:
        submitted = (pool.submit(tuned, draft, difficulty, tolerance) for draft in drafts)
        tuning = deque(itertools.islice(submitted, 2 * cores))
        while made < count:
            if not tuning or misses > _MISSES_IN_A_ROW:
                raise TowerforgeError(f"only {made:,} distinct levels were found; a larger board has more")
            tuning.extend(itertools.islice(submitted, 1))
            result = tuning.popleft().result()
            if result and abs(result.difficulty - difficulty) <= TOLERANCE + misses * _TOLERANCE_PER_MISS:
                made, misses = made + 1, 0
                yield result
            else:
                misses += 1


def _drafts(seed: int, size: tuple[int, int], themes: list[str], kit: Kit) -> Iterator[Level]:
    shapes, repeats = set(), 0
    for number in itertools.count():
        rng = random.Random(f"{seed}/{number}")
        roads = random_roads(rng, size)
        if (shape := shape_of_road(roads.cells)) not in shapes:
            shapes.add(shape)
            repeats = 0
            yield furnished(level_along(rng, roads, size, themes, kit))
        elif (repeats := repeats + 1) > _REPEATS_IN_A_ROW:
            return
