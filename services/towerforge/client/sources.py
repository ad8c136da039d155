"""Converts programs, models and pictures, in every form that the clients accept, to messages."""

import base64
import re

import numpy as np
from PIL import Image

from towerforge.errors import InputError
from towerforge.levels import Level, print_program
from towerforge.media.gltf import is_model
from towerforge.media.pictures import Pixels, media_type
from towerforge.rpc import arrays, wire
from towerforge.rpc.arrays import Array
from towerforge.v1 import picture_pb2, reward_pb2

Program = str | Level | bytes
"""The source of a level, a snippet or a page, a level to be printed, or a GLB's content."""

Source = Program | Pixels | Image.Image | Array | reward_pb2.Source
"""A program, an image file's content, `[height, width, 3]` uint8, a Pillow image, or any other `Array`."""


def program_text(program: str | Level) -> str:
    if isinstance(program, Level):
        return print_program(program)
    # Model output can hold lone surrogates, which protobuf refuses.
    return program if program.isascii() else program.encode(errors="replace").decode()


def named_source(source: Source | None) -> reward_pb2.Source | None:
    """For a target, a baseline or a previous step, which may also be a hash from `upload` or a data URL.

    A candidate may not, or a model could answer with a picture in place of a program.
    """
    if isinstance(source, str) and source.startswith(("data:image/", "data:model/")):
        return source_message(from_base64(source))
    if isinstance(source, str) and re.fullmatch(wire.HASH, source):
        return reward_pb2.Source(hash=source)
    return None if source is None else source_message(source)


def data_url(content: bytes) -> str:
    """For a GLB or a picture file."""
    kind = "model/gltf-binary" if is_model(content) else media_type(content)
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def from_base64(text: str) -> bytes:
    """Bare, or as a data URL. Line breaks, as the `base64` command writes them, are ignored."""
    encoded = "".join((text.partition(",")[2] if text.startswith("data:") else text).split())
    try:
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4), altchars="-_", validate=True)
    except ValueError:
        raise InputError("expected base64, or a data URL") from None


def source_message(source: Source) -> reward_pb2.Source:
    match source:
        case reward_pb2.Source():
            return source
        case str() | Level():
            return reward_pb2.Source(program=program_text(source))
        case bytes() if is_model(source):
            return reward_pb2.Source(model=source)
        case bytes():
            return reward_pb2.Source(picture=picture_pb2.Picture(data=source))
        case Image.Image():
            return reward_pb2.Source(picture=wire.image_message(source))
        case Array():
            try:
                return reward_pb2.Source(picture=wire.image_message(arrays.image_of(source)))
            except arrays.OffScaleError:
                # The service finds the same, and for a candidate that is a score's error, not the call's.
                return reward_pb2.Source(array=arrays.array_message(source))
        case np.ndarray() if source.dtype == np.uint8 and source.shape[2:] == (3,):
            return reward_pb2.Source(picture=wire.picture_message(source))
    if hasattr(source, "dtype"):
        raise InputError(
            "a bare array must be NumPy's [height, width, 3] uint8; for any other, state its scale, "
            "as in towerforge.Array(values, range=(0, 1))"
        )
    raise InputError(
        f"a {type(source).__name__} is neither a program (str or Level) nor a picture (bytes, array or image)"
    )
