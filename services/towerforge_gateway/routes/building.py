"""Building a level from a picture. The trainer's client blocks, so this runs in a thread."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter
from pydantic import Field

from towerforge import limits
from towerforge.client.trainer import Hints, Stroke, Tool, TrainerClient, build_data
from towerforge.levels import parse_program
from towerforge.v1.trainer_pb2 import BuildLevelResponse
from towerforge_gateway.json_types import Assets, Body, Encoded, File, Grid, Name, encoded_all, level_data
from towerforge_gateway.upstream import Trainer

router = APIRouter(tags=["runs"])

_Fraction = Annotated[float, Field(ge=0, le=1)]
_Point = tuple[_Fraction, _Fraction]
_Polylines = list[list[tuple[float, float]]]


class BuildHints(Body):
    """Points are `[x, y]`, in fractions of the whole picture from its top left corner."""

    start: _Point | None = None
    end: _Point | None = None
    through: list[_Point] = Field([], max_length=limits.MAX_HINT_POINTS)
    """In the order in which enemies pass them."""
    crop: tuple[_Fraction, _Fraction, _Fraction, _Fraction] | None = None
    """Left, top, right and bottom of the part that holds the board."""


class BuildStroke(Body):
    tool: Tool
    points: list[tuple[float, float]] = Field(min_length=1, max_length=limits.MAX_STROKE_POINTS)
    """`[x, y]` in fractions of the board, in the order in which they were drawn."""


class BuildRequest(Body):
    picture: File | None = None
    """Needed unless there are `strokes` or a `level`."""
    hints: BuildHints = BuildHints()
    """What you know about the road in `picture`."""
    strokes: list[BuildStroke] = Field([], max_length=limits.MAX_STROKES)
    """A drawing, in place of a picture. It needs `grid` or `start`."""
    level: str = Field("", max_length=limits.MAX_PROGRAM_BYTES)
    """A level program, where nothing needs to be read. `picture`, if given, shows its board from above."""
    backdrop: bool | None = None
    """Whether the picture becomes the level's ground. Unset: for a map it does, but not with `start`."""
    assets: Assets = Field({}, description="The backdrops that `level` and `start` name.")
    run: Name | None = None
    """Unset: the reader that is shipped."""
    grid: Grid | None = None
    """Columns and rows. Unset: inferred."""
    budget: int = Field(limits.BUILD_RENDERS, ge=0, le=limits.MAX_BUILD_RENDERS)
    """The most renders that the search may use."""
    difficulty: float | None = Field(None, ge=0, le=1)
    """Unset: 0.5, except that a `start` which is still playable keeps its waves."""
    start: str = Field("", max_length=limits.MAX_PROGRAM_BYTES)
    """A level program to edit towards the picture."""
    files: bool = False

    def send_to(self, trainer: TrainerClient) -> BuildLevelResponse:
        options: dict[str, Any] = dict(self) | {
            "run": self.run or "",
            "hints": Hints(**dict(self.hints)),
            "strokes": [Stroke(stroke.tool, stroke.points) for stroke in self.strokes],
        }
        return trainer.build(**options)


class Built(Body):
    program: str
    level: dict[str, Any]
    """The content of its level.json."""
    as_read: str
    """The program before `changes`."""
    kind: Literal["view", "map", "sketch", "other"]
    """`other` if the picture does not look like a level."""
    confidence: float
    """How likely it is that the main route is right from end to end. For a copy run, the reward."""
    routes_in_picture: _Polylines
    """Each route that enemies walk, as `[x, y]` fractions of the picture or the drawing."""
    gaps: _Polylines
    """The stretches of those routes where no road was seen."""
    assets: dict[str, Encoded]
    """The level's backdrop, if it has one, under the name that `program` gives it."""
    renders: int
    """How many candidate programs were drawn."""
    playable: bool
    difficulty: float | None
    changes: list[str]
    """What was changed to make it playable."""
    warnings: list[str]
    unplayable: str | None
    """Why it is not playable."""
    proxy: bool
    """Whether the proxy renderer had a part in it."""
    files: dict[str, Encoded]
    """If they were asked for: those that `towerforge build` writes."""


@router.post("/build")
def build(request: BuildRequest, trainer: Trainer) -> Built:
    """Turns a sketch, a map or a screenshot into a playable level."""
    built = request.send_to(trainer)
    return Built(
        program=built.program,
        level=level_data(parse_program(built.program)),
        as_read=built.as_read,
        files=encoded_all(dict(sorted(built.files.items()))),
        assets=encoded_all(built.assets),
        **build_data(built),
    )
