"""The reward service and a renderer's worker, with the test standing in for dead or absent renderers."""

import asyncio
import contextlib
from functools import partial

import grpc
import pytest

from tests.support.services import settings_with, token_for
from towerforge import AsyncClient, Client, InputError, UnavailableError
from towerforge.client import retry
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
        render = partial(
            RendererServiceStub(channel).Render, metadata=token_for(rendererless.address_of("reward"))
        )
        waiting = render(RenderRequest(programs=PROGRAMS * 4, options={"width": 32}))
        await until_it_holds(queue, 8)
        with pytest.raises(grpc.RpcError) as caught:
            await render(RenderRequest(programs=PROGRAMS, options={"width": 32})).read()
        assert caught.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert "overloaded" in caught.value.details()
        await asyncio.sleep(0.2)
        assert (await queue.backlog()).wait >= 0.2
        waiting.cancel()
        await until_it_holds(queue, 0)


async def test_with_no_renderer_a_call_is_an_outage_and_not_a_score(rendererless, queue):
    async with AsyncClient(rendererless.address_of("reward"), timeout=1) as client:
        with pytest.raises(UnavailableError, match="no progress for 1 s"):
            await client.score(PROGRAMS, PROGRAMS[0])
    with (
        Client(rendererless.address_of("reward"), timeout=0.5) as client,
        pytest.raises(UnavailableError, match="no progress"),
    ):
        client.render(PROGRAMS)
    await until_it_holds(queue, 0)


@contextlib.asynccontextmanager
async def holding_a_job(queue):
    """As a renderer does that takes very long over it."""

    async def renew():
        while True:
            await queue.renew(claim, "slow")
            await asyncio.sleep(0.1)

    while not (claim := await queue.take("slow", 0.05)):
        pass
    renewing = asyncio.create_task(renew())
    try:
        yield claim
    finally:
        renewing.cancel()


async def test_waiting_behind_a_renderer_at_work_uses_no_timeout(rendererless, queue, pipeline):
    address, worker = rendererless.address_of("reward"), Worker(queue, pipeline, rendererless.settings)
    with Client(address, timeout=3) as blocking:
        async with AsyncClient(address, timeout=3) as client:
            calls = asyncio.gather(
                asyncio.to_thread(blocking.render, PROGRAMS[:1], size=32),
                client.score(PROGRAMS[:1], PROGRAMS[0], size=32),
            )
            async with holding_a_job(queue):
                await asyncio.sleep(4)
            working = asyncio.create_task(worker.run())
            try:
                (render,), (score,) = await calls
            finally:
                await asyncio.gather(worker.finish(), working)
    assert (render.error, score.reward) == (None, 1)


async def test_a_line_that_is_too_long_is_called_overloaded(rendererless, queue, monkeypatch):
    monkeypatch.setattr(retry, "MAX_WAIT_SECONDS", 0)
    async with AsyncClient(rendererless.address_of("reward"), timeout=3) as client:
        rendering = asyncio.create_task(client.render(PROGRAMS[:1], size=32))
        async with holding_a_job(queue):
            with pytest.raises(UnavailableError, match="is overloaded: a request has waited in line"):
                await rendering
    await until_it_holds(queue, 0)


async def test_a_starved_renderer_s_job_is_not_blamed_for_the_leases_that_ran_out(
    rendererless, queue, pipeline, monkeypatch
):
    """Others overtake it until no delivery is left. It is heard from during the test render."""
    test, worker = pipeline.atlas.self_test, Worker(queue, pipeline, rendererless.settings)
    eager = JobQueue(queue._redis, rendererless.settings.queue.model_copy(update={"lease_seconds": 0}))

    async def test_while_it_renews():
        await queue.renew(starved, "slow")
        await test()

    monkeypatch.setattr(pipeline.atlas, "self_test", test_while_it_renews)
    async with AsyncClient(rendererless.address_of("reward")) as client:
        rendering = asyncio.create_task(client.render(PROGRAMS[:1], size=32))
        async with holding_a_job(queue) as starved:
            pass
        assert [(await eager.take("other", 0.01)).deliveries for _ in range(2)] == [2, 3]
        working = asyncio.create_task(worker.run())
        (render,) = await rendering
        await asyncio.gather(worker.finish(), working)
    assert render.error is None


async def test_a_poison_program_fails_alone_after_a_few_tries(rendererless, queue, pipeline, monkeypatch):
    """A job that raises is left to its lease, as is one whose renderer died."""
    tries, render = [], pipeline.draw_data

    def deadly(programs, spec):
        if PROGRAMS[2] in programs:
            tries.append(len(programs))
            raise MemoryError
        return render(programs, spec)

    monkeypatch.setattr(pipeline, "draw_data", deadly)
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
