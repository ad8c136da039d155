"""Shares the renderers' sandboxes between callers.

The queue of programs that must be run is first in, first out. Each caller may have only about as many
programs in it as there are sandboxes, so callers take turns, however many programs each one brings.
"""

import asyncio
import contextlib
import time
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from towerforge.errors import UnavailableError
from towerforge.lru import Lru
from towerforge.stores.jobs import JobQueue

_RECOUNT_SECONDS = 1.0
_REMEMBERED_CALLERS = 4096


class Turns:
    def __init__(self, queue: JobQueue) -> None:
        self._queue = queue
        self._sandboxes = 1
        self._counted = -_RECOUNT_SECONDS
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}
        self._held: Counter[str] = Counter()
        self._slow = Lru[bool](_REMEMBERED_CALLERS)

    @asynccontextmanager
    async def turn(self, caller: str) -> AsyncIterator[None]:
        granted: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(caller, deque()).append(granted)
        try:
            await self._recount()
            self._grant()
            await granted
            await self._recount()
            yield
        finally:
            if not granted.cancel() and not granted.cancelled():
                self._held -= Counter([caller])
            self._grant()

    def note(self, caller: str, timed_out: bool) -> None:
        """Callers whose latest program ran out of time get half of the sandboxes between them."""
        if timed_out:
            self._slow.put(caller, True, 1)
        else:
            self._slow.discard(caller)

    def _grant(self) -> None:
        for caller, waiting in list(self._waiting.items()):
            while waiting and (waiting[0].cancelled() or self._has_room(caller)):
                if not (granted := waiting.popleft()).cancelled():
                    self._held[caller] += 1
                    granted.set_result(None)
                    # To the back, so that slow callers, who share their room, alternate.
                    self._waiting[caller] = self._waiting.pop(caller)
            if not waiting:
                del self._waiting[caller]

    def _has_room(self, caller: str) -> bool:
        if self._slow.get(caller):
            slow = sum(held for other, held in self._held.items() if self._slow.get(other))
            return slow < max(1, self._sandboxes // 2)
        # The extra ones wait in the queue, so that no sandbox idles while a result is on its way.
        return self._held[caller] < self._sandboxes + max(1, self._sandboxes // 2)

    async def _recount(self) -> None:
        if time.monotonic() - self._counted >= _RECOUNT_SECONDS:
            self._counted = time.monotonic()
            with contextlib.suppress(UnavailableError):
                self._sandboxes = max(1, await self._queue.sandboxes())
