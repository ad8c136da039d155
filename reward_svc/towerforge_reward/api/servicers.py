"""The reward server's three gRPC services, as thin layers over the scoring pipeline and the dispatcher."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing

import structlog

from towerforge.errors import ConflictError, InputError
from towerforge.limits import MAX_RESULT_BYTES
from towerforge.media.assets import Assets
from towerforge.rpc import wire
from towerforge.rpc.render_options import RenderSpec
from towerforge.rpc.serving.heartbeats import send_heartbeats
from towerforge.rpc.serving.interceptor import Context
from towerforge.rpc.tasks import Tasks, as_finished
from towerforge.v1 import (
    jobs_pb2,
    jobs_pb2_grpc,
    renderer_pb2,
    renderer_pb2_grpc,
    reward_pb2,
    reward_pb2_grpc,
)
from towerforge_reward.api.admission import Admission
from towerforge_reward.rendering.dispatcher import NO_QUEUE, Dispatcher
from towerforge_reward.rendering.progress import Progress
from towerforge_reward.scoring.pipeline import ScoringPipeline
from towerforge_reward.terms.term import TermError

log = structlog.get_logger()


class RewardServicer(reward_pb2_grpc.RewardServiceServicer):
    def __init__(self, pipeline: ScoringPipeline, admission: Admission, progress: Progress) -> None:
        self._pipeline = pipeline
        self._admission = admission
        self._progress = progress

    async def Score(
        self, request: reward_pb2.ScoreRequest, context: Context
    ) -> AsyncIterator[reward_pb2.ScoreResponse]:
        parsed = await self._pipeline.parse(request)
        render_specs = set(parsed.render_specs)
        pixels = max(render_spec.pixels for render_spec in render_specs)
        views = 1 + max(len(render_spec.cameras) for render_spec in render_specs)
        with self._admission.admit(request, context, len(request.candidates), pixels, views) as caller:
            send_heartbeats(lambda: self._progress.is_recent(caller.stages))
            async with aclosing(self._pipeline.scores(parsed, caller)) as stream:
                try:
                    async for scores in stream:
                        self._progress.record("scoring")
                        largest = max((score.ByteSize() for score in scores), default=1)
                        per_message = max(1, wire.CHUNK_BYTES // largest)
                        for start in range(0, len(scores), per_message):
                            yield reward_pb2.ScoreResponse(scores=scores[start : start + per_message])
                except TermError as error:
                    log.exception(str(error))
                    raise

    async def UploadTarget(
        self, request: reward_pb2.UploadTargetRequest, context: Context
    ) -> reward_pb2.UploadTargetResponse:
        with self._admission.admit(request, context, 1, 0):
            name = await asyncio.to_thread(self._pipeline.uploads.put, request.target)
        return reward_pb2.UploadTargetResponse(hash=name)

    async def GetTerms(
        self, request: reward_pb2.GetTermsRequest, context: object
    ) -> reward_pb2.GetTermsResponse:
        specs = self._pipeline.specs
        presets = await asyncio.to_thread(specs.presets.all)
        return reward_pb2.GetTermsResponse(
            weights=await specs.default_weights(),
            device=str(specs.registry.runtime.device),
            terms=sorted(specs.registry.names),
            presets={name: reward_pb2.Preset(weights=weights) for name, weights in presets.items()},
        )


class QueuedRendererServicer(renderer_pb2_grpc.RendererServiceServicer):
    def __init__(self, dispatcher: Dispatcher | None, admission: Admission, progress: Progress) -> None:
        self._dispatcher = dispatcher
        self._progress = progress
        self._admission = admission

    async def Render(
        self, request: renderer_pb2.RenderRequest, context: Context
    ) -> AsyncIterator[renderer_pb2.RenderResponse]:
        if (dispatcher := self._dispatcher) is None:
            raise ConflictError(NO_QUEUE)
        render_spec, assets = RenderSpec.of(request.options), Assets.of(request.assets)
        sources: list[str | bytes] = [*request.programs, *request.models]
        count = len(sources)

        async def render(index: int) -> renderer_pb2.RenderResult:
            result = await dispatcher.render(sources[index], render_spec, caller, assets)
            result.index = index
            return result

        with (
            self._admission.admit(request, context, count, render_spec.all_pixels) as caller,
            Tasks() as tasks,
        ):
            send_heartbeats(lambda: self._progress.is_recent(caller.stages))
            async for results in as_finished([tasks.start(render(index)) for index in range(count)]):
                for chunk in wire.chunked(results):
                    yield renderer_pb2.RenderResponse(results=chunk)


class FrameServicer(jobs_pb2_grpc.FrameServiceServicer):
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    async def Deliver(
        self, request_iterator: AsyncIterator[jobs_pb2.DeliverRequest], context: object
    ) -> jobs_pb2.DeliverResponse:
        messages, size = [], 0
        async for message in request_iterator:
            messages.append(message)
            if (size := size + message.ByteSize()) > MAX_RESULT_BYTES:
                raise InputError("the frames are larger than any job's can be")
        if messages:
            await self._dispatcher.deliver(messages)
        return jobs_pb2.DeliverResponse()
