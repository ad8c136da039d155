"""Collects parts in free units, and rounds them to a program."""

import colorsys
import random
from dataclasses import dataclass, field

import numpy as np

from towerforge.meshes.raster import axis_views
from towerforge.models.meshing import triangles_of
from towerforge.models.program import (
    LOW,
    MAX_PARTS,
    PART_COLUMNS,
    RED,
    REPEATS,
    STEPS,
    Y0,
    Program,
    size_tokens,
)
from towerforge.models.shapes import DIRECTIONS, SHAPES, SIDES, TEMPLATES

Vector = tuple[float, float, float]

_SHAPES, _SIDES, _DIRECTIONS = ([each.name for each in table] for table in (SHAPES, SIDES, DIRECTIONS))
_CHECK_SIDE = 32


@dataclass
class Part:
    shape: str
    size: Vector
    at: Vector
    """The middle of its underside."""
    color: int
    """An index in the palette."""
    sides: str
    direction: str
    repeat: tuple[int, int, int]

    @property
    def top(self) -> float:
        return self.at[1] + self.size[1]


@dataclass
class Assembly:
    rng: random.Random
    sides: str
    """For the round parts that name none."""
    parts: list[Part] = field(default_factory=list)

    def add(
        self,
        shape: str,
        size: Vector,
        at: Vector = (0, 0, 0),
        color: int | None = None,
        sides: str | None = None,
        direction: str = "up",
        repeat: tuple[int, int, int] = (1, 1, 1),
    ) -> Part:
        """Several shapes, with spaces between them, are a choice."""
        shape, sides = self.rng.choice(shape.split()), sides or self.sides
        if color is None:
            color = self.rng.choice((0, 0, 1, 1, 2, 3))
        shape = "box" if (shape, sides) == ("cylinder", "4") else shape
        self.parts.append(Part(shape, size, at, color, sides, direction, repeat))
        return self.parts[-1]

    def between(self, least: float, most: float) -> float:
        """Evenly in the logarithm."""
        return least * (most / least) ** self.rng.random()

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def program(self, stretch: Vector) -> Program:
        """Without the parts that cannot be seen. Its view is all 0."""
        parts = self.parts[:MAX_PARTS]
        sizes = np.array([part.size for part in parts]) * stretch
        low = np.array([part.at for part in parts]) * stretch - sizes * (0.5, 0, 0.5)
        bounds = np.stack([low, low + sizes], axis=1)
        corners = np.concatenate([bounds, [_mirrored(*each) for each in zip(bounds, parts, strict=True)]])
        least, most = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
        # Copies are mirrored about the middle of the bounding box.
        is_repeated = [any(part.repeat[axis] * part.repeat[2] > 1 for part in parts) for axis in (0, 1)]
        steps = (bounds - least) / (most - least) * STEPS
        for axis in (axis for axis, repeated in zip((0, 2), is_repeated, strict=True) if repeated):
            steps[..., axis] = _recentred(steps[..., axis], parts, axis, -least[axis] / (most - least)[axis])

        palette = _palette(self.rng)
        rows = np.empty((len(parts), PART_COLUMNS), np.int64)
        rows[:, :Y0] = [
            (
                _SHAPES.index(p.shape),
                _SIDES.index(p.sides),
                _DIRECTIONS.index(p.direction),
                REPEATS.index(p.repeat),
            )
            for p in parts
        ]
        rows[:, LOW], rows[:, np.add(LOW, 1)] = np.rint(steps).swapaxes(0, 1)
        rows[:, RED:] = [palette[part.color] for part in parts]
        program = Program(np.array([0, 0, 0, *size_tokens(most - least)]), rows).repaired()
        triangles, owners = triangles_of(program.parts, program.size, TEMPLATES)
        faces = axis_views(triangles, _CHECK_SIDE)[1]
        seen = np.bincount(owners[faces[faces >= 0]], minlength=len(parts))
        return program._replace(parts=program.parts[seen >= min(4, seen.max())])


def _mirrored(bounds: np.typing.NDArray[np.float64], part: Part) -> np.typing.NDArray[np.float64]:
    """Bounds that, with the part's own, hold all its copies."""
    along_x, along_z, around = part.repeat
    if around > 1:
        radius = np.abs(bounds[:, 2]).max()
        return np.array([(-radius, bounds[0, 1], -radius), (radius, bounds[1, 1], radius)])
    return bounds * (-1 if along_x > 1 else 1, 1, -1 if along_z > 1 else 1)


def _recentred(
    steps: np.typing.NDArray[np.float64], parts: list[Part], axis: int, origin: float
) -> np.typing.NDArray[np.float64]:
    """Moves repeated parts so that they keep their spacing where the origin is not in the middle."""
    is_repeated = np.array([part.repeat[axis // 2] * part.repeat[2] > 1 for part in parts])
    return steps + is_repeated[:, None] * STEPS * (0.5 - origin)


def _palette(rng: random.Random) -> list[list[int]]:
    def color() -> list[int]:
        kind = rng.random()
        hue = rng.uniform(0.02, 0.13) if kind > 0.75 else rng.random()
        saturation = rng.uniform(0, 0.2) if kind < 0.3 else rng.uniform(0.15, 0.85)
        value = rng.uniform(0.15, 0.6) if rng.random() < 0.2 else rng.uniform(0.55, 1)
        return [round(STEPS * channel) for channel in colorsys.hsv_to_rgb(hue, saturation, value)]

    colors = [color() for _ in range(rng.choice((1, 2, 2, 3, 3, 4, 4)))]
    return (colors * 4)[:4]
