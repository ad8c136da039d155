"""Turns closely spaced centre lines into routes of few points, which a person can edit."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from towerforge.levels import Route
from towerforge_trainer.building.smooth_routes import smooth_fit
from towerforge_trainer.building.straight_routes import straight_fit
from towerforge_trainer.reading.pose import Floats, Size

_DECIMALS = 2
_MOSTLY = 0.85
_SLANTED_HANDICAP = 1.3
"""Enough slanted legs fit any curve, so they must save points to be believed."""


def fit_routes(lines: Sequence[Floats], width: float, size: Size) -> list[Route]:
    """Straight ones if the lines have straight legs, and else curves. Lines are in cells, on the board."""
    straight = straight_fit(lines, width)
    if straight and _share_along_axes(straight) >= _MOSTLY and not _has_short_legs(straight, width):
        return [_route(points, width, size, smooth=False) for points in straight]
    smooth = smooth_fit(lines, width)
    if straight:
        handicap = 1 if _share_along_axes(straight) >= _MOSTLY else _SLANTED_HANDICAP
        if handicap * _corner_count(straight) <= _corner_count(smooth):
            return [_route(points, width, size, smooth=False) for points in straight]
    return [_route(points, width, size, smooth=len(points) > 2) for points in smooth]


def _route(points: Floats, width: float, size: Size, smooth: bool) -> Route:
    rounded = points.clip(-0.5, np.subtract(size, 0.5)).round(_DECIMALS).tolist()
    return Route([point for point, _ in groupby(rounded)], width, smooth)


def _legs(fits: Sequence[Floats]) -> Floats:
    return abs(np.concatenate([np.diff(points, axis=0) for points in fits]))


def _share_along_axes(fits: Sequence[Floats]) -> float:
    legs = _legs(fits)
    return float(np.average(legs.min(axis=1) < 1e-6, weights=np.linalg.norm(legs, axis=1)))


def _has_short_legs(fits: Sequence[Floats], width: float) -> bool:
    """As a staircase has, which stands for a curve."""
    return bool((np.linalg.norm(_legs(fits), axis=1) < 0.9 * width).mean() > 0.2)


def _corner_count(fits: Sequence[Floats]) -> int:
    return sum(len(points) - 2 for points in fits)
