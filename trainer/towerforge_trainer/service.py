"""The trainer as a gRPC service."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from typing import TypeVar

import structlog

from towerforge.client.configured import access_of, client_of
from towerforge.errors import InputError
from towerforge.limits import MIB
from towerforge.rpc import wire
from towerforge.rpc.channels import is_serving, open_async_channel
from towerforge.rpc.serving import Service
from towerforge.settings import Settings
from towerforge.stores.connection import connect
from towerforge.stores.replay import ReplayStore
from towerforge.v1 import trainer_pb2 as pb
from towerforge.v1 import trainer_pb2_grpc as rpc
from towerforge_trainer.inference import Inference
from towerforge_trainer.runs.manager import Manager
from towerforge_trainer.training import hardware

_WATCH_SECONDS = 0.2
_INFERENCE_THREADS = 2
_IDLE_SECONDS = 0.5

Request = TypeVar("Request")
Reply = TypeVar("Reply")

log = structlog.get_logger()


class _Servicer(rpc.TrainerServiceServicer):
    def __init__(self, manager: Manager, inference: Inference) -> None:
        self._manager = manager
        self._inference = inference
        # Their own threads, because the work of a cancelled call goes on, and must not hold up a stop.
        self._inference_threads = ThreadPoolExecutor(_INFERENCE_THREADS, "inference")
        self._was_asked = False

    async def preload(self, healthy: Callable[[], Awaitable[bool]]) -> None:
        """Makes the first map or model as quick as later ones, if the trainer is idle once it is up.

        One that was started for a single command gets its work at once, and may never need the map reader.
        """
        while not await healthy():
            await asyncio.sleep(_WATCH_SECONDS)
        await asyncio.sleep(_IDLE_SECONDS)
        try:
            if not (self._was_asked or self._manager.is_training):
                await asyncio.to_thread(self._inference.warm_up)
        except Exception as error:  # noqa: BLE001 (ending here would repeat after every restart)
            log.warning(f"could not prepare for the first request: {error}")

    async def _in_thread(self, method: Callable[[Request], Reply], request: Request) -> Reply:
        self._was_asked = True
        return await asyncio.wrap_future(self._inference_threads.submit(method, request))

    async def StartRun(self, request: pb.StartRunRequest, context: object) -> pb.StartRunResponse:
        self._was_asked = True
        await asyncio.to_thread(self._manager.start, request.name, list(request.settings))
        return pb.StartRunResponse(run=self._manager.describe(request.name))

    async def WatchRun(
        self, request: pb.WatchRunRequest, context: object
    ) -> AsyncIterator[pb.WatchRunResponse]:
        sent = None
        while True:
            if (run := self._manager.describe(request.name)) != sent:
                yield pb.WatchRunResponse(run=(sent := run))
            if run.state != pb.RUN_STATE_RUNNING:
                return
            await asyncio.sleep(_WATCH_SECONDS)

    async def StopRun(self, request: pb.StopRunRequest, context: object) -> pb.StopRunResponse:
        await asyncio.to_thread(self._manager.stop, request.name)
        return pb.StopRunResponse(run=self._manager.describe(request.name))

    async def ChangeRun(self, request: pb.ChangeRunRequest, context: object) -> pb.ChangeRunResponse:
        await asyncio.to_thread(self._manager.change, request.name, list(request.settings))
        return pb.ChangeRunResponse(run=self._manager.describe(request.name))

    async def ListRuns(self, request: pb.ListRunsRequest, context: object) -> pb.ListRunsResponse:
        return pb.ListRunsResponse(runs=await asyncio.to_thread(self._manager.describe_all))

    async def FetchFiles(
        self, request: pb.FetchFilesRequest, context: object
    ) -> AsyncIterator[pb.FetchFilesResponse]:
        folder = self._manager.folder(self._manager.describe(request.name).name)
        for path in await asyncio.to_thread(folder.files, request.paths):
            # A run under way may have replaced an old checkpoint since the list was made.
            with suppress(FileNotFoundError):
                data = await asyncio.to_thread((folder.path / path).read_bytes)
                for start in range(0, len(data) or 1, wire.CHUNK_BYTES):
                    yield pb.FetchFilesResponse(path=path, data=data[start : start + wire.CHUNK_BYTES])

    async def BuildLevel(self, request: pb.BuildLevelRequest, context: object) -> pb.BuildLevelResponse:
        return await self._in_thread(self._inference.build, request)

    async def WriteModel(self, request: pb.WriteModelRequest, context: object) -> pb.WriteModelResponse:
        return await self._in_thread(self._inference.write_model, request)

    async def EvaluateRun(self, request: pb.EvaluateRunRequest, context: object) -> pb.EvaluateRunResponse:
        return await self._in_thread(self._inference.evaluate, request)

    async def DesignLevels(self, request: pb.DesignLevelsRequest, context: object) -> pb.DesignLevelsResponse:
        return await self._in_thread(self._inference.design, request)


@asynccontextmanager
async def open_trainer(settings: Settings, port: int) -> AsyncIterator[Service]:
    address, only_renders = settings.reward.address or settings.renderer.address, not settings.reward.address
    if address is None or settings.redis.url is None:
        raise InputError("the trainer needs reward.address and redis.url")
    device = hardware.prepare(settings.trainer)

    with closing(connect(settings)) as redis, client_of(address, settings, renderer=only_renders) as client:
        manager = Manager(settings, address, ReplayStore(redis, settings.trainer.replay_mb * MIB), device)
        if settings.trainer.resume:
            manager.resume_interrupted()
        async with open_async_channel(address, access_of(settings, only_renders)) as reward:

            async def healthy() -> bool:
                return bool(await is_serving(reward, timeout=2))

            servicer = _Servicer(manager, Inference(settings, client, device))
            yield Service(
                [servicer],
                healthy,
                loops=[partial(servicer.preload, healthy)],
                shutdown=partial(asyncio.to_thread, manager.close),
            )
