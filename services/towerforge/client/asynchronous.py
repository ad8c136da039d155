"""The asyncio client."""

import asyncio
from collections.abc import Coroutine, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack

from towerforge.client import requests
from towerforge.client.connection import AsyncConnection
from towerforge.client.renders import Render, RenderOptions
from towerforge.client.values import Program, Score, Source
from towerforge.security import SERVER_NAME, Access
from towerforge.v1.renderer_pb2_grpc import RendererServiceStub
from towerforge.v1.reward_pb2 import GetTermsRequest
from towerforge.v1.reward_pb2_grpc import RewardServiceStub

T = TypeVar("T")


class AsyncClient:
    """`Client` for asyncio. One belongs to the event loop of its first call."""

    def __init__(
        self,
        address: str,
        *,
        timeout: float = 120,
        token: str | None = None,
        ca: str | Path | None = None,
        server_name: str = SERVER_NAME,
    ) -> None:
        self._address = address
        self._access = Access.given(token, ca, server_name)
        self._timeout = timeout
        self._render_slots = asyncio.Semaphore(requests.RENDERS_IN_FLIGHT)
        self._score_slots = asyncio.Semaphore(requests.SCORES_IN_FLIGHT)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._connection.close()

    async def render(self, programs: Sequence[Program], **options: Unpack[RenderOptions]) -> list[Render]:
        """See `Client.render`."""
        method = RendererServiceStub(self._connection.channel).Render
        parts = await self._streams(method, requests.render_requests(programs, options), self._render_slots)
        return [render for replies in parts for render in requests.renders_in(replies)]

    async def score(
        self,
        candidates: Sequence[Source],
        target: Source,
        *,
        baseline: Source | None = None,
        size: int | None = None,
        terms: Sequence[str] = (),
        frames: bool = False,
    ) -> list[Score]:
        """See `Client.score`."""
        method = RewardServiceStub(self._connection.channel).Score
        sending = requests.score_requests(candidates, target, baseline, size, terms, frames)
        parts = await self._streams(method, sending, self._score_slots)
        return [score for replies in parts for score in requests.scores_in(replies)]

    async def score_groups(
        self,
        groups: Iterable[tuple[Sequence[Source], Source]],
        *,
        baseline: Source | None = None,
        size: int | None = None,
        terms: Sequence[str] = (),
        frames: bool = False,
    ) -> list[list[Score]]:
        """See `Client.score_groups`."""
        return await _together(
            self.score(candidates, target, baseline=baseline, size=size, terms=terms, frames=frames)
            for candidates, target in groups
        )

    async def terms(self) -> dict[str, float]:
        """See `Client.terms`."""
        stub = RewardServiceStub(self._connection.channel)
        reply = await self._connection.call(
            lambda left: stub.GetTerms(GetTermsRequest(), timeout=left, metadata=self._connection.metadata)
        )
        return dict(sorted(reply.weights.items()))

    @cached_property
    def _connection(self) -> AsyncConnection:
        return AsyncConnection(self._address, self._access, self._timeout)

    async def _streams(
        self, method: Any, sending: Iterable[Any], slots: asyncio.Semaphore
    ) -> list[list[Any]]:
        """All replies to each request, in order."""

        async def replies(request: Any) -> list[Any]:
            async def attempt(left: float) -> list[Any]:
                return [
                    reply async for reply in method(request, timeout=left, metadata=self._connection.metadata)
                ]

            async with slots:
                return await self._connection.call(attempt)

        return await _together(map(replies, sending))


async def _together(calls: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Like `asyncio.gather`, but the first failure cancels the rest, so the server drops their work."""
    tasks: list[asyncio.Task[T]] = []
    try:
        tasks.extend(map(asyncio.create_task, calls))
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
