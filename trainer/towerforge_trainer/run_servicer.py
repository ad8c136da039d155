"""The trainer's calls that start, watch and change runs."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

import structlog

from towerforge.rpc import wire
from towerforge.v1 import trainer_pb2 as pb
from towerforge_trainer.inference import Inference
from towerforge_trainer.inference_servicer import InferenceServicer
from towerforge_trainer.runs.manager import Manager

_WATCH_SECONDS = 0.2
_IDLE_SECONDS = 0.5

log = structlog.get_logger()


class RunServicer(InferenceServicer):
    def __init__(self, manager: Manager, inference: Inference) -> None:
        super().__init__(inference)
        self._manager = manager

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
