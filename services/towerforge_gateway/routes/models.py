"""Writing a model from a picture. The trainer's client blocks, so this runs in a thread."""

from typing import Any

from fastapi import APIRouter
from pydantic import Field

from towerforge import limits
from towerforge.client.trainer import model_data
from towerforge_gateway.json_types import Body, Encoded, File, Name, encoded, encoded_all
from towerforge_gateway.upstream import Trainer

router = APIRouter(tags=["models"])


class ModelRequest(Body):
    picture: File
    """One object, on a plain or transparent background."""
    name: str = Field("model", max_length=limits.MAX_MODEL_NAME)
    """Of the group that the program exports."""
    run: Name | None = None
    """Unset: the policy that is shipped."""
    budget: int | None = Field(None, ge=1, le=limits.MAX_MODEL_RENDERS)
    """The most renders that sampling and revising may use. Unset: as for `towerforge model`."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Another seed gives another model."""
    revise: str = Field("", max_length=limits.MAX_PROGRAM_BYTES)
    """A model's program, of which only `part` is written anew."""
    part: Name = ""
    files: bool = False


class WrittenModel(Body):
    program: str
    """The content of model.js."""
    similarity: float
    """Between the picture and the model from the same view, from 0 to 1."""
    renders: int
    """How many candidate programs were drawn."""
    parts: list[str]
    """The names that `part` accepts for this program."""
    cutout: Encoded
    """The object as it was cut out of the picture, as a PNG."""
    proxy: bool
    """Whether the proxy renderer had a part in it."""
    files: dict[str, Encoded]
    """If they were asked for: those that `towerforge model` writes."""


@router.post("/model")
def write_model(request: ModelRequest, trainer: Trainer) -> WrittenModel:
    """Writes a Three.js model from a picture of an object, or revises one part of a model."""
    options: dict[str, Any] = dict(request) | {"run": request.run or ""}
    written = trainer.write_model(**options)
    return WrittenModel(
        program=written.program,
        cutout=encoded(written.cutout),
        files=encoded_all(dict(sorted(written.files.items()))),
        **model_data(written),
    )
