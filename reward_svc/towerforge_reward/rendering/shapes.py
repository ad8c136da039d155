"""Reads a source's picture, and chooses the shape at which sources are compared."""

import contextlib
from collections.abc import Sequence

from towerforge.errors import InputError
from towerforge.limits import MAX_SCORE_SIDE, MIN_SCORE_SIDE
from towerforge.media.pictures import Shape
from towerforge.rpc import arrays, wire
from towerforge.rpc.picture_digests import is_picture
from towerforge.v1.picture_pb2 import Picture
from towerforge.v1.reward_pb2 import Source

_PROGRAMS_SHAPE = (128, 128)


def is_drawn(source: Source | None) -> bool:
    """Whether a renderer makes its picture."""
    return source is not None and source.WhichOneof("content") in ("program", "model")


def picture_in(source: Source) -> Picture:
    """Raises InputError if it is no picture, or an array that cannot be read."""
    if not is_picture(source):
        raise InputError("neither a program nor a picture was given")
    if source.HasField("array"):
        return wire.image_message(arrays.image_of(arrays.array_of(source.array)))
    return source.picture


def compared_shapes(target: Source | None, candidates: Sequence[Source], size: int) -> list[Shape]:
    """One for each candidate, which depends on no other candidate. See `ScoreRequest.size`."""
    if size:
        wire.check_score_size(size)
    if not (target and is_picture(target)):
        return [_scaled(_own_shape(candidate), size) for candidate in candidates]
    try:
        return [_scaled(_shape_of(target), size)] * len(candidates)
    except InputError as error:
        raise InputError(f"target: {error}") from None


def _shape_of(source: Source) -> Shape:
    if source.HasField("array"):
        return arrays.shape_of(arrays.array_of(source.array))
    return wire.shape_of(source.picture)


def _own_shape(candidate: Source) -> Shape:
    if is_picture(candidate):
        # A candidate that cannot be read fails alone, later.
        with contextlib.suppress(InputError):
            return _shape_of(candidate)
    return _PROGRAMS_SHAPE


def _scaled(shape: Shape, size: int) -> Shape:
    scale = (size or min(max(*shape, MIN_SCORE_SIDE), MAX_SCORE_SIDE)) / max(shape)
    return max(round(shape[0] * scale), MIN_SCORE_SIDE), max(round(shape[1] * scale), MIN_SCORE_SIDE)
