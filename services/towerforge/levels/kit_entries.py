"""What the parts of a kit's schema share: names, files and models."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag

NAME = r"^[a-z][a-z0-9_]{0,31}$"

Name = Annotated[str, Field(pattern=NAME)]
File = Annotated[str, Field(min_length=1, max_length=200)]
Length = Annotated[float, Field(ge=-360, le=360)]
Triple = Annotated[list[Length], Field(min_length=3, max_length=3)]
Scale = Annotated[float, Field(ge=1e-6, le=1e6)]


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, serialize_by_alias=True)


def shape_tag(value: object) -> str:
    """Chooses a union's member by the value's shape, so that an error is that member's alone."""
    return "[list]" if isinstance(value, list) else "[object]" if isinstance(value, dict | Entry) else "[one]"


class Piece(Entry):
    file: File
    scale: Scale | None = None
    turn: (
        Annotated[
            Annotated[Length, Tag("[one]")] | Annotated[Triple, Tag("[list]")], Discriminator(shape_tag)
        ]
        | None
    ) = None
    """Degrees about Y, or about X, Y and Z."""
    at: Triple | None = None


AnyPiece = Annotated[
    Annotated[File, Tag("[one]")] | Annotated[Piece, Tag("[object]")], Discriminator(shape_tag)
]
Model = Annotated[
    Annotated[File, Tag("[one]")]
    | Annotated[Piece, Tag("[object]")]
    | Annotated[list[AnyPiece], Field(min_length=1, max_length=16), Tag("[list]")],
    Discriminator(shape_tag),
]
"""A list is stacked from the ground up."""


def files_of(model: Model | None) -> Iterator[str]:
    for piece in model if isinstance(model, list) else [model] if model else []:
        yield piece if isinstance(piece, str) else piece.file
