"""The renderer as a gRPC service."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from towerforge.errors import InputError
from towerforge.media.assets import Assets
from towerforge.rpc import wire
from towerforge.rpc.render_options import RenderSpec
from towerforge.rpc.serving import Service
from towerforge.settings import Settings
from towerforge.settings.kits import kit_of
from towerforge.stores.connection import connect_async, is_reachable
from towerforge.stores.jobs import JobQueue
from towerforge.v1 import jobs_pb2, jobs_pb2_grpc
from towerforge.v1 import renderer_pb2 as pb
from towerforge.v1 import renderer_pb2_grpc as rpc
from towerforge_renderer.pipeline import Pipeline, open_pipeline
from towerforge_renderer.worker import Worker


class _Servicer(rpc.RendererServiceServicer, jobs_pb2_grpc.ActivityServiceServicer):
    def __init__(self, pipeline: Pipeline, worker: Worker | None) -> None:
        self._pipeline = pipeline
        self._worker = worker

    async def Render(self, request: pb.RenderRequest, context: object) -> AsyncIterator[pb.RenderResponse]:
        spec, assets = RenderSpec.of(request.options), Assets.of(request.assets)
        sources: list[str | bytes] = [*request.programs, *request.models]
        wire.check_request_size(len(sources), spec.all_pixels)
        async with aclosing(self._pipeline.render(sources, spec, assets)) as rendering:
            async for results in rendering:
                for chunk in wire.chunked(results):
                    yield pb.RenderResponse(results=chunk)

    async def GetActivity(self, request: object, context: object) -> jobs_pb2.GetActivityResponse:
        atlas, polls = self._pipeline.atlas, self._worker.polls if self._worker else None
        return jobs_pb2.GetActivityResponse(atlases=atlas.atlases, busy=atlas.busy, queue_turns=polls)


@asynccontextmanager
async def open_renderer(settings: Settings, port: int) -> AsyncIterator[Service]:
    if settings.renderer.browser and not settings.renderer.browser.is_file():
        raise InputError(f"renderer.browser: there is no file {settings.renderer.browser}")
    kit_of(settings)
    async with AsyncExitStack() as resources:
        pipeline = await resources.enter_async_context(open_pipeline(settings.renderer))
        atlas = pipeline.atlas

        redis = worker = None
        if settings.redis.url:
            redis = connect_async(settings)
            resources.push_async_callback(redis.aclose)
            worker = Worker(JobQueue(redis, settings.queue), pipeline, settings)

        async def healthy() -> bool:
            return atlas.healthy and (redis is None or await is_reachable(redis))

        loops = [atlas.monitor, worker.run] if worker else [atlas.monitor]
        yield Service([_Servicer(pipeline, worker)], healthy, loops, worker.finish if worker else None)
