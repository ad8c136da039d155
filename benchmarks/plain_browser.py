"""The baseline for snippets and pages: what a careful Playwright script of one's own would do."""

import asyncio
import os
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from typing import Any

from playwright.async_api import BrowserContext, async_playwright

from towerforge.levels.kit import THREE_FOLDER
from towerforge.processes.system import find_browser
from towerforge.rpc.serving.http_server import WebServer
from towerforge_renderer.chromium import BACKEND_FLAGS, ENVIRONMENT


def launch_options(backend: str) -> dict[str, Any]:
    """The same Chromium, drawing in the same way as the renderer."""
    return {
        "executable_path": find_browser(),
        "args": BACKEND_FLAGS[backend],
        "env": ENVIRONMENT | os.environ,
    }


class PlainBrowser:
    """One warm browser and context, whose caches keep three.js and compiled shaders from page to page."""

    def __init__(self, runner: asyncio.Runner, context: BrowserContext, folder: Path, origin: str) -> None:
        self._runner = runner
        self._context = context
        self._folder = folder
        self._origin = origin
        self._opened = 0

    def screenshots(self, pages: Sequence[str], at_once: int = 1, after_a_frame: bool = False) -> list[bytes]:
        """`after_a_frame` is for pages that draw in an animation loop."""

        async def all_of_them() -> list[bytes]:
            slots = asyncio.Semaphore(at_once)
            return await asyncio.gather(*(self._screenshot(html, slots, after_a_frame) for html in pages))

        return self._runner.run(all_of_them())

    async def _screenshot(self, html: str, slots: asyncio.Semaphore, after_a_frame: bool) -> bytes:
        async with slots:
            self._opened += 1
            (self._folder / (name := f"{self._opened}.html")).write_text(html, "utf-8-sig")
            async with await self._context.new_page() as page:
                await page.goto(f"{self._origin}/{name}", timeout=0)
                if after_a_frame:
                    await page.evaluate("new Promise(requestAnimationFrame)")
                return await page.screenshot(timeout=0)


class _Files(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "max-age=3600")
        super().end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """They would drown the figures."""


@contextmanager
def plain_browser(backend: str, side: int, flags: Sequence[str] = ()) -> Iterator[PlainBrowser]:
    with (
        tempfile.TemporaryDirectory() as folder,
        WebServer(("127.0.0.1", 0), partial(_Files, directory=folder)) as server,
        asyncio.Runner() as runner,
    ):
        Path(folder, "three").symlink_to(THREE_FOLDER)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        playwright = runner.run(async_playwright().start())
        try:
            options = launch_options(backend)
            options["args"] = [*options["args"], *flags]
            # Like a renderer, it starts with no shaders from earlier runs.
            options["env"]["MESA_SHADER_CACHE_DIR"] = str(Path(folder, "shaders"))
            browser = runner.run(playwright.chromium.launch(**options))
            context = runner.run(browser.new_context(viewport={"width": side, "height": side}))
            yield PlainBrowser(runner, context, Path(folder), f"http://127.0.0.1:{server.server_port}")
        finally:
            runner.run(playwright.stop())
            server.shutdown()
