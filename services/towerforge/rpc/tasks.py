"""Scoped asyncio tasks, which are cancelled when their call ends."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Iterable, Sequence
from typing import Any, Self, TypeVar

T = TypeVar("T")


class Tasks:
    """Unlike `asyncio.TaskGroup`, it may be left by a generator's `yield`, and raises errors unwrapped."""

    def __init__(self) -> None:
        self._tasks: list[asyncio.Task[Any]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for task in self._tasks:
            if task.cancel():
                task.add_done_callback(_ignore_failure)
            else:
                _ignore_failure(task)

    def start(self, work: Awaitable[T]) -> asyncio.Task[T]:
        self._tasks.append(task := asyncio.ensure_future(work))
        return task


def _ignore_failure(task: asyncio.Task[Any]) -> None:
    """A call reports its first failure only, and asyncio would log the others."""
    if not task.cancelled():
        task.exception()


async def gather_or_cancel(work: Iterable[Awaitable[T]]) -> list[T]:
    """Like `asyncio.gather`, but the first failure cancels the rest."""
    with Tasks() as tasks:
        return await asyncio.gather(*map(tasks.start, work))


async def as_finished(futures: Sequence[asyncio.Future[T]]) -> AsyncIterator[list[T]]:
    """Results, in lists of those that finished together."""
    finished: asyncio.Queue[asyncio.Future[T]] = asyncio.Queue()
    for future in futures:
        future.add_done_callback(finished.put_nowait)
    left = len(futures)
    while left:
        ready = [await finished.get()]
        ready += [finished.get_nowait() for _ in range(finished.qsize())]
        left -= len(ready)
        yield [future.result() for future in ready]
