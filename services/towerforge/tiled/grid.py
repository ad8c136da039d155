"""Where a map's tiles and objects lie, in each of Tiled's orientations.

The *screen* is the map as Tiled shows it, in pixels. The *plan* is its ground seen from above, in tiles,
which for an isometric map turns each diamond into a square.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from towerforge.tiled.document import Layer, Map, Object

Points = NDArray[np.float64]
"""`[point, (x, y)]`."""

_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


class Grid:
    def __init__(self, document: Map) -> None:
        self._map = document
        self.tile = np.array([document.tilewidth, document.tileheight])
        self.is_isometric = document.orientation == "isometric"
        self._axes = np.array([(1, 1), (-1, 1)]) * self.tile / 2 if self.is_isometric else np.diag(self.tile)
        self._origin = np.array([document.height * document.tilewidth / 2 if self.is_isometric else 0, 0])

    def screen_of(self, plan: ArrayLike) -> Points:
        return np.asarray(plan, float) @ self._axes + self._origin

    def plan_of(self, screen: ArrayLike) -> Points:
        return (np.asarray(screen, float) - self._origin) @ np.linalg.inv(self._axes)

    def corners(self, columns: ArrayLike, rows: ArrayLike) -> Points:
        """On the screen, the top left corner of the box around each of these cells."""
        cells = np.column_stack([columns, rows])
        if self._map.orientation in ("orthogonal", "isometric"):
            return self.screen_of(cells) - (self.is_isometric * self.tile[0] / 2, 0)
        along = "xy".index(self._map.staggeraxis)
        side = self._map.hexsidelength if self._map.orientation == "hexagonal" else 0
        step, half = (self.tile[along] - side) // 2 + side, self.tile[1 - along] // 2
        is_shifted = cells[:, along] % 2 == (self._map.staggerindex == "odd")
        corners = np.empty(cells.shape)
        corners[:, along] = cells[:, along] * step
        corners[:, 1 - along] = (2 * cells[:, 1 - along] + is_shifted) * half
        return corners

    def outline_of_cells(self, columns: ArrayLike, rows: ArrayLike) -> Points:
        """On the plan, points whose bounding box is that of these cells."""
        if self.is_isometric:
            starts = np.column_stack([columns, rows])
        else:
            starts = self.plan_of(self.corners(columns, rows))
        return np.array([starts.min(axis=0), starts.max(axis=0) + 1], float)

    def anchor(self, layer: Layer, thing: Object) -> Points:
        """On the screen, where an object's own `x` and `y` are."""
        return self._projected(np.array([thing.x, thing.y])) + np.array([layer.offsetx, layer.offsety])

    def placed(self, layer: Layer, thing: Object, points: ArrayLike) -> Points:
        """On the plan, for points that are given from an object's own `x` and `y`."""
        offsets = self._projected(np.asarray(points, float)) - self._projected(np.zeros(2))
        return self.plan_of(self.anchor(layer, thing) + turned(offsets, thing.rotation))

    def middle(self, layer: Layer, thing: Object) -> Points:
        """On the plan. A tile object stands on its anchor, and any other hangs from it."""
        if thing.gid and self.is_isometric:
            return self.plan_of(self.anchor(layer, thing) - (0, self.tile[1] / 2))
        return self.placed(layer, thing, (thing.width / 2, thing.height / (-2 if thing.gid else 2)))

    def _projected(self, points: Points) -> Points:
        """An isometric map's objects are measured along its axes, where a tile's height is one cell."""
        return self.screen_of(points / self.tile[1]) if self.is_isometric else points


def turned(points: Points, degrees: float) -> Points:
    """Clockwise on the screen, about the origin."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return points @ np.array([(cos, sin), (-sin, cos)])


def box_corners(start: ArrayLike, size: ArrayLike) -> Points:
    return np.asarray(start, float) + _SQUARE * np.asarray(size)
