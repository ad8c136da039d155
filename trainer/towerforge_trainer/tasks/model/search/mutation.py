"""Random changes to one node of a program's syntax tree. The result always follows the grammar."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from towerforge.models.program import (
    DIRECTION,
    HEIGHT,
    LOW,
    MIDDLE,
    REPEAT,
    REPEATS,
    SHAPE,
    SIDES,
    STEPS,
    WIDTH,
    X0,
    X1,
    Z0,
    Z1,
    Tokens,
    repair,
)


@njit(cache=True, nogil=True)
def below(rng: np.random.Generator, limit: int) -> int:
    """In compiled code, `rng.integers` allocates."""
    return int(rng.random() * limit)


@njit(cache=True, nogil=True)
def random_step(rng: np.random.Generator) -> int:
    return (1 + int(7 * rng.random() ** 3)) * (2 * below(rng, 2) - 1)


@njit(cache=True, nogil=True)
def mutate(
    part: Tokens, is_square: bool, spans: NDArray[np.int32], rng: np.random.Generator, from_one_view: bool
) -> None:
    """In place. `from_one_view` keeps the part's symmetries, since a picture cannot show their loss."""
    kind, step, low = rng.random(), random_step(rng), LOW[below(rng, 3)]
    is_centred = low != LOW[1] and part[low] + part[low + 1] == STEPS
    is_round = part[X0] == part[Z0] and part[X1] == part[Z1] and is_square
    if kind < 0.75:
        # An end moves, or both ends apart, or both together.
        ends = 2 if from_one_view and is_centred else (0, 0, 1, 1, 2, 2, 2, 3)[below(rng, 8)]
        both_axes = low != LOW[1] and (is_round if from_one_view else ends == 2 and rng.random() < 0.6)
        for each in (X0, Z0, LOW[1]):
            if each == low or (both_axes and each != LOW[1]):
                part[each] += (step, 0, -step, step)[ends]
                part[each + 1] += (0, step, step, step)[ends]
    elif kind < 0.79:
        for each in (X0, Z0):
            if each == low or low == LOW[1]:
                half = (part[each + 1] - part[each] + 1) // 2
                part[each], part[each + 1] = MIDDLE - half, MIDDLE + half
    elif kind < 0.87:
        part[SHAPE] = below(rng, 2 if rng.random() < 0.25 else len(spans))
        if rng.random() < 0.4:
            part[SIDES], part[DIRECTION] = below(rng, spans.shape[1]), below(rng, 2)
    elif kind < 0.91:
        # A box has four sides, and a cylinder any other number.
        part[SHAPE], part[SIDES] = max(part[SHAPE], 1), below(rng, spans.shape[1])
    elif kind < 0.94:
        part[DIRECTION] = below(rng, spans.shape[2])
    else:
        _repeat(part, below(rng, len(REPEATS)), 2 * abs(step))
    repair(part, is_square, spans)


@njit(cache=True, nogil=True)
def mutate_header(header: Tokens, parts: Tokens, only_view: bool, rng: np.random.Generator) -> None:
    """In place. A model that is square from above mostly stays so, and always if it has a ring."""
    has_ring = False
    for part in parts:
        has_ring |= REPEATS[part[REPEAT]][2] > 1
    size = header[WIDTH:] * 1.0
    for _ in range(1 + below(rng, 2)):
        column, step = below(rng, WIDTH if only_view else len(header)), random_step(rng)
        if column < WIDTH:
            header[column] = min(max(header[column] + step, 0), STEPS)
        elif column != HEIGHT and size[0] == size[2] and (has_ring or rng.random() < 0.8):
            size[::2] += step
        elif column != HEIGHT and rng.random() < 0.1:
            size[::2] = (size[0] + size[2]) / 2
        else:
            size[column - WIDTH] += step
    size = np.maximum(size, 1)
    header[WIDTH:] = np.maximum(np.rint(size * STEPS / size.max()), 1)


@njit(cache=True, nogil=True)
def split(parts: Tokens, chosen: int, low: int, rng: np.random.Generator) -> Tokens:
    """With that part cut across the axis whose lower bound is in column `low`. One piece comes last."""
    pieces, side = np.vstack((parts, parts[chosen : chosen + 1])), below(rng, 2)
    cut = parts[chosen, low] + below(rng, parts[chosen, low + 1] - parts[chosen, low])
    pieces[chosen, low + side] = pieces[-1, low + 1 - side] = cut
    return pieces


@njit(cache=True, nogil=True)
def irregularity(part: Tokens) -> int:
    """In how many ways it is an unusual shape, often repeated, or off-centre."""
    count = int(part[SHAPE] > 1) + int(part[REPEAT] > 3)
    for low in (X0, Z0):
        count += part[REPEAT] == 0 and part[low] + part[low + 1] != STEPS
    return count


@njit(cache=True, nogil=True)
def _repeat(part: Tokens, repeat: int, width: int) -> None:
    """A part that lies across the middle is cut down to `width`, so that its copies lie within it."""
    part[REPEAT] = repeat
    along_x, along_z, around = REPEATS[repeat]
    if around > 1 and abs(part[X0] + part[X1] - STEPS) > abs(part[Z0] + part[Z1] - STEPS):
        part[X0], part[X1], part[Z0], part[Z1] = part[Z0], part[Z1], part[X0], part[X1]
    for low, copies in ((X0, along_x), (Z0, along_z * around)):
        if copies > 1 and part[low] < MIDDLE < part[low + 1]:
            part[low] = part[low + 1] - width
    if around > 1:
        part[X1] = min(part[X1], part[X0] + 2 * width)
