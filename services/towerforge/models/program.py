"""A program's syntax tree: a view, a size, and a row of tokens for each part."""

from typing import NamedTuple, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from towerforge.meshes.mesh import Floats
from towerforge.models.shapes import TEMPLATES

Tokens = NDArray[np.int64]

STEPS = 48
"""Numbers are whole, from 0 to this."""
MIDDLE = STEPS // 2
MAX_PARTS = 12
"""So that the longest program has under 10,000 characters."""

AZIMUTH, ELEVATION, PERSPECTIVE, WIDTH, HEIGHT, DEPTH = range(HEADER_COLUMNS := 6)
SHAPE, SIDES, DIRECTION, REPEAT, Y0, Y1, X0, X1, Z0, Z1, RED, GREEN, BLUE = range(PART_COLUMNS := 13)
LOW = (X0, Y0, Z0)
"""For each axis, the column of a part's lower bound. Its upper bound is in the next."""
REPEATS = (
    *(
        (along_x, along_z, 1)
        for along_x, along_z in ((1, 1), (2, 1), (1, 2), (2, 2), (3, 1), (1, 3), (5, 1), (1, 5))
    ),
    *((1, 1, around) for around in (4, 8, 12)),
)
"""Copies along X, along Z, and around Y. A row runs from the part to its mirror image."""

# Each is what the option at that index becomes when X and Z are swapped.
_SWAPPED_REPEAT = np.array([REPEATS.index((z, x, around)) for x, z, around in REPEATS])
_SWAPPED_DIRECTION = np.array([0, 1, 4, 5, 2, 3])
_SWAPPED_SIDES = np.array([0, 1, 3, 2, 4, 5])
_COPIES = np.prod(REPEATS, axis=1)
_IS_RING = np.array(REPEATS)[:, 2] > 1


class Program(NamedTuple):
    header: Tokens
    """The camera of the picture, and the sides of the model's bounding box."""
    parts: Tokens
    """`[part, column]`. A part fills its bounds, which are shares of the model's bounding box."""

    @property
    def size(self) -> Floats:
        return (self.header[WIDTH:] / STEPS).astype(np.float32)

    @property
    def is_square(self) -> bool:
        """Seen from above. Only then may parts be repeated in a ring."""
        return bool(self.header[WIDTH] == self.header[DEPTH])

    def to_bytes(self) -> bytes:
        return bytes([*self.header, *self.parts.flat])

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        tokens = np.frombuffer(data, np.uint8).astype(np.int64)
        return cls(tokens[:HEADER_COLUMNS], tokens[HEADER_COLUMNS:].reshape(-1, PART_COLUMNS))

    def repaired(self) -> Self:
        """The nearest program in the grammar."""
        parts = self.parts.copy()
        for part in parts:
            repair(part, self.is_square, TEMPLATES.spans)
        return self._replace(parts=parts)

    def largest_first(self) -> Self:
        """The order in which the policy learns to write."""
        sides = (self.parts[:, np.add(LOW, 1)] - self.parts[:, LOW]) * self.size
        areas = (sides * sides[:, [1, 2, 0]]).sum(axis=1) * _COPIES[self.parts[:, REPEAT]]
        return self._replace(parts=self.parts[np.argsort(-areas, kind="stable")])

    def reflected(self, symmetry: int) -> Self:
        """One of the square's eight symmetries: its bits mirror X, mirror Z, and then swap the two."""
        header, parts = self.header.copy(), self.parts.copy()
        # A ring is its own image, or close to it.
        plain = parts[moved := ~_IS_RING[parts[:, REPEAT]]]
        for bit, low in enumerate((X0, Z0)):
            if symmetry >> bit & 1:
                plain[:, [low, low + 1]] = STEPS - plain[:, [low + 1, low]]
                plain[:, DIRECTION] ^= plain[:, DIRECTION] // 2 == bit + 1
        if symmetry & 4:
            header[[WIDTH, DEPTH]] = header[[DEPTH, WIDTH]]
            plain[:, [X0, X1, Z0, Z1]] = plain[:, [Z0, Z1, X0, X1]]
            plain[:, SIDES] = np.where(
                plain[:, DIRECTION] < 2, _SWAPPED_SIDES[plain[:, SIDES]], plain[:, SIDES]
            )
            plain[:, DIRECTION] = _SWAPPED_DIRECTION[plain[:, DIRECTION]]
            plain[:, REPEAT] = _SWAPPED_REPEAT[plain[:, REPEAT]]
        parts[moved] = plain
        return type(self)(header, parts).repaired()


def inverse_of(symmetry: int) -> int:
    """After a swap, each mirror acts on the other axis."""
    return {5: 6, 6: 5}.get(symmetry, symmetry)


def size_tokens(size: Floats) -> Tokens:
    """A bounding box that is nearly square from above becomes so."""
    tokens = np.maximum(np.rint(STEPS * size / (size.max() or 1)), 1).astype(np.int64)
    if abs(tokens[0] - tokens[2]) == 1:
        tokens[::2] = tokens[::2].max()
    return tokens


def color_bytes(parts: Tokens) -> NDArray[np.uint8]:
    return np.rint(parts[..., RED:] * (255 / STEPS)).astype(np.uint8)


@njit(cache=True, nogil=True)
def repair(part: Tokens, is_square: bool, spans: NDArray[np.int32]) -> None:
    """Changes a part as little as it takes to follow the grammar. `spans` are those of the templates."""
    options = spans[part[SHAPE], :, :, 1]
    while not options[part[SIDES]].any():
        part[SIDES] = (part[SIDES] + 1) % len(options)
    if not options[part[SIDES], part[DIRECTION]]:
        part[DIRECTION] &= ~1
    while not options[part[SIDES], part[DIRECTION]]:
        part[DIRECTION] = (part[DIRECTION] + 1) % options.shape[1]

    for column in range(Y0, PART_COLUMNS):
        part[column] = min(max(part[column], 0), STEPS)
    if REPEATS[part[REPEAT]][2] > 1 and not is_square:
        part[REPEAT] = 0
    along_x, along_z, around = REPEATS[part[REPEAT]]
    for low, is_repeated in ((Y0, False), (X0, along_x > 1), (Z0, along_z * around > 1)):
        if is_repeated and part[low] + part[low + 1] < STEPS:
            part[low], part[low + 1] = STEPS - part[low + 1], STEPS - part[low]
        part[low] = min(max(part[low], MIDDLE if is_repeated else 0), STEPS - 1)
        part[low + 1] = max(part[low + 1], part[low] + 1)
    if around > 1:
        half = (part[X1] - part[X0] + 1) // 2
        part[X0], part[X1] = MIDDLE - half, MIDDLE + half
