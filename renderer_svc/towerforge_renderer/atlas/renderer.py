"""Draws atlases in one warm browser. Restarts it when it crashes or hangs, and finds the level at fault."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

import structlog
from prometheus_client import Counter, Histogram

from towerforge.errors import ProgramError
from towerforge.rpc.render_options import RenderSpec
from towerforge.settings.schema import Renderer
from towerforge_renderer.atlas.browser import AtlasBrowser, AtlasLevel, DrawnSnippet
from towerforge_renderer.atlas.page_server import PageServer
from towerforge_renderer.chromium import BrowserError
from towerforge_renderer.results import Drawing

T = TypeVar("T")

# Pictures after which the browser is replaced, which bounds its memory.
_RECYCLE_AFTER = 200_000
_TRIES_TOGETHER = 2
_TRIES_ALONE = 3
_IDLE_TEST_SECONDS = 3.0

_REPLACED = Counter("towerforge_browser_replacements_total", "Browsers replaced.", ["cause"])
for _cause in ("failed", "recycled"):
    _REPLACED.labels(_cause)
_DRAW_SECONDS = Histogram("towerforge_atlas_seconds", "Time to draw and read one atlas.")
_ATLAS_SIZE = Histogram("towerforge_atlas_levels", "Programs in one atlas.", buckets=(1, 2, 4, 8, 16, 32, 64))
log = structlog.get_logger()


class AtlasRenderer:
    def __init__(self, settings: Renderer, pages: PageServer) -> None:
        self._settings = settings
        self._pages = pages
        self._browser: AtlasBrowser | None = None
        self._lock = asyncio.Lock()
        self._last_drawn = 0.0
        self._launch_failed = False
        self.executable = self.backend = self.description = ""
        """Those of the first browser. Backends differ in their pixels, so later browsers use the same."""
        self.atlases = 0
        self.busy = False
        """Drawing, or on the first try at a new browser. Both have deadlines, so no hang keeps it true."""

    @property
    def healthy(self) -> bool:
        return self._browser is not None and self._browser.alive

    @property
    def stuck(self) -> bool:
        """True well before a hung browser is restarted, so that its work can go elsewhere meanwhile."""
        return self._browser is not None and self._browser.overdue

    async def draw(self, levels: Sequence[AtlasLevel], spec: RenderSpec) -> list[Drawing | ProgramError]:
        """Draws one atlas. Raises BrowserError only when no browser works.

        A level is blamed only once it has failed alone, several times, and a new browser has then
        passed a test render of the same size and quality.
        """
        for _ in range(_TRIES_ALONE if len(levels) == 1 else _TRIES_TOGETHER):
            if (pictures := await self._attempt(lambda browser: browser.draw(levels, spec))) is not None:
                return list(pictures)
        if len(levels) > 1:
            return [(await self.draw([level], spec))[0] for level in levels]
        if await self._attempt(lambda browser: browser.self_test(spec)) is None:
            raise BrowserError(f"the browser cannot draw any level at {spec.width}×{spec.height}")
        return [ProgramError("the program hangs or crashes the browser", kind="crash")]

    async def draw_snippets(self, sources: Sequence[str], spec: RenderSpec) -> list[DrawnSnippet | None]:
        """None for a snippet that needs a sandbox, as all do that were waiting when the browser failed."""
        drawn: list[DrawnSnippet | None] = []
        while rest := sources[len(drawn) :]:
            some = await self._attempt(lambda browser: browser.draw_snippets(rest, spec))
            drawn += some or [None] * len(rest)
        return drawn

    async def self_test(self) -> None:
        """Passes a test render, on a new browser if need be, or raises BrowserError."""
        async with self._lock:
            if self._browser is not None:
                try:
                    await self._browser.self_test()
                except BrowserError as error:
                    await self._discard(error)
            await self._working_browser()
            self._last_drawn = time.monotonic()

    async def monitor(self) -> None:
        """Tests an idle browser, so that one that has failed is restarted before a job needs it."""
        while True:
            await asyncio.sleep(0.5)
            if not self.healthy or time.monotonic() - self._last_drawn > _IDLE_TEST_SECONDS:
                try:
                    await self.self_test()
                except BrowserError as error:
                    log.error(str(error))
                    await asyncio.sleep(_IDLE_TEST_SECONDS)

    async def close(self) -> None:
        browser, self._browser = self._browser, None
        if browser:
            await browser.close()

    async def _attempt(self, draw: Callable[[AtlasBrowser], Awaitable[list[T]]]) -> list[T] | None:
        """None if the browser failed."""
        await self._lock.acquire()
        # A cancelled caller must not interrupt the page, or the next draw would start behind this one.
        drawing = asyncio.create_task(self._draw_locked(draw))
        drawing.add_done_callback(lambda _: self._lock.release())
        return await asyncio.shield(drawing)

    async def _draw_locked(self, draw: Callable[[AtlasBrowser], Awaitable[list[T]]]) -> list[T] | None:
        browser = await self._working_browser()
        self.busy = True
        try:
            with _DRAW_SECONDS.time():
                pictures = await draw(browser)
        except BrowserError as error:
            await self._discard(error)
            return None
        finally:
            self.busy = False
        self.atlases += 1
        _ATLAS_SIZE.observe(len(pictures))
        self._last_drawn = time.monotonic()
        return pictures

    async def _working_browser(self) -> AtlasBrowser:
        if self._browser and self._browser.pictures >= _RECYCLE_AFTER:
            await self._discard()
        if self._browser is None:
            self.busy, self._launch_failed = not self._launch_failed, True
            try:
                self._browser = await AtlasBrowser.launch(self._settings, self._pages, self.backend)
            finally:
                self.busy = False
            self._launch_failed = False
            self.executable, self.backend = self._browser.executable, self._browser.backend
            self.description = f"{self.backend}: {self._browser.device}"
            log.info("browser ready", backend=self._browser.backend, device=self._browser.device)
        return self._browser

    async def _discard(self, error: BrowserError | None = None) -> None:
        if error:
            log.warning("the browser failed, and is being replaced", reason=str(error))
        _REPLACED.labels("failed" if error else "recycled").inc()
        await self.close()
