"""Uses trained policies: builds levels, writes models, designs levels, and evaluates runs. Methods block."""

import random
from dataclasses import replace
from functools import cached_property

import numpy as np
import structlog
import torch

from towerforge import Client
from towerforge.errors import InputError
from towerforge.game.balancing import check_difficulty
from towerforge.levels import Level, Route, print_program
from towerforge.levels.level import checked_size
from towerforge.rpc import wire
from towerforge.settings import Settings
from towerforge.settings.training import Training
from towerforge.stats.intervals import estimate
from towerforge.v1 import trainer_pb2 as pb
from towerforge_trainer.algorithms.sampling import generator_from
from towerforge_trainer.building.playability import DEFAULT_DIFFICULTY
from towerforge_trainer.building.predictor import Predictor
from towerforge_trainer.building.request import Request
from towerforge_trainer.building.response import respond
from towerforge_trainer.runs.folder import RunFolder
from towerforge_trainer.runs.reward import stored_reward
from towerforge_trainer.tasks.design.policy import Designer, sample_designs
from towerforge_trainer.tasks.registry import Trained, load_trained
from towerforge_trainer.training.plugins import trusted_by
from towerforge_trainer.training.reward_client import RewardClient

_MAX_EVALUATED = 4096
_MAX_DESIGNED = 256

log = structlog.get_logger()


class Inference:
    def __init__(self, settings: Settings, client: Client, device: torch.device) -> None:
        self._settings, self._client, self._device = settings, client, device
        self._predictor = Predictor(client, device, settings.reward.download)

    def build(self, message: pb.BuildLevelRequest) -> pb.BuildLevelResponse:
        trained = self._load(message.run) if message.run else None
        request = Request.of(message)
        built = respond(self._client, request, self._predictor.predict(request, trained))
        built.proxy = self._is_proxy(trained)
        return built

    def write_model(self, message: pb.WriteModelRequest) -> pb.WriteModelResponse:
        # It needs Numba, whose import a level should not wait for.
        from towerforge_trainer.modeling import response as model_response

        trained = self._load(message.run) if message.run else self._shipped_writer
        written = model_response.respond(self._client, message, trained)
        written.proxy = self._is_proxy(trained)
        return written

    def warm_up(self) -> None:
        """Does once what the first map or model would wait for, here and in a renderer."""
        self._predictor.warm_up()
        level = replace(Level.empty((8, 8)), routes=(Route([(0, 3), (7, 4)]),))
        picture = wire.picture_message(np.zeros((8, 8, 3), np.uint8))
        self.build(
            pb.BuildLevelRequest(level=print_program(level), picture=picture, backdrop=True, files=True)
        )
        square = wire.picture_message(np.pad(np.full((8, 8, 3), 200, np.uint8), [(4, 4), (4, 4), (0, 0)]))
        self.write_model(pb.WriteModelRequest(picture=square, budget=2))

    def design(self, request: pb.DesignLevelsRequest) -> pb.DesignLevelsResponse:
        if not 1 <= request.count <= _MAX_DESIGNED:
            raise InputError(f"count must be from 1 to {_MAX_DESIGNED}, not {request.count}")
        check_difficulty(
            difficulty := request.difficulty if request.HasField("difficulty") else DEFAULT_DIFFICULTY
        )
        task, policy, checkpoint = self._load(request.run)
        if not isinstance(policy, Designer):
            raise InputError(
                f"{request.run} was trained for the task {task.training.task}; "
                "this needs training.task=design"
            )
        size, generator = _size(request, checkpoint.settings), generator_from(random.Random(request.seed))
        designs = sample_designs(policy, size, [difficulty] * request.count, generator)
        return pb.DesignLevelsResponse(programs=[print_program(design.level) for design in designs])

    def evaluate(self, request: pb.EvaluateRunRequest) -> pb.EvaluateRunResponse:
        if request.levels > _MAX_EVALUATED:
            raise InputError(f"levels must be at most {_MAX_EVALUATED:,}, not {request.levels:,}")
        task, policy, checkpoint = self._load(request.run, request.checkpoint, with_targets=True)
        client, reward = self._client, stored_reward(checkpoint)
        reward_client = reward.client(client, task, pinned=False) if reward else RewardClient(client)
        count = request.levels or task.training.evaluation.levels
        with torch.no_grad():
            result = task.evaluate(policy, reward_client, "held-out", count, in_depth=True)
        estimates = {name: estimate(values) for name, values in result.measures.items()}
        return pb.EvaluateRunResponse(
            checkpoint=checkpoint.name,
            held_out_set=task.held_out_name(result),
            levels=len(result.measures[task.headline]),
            estimates=[
                pb.Estimate(name=name, mean=each.mean, low=each.low, high=each.high)
                for name, each in estimates.items()
            ],
            proxy=checkpoint.progress.proxy or reward_client.uses_proxy_renderer(),
        )

    def _is_proxy(self, trained: Trained | None) -> bool:
        was_trained_on_it = bool(trained and trained.checkpoint.progress.proxy)
        return was_trained_on_it or RewardClient(self._client).uses_proxy_renderer()

    @cached_property
    def _shipped_writer(self) -> Trained:
        from towerforge_trainer.tasks.model.weights import SHIPPED

        return load_trained(
            SHIPPED, self._settings.model_copy(update={"kit": None}), frozenset(), self._device
        )

    def _load(self, run: str, checkpoint: str = "", with_targets: bool = False) -> Trained:
        """`with_targets` gives the task the folder of pictures that the run adapted to."""
        folder, operator = RunFolder(self._settings.trainer.runs_dir, run), self._settings
        if (targets := folder.targets if with_targets else None) and not targets.is_dir():
            log.warning(f"{targets} is missing, so the run is not measured on its own pictures")
            targets = None
        settings = operator.model_copy(
            update={"trainer": operator.trainer.model_copy(update={"targets": targets})}
        )
        return load_trained(folder.path, settings, trusted_by(operator), self._device, checkpoint)


def _size(request: pb.DesignLevelsRequest, trained: Training) -> tuple[int, int]:
    return checked_size((request.columns or trained.board[0], request.rows or trained.board[1]))
