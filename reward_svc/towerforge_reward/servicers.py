"""The reward server's three gRPC services, as thin layers over the judge and the dispatcher."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Coroutine, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message

from towerforge import wire
from towerforge.assets import Assets
from towerforge.channels import CALLER_HEADER
from towerforge.errors import ConflictError, InputError, OverloadedError
from towerforge.limits import MAX_RESULT_BYTES, MIB
from towerforge.look import Look
from towerforge.v1 import (
    jobs_pb2,
    jobs_pb2_grpc,
    renderer_pb2,
    renderer_pb2_grpc,
    reward_pb2,
    reward_pb2_grpc,
)
from towerforge_reward.dispatcher import Caller, Dispatcher
from towerforge_reward.judge import NO_QUEUE, Judge, Plan
from towerforge_reward.presence import Presence
from towerforge_reward.scorer import Scorer
from towerforge_reward.shapes import compared_shapes

T = TypeVar("T")

Context = grpc.aio.ServicerContext[Any, Any]

_SMALLEST_CHARGE = 128 * 128
_MOST_URGENT_CALLS = 4


class Admission:
    """Bounds what is held at once, in pixels of three bytes. An idle server takes any one request."""

    def __init__(self, megapixels: int) -> None:
        self._limit = megapixels * MIB
        self._held = 0
        self._calls: Counter[str] = Counter()

    @contextmanager
    def of(self, request: Message, context: Context, count: int, pixels_each: int) -> Iterator[Caller]:
        wire.check_request_size(count, pixels_each)
        charge = count * max(pixels_each, _SMALLEST_CHARGE) + request.ByteSize() // 3
        name = str(dict(context.invocation_metadata() or ()).get(CALLER_HEADER, ""))[:64] or context.peer()
        # One picture for a caller who wants little else most likely has a person waiting for it.
        urgent = count == 1 and self._calls[name] < _MOST_URGENT_CALLS
        # Others cannot crowd out such a request, if it is small.
        limit = self._limit * (2 if urgent and charge <= MIB else 1)
        if self._held and self._held + charge > limit:
            raise OverloadedError("the reward service has too much work in hand; try again shortly")
        self._held += charge
        self._calls[name] += 1
        try:
            yield Caller(name, urgent)
        finally:
            self._held -= charge
            self._calls -= Counter([name])


class RewardServicer(reward_pb2_grpc.RewardServiceServicer):
    def __init__(self, judge: Judge, scorer: Scorer, admission: Admission) -> None:
        self._judge = judge
        self._scorer = scorer
        self._admission = admission

    async def Score(
        self, request: reward_pb2.ScoreRequest, context: Context
    ) -> AsyncIterator[reward_pb2.ScoreResponse]:
        if not (count := len(request.candidates)):
            raise InputError("there are no candidates to score")
        wire.check_request_size(count, 0)
        terms = self._scorer.select(request.terms)
        plans = [Plan(shape, terms) for shape in compared_shapes(request)]
        distinct = list(dict.fromkeys(plans))
        pixels = max(plan.shape[0] * plan.shape[1] for plan in distinct)
        per_message = max(1, wire.CHUNK_BYTES // (3 * pixels)) if request.return_frames else count
        with self._admission.of(request, context, count, pixels) as caller:
            async with _tasks(self._judge.target(request, plan, caller) for plan in distinct) as preparing:
                targets = dict(zip(distinct, preparing, strict=True))
                scoring = (
                    self._judge.score(request, i, targets[plan], plan, caller) for i, plan in enumerate(plans)
                )
                async with _tasks(scoring) as tasks:
                    async for scores in _as_finished(tasks):
                        for start in range(0, len(scores), per_message):
                            yield reward_pb2.ScoreResponse(scores=scores[start : start + per_message])

    async def GetTerms(
        self, request: reward_pb2.GetTermsRequest, context: object
    ) -> reward_pb2.GetTermsResponse:
        return reward_pb2.GetTermsResponse(weights=self._scorer.weights, device=str(self._scorer.device))


class QueuedRendererServicer(renderer_pb2_grpc.RendererServiceServicer):
    def __init__(self, dispatcher: Dispatcher | None, admission: Admission) -> None:
        self._dispatcher = dispatcher
        self._admission = admission

    async def Render(
        self, request: renderer_pb2.RenderRequest, context: Context
    ) -> AsyncIterator[renderer_pb2.RenderResponse]:
        if (dispatcher := self._dispatcher) is None:
            raise ConflictError(NO_QUEUE)
        look, count, assets = Look.of(request.options), len(request.programs), Assets.of(request.assets)

        async def render(index: int) -> renderer_pb2.RenderResult:
            result = await dispatcher.render(request.programs[index], look, caller, assets)
            result.index = index
            return result

        with self._admission.of(request, context, count, look.all_pixels) as caller:
            async with _tasks(map(render, range(count))) as tasks:
                async for results in _as_finished(tasks):
                    for chunk in wire.chunked(results):
                        yield renderer_pb2.RenderResponse(results=chunk)


class FrameServicer(jobs_pb2_grpc.FrameServiceServicer):
    def __init__(self, dispatcher: Dispatcher, presence: Presence) -> None:
        self._dispatcher = dispatcher
        self._presence = presence

    async def Deliver(
        self, request_iterator: AsyncIterator[jobs_pb2.DeliverRequest], context: object
    ) -> jobs_pb2.DeliverResponse:
        messages, size = [], 0
        async for message in request_iterator:
            messages.append(message)
            if (size := size + message.ByteSize()) > MAX_RESULT_BYTES:
                raise InputError("the frames are larger than any job's can be")
        if messages and messages[0].boot_id == self._presence.boot_id:
            self._dispatcher.deliver(messages)
        elif messages:
            await self._presence.pass_on(messages)
        return jobs_pb2.DeliverResponse()


@asynccontextmanager
async def _tasks(work: Iterable[Coroutine[Any, Any, T]]) -> AsyncIterator[list[asyncio.Task[T]]]:
    """Tasks that end with the call, so that work whose caller has left is dropped."""
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    try:
        yield tasks
    finally:
        for task in tasks:
            if not task.cancel() and not task.cancelled():
                task.exception()  # Marks it as seen: the call reports its first failure only.


async def _as_finished(tasks: list[asyncio.Task[T]]) -> AsyncIterator[list[T]]:
    """The tasks' results, in lists of those that finished together."""
    finished: asyncio.Queue[asyncio.Task[T]] = asyncio.Queue()
    for task in tasks:
        task.add_done_callback(finished.put_nowait)
    left = len(tasks)
    while left:
        together = [await finished.get()]
        together += [finished.get_nowait() for _ in range(finished.qsize())]
        left -= len(together)
        yield [task.result() for task in together]
