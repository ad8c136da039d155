"""The reward service and a renderer's worker, with the test standing in for dead or absent renderers."""

import asyncio

import grpc
import pytest

from tests.support.services import settings_with
from towerforge import AsyncClient, InputError, UnavailableError
from towerforge.levels import generate_level, print_program
from towerforge.processes.stack import LocalStack
from towerforge.settings import with_changes
from towerforge.stores.connection import connect_async
from towerforge.stores.jobs import JobQueue
from towerforge.v1.renderer_pb2 import RenderRequest
from towerforge.v1.renderer_pb2_grpc import RendererServiceStub
from towerforge_renderer.pipeline import open_pipeline
from towerforge_renderer.worker import Worker

PROGRAMS = [print_program(generate_level(seed)) for seed in range(8)]
QUEUE = [
    "queue.lease_seconds=1",
    "queue.max_jobs=8",
    "queue.job_size=4",
    "security.renderer_token=known-to-the-tests",
]


@pytest.fixture(scope="module")
def rendererless():
    with LocalStack(settings_with(*QUEUE), ["redis", "reward"]) as stack:
        stack.settings = settings_with(*QUEUE, f"redis.url={stack.address_of('redis')}")
        yield stack


@pytest.fixture
async def queue(rendererless):
    async with connect_async(rendererless.settings) as redis:
        yield JobQueue(redis, rendererless.settings.queue)


@pytest.fixture
async def pipeline(rendererless):
    async with open_pipeline(rendererless.settings.renderer) as opened:
        yield opened


async def until_it_holds(queue, jobs):
    async with asyncio.timeout(10):
        while (await queue.backlog()).jobs != jobs:
            await asyncio.sleep(0.02)


async def test_a_full_queue_pushes_back_and_work_whose_caller_left_is_dropped(rendererless, queue):
    async with grpc.aio.insecure_channel(rendererless.address_of("reward")) as channel:
        render = RendererServiceStub(channel).Render
        waiting = render(RenderRequest(programs=PROGRAMS * 4, options={"width": 32}))
        await until_it_holds(queue, 8)
        with pytest.raises(grpc.RpcError) as caught:
            await render(RenderRequest(programs=PROGRAMS, options={"width": 32})).read()
        assert caught.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        await asyncio.sleep(0.2)
        assert (await queue.backlog()).wait >= 0.2
        waiting.cancel()
        await until_it_holds(queue, 0)


async def test_with_no_renderer_a_call_is_an_outage_and_not_a_score(rendererless, queue):
    async with AsyncClient(rendererless.address_of("reward"), timeout=1) as client:
        with pytest.raises(UnavailableError):
            await client.score(PROGRAMS, PROGRAMS[0])
    await until_it_holds(queue, 0)


async def test_a_poison_program_fails_alone_after_a_few_tries(rendererless, queue, pipeline, monkeypatch):
    """A job that raises is left to its lease, as is one whose renderer died."""
    tries, render = [], pipeline.draw_levels

    def deadly(programs, look):
        if PROGRAMS[2] in programs:
            tries.append(len(programs))
            raise MemoryError
        return render(programs, look)

    monkeypatch.setattr(pipeline, "draw_levels", deadly)
    worker = Worker(queue, pipeline, rendererless.settings)
    working = asyncio.create_task(worker.run())
    try:
        async with AsyncClient(rendererless.address_of("reward")) as client:
            renders = await client.render(PROGRAMS, size=32)
    finally:
        await worker.finish()
        await working
    assert [r.error and r.error.kind for r in renders] == [None, None, "crash", *[None] * 5]
    assert tries == [4, 1, 1, 1]
    await until_it_holds(queue, 0)


async def test_a_renderer_that_cannot_deliver_stops_and_blames_no_program(rendererless, queue, pipeline):
    settings = with_changes(rendererless.settings, ["security.renderer_token=another-stack-s-token"])
    async with AsyncClient(rendererless.address_of("reward")) as client:
        rendering = asyncio.create_task(client.render(PROGRAMS[:1], size=32))
        with pytest.raises(InputError, match="frames cannot be delivered"):
            await Worker(queue, pipeline, settings).run()
        worker = Worker(queue, pipeline, rendererless.settings)
        working = asyncio.create_task(worker.run())
        assert (await rendering)[0].error is None
        await asyncio.gather(worker.finish(), working)
