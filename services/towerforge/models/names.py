"""Names for a program's parts and colours, from where they are and how they look."""

import colorsys
import itertools
from collections.abc import Sequence

from towerforge.models.program import (
    DIRECTION,
    LOW,
    REPEAT,
    REPEATS,
    SHAPE,
    STEPS,
    Y0,
    Y1,
    Program,
)
from towerforge.models.shapes import SHAPES

_HUES = {
    15: "red",
    45: "orange",
    70: "yellow",
    160: "green",
    195: "teal",
    255: "blue",
    295: "purple",
    345: "pink",
    361: "red",
}


def part_name(program: Program, index: int) -> str:
    """In the singular. The largest part must be the first."""
    part = program.parts[index]
    width, height, depth = (
        (part[low + 1] - part[low]) * side for low, side in zip(LOW, program.size, strict=True)
    )
    is_lowest, is_highest = part[Y0] <= 0.05 * STEPS, part[Y1] >= 0.9 * STEPS
    is_lying, is_flat, is_slim = (
        part[DIRECTION] > 1,
        2.5 * height < min(width, depth),
        height > 2.5 * max(width, depth),
    )
    if REPEATS[part[REPEAT]] != (1, 1, 1):
        if is_lowest:
            return "wheel" if is_lying else "post" if is_highest else "leg"
        return "battlement" if is_highest and part[Y0] > STEPS / 2 else "detail"
    if is_lowest and part[Y1] < STEPS / 3:
        return "base"
    if is_highest and part[Y0] > STEPS / 3 and not is_lying:
        return "roof" if SHAPES[part[SHAPE]].name in ("cone", "funnel", "dome", "spire") else "top"
    if is_slim:
        return "post"
    if index == 0 or min(width, height, depth) > STEPS / 4:
        return "body"
    return "rim" if is_flat else "detail"


def color_name(color: Sequence[int]) -> str:
    hue, saturation, value = colorsys.rgb_to_hsv(*(channel / 255 for channel in color))
    if value < 0.2 or saturation < 0.18:
        return "black" if value < 0.25 else "white" if value > 0.85 else "grey"
    name = next(name for below, name in _HUES.items() if 360 * hue < below)
    return "brown" if name == "orange" and value < 0.75 else name


def unused(name: str, taken: set[str]) -> str:
    """Numbers the name if it or its plural is taken, and takes it."""
    options = itertools.chain([name], (f"{name}{number}" for number in itertools.count(2)))
    chosen = next(option for option in options if not {option, plural(option)} & taken)
    taken |= {chosen, plural(chosen)}
    return chosen


def plural(name: str) -> str:
    stem = name.rstrip("0123456789")
    return f"{stem}s{name[len(stem) :]}"
