"""Validates and parses a request to write a model."""

from typing import NamedTuple, Self

from PIL import Image

from towerforge import limits
from towerforge.errors import InputError
from towerforge.media.pictures import Pixels, decode_image
from towerforge.rpc import wire
from towerforge.v1 import trainer_pb2 as pb
from towerforge.v1.picture_pb2 import ENCODING_RGB
from towerforge_trainer.tasks.model.cutout import cut_out
from towerforge_trainer.tasks.model.writer import DEFAULT_BUDGET, MIN_BUDGET, Revision


class Request(NamedTuple):
    """`WriteModelRequest` describes the fields."""

    cutout: Pixels
    name: str
    budget: int
    seed: int
    revision: Revision | None

    @classmethod
    def of(cls, message: pb.WriteModelRequest) -> Self:
        budget, most = (
            message.budget if message.HasField("budget") else DEFAULT_BUDGET,
            limits.MAX_MODEL_RENDERS,
        )
        if not MIN_BUDGET <= budget <= most:
            raise InputError(f"the budget must be from {MIN_BUDGET} to {most:,} renders, not {budget:,}")
        if len(message.name) > limits.MAX_MODEL_NAME:
            raise InputError(f"a model's name can have at most {limits.MAX_MODEL_NAME} characters")
        if len(message.revise.encode()) > limits.MAX_PROGRAM_BYTES:
            raise InputError(f"the program is larger than the limit of {limits.MAX_PROGRAM_BYTES:,} bytes")
        if bool(message.revise) != bool(message.part):
            raise InputError("a revision needs both a program and the name of one of its parts")
        picture = message.picture
        is_raw = picture.encoding == ENCODING_RGB
        cutout = cut_out(Image.fromarray(wire.pixels_of(picture)) if is_raw else decode_image(picture.data))
        revision = Revision(message.revise, message.part) if message.revise else None
        return cls(cutout, message.name or "model", budget, message.seed, revision)
