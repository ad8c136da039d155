"""The pool of sandboxes. Replaces those that crash or hang, and decides whether the program is at fault."""

import asyncio
import tempfile
import time
from collections.abc import Awaitable, Callable, Coroutine
from pathlib import Path
from typing import Any, TypeVar

import structlog
from prometheus_client import Counter, Gauge

from towerforge.errors import ConflictError, ProgramError
from towerforge.settings.schema import Renderer
from towerforge_renderer.chromium import BrowserError
from towerforge_renderer.libraries.packages import Packages
from towerforge_renderer.sandbox.browser import LaunchOptions
from towerforge_renderer.sandbox.bundle import Bundle
from towerforge_renderer.sandbox.confinement import confinements, unconfined_error
from towerforge_renderer.sandbox.host import ContextLostError
from towerforge_renderer.sandbox.resource_limits import StalledError
from towerforge_renderer.sandbox.sandbox import Sandbox

T = TypeVar("T")

# A command that started its own renderer is often done by then, and a spare would only have slowed it.
_SPARE_DELAY_SECONDS = 5.0

_REPLACED = Counter(
    "towerforge_sandbox_replacements_total", "Sandboxes replaced after a program, a fault or long use."
)
_BUSY = Gauge("towerforge_sandboxes_busy", "Sandboxes that are running a program.")
log = structlog.get_logger()


class SandboxPool:
    """None is started until one is needed, since a renderer that draws only plain levels never needs any."""

    def __init__(self, settings: Renderer, executable: str, backend: str) -> None:
        self._settings = settings
        self._executable, self._backend = executable, backend
        self._packages = Packages(settings.packages)
        self.pinned_release = f"r{self._packages.pinned.release}"
        self._slots = asyncio.Semaphore(settings.sandboxes)
        self._launching = asyncio.Lock()
        self._idle: list[Sandbox] = []
        self._all: set[Sandbox] = set()
        self._background: set[asyncio.Task[None]] = set()
        self._shaders = tempfile.TemporaryDirectory(prefix="shaders-", ignore_cleanup_errors=True)
        self._working: tuple[LaunchOptions, Bundle] | None = None
        self._unconfined_error: ConflictError | None = None
        self._first_launch = 0.0
        self._closed = False
        self.launch_failed = False
        self.size = settings.sandboxes

    async def use(self, work: Callable[[Sandbox], Awaitable[T]]) -> T:
        """Raises BrowserError only when no sandbox works, and ConflictError if only an unconfined one does.

        Work that crashes a sandbox is retried in a new one. It is blamed if that crashes too, and a third
        then passes its test render.
        """
        async with self._slots:
            try:
                return await self._attempt(await self._take(), work)
            except BrowserError as error:
                log.info("a sandbox failed, and its program gets a new one", reason=str(error))
            fresh = await self._launch()
            try:
                return await self._attempt(fresh, work)
            except BrowserError as error:
                await self.self_test()
                raise _program_error(error) from None

    async def self_test(self) -> None:
        """Starts a sandbox, which passes a test render, or raises BrowserError."""
        self._idle.insert(0, await self._launch())
        if len(self._all) > self.size + 1:
            self._retire(self._idle.pop(0))

    async def usable(self) -> bool:
        """False from a failed start until one succeeds."""
        try:
            if self.launch_failed:
                await self.self_test()
        except BrowserError as error:
            log.error(str(error))
        except ConflictError:
            # Jobs are taken, so that their callers learn why they are refused.
            self.launch_failed = False
        return not self.launch_failed

    async def close(self) -> None:
        self._closed = True
        while self._background:
            await asyncio.wait(self._background)
        await asyncio.gather(*(sandbox.browser.close() for sandbox in self._all))
        self._shaders.cleanup()

    async def _attempt(self, sandbox: Sandbox, work: Callable[[Sandbox], Awaitable[T]]) -> T:
        try:
            with _BUSY.track_inprogress():
                return await work(sandbox)
        finally:
            if sandbox.reusable and len(self._all) <= self.size + 1:
                self._idle.append(sandbox)
            else:
                self._retire(sandbox)
            is_due = not sandbox.reusable or time.monotonic() - self._first_launch > _SPARE_DELAY_SECONDS
            if is_due and len(self._all) <= self.size and not self._launching.locked():
                self._start(self._replenish())

    async def _take(self) -> Sandbox:
        """The one used last, so that the spare stays unused."""
        while self._idle:
            if (sandbox := self._idle.pop()).reusable:
                return sandbox
            self._retire(sandbox)
        return await self._launch()

    async def _replenish(self) -> None:
        try:
            while len(self._all) <= self.size and not (self._closed or self._launching.locked()):
                self._idle.insert(0, await self._launch())
        except BrowserError as error:
            log.warning("a spare sandbox did not start", reason=str(error))

    async def _launch(self) -> Sandbox:
        async with self._launching:
            try:
                sandbox = await (
                    Sandbox.launch(*self._working, self._settings) if self._working else self._launch_first()
                )
            except BrowserError:
                self.launch_failed = True
                raise
            self.launch_failed = False
            self._all.add(sandbox)
            return sandbox

    async def _launch_first(self) -> Sandbox:
        """Finds the strictest confinement that works. Later sandboxes get the same, or do not start."""
        if self._unconfined_error:
            raise self._unconfined_error.with_traceback(None)
        bundle = await asyncio.to_thread(Bundle, self._packages)
        options, sandbox = await self._launch_strictest(bundle)
        sandboxed, graphics = options.confinement.sandboxed, sandbox.browser.confines_graphics()
        if not ((sandboxed and graphics) or self._settings.allow_unconfined):
            await sandbox.browser.close()
            self._unconfined_error = unconfined_error(sandboxed)
            log.error(str(self._unconfined_error))
            raise self._unconfined_error
        self._working, self._first_launch = (options, bundle), time.monotonic()
        cached = bool(options.shader_cache) and options.confinement.launcher
        log.info("sandbox ready", confined=sandboxed, graphics_confined=graphics, shader_cache=cached)
        return sandbox

    async def _launch_strictest(self, bundle: Bundle) -> tuple[LaunchOptions, Sandbox]:
        """Only our own test program has run in it."""
        shaders = Path(self._shaders.name) if self._settings.shader_cache else None
        for confinement in confinements():
            options = LaunchOptions(self._executable, self._backend, confinement, shaders)
            # One failure may be transient, and must not weaken the confinement for good.
            for _ in range(2):
                try:
                    return options, await Sandbox.launch(options, bundle, self._settings)
                except BrowserError as error:
                    reason = str(error)
        raise BrowserError(f"no sandbox starts ({reason}); `towerforge doctor` checks what it needs")

    def _retire(self, sandbox: Sandbox) -> None:
        _REPLACED.inc()
        self._all.remove(sandbox)
        self._start(sandbox.browser.close())

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.remove)


def _program_error(error: BrowserError) -> ProgramError:
    if isinstance(error, StalledError):
        return ProgramError(str(error), kind="timeout")
    if isinstance(error, ContextLostError):
        return ProgramError("the program makes the browser lose its WebGL contexts", kind="context_lost")
    return ProgramError("the program crashes the browser", kind="crash")
