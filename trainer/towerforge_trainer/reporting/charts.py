"""Lays out a line chart, for the report's template to draw as SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

WIDTH, HEIGHT = 440, 230
LEFT, RIGHT, TOP, BOTTOM = 52, 412, 12, 188

Point = tuple[float, float]


@dataclass(frozen=True)
class Chart:
    """Coordinates are the SVG's."""

    title: str
    x_label: str
    lines: dict[str, list[Point]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    marks: list[float]


def chart(
    title: str, x_label: str, lines: Mapping[str, Sequence[Point]], scale: str, marks: Sequence[float] = ()
) -> Chart:
    """`scale` is "linear", "log", or "percent" for shares from 0 to 1. `marks` are values of x to mark."""
    if scale == "log":
        lines = {name: [(x, math.log10(max(y, 1e-4))) for x, y in points] for name, points in lines.items()}
    xs, ys = zip(*(point for points in lines.values() for point in points), strict=True)
    x_ticks = _ticks(0, max(*xs, *marks, 4))
    if scale == "log":
        y_ticks = [float(power) for power in range(math.floor(min(ys)), math.floor(max(ys)) + 2)]
        labels = [f"{10**power:,.{max(0, -int(power))}f}" for power in y_ticks]
    else:
        y_ticks = _ticks(0, 1) if scale == "percent" else _ticks(min(0, *ys), max(*ys, 1e-3))
        labels = [f"{y:.0%}" if scale == "percent" else f"{y:,g}" for y in y_ticks]

    def to_x(x: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * x / x_ticks[-1], 1)

    def to_y(y: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (y - y_ticks[0]) / (y_ticks[-1] - y_ticks[0]), 1)

    return Chart(
        title,
        x_label,
        {name: [(to_x(x), to_y(y)) for x, y in points] for name, points in lines.items()},
        [(to_x(x), f"{x:,.0f}") for x in x_ticks],
        [(to_y(y), label) for y, label in zip(y_ticks, labels, strict=True)],
        [to_x(x) for x in marks],
    )


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers that span the range in about five steps."""
    unit = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * 6.5 >= high - low)
    return [round(n * step, 10) for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
