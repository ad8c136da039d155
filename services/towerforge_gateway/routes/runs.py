"""Training runs. The trainer's client blocks, so these run in threads."""

import mimetypes
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Response
from pydantic import Field

from towerforge.client.trainer import evaluation_data, run_data
from towerforge_gateway.json_types import Body, Grid, Name
from towerforge_gateway.upstream import Trainer

router = APIRouter(tags=["runs"])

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
    preset: str
    """Its latest reward preset. Empty: the reward service's own weights."""
    held_out_levels: int
    """How many held-out problems it is measured on. 0 if the run cannot be read."""


class Runs(Body):
    runs: list[Run]


class StartRequest(Body):
    name: Name
    settings: list[Name] = Field([], max_length=256, examples=[["training.rl.steps=100"]])
    """Each as KEY=VALUE. Only keys under `training.` and `reward.weights.` are taken."""


class ChangeRequest(Body):
    settings: list[Name] = Field(max_length=256, examples=[["training.rl.entropy_bonus=0.01"]])
    """Each as KEY=VALUE: the learning rate, entropy bonus, preset, reward weights or log level."""


class EvaluateRequest(Body):
    checkpoint: Name = ""
    """A file's name in the run's `checkpoints`. Empty: the latest."""
    levels: int = Field(0, ge=0, lt=2**32)
    """Up to 4,096. 0: as many as the run itself was measured on."""


class Estimate(Body):
    """A mean, with its 95% confidence interval."""

    mean: float
    low: float
    high: float


class Evaluation(Body):
    checkpoint: str
    held_out_set: str
    """Results are comparable where this is equal."""
    levels: int
    measures: dict[str, Estimate]
    proxy: bool


class DesignRequest(Body):
    count: int = Field(1, ge=1, lt=2**32)
    """Up to 256."""
    seed: Name = ""
    """The same seed and count give the same levels."""
    difficulty: float = Field(0.5, ge=0, le=1)
    grid: Grid | None = None
    """Columns and rows. Unset: as the run was trained."""


class Designs(Body):
    programs: list[str]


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
    return Response(
        trainer.file(name, path), media_type=mimetypes.guess_type(path)[0] or "application/octet-stream"
    )


@router.post("/runs/{name}/change")
def change_run(name: _InPath, request: ChangeRequest, trainer: Trainer) -> Run:
    """Changes the run under way. All of the settings are taken, or none."""
    return Run(**run_data(trainer.change(name, request.settings)))


@router.post("/runs/{name}/evaluate")
def evaluate_run(name: _InPath, request: EvaluateRequest, trainer: Trainer) -> Evaluation:
    """Measures a checkpoint on the held-out set."""
    return Evaluation(**evaluation_data(trainer.evaluate(name, request.checkpoint, request.levels)))


@router.post("/runs/{name}/design")
def design_levels(name: _InPath, request: DesignRequest, trainer: Trainer) -> Designs:
    """Has a run of the design task write levels. They come as written, so some may be unplayable."""
    grid = request.grid or (0, 0)
    return Designs(programs=trainer.design(name, request.count, request.seed, request.difficulty, grid))
