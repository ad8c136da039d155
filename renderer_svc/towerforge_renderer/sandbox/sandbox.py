"""One browser that runs one program at a time, within limits of time and memory."""

import asyncio
import base64
import contextlib
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Self

from towerforge import limits
from towerforge.errors import ProgramError
from towerforge.levels import Level
from towerforge.levels.level_json import level_to_data
from towerforge.media.assets import NO_ASSETS, Assets
from towerforge.processes.stopwatch import Stopwatch
from towerforge.programs.answers import Code
from towerforge.programs.forms import Program
from towerforge.rpc.render_options import RenderSpec
from towerforge.settings.schema import Renderer
from towerforge_renderer.chromium import LAUNCH_SECONDS, BrowserError, deadline
from towerforge_renderer.kit_files import kit_folders
from towerforge_renderer.results import Drawing
from towerforge_renderer.sandbox import program_errors, reports
from towerforge_renderer.sandbox.browser import LaunchOptions, SandboxBrowser
from towerforge_renderer.sandbox.bundle import Bundle
from towerforge_renderer.sandbox.devtools import Message
from towerforge_renderer.sandbox.documents import SCRIPT_URL, Document, document_of
from towerforge_renderer.sandbox.host import Host
from towerforge_renderer.sandbox.resource_limits import ResourceLimits

_DIAGNOSIS_SECONDS = 1.0
_HOST_ERRORS = ("limit", "empty")

_TEST = Program("snippet", Code("scene.background = new THREE.Color('red');", is_html=False))


class Run(NamedTuple):
    outcome: Drawing | Level
    console: list[str]
    three_release: str


@dataclass
class _Job:
    """One program's run, with what its attempts so far have shown. See `Job` in `runtime/types.js`."""

    program: Program
    document: Document
    spec: RenderSpec
    assets: Assets
    layouts: list[reports.Layout] = field(default_factory=list)
    until: float | None = None
    late: bool = False
    """Whether this attempt goes past the time that was asked for, to get behind a loading screen."""

    def message(self) -> dict[str, object]:
        document = self.document
        return {
            "lean": document.rules.lean,
            "form": self.program.form,
            "spec": self.spec._asdict(),
            "sources": [SCRIPT_URL, *document.files],
            "script": document.script,
            "serializable": document.serializable and not self.assets.files,
            "kits": kit_folders(),
            "globals": document.rules.lenient,
            "layouts": [layout.model_dump() for layout in self.layouts],
            "until": self.until,
            "max_triangles": limits.MAX_TRIANGLES,
        }


class Sandbox:
    """Its methods raise ProgramError where the program is surely to blame, and BrowserError otherwise."""

    _limits: ResourceLimits

    def __init__(self, browser: SandboxBrowser, bundle: Bundle) -> None:
        self.browser = browser
        self._bundle = bundle
        self._host = Host(browser.devtools, bundle)

    @classmethod
    async def launch(cls, options: LaunchOptions, bundle: Bundle, settings: Renderer) -> Self:
        """A sandbox that has passed its test render."""
        test = _Job(_TEST, document_of(_TEST, bundle.cdn), RenderSpec(16, 16), NO_ASSETS)
        sandbox = cls(await SandboxBrowser.start(options), bundle)
        try:
            async with deadline(LAUNCH_SECONDS):
                await sandbox._host.open()
                drawn = await sandbox._attempt(test)
            if not isinstance(drawn, Drawing) or (drawn.colors[0] != (255, 0, 0)).any():
                raise BrowserError("the test picture came out wrong")
        except BaseException:
            await sandbox.browser.close()
            raise
        # Only now, so that memory growth is measured from a browser that has drawn.
        sandbox._limits = ResourceLimits(sandbox.browser, sandbox._host, settings)
        return sandbox

    @property
    def reusable(self) -> bool:
        """Whether it may take another program."""
        return self.browser.devtools.open and not self._host.needs_restart

    async def run(self, program: Program, spec: RenderSpec, assets: Assets) -> Run:
        document = await asyncio.to_thread(document_of, program, self._bundle.cdn)
        rules = document.rules._replace(source="\n".join(program.code.texts))
        # The kit, the global `THREE` and the GLB exporter need the pinned release.
        lean = self._bundle.cdn.names_old_release(rules) and not rules.lenient and "glb" not in spec.outputs
        document.rules = rules._replace(lean=lean)
        job = _Job(program, document, spec, assets)
        self._host.console = []
        try:
            outcome = await self._run_until_drawn(job)
            return Run(outcome, self._console(), self._three_release(document))
        except ProgramError as error:
            error.three_release = self._three_release(document)
            if self._host.needs_restart and error.kind in ("timeout", "memory"):
                await self._diagnose(error, job)
            else:
                error.console = self._console()
            raise
        finally:
            self._host.reset_server()

    async def draw_level(self, level: Level, spec: RenderSpec, backdrop: bytes | None) -> Drawing:
        """With no picture for its backdrop, it is drawn without one."""
        # The host keeps the skins that it loads, so no program's asset may answer for one.
        self._host.reset_server()
        shown = level_to_data(level if backdrop else replace(level, backdrop=None))
        files = {level.backdrop: base64.b64encode(backdrop).decode()} if backdrop else {}
        return await self._draw_in_host(spec, "drawLevel", shown, spec._asdict(), kit_folders(), files)

    async def draw_model(self, glb: bytes, spec: RenderSpec) -> Drawing:
        """The file is handed to the host page and never served, so no program can load it."""
        self._host.reset_server()
        encoded = base64.b64encode(glb).decode()
        return await self._draw_in_host(spec, "drawModel", encoded, spec._asdict(), limits.MAX_TRIANGLES)

    async def _draw_in_host(self, spec: RenderSpec, method: str, *arguments: object) -> Drawing:
        report, data = await self._limits.run(self._host.call(method, *arguments), spec)
        if error := report.error:
            raise ProgramError(error.message, kind=error.kind if error.kind in _HOST_ERRORS else "invalid")
        return reports.drawing_of(report, data, spec)

    async def _run_until_drawn(self, job: _Job) -> Drawing | Level:
        """A page may take a few attempts, and has its whole time in each."""
        while True:
            try:
                outcome = await self._limits.run(self._attempt(job), job.spec)
            except ProgramError:
                # What a page does after the time that was asked for does not count as its error.
                if not job.late:
                    raise
                if self._host.needs_restart:
                    await self._stop()
                job.until, job.late = job.spec.time, False
                continue
            if outcome is not None:
                return outcome

    async def _stop(self) -> None:
        async with deadline(_DIAGNOSIS_SECONDS, self.browser.processes):
            await self.browser.devtools.call("Runtime.terminateExecution")
            await self._host.call("close")

    async def _attempt(self, job: _Job) -> Drawing | Level | None:
        """None if the page needs another attempt, for which `job` has been changed."""
        host, spec = self._host, job.spec
        await host.serve(job.document, job.assets)
        await host.resize(spec)
        report, data = await host.call("run", job.message(), job.document.frame)
        window = None
        if report.wrong_shape:
            job.layouts.append(report.wrong_shape)
            return None
        if report.covered and job.until is None:
            job.late = True
            report, data = await host.call("skipLoadingScreen")
            if report.until is not None:
                job.until, job.late = report.until, report.until > spec.time
                return None
        if report.covered or report.until is not None:
            host.needs_restart = True
            raise reports.malformed()
        if report.window:
            window = await host.screenshot()
            report, data = await host.call("resume")
        if host.server.over_limit:
            raise ProgramError("the program loads too many files, or too much", kind="limit")
        if error := program_errors.error_in(report, job.program.code, host.server):
            raise error
        if job.program.form == "level":
            return await asyncio.to_thread(reports.level_of, report)
        decode = partial(reports.drawing_of, report, data, spec, window, host.server.provided)
        return await asyncio.to_thread(decode) if report.pictures else decode()

    def _three_release(self, document: Document) -> str:
        """A whole document has only the three.js that it loads."""
        release = self._host.server.release or (document.rules.lenient and self._bundle.cdn.pinned.release)
        return f"r{release}" if release else ""

    def _console(self) -> list[str]:
        failures = program_errors.failed_request_lines(self._host.server)
        return self._host.console[: limits.MAX_CONSOLE_LINES - len(failures)] + failures

    async def _diagnose(self, error: ProgramError, job: _Job) -> None:
        """Adds the console and the line to the error of a program that had to be stopped."""
        with contextlib.suppress(BrowserError):
            await self._stop()
            error.console = self._console()
            if error.kind != "timeout":
                return
            # The debugger cannot attach to a busy page, and would halve the speed of every program if it were
            # always there. Runs are deterministic, so this one is caught in its loop on a second run.
            async with deadline(2 * _DIAGNOSIS_SECONDS):
                error.line = await self._line_of_loop(job)

    async def _line_of_loop(self, job: _Job) -> int:
        devtools, urls = self.browser.devtools, {}
        paused: asyncio.Queue[Message] = asyncio.Queue()
        devtools.listeners["Debugger.scriptParsed"] = lambda script: urls.update(
            {script["scriptId"]: script["url"]}
        )
        devtools.listeners["Debugger.paused"] = paused.put_nowait
        await devtools.call("Debugger.enable")
        first_attempt = _Job(job.program, job.document, job.spec, NO_ASSETS)
        self._host.start("run", first_attempt.message(), job.document.frame)
        await Stopwatch(self.browser.processes).run_until(_DIAGNOSIS_SECONDS / 2)
        devtools.send("Debugger.pause")
        places = [frame["location"] for frame in (await paused.get())["callFrames"]]
        own = {SCRIPT_URL, *job.document.files}
        return next(
            (int(place["lineNumber"]) + 1 for place in places if urls.get(place["scriptId"]) in own), 0
        )
