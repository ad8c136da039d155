"""The trainer's calls that use a trained policy."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from towerforge.v1 import trainer_pb2 as pb
from towerforge.v1 import trainer_pb2_grpc as rpc
from towerforge_trainer.inference import Inference

_THREADS = 2

Request = TypeVar("Request")
Reply = TypeVar("Reply")


class InferenceServicer(rpc.TrainerServiceServicer):
    def __init__(self, inference: Inference) -> None:
        self._inference = inference
        # Their own threads, because the work of a cancelled call goes on, and must not hold up a stop.
        self._threads = ThreadPoolExecutor(_THREADS, "inference")
        self._was_asked = False

    async def BuildLevel(self, request: pb.BuildLevelRequest, context: object) -> pb.BuildLevelResponse:
        return await self._in_thread(self._inference.build, request)

    async def WriteModel(self, request: pb.WriteModelRequest, context: object) -> pb.WriteModelResponse:
        return await self._in_thread(self._inference.write_model, request)

    async def EvaluateRun(self, request: pb.EvaluateRunRequest, context: object) -> pb.EvaluateRunResponse:
        return await self._in_thread(self._inference.evaluate, request)

    async def DesignLevels(self, request: pb.DesignLevelsRequest, context: object) -> pb.DesignLevelsResponse:
        return await self._in_thread(self._inference.design, request)

    async def _in_thread(self, method: Callable[[Request], Reply], request: Request) -> Reply:
        self._was_asked = True
        return await asyncio.wrap_future(self._threads.submit(method, request))
