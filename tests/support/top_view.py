"""Levels seen straight from above, so that each pixel is a known place on the board."""

import math
from dataclasses import replace

import numpy as np

from towerforge.levels import Camera

CELLS_FOR_EACH_UNIT_OF_DISTANCE = 2 * math.tan(math.radians(15))


def from_above(level):
    return replace(level, camera=Camera(azimuth=0, elevation=90, distance=2 * max(level.size), fov=0))


def places_seen(level, side):
    """`[side, side, 2]`: the x and z at the middle of each pixel of a square picture."""
    steps = ((np.arange(side) + 0.5) / side - 0.5) * level.camera.distance * CELLS_FOR_EACH_UNIT_OF_DISTANCE
    return np.stack(np.meshgrid(steps, steps), axis=-1) + np.divide(level.size, 2) - 0.5
