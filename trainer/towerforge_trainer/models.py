"""What a run's trained policy is asked to do: build, design, or be measured. Methods block."""

import random
from functools import cached_property
from typing import Any

import torch

from towerforge import Client, wire
from towerforge.errors import InputError
from towerforge.game.balancing import check_difficulty
from towerforge.levels import parse_program, print_program
from towerforge.levels.level import board_for, checked_size
from towerforge.limits import BUILD_RENDERS, MAX_BUILD_RENDERS
from towerforge.settings import Settings
from towerforge.settings.kits import kit_of
from towerforge.settings.training import Training
from towerforge.v1 import trainer_pb2 as pb
from towerforge_trainer.building.finishing import USUAL_DIFFICULTY
from towerforge_trainer.building.response import respond
from towerforge_trainer.building.sighting import by_copier, by_reader
from towerforge_trainer.designing.designer import write
from towerforge_trainer.learning.chance import generator_from
from towerforge_trainer.learning.estimates import estimate
from towerforge_trainer.learning.plugins import trusted_by
from towerforge_trainer.learning.referee import Referee
from towerforge_trainer.learning.task import HELD_OUT_VERSION
from towerforge_trainer.reading.reader import Reader
from towerforge_trainer.reading.weights import load_reader
from towerforge_trainer.runs.assembly import TASKS, trained_policy
from towerforge_trainer.runs.checkpoints import Checkpoint
from towerforge_trainer.runs.folder import RunFolder

_MOST_EVALUATED = 4096
_MOST_DESIGNED = 256


class Models:
    def __init__(self, settings: Settings, client: Client, device: torch.device) -> None:
        self._runs_dir = settings.trainer.runs_dir
        self._kit, self._trusted, self._device = kit_of(settings), trusted_by(settings), device
        self._client = client

    def build(self, request: pb.BuildLevelRequest) -> pb.BuildLevelResponse:
        budget = request.budget if request.HasField("budget") else BUILD_RENDERS
        if budget > MAX_BUILD_RENDERS:
            raise InputError(f"the budget must be at most {MAX_BUILD_RENDERS:,} renders, not {budget:,}")
        if (difficulty := request.difficulty if request.HasField("difficulty") else None) is not None:
            check_difficulty(difficulty)
        start = parse_program(request.start) if request.start else None
        grid = board_for(
            checked_size((request.columns, request.rows)) if request.columns or request.rows else None, start
        )
        policy: Any
        policy, checkpoint = (
            self._policy(request.run, "copy", "read") if request.run else (self._shipped, None)
        )
        if start and start.kit != policy.space.kit:
            raise InputError(
                f"the level to edit needs a model that was trained for its kit, {start.kit.name}"
            )
        picture = wire.pixels_of(request.picture)
        if checkpoint and (trained := checkpoint.settings).task == "copy":
            sighting = by_copier(policy, trained, self._client, picture, grid or trained.board, budget)
        else:
            sighting = by_reader(policy, self._client, picture, grid, budget)

        built = respond(self._client, sighting, picture, request.start, difficulty, request.files)
        built.proxy = bool(checkpoint and checkpoint.progress.proxy) or Referee(self._client).draws_by_proxy()
        return built

    def design(self, request: pb.DesignLevelsRequest) -> pb.DesignLevelsResponse:
        if not 1 <= request.count <= _MOST_DESIGNED:
            raise InputError(f"count must be from 1 to {_MOST_DESIGNED}, not {request.count}")
        check_difficulty(
            difficulty := request.difficulty if request.HasField("difficulty") else USUAL_DIFFICULTY
        )
        policy, checkpoint = self._policy(request.run, "design")
        size, generator = _size(request, checkpoint.settings), generator_from(random.Random(request.seed))
        designs = write(policy, size, [difficulty] * request.count, generator)
        return pb.DesignLevelsResponse(programs=[print_program(design.level) for design in designs])

    def evaluate(self, request: pb.EvaluateRunRequest) -> pb.EvaluateRunResponse:
        if request.levels > _MOST_EVALUATED:
            raise InputError(f"levels must be at most {_MOST_EVALUATED:,}, not {request.levels:,}")
        policy, checkpoint = self._policy(request.run, checkpoint=request.checkpoint)
        training, referee = checkpoint.settings, Referee(self._client)
        count = request.levels or training.evaluation.levels
        exam = TASKS[training.task].examine(policy, training, referee, "held-out", count, in_depth=True)
        return pb.EvaluateRunResponse(
            checkpoint=checkpoint.name,
            held_out_set=f"{training.task}-{HELD_OUT_VERSION}-{exam.digest[:12]}",
            levels=count,
            estimates=[
                pb.Estimate(name=name, **estimate(values)._asdict()) for name, values in exam.measures.items()
            ],
            proxy=checkpoint.progress.proxy or referee.draws_by_proxy(),
        )

    def _policy(self, run: str, *tasks: str, checkpoint: str = "") -> tuple[Any, Checkpoint]:
        folder = RunFolder(self._runs_dir, run)
        return trained_policy(folder, self._kit, self._trusted, self._device, checkpoint, tasks)

    @cached_property
    def _shipped(self) -> Reader:
        return load_reader().to(self._device)


def _size(request: pb.DesignLevelsRequest, trained: Training) -> tuple[int, int]:
    return checked_size((request.columns or trained.board[0], request.rows or trained.board[1]))
