"""The JSON types that several routes share."""

import base64
import json
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from towerforge import limits
from towerforge.client.sources import from_base64
from towerforge.errors import ErrorKind, ProgramError
from towerforge.levels import Level, level_to_json
from towerforge.media.pictures import Pixels, encode_png


def _decode_base64(value: Any) -> bytes:
    if not isinstance(value, str):
        raise ValueError("expected base64, or a data URL")
    return from_base64(value)


def encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


def encoded_all(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: encoded(data) for name, data in files.items()}


def data_url(pixels: Pixels) -> str:
    return f"data:image/png;base64,{encoded(encode_png(pixels))}"


def level_data(level: Level) -> dict[str, Any]:
    """The content of its level.json."""
    return json.loads(level_to_json(level))


_BASE64 = WithJsonSchema({"type": "string", "contentEncoding": "base64"})

File = Annotated[bytes, BeforeValidator(_decode_base64), _BASE64]
"""In a request: base64, bare or as a data URL."""
Encoded = Annotated[str, _BASE64]
_Side = Annotated[int, Field(ge=limits.MIN_BOARD_SIDE, le=limits.MAX_BOARD_SIDE)]
Grid = tuple[_Side, _Side]
Name = Annotated[str, Field(max_length=1024)]
Seed = Annotated[int, Field(ge=0, lt=2**32, description="Starts the program's random numbers.")]
Time = Annotated[
    float, Field(ge=0, le=limits.MAX_CLOCK_SECONDS, description="Seconds on the program's clock.")
]
Assets = Annotated[dict[Name, File], Field(description="Files that the programs may load, by path or URL.")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Error(Body):
    """Why one program or picture gave no image. It is the input's fault, never the service's."""

    kind: ErrorKind
    message: str
    line: int
    """From 1, or 0 when no one line is to blame."""
    console: list[str]

    @classmethod
    def of(cls, error: ProgramError | None) -> Self | None:
        return cls.model_validate(error, from_attributes=True) if error else None
