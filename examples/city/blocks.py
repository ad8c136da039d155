"""City blocks: streets cut the board into blocks, and each block is a park or is built on."""

import itertools
import random

from towerforge.levels import Builder

SPANS = {"office": (2, 2), "terrace": (2, 1), "house": (1, 1)}


def generate(level: Builder, rng: random.Random) -> None:
    columns, rows = level.size
    avenues, streets = cuts(columns, rng), cuts(rows, rng)
    for z in streets:
        (level.canal if rng.random() < 0.25 else level.street)([(0, z), (columns - 1, z)])
    for x in avenues:
        level.street([(x, 0), (x, rows - 1)])
    for across, down in itertools.product(between(avenues, columns), between(streets, rows)):
        (park if rng.random() < 0.25 else build_on)(level, across, down, rng)


def cuts(length: int, rng: random.Random) -> list[int]:
    """Where streets cross a side of this length."""
    found, at = [], rng.randint(2, 4)
    while at < length - 2:
        found.append(at)
        at += rng.randint(3, 5)
    return found


def between(lines: list[int], length: int) -> list[range]:
    return [range(before + 1, after) for before, after in itertools.pairwise([-1, *lines, length])]


def park(level: Builder, across: range, down: range, rng: random.Random) -> None:
    level.park((across[0], down[0]), (across[-1], down[-1]))
    # The last row stays free, since buildings in front of it could hide what stands there.
    for cell in itertools.product(across, down[:-1]):
        if rng.random() < 0.4:
            (level.fountain if rng.random() < 0.2 else level.tree)(cell)


def build_on(level: Builder, across: range, down: range, rng: random.Random) -> None:
    free = set(itertools.product(across, down))
    for x, z in rng.sample(sorted(free), len(free) // 2):
        kind, (columns, rows) = rng.choice(list(SPANS.items()))
        plot = set(itertools.product(range(x, x + columns), range(z, z + rows)))
        if plot <= free:
            storeys = {} if kind == "house" else {"height": rng.randint(1, 4)}
            level.building(kind, (x, z), walls=rng.choice(["brick", "sand", "glass"]), **storeys)
            # A yard behind and in front keeps every facade in sight.
            free -= {(a, b + step) for a, b in plot for step in (-1, 0, 1)}
