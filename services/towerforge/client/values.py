"""What the clients take and what they give back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from towerforge import pictures, wire
from towerforge.errors import InputError, ProgramError
from towerforge.levels import Level, print_program
from towerforge.pictures import Pixels
from towerforge.v1 import picture_pb2, reward_pb2

Program = str | Level
"""The source of a level, a snippet or a page, or a level to be printed."""

Source = Program | bytes | Pixels | Image.Image
"""A program, an image file's content, an array of `[height, width, 3]` uint8, or a Pillow image."""


@dataclass(frozen=True, eq=False)
class Score:
    reward: float
    """1 for a perfect match, 0 for the baseline, above -1 for any picture, and -1 with an `error`."""
    terms: Mapping[str, float]
    """Each term's raw value."""
    error: ProgramError | None
    frame: Pixels | None
    """The pixels that were compared, if they were asked for."""
    render_seconds: float
    """How long the candidate waited for its pixels."""
    score_seconds: float
    """How long it then waited for its score."""

    @classmethod
    def _of(cls, message: reward_pb2.Score) -> Self:
        return cls(
            message.reward,
            dict(sorted(message.terms.items())),
            wire.error_of(message.error) if message.HasField("error") else None,
            wire.pixels_of(message.frame) if message.HasField("frame") else None,
            message.render_seconds,
            message.score_seconds,
        )


def program_text(program: Program) -> str:
    if isinstance(program, Level):
        return print_program(program)
    # Model output can hold lone surrogates, which protobuf refuses.
    return program if program.isascii() else program.encode(errors="replace").decode()


def source_message(source: Source) -> reward_pb2.Source:
    match source:
        case str() | Level():
            return reward_pb2.Source(program=program_text(source))
        case bytes():
            return reward_pb2.Source(picture=picture_pb2.Picture(data=source))
        case Image.Image():
            return reward_pb2.Source(picture=wire.picture_message(pictures.from_image(source)))
        case np.ndarray() if source.dtype == np.uint8 and source.shape[2:] == (3,):
            return reward_pb2.Source(picture=wire.picture_message(source))
        case np.ndarray():
            raise InputError(
                f"an array must be [height, width, 3] uint8, not {list(source.shape)} {source.dtype}"
            )
    raise InputError(
        f"a {type(source).__name__} is neither a program (str or Level) nor a picture (bytes, array or image)"
    )
