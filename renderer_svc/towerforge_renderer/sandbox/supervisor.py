"""Holds the work of a sandbox to its limits of time and memory."""

import asyncio
import contextlib
import time
from collections.abc import Coroutine
from typing import Any, TypeVar

from towerforge.errors import ProgramError
from towerforge.limits import MIB
from towerforge.look import Look
from towerforge.settings.schema import Renderer
from towerforge_renderer.browser import BrowserError, guarded
from towerforge_renderer.sandbox.chromium import Chromium, Usage
from towerforge_renderer.sandbox.host import Host

T = TypeVar("T")

_QUICK_SECONDS = 0.2
_POLL_SECONDS = 0.05
_RUNS_BETWEEN_READINGS = 8
# Time is counted on the processor, so that a busy machine blames nobody. This bounds the wait all the same.
_STALL_FACTOR = 4
_IDLE_SECONDS = 0.5
_BYTES_PER_PIXEL = 48
_MOST_GROWTH = 320 * MIB


class StalledError(BrowserError):
    """The program neither ended nor used the processor. A GPU may be busy with it, or the browser frozen."""


class Supervisor:
    def __init__(self, chromium: Chromium, host: Host, settings: Renderer) -> None:
        self._chromium = chromium
        self._host = host
        self._settings = settings
        self._first_memory = self._runs = 0

    def set_baseline(self) -> None:
        """Notes the memory of the new browser, from which its growth is measured."""
        self._first_memory = self._chromium.usage().memory

    async def run(self, work: Coroutine[Any, Any, T], look: Look) -> T:
        seconds = self._settings.program_seconds * look.effort
        memory = (
            self._settings.program_memory_mb * MIB + _BYTES_PER_PIXEL * look.pixels + 12 * look.all_pixels
        )
        start, task, finished = time.monotonic(), asyncio.create_task(work), False
        # Reading the usage costs a twentieth of a quick program, so it is read only for slow ones.
        before: Usage | None = None
        try:
            while not (await asyncio.wait([task], timeout=_POLL_SECONDS if before else _QUICK_SECONDS))[0]:
                waited, now = time.monotonic() - start, self._chromium.usage()
                before = before or now._replace(seconds=now.seconds - waited)
                if now.memory - before.memory > memory:
                    raise ProgramError(
                        f"the program takes more than {memory // MIB} MiB of memory", kind="memory"
                    )
                if min(waited, now.seconds - before.seconds) > seconds:
                    raise ProgramError(f"the program is still running after {seconds:.2g} s", kind="timeout")
                if waited > seconds and await self._is_idle() and not task.done():
                    raise ProgramError("the program waits for something that never comes", kind="timeout")
                if waited > _STALL_FACTOR * seconds:
                    raise StalledError(f"the program has not ended after {waited:.0f} s")
            finished = not isinstance(task.exception(), BrowserError)
            return task.result()
        finally:
            task.cancel()
            self._runs += 1
            if not finished:
                self._host.worn = True
            elif before or self._runs % _RUNS_BETWEEN_READINGS == 0:
                self._host.worn |= self._chromium.usage().memory > self._first_memory + _MOST_GROWTH

    async def _is_idle(self) -> bool:
        """Whether the browser is well, and has nothing to do."""
        before = self._chromium.usage()
        await asyncio.sleep(_IDLE_SECONDS)
        if self._chromium.usage().seconds - before.seconds > _IDLE_SECONDS / 10:
            return False
        with contextlib.suppress(BrowserError):
            async with guarded(_IDLE_SECONDS):
                await self._host.device()
                return True
        return False
