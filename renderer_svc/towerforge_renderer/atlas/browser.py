"""One Chromium with the atlas page open. After any failure it is closed, never repaired."""

import base64
import contextlib
import json
import math
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple, Self

import numpy as np
import playwright.async_api as playwright
import psutil
import structlog

from towerforge.levels import Level
from towerforge.levels.level_json import level_to_data
from towerforge.limits import MIB
from towerforge.processes.stopwatch import Stopwatch
from towerforge.processes.system import find_browser
from towerforge.rpc import wire
from towerforge.rpc.render_options import RenderSpec
from towerforge.settings.schema import Renderer
from towerforge.v1.renderer_pb2 import CameraMatrices, Statistics
from towerforge_renderer.atlas.page_server import PageServer
from towerforge_renderer.chromium import (
    BACKEND_FLAGS,
    ENVIRONMENT,
    LAUNCH_SECONDS,
    NO_DEADLINES,
    BrowserError,
    deadline,
    kill,
)
from towerforge_renderer.kit_files import kit_folders
from towerforge_renderer.results import Drawing

_CLOSE_SECONDS = 2.0

log = structlog.get_logger()


class AtlasLevel(NamedTuple):
    """A level as JSON for the atlas page."""

    json: str
    object_lines: list[int]
    cost: int
    """The number of its objects and route cells, which each take about as long to draw."""

    @classmethod
    def of(cls, level: Level) -> Self:
        lines = [placement.line for placement in level.objects]
        return cls(json.dumps(level_to_data(level)), lines, len(lines) + len(level.route_cells))


class DrawnSnippet(NamedTuple):
    drawing: Drawing
    console: list[str]


_TEST_LEVEL = AtlasLevel.of(Level(["~" * 6] * 6, palette={"water": "#0000ff", "sky": "#ff0000"}))
_TEST_SPEC = RenderSpec(32, 32)


class AtlasBrowser:
    executable: str
    backend: str
    device: str
    _page: playwright.Page
    _atlas: playwright.JSHandle

    def __init__(self, settings: Renderer, pages: PageServer) -> None:
        self._settings = settings
        self._pages = pages
        self._driver: playwright.Playwright | None = None
        self._others = set(psutil.Process().children())
        self._processes: set[psutil.Process] = set()
        self._crashed = False
        self._drawing: tuple[Stopwatch, float] | None = None
        self.pictures = 0

    @classmethod
    async def launch(cls, settings: Renderer, pages: PageServer, backend: str = "") -> Self:
        """A browser that has passed its test render, on the first backend that works."""
        automatic = list(BACKEND_FLAGS) if sys.platform == "linux" else ["swiftshader"]
        wanted = backend or settings.backend
        for backend in automatic if wanted == "auto" else [wanted]:
            browser = cls(settings, pages)
            try:
                await browser._open(backend)
                # Playwright lets Chromium fall back on it. A sandbox, with the same flags, would not start.
                if backend == "egl" and "SwiftShader" in browser.device:
                    raise BrowserError("EGL is not installed, or has no driver")
                await browser.self_test()
            except BaseException as error:
                await browser.close()
                if not isinstance(error, BrowserError):
                    raise
                log.info("a backend does not work", backend=backend, reason=(reason := str(error)))
            else:
                return browser
        raise BrowserError(f"Chromium cannot draw ({reason}); `towerforge doctor` checks what it needs")

    @property
    def alive(self) -> bool:
        return not self._crashed and not self._page.is_closed()

    @property
    def overdue(self) -> bool:
        """Whether an atlas has used over half of its time, and so has probably hung."""
        if self._drawing is None:
            return False
        stopwatch, seconds = self._drawing
        return stopwatch.seconds > seconds / 2

    async def draw(self, levels: Sequence[AtlasLevel], spec: RenderSpec) -> list[Drawing]:
        counts, data = await self._call("drawLevels", [level.json for level in levels], spec)
        pictures = np.frombuffer(data, np.uint8).reshape(len(levels), spec.height, spec.width, 3)
        return [
            Drawing(
                [picture],
                Statistics(draw_calls=calls, triangles=triangles, objects=1 + len(level.object_lines)),
            )
            for level, picture, (calls, triangles) in zip(levels, pictures, counts, strict=True)
        ]

    async def draw_snippets(self, sources: Sequence[str], spec: RenderSpec) -> list[DrawnSnippet | None]:
        """Takes at least the first, and may stop before the last. None for one that is not plain."""
        reports, data = await self._call("drawSnippets", map(json.dumps, sources), spec)
        shape = sum(map(bool, reports)), 1 + len(spec.cameras), spec.height, spec.width, 3
        offset = math.prod(shape)
        views = iter(np.frombuffer(data, np.uint8, offset).reshape(shape))

        def drawn(report: dict[str, Any]) -> DrawnSnippet:
            nonlocal offset
            drawing = Drawing(list(next(views)), Statistics(**report["statistics"]))
            drawing.cameras = [CameraMatrices(**camera) for camera in report["cameras"]]
            if "mesh" in spec.outputs:
                drawing.mesh = wire.mesh_of(data, offset)
                offset += 4 + drawing.mesh.triangles.nbytes + drawing.mesh.colors.nbytes
            return DrawnSnippet(drawing, report["console"])

        return [report and drawn(report) for report in reports]

    async def self_test(self, spec: RenderSpec = _TEST_SPEC) -> list[Drawing]:
        """Draws a blue board under a red sky, and checks that it came out so."""
        drawings = await self.draw([_TEST_LEVEL], spec)
        (picture,) = drawings[0].colors
        red, _, blue = picture[spec.height // 2, spec.width // 2]
        if picture[0, 0].tolist() != [255, 0, 0] or blue < 128 or red > 64:
            raise BrowserError("the test picture came out wrong")
        return drawings

    async def close(self) -> None:
        """Kills rather than asks, since a hung browser would not answer."""
        drivers = self._track_processes()
        kill(self._processes - drivers)
        if self._driver:
            # The driver removes the browser's profile folder as it stops.
            with contextlib.suppress(BrowserError):
                async with deadline(_CLOSE_SECONDS):
                    await self._driver.stop()
        kill(drivers)

    async def _call(self, function: str, items: Iterable[str], spec: RenderSpec) -> tuple[list[Any], bytes]:
        """Has the page draw `items`, which are JSON. Returns its reports and its bytes."""
        upload = self._pages.expect_upload()
        options = json.dumps(
            {"spec": spec._asdict(), "upload": upload, "kits": kit_folders()}, default=asdict
        )
        request = f"[{options}, {', '.join(items)}]"
        seconds = self._settings.draw_seconds * (1 + spec.pixels / MIB)
        async with deadline(seconds, lambda: self._processes) as stopwatch:
            self._drawing = stopwatch, seconds
            text = await self._atlas.evaluate(f"(atlas, request) => atlas.{function}(request)", request)
        self._drawing = None
        reply = json.loads(text)
        self.pictures += len(reply["reports"])
        data = self._pages.uploads.pop(upload) or b"".join(map(base64.b64decode, reply["parts"]))
        return reply["reports"], data

    async def _open(self, backend: str) -> None:
        executable = self._settings.browser or find_browser()
        async with deadline(LAUNCH_SECONDS):
            self._driver = await playwright.async_playwright().start()
            chromium = await self._driver.chromium.launch(
                executable_path=executable,
                args=[*BACKEND_FLAGS[backend], *NO_DEADLINES],
                env={k: v for k, v in (ENVIRONMENT | os.environ).items() if not k.startswith("TOWERFORGE_")},
                handle_sigint=False,
                handle_sigterm=False,
                timeout=0,
            )
            self._page = await chromium.new_page()
            self._page.on("crash", lambda _: setattr(self, "_crashed", True))
            await self._page.goto(f"{self._pages.origin}/page/index.html", timeout=0)
            self._atlas = await self._page.evaluate_handle('import("/page/atlas.js")')
            self.device = await self._atlas.evaluate("atlas => atlas.device()")
            (driver,) = self._track_processes()
            # Only the process itself tells which of its own browsers Playwright chose.
            self.executable = str(executable or driver.children()[0].exe())
        self.backend = backend

    def _track_processes(self) -> set[psutil.Process]:
        """Remembers our processes, which cannot be found once their parent dies. Returns the drivers."""
        drivers = set()
        for child in set(psutil.Process().children()) - self._others:
            with contextlib.suppress(psutil.NoSuchProcess):
                # Sandboxes are our children too.
                if "run-driver" in child.cmdline():
                    drivers.add(child)
                    self._processes.update([child, *child.children(recursive=True)])
        return drivers
