"""Channels whose calls wait out an outage. Every Towerforge call is safe to send again."""

import asyncio
import copy
import random
import re
import time
import uuid
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self, TypeVar

import grpc

from towerforge.channels import CALLER_HEADER, error_for, open_async_channel, open_channel
from towerforge.client.requests import MOST_LOAD, load_of
from towerforge.errors import TowerforgeError, UnavailableError
from towerforge.security import Access

T = TypeVar("T")

_FIRST_CONTACT_SECONDS = 3.0
_LONGEST_PAUSE_SECONDS = 1.0


class _Patience:
    """How long one call goes on trying."""

    def __init__(self, address: str, timeout: float) -> None:
        self._address = address
        self._start = time.monotonic()
        self._timeout = timeout
        self._pause = 0.025

    @property
    def left(self) -> float:
        return self._start + self._timeout - time.monotonic()

    def pause_after(self, failure: grpc.RpcError, reached: bool) -> float:
        """Seconds to wait before the next try. Raises if there is to be none."""
        error = error_for(failure, self._address)
        if not isinstance(error, UnavailableError):
            raise error from None
        self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)
        out_of_time = self._pause >= self.left
        # A server that has never answered is more likely a wrong address than a restart.
        if (
            not reached
            and _no_connection(failure)
            and (out_of_time or self._timeout - self.left > _FIRST_CONTACT_SECONDS)
        ):
            raise UnavailableError(f"nothing answers at {self._address}; {_likely_cause(failure)}") from None
        if out_of_time:
            raise error from None
        return self._pause * random.uniform(0.5, 1)


def _no_connection(failure: grpc.RpcError) -> bool:
    """gRPC gives a call that never connected the same status as one that was cut off."""
    return bool(
        re.search(
            "all backends|failed to connect|resolution|resolving", failure.details() or "", re.IGNORECASE
        )
    )


def _likely_cause(failure: grpc.RpcError) -> str:
    details = (failure.details() or "").lower()
    if "handshake" in details or "ssl" in details:
        return "the TLS handshake failed, so check that both sides use TLS, with the same ca.pem"
    if "closed" in details or "reset" in details:
        return "it hangs up at once, so it may be starting, or may want TLS (security.tls_dir)"
    return "`towerforge up` or `docker compose up` starts a stack"


def _introduction(access: Access) -> tuple[tuple[str, str], ...]:
    """A name of its own keeps a client one caller when its connection is renewed."""
    return (*access.metadata, (CALLER_HEADER, uuid.uuid4().hex))


@contextmanager
def ending(call: Any) -> Iterator[Any]:
    """A stream that its reader leaves early is cancelled, so that the server drops its work."""
    try:
        yield call
    finally:
        call.cancel()


class Connection:
    def __init__(self, address: str, access: Access, timeout: float) -> None:
        self.address = address
        self.channel = open_channel(address, access)
        self.metadata = _introduction(access)
        self._timeout = timeout
        self._reached = False
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Also ends the calls of other threads."""
        self._closed = True
        self.channel.close()

    def call(self, attempt: Callable[[float], T]) -> T:
        """Runs `attempt(seconds left)` until it succeeds, fails for good, or the time is up."""
        patience = _Patience(self.address, self._timeout)
        while True:
            try:
                with self._while_open():
                    result = attempt(patience.left)
            except grpc.RpcError as failure:
                self._reached |= not _no_connection(failure)
                time.sleep(patience.pause_after(failure, self._reached))
            else:
                self._reached = True
                return result

    def unary(self, method: "grpc.UnaryUnaryMultiCallable[Any, T]", request: Any) -> T:
        return self.call(lambda left: method(request, timeout=left, metadata=self.metadata))

    def stream(self, method: "grpc.UnaryStreamMultiCallable[Any, T]", request: Any) -> Iterator[T]:
        """Replies as they come. After an outage they start again from the first."""
        patience = _Patience(self.address, self._timeout)
        while True:
            try:
                with (
                    self._while_open(),
                    ending(method(request, timeout=patience.left, metadata=self.metadata)) as call,
                ):
                    for reply in call:
                        self._reached = True
                        yield reply
                return
            except grpc.RpcError as failure:
                self._reached |= not _no_connection(failure)
                time.sleep(patience.pause_after(failure, self._reached))

    def streams(
        self, method: "grpc.UnaryStreamMultiCallable[Any, T]", requests: Iterable[Any]
    ) -> Iterator[list[T]]:
        """All replies to each request, in order, with several requests under way."""

        def send(request: Any, timeout: float) -> Any:
            return method(request, timeout=timeout, metadata=self.metadata)

        def start(request: Any) -> tuple[Any, list[Any]]:
            with self._while_open():
                return request, [send(request, self._timeout)]

        def finish(request: Any, started: list[Any]) -> list[T]:
            return self.call(lambda left: list(started.pop() if started else send(request, left)))

        calls, loads = deque[tuple[Any, list[Any]]](), deque[int]()
        try:
            for request in requests:
                loads.append(load_of(request))
                while sum(loads) > MOST_LOAD:
                    loads.popleft()
                    yield finish(*calls.popleft())
                calls.append(start(request))
            while calls:
                yield finish(*calls.popleft())
        finally:
            for _, (call,) in calls:
                call.cancel()

    @contextmanager
    def _while_open(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, grpc.RpcError):
            if self._closed:
                raise TowerforgeError("the client is closed") from None
            raise


class AsyncConnection:
    def __init__(self, address: str, access: Access, timeout: float) -> None:
        self.address = address
        self.channel = open_async_channel(address, access)
        self.metadata = _introduction(access)
        self._timeout = timeout
        self._reached = False

    async def close(self) -> None:
        await self.channel.close(None)

    async def call(self, attempt: Callable[[float], Awaitable[T]]) -> T:
        """See `Connection.call`."""
        patience = _Patience(self.address, self._timeout)
        while True:
            try:
                result = await attempt(patience.left)
            except grpc.RpcError as failure:
                self._reached |= not _no_connection(failure)
                await asyncio.sleep(patience.pause_after(failure, self._reached))
            else:
                self._reached = True
                return result

    async def unary(self, method: Any, request: Any) -> Any:
        return await self.call(lambda left: method(request, timeout=left, metadata=self.metadata))

    async def stream(self, method: Any, request: Any) -> AsyncGenerator[Any, None]:
        """See `Connection.stream`."""
        patience = _Patience(self.address, self._timeout)
        while True:
            try:
                with ending(method(request, timeout=patience.left, metadata=self.metadata)) as call:
                    async for reply in call:
                        self._reached = True
                        yield reply
                return
            except grpc.RpcError as failure:
                self._reached |= not _no_connection(failure)
                await asyncio.sleep(patience.pause_after(failure, self._reached))

    def for_caller(self, name: str) -> Self:
        """For a relay, whose address is known to be right, so that silence there is an outage to wait out."""
        other = copy.copy(self)
        other.metadata, other._reached = (*self.metadata[:-1], (CALLER_HEADER, name)), True
        return other
