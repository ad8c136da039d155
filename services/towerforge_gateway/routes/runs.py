"""Training runs, and building levels with them. The trainer's client blocks, so these run in threads."""

import mimetypes
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Response
from pydantic import Field

from towerforge.client.trainer import run_data
from towerforge.errors import NotFoundError, quote
from towerforge.levels import parse_program
from towerforge.limits import MAX_BOARD_SIDE, MIN_BOARD_SIDE
from towerforge_gateway.upstream import Trainer
from towerforge_gateway.values import Body, Encoded, File, Name, encoded, level_data

router = APIRouter(tags=["runs"])

_Side = Annotated[int, Field(ge=MIN_BOARD_SIDE, le=MAX_BOARD_SIDE)]
_InPath = Annotated[str, Path(max_length=1024)]


class Run(Body):
    name: str
    state: Literal["running", "finished", "stopped", "failed"]
    phase: str
    progress: float
    """How much of that phase is done, 0 to 1."""
    figures: dict[str, float]
    error: str
    proxy: bool
    """Whether it draws with the proxy renderer, so that its figures say nothing about real pictures."""


class Runs(Body):
    runs: list[Run]


class StartRequest(Body):
    name: Name
    settings: list[Name] = Field([], max_length=256, examples=[["training.rl.steps=100"]])
    """Each as KEY=VALUE. Only keys under `training.` are taken."""


class BuildRequest(Body):
    run: Name
    picture: File
    grid: tuple[_Side, _Side] | None = None
    """Columns and rows. Unset: the board that the run trained on."""


class Built(Body):
    program: str
    level: dict[str, Any]
    """The content of its level.json."""
    reward: float
    renders: int
    """How many candidate programs were drawn."""
    png: Encoded


@router.get("/runs")
def list_runs(trainer: Trainer) -> Runs:
    """All runs, by name."""
    return Runs(runs=[Run(**run_data(run)) for run in trainer.runs()])


@router.post("/runs")
def start_run(request: StartRequest, trainer: Trainer) -> Run:
    """Starts a run, or resumes the run of that name. One trains at a time."""
    return Run(**run_data(trainer.start(request.name, request.settings)))


@router.get("/runs/{name}")
def get_run(name: _InPath, trainer: Trainer) -> Run:
    """A run's present state."""
    return Run(**run_data(next(trainer.watch(name))))


@router.post("/runs/{name}/stop")
def stop_run(name: _InPath, trainer: Trainer) -> Run:
    """Stops a run after saving a checkpoint."""
    return Run(**run_data(trainer.stop(name)))


@router.get(
    "/runs/{name}/files/{path:path}", response_class=Response, responses={200: {"content": {"*/*": {}}}}
)
def get_run_file(name: _InPath, path: _InPath, trainer: Trainer) -> Response:
    """One of a run's files, such as `summary.json` or `report.html`."""
    parts = []
    for part in trainer.files(name, [path]):
        if part.path != path:
            break
        parts.append(part.data)
    if not parts:
        raise NotFoundError(f"the run has no file {quote(path)}")
    return Response(b"".join(parts), media_type=mimetypes.guess_type(path)[0] or "application/octet-stream")


@router.post("/build")
def build(request: BuildRequest, trainer: Trainer) -> Built:
    """Turns a picture into a level with a run's latest checkpoint."""
    built = trainer.build(request.run, request.picture, request.grid or (0, 0))
    level, png = level_data(parse_program(built.program)), encoded(built.render.data)
    return Built(program=built.program, level=level, reward=built.reward, renders=built.renders, png=png)
