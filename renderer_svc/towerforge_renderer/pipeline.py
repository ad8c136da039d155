"""Renders programs: chooses each one's lane, and caches the results.

The data lane takes levels made of literal kit calls, and snippets of plain Three.js. They are parsed, never
run, and drawn in an atlas with others. All else goes to a sandbox, from which a level comes back as data. A
level's backdrop is drawn in a sandbox too, and so is a model, which comes as the bytes of its file.
"""

import asyncio
import hashlib
from collections.abc import AsyncGenerator, AsyncIterator, Hashable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing

from cachetools import LRUCache
from prometheus_client import Counter, Histogram

from towerforge.errors import InputError, ProgramError
from towerforge.levels import Level
from towerforge.levels.kit import own_kits
from towerforge.limits import KIB, MIB
from towerforge.media.assets import Assets
from towerforge.media.backdrops import drawable_backdrop
from towerforge.media.gltf import self_contained
from towerforge.programs import forms
from towerforge.programs.forms import Form, Program, Refusal
from towerforge.rpc import wire
from towerforge.rpc.enums import number_of, word_of
from towerforge.rpc.render_options import ATLAS_ROWS, PROXY_BACKEND, RenderSpec
from towerforge.rpc.serving.heartbeats import send_heartbeats
from towerforge.settings.schema import Renderer
from towerforge.v1 import renderer_pb2 as pb
from towerforge_renderer.atlas.browser import AtlasLevel, DrawnSnippet
from towerforge_renderer.atlas.page_server import PageServer
from towerforge_renderer.atlas.proxy import ProxyRenderer
from towerforge_renderer.atlas.renderer import AtlasRenderer
from towerforge_renderer.results import Drawing, result_of
from towerforge_renderer.sandbox.pool import SandboxPool

# These two keep one draw far below the time at which a browser counts as hung.
_ATLAS_PIXELS = 32 * 128 * 128
_ATLAS_COST = 2048
# These errors depend on the machine as well as on the request.
_NOT_CACHED = (pb.ERROR_KIND_TIMEOUT, pb.ERROR_KIND_MEMORY, pb.ERROR_KIND_CRASH, pb.ERROR_KIND_CONTEXT_LOST)
_CACHE_ENTRY_BYTES = KIB

_PROGRAMS = Counter("towerforge_programs_total", "Programs answered, by outcome.", ["outcome"])
_RUN_SECONDS = Histogram("towerforge_program_seconds", "Time in a sandbox, and waiting for one.", ["form"])

Results = dict[int, pb.RenderResult | None]
"""By position. None stands for a program that needs a sandbox."""


class Pipeline:
    def __init__(self, atlas: AtlasRenderer, sandboxes: SandboxPool, cache_bytes: int) -> None:
        self.atlas = atlas
        self.sandboxes = sandboxes
        self._cache = LRUCache[Hashable, bytes](cache_bytes, lambda data: len(data) + _CACHE_ENTRY_BYTES)

    async def render(
        self, programs: Sequence[str | bytes], spec: RenderSpec, assets: Assets
    ) -> AsyncGenerator[list[pb.RenderResult], None]:
        """One result for each program, as they come. Models must be last."""
        # Every step has a deadline, so while the browsers can draw, a waiting call makes progress.
        send_heartbeats(lambda: self.atlas.healthy and not self.sandboxes.launch_failed)
        texts = [program for program in programs if isinstance(program, str)]
        to_run = list(range(len(texts), len(programs)))
        async for results in self.draw_data(texts, spec):
            to_run += [index for index, result in results.items() if result is None]
            yield [result for result in results.values() if result is not None]
        running: set[asyncio.Task[pb.RenderResult]] = set()
        try:
            while to_run or running:
                # No more at once than can run, so that other callers get sandboxes too.
                while to_run and len(running) < self.sandboxes.size:
                    index = to_run.pop(0)
                    running.add(asyncio.create_task(self.run(programs[index], spec, assets, index)))
                done, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                yield [task.result() for task in done]
        finally:
            for task in running:
                task.cancel()

    async def draw_data(self, programs: Sequence[str], spec: RenderSpec) -> AsyncIterator[Results]:
        """Renders the programs that need no sandbox, an atlas at a time."""
        if not spec.batchable:
            yield dict.fromkeys(range(len(programs)))
            return
        keys = [self._key(source, spec) for source in programs]
        levels, snippets, results = await asyncio.to_thread(self._parse, programs, keys, spec)

        def finish(drawn: dict[int, Drawing | ProgramError]) -> Results:
            return {
                index: self._finish(_level_result(levels[index], drawing, spec), "level", index, keys[index])
                for index, drawing in drawn.items()
            }

        def finish_snippets(drawn: dict[int, DrawnSnippet | None]) -> Results:
            return {
                index: snippet
                and self._finish(self._snippet_result(snippet, spec), "snippet", index, keys[index])
                for index, snippet in drawn.items()
            }

        if results:
            yield results
        for batch in _batches({index: level.cost for index, level in levels.items()}, spec.drawn):
            drawings = await self.atlas.draw([levels[index] for index in batch], spec.drawn)
            drawn = dict(zip(batch, drawings, strict=True))
            yield await asyncio.to_thread(finish, drawn) if spec.png else finish(drawn)
        # The page itself keeps count of what snippets cost.
        for batch in _batches(dict.fromkeys(snippets, 0), spec.drawn):
            outcomes = await self.atlas.draw_snippets([snippets[index] for index in batch], spec.drawn)
            plain = dict(zip(batch, outcomes, strict=True))
            yield await asyncio.to_thread(finish_snippets, plain) if spec.png else finish_snippets(plain)

    async def run(
        self, source: str | bytes, spec: RenderSpec, assets: Assets, index: int = 0
    ) -> pb.RenderResult:
        """Renders one program of any form. A snippet is run, even if it is plain."""
        key = self._key(source, spec, assets)
        if cached := self._cached(key, index):
            return cached
        program = source if isinstance(source, bytes) else await asyncio.to_thread(forms.read, source)
        if isinstance(program, Refusal):
            return self._finish(wire.error_result(program.error), program.form, index, key)
        form = (
            program.form
            if isinstance(program, Program)
            else "level"
            if isinstance(program, Level)
            else "model"
        )
        try:
            with _RUN_SECONDS.labels(form).time():
                result = await self._run(program, spec, assets)
        except ProgramError as error:
            result = wire.error_result(error)
        return self._finish(result, form, index, key)

    async def _run(
        self, program: Level | Program | bytes, spec: RenderSpec, assets: Assets
    ) -> pb.RenderResult:
        if self.atlas.backend == PROXY_BACKEND:
            message = "the proxy renderer only sketches plain levels; this needs another renderer.backend"
            raise ProgramError(message, kind="unsupported")
        if isinstance(program, bytes):
            return await self._draw_model(program, spec)
        outcome, console, three_release = (
            (program, [], "")
            if isinstance(program, Level)
            else await self.sandboxes.use(lambda sandbox: sandbox.run(program, spec.drawn, assets))
        )
        if isinstance(outcome, Drawing):
            result = await asyncio.to_thread(result_of, outcome, spec)
            result.three_release = three_release
        else:
            level = AtlasLevel.of(outcome)
            backdrop = await asyncio.to_thread(_backdrop_of, outcome, assets) if spec.backdrop else None
            if spec.quick and not backdrop:
                (drawing,) = await self.atlas.draw([level], spec.drawn)
            else:
                drawing = await self.sandboxes.use(
                    lambda sandbox: sandbox.draw_level(outcome, spec.drawn, backdrop)
                )
            result = await asyncio.to_thread(_level_result, level, drawing, spec)
        result.console.extend(console)
        return result

    async def _draw_model(self, model: bytes, spec: RenderSpec) -> pb.RenderResult:
        try:
            glb = await asyncio.to_thread(self_contained, model)
        except InputError as error:
            raise ProgramError(str(error)) from None
        drawing = await self.sandboxes.use(lambda sandbox: sandbox.draw_model(glb, spec.drawn))
        result = await asyncio.to_thread(result_of, drawing, spec)
        result.three_release = self.sandboxes.pinned_release
        return result

    def _parse(
        self, programs: Sequence[str], keys: Sequence[Hashable | None], spec: RenderSpec
    ) -> tuple[dict[int, AtlasLevel], dict[int, str], Results]:
        """The levels to draw, the snippets that may be plain, and the results of the rest."""
        levels, snippets, results = {}, {}, Results()
        has_browser = self.atlas.backend != PROXY_BACKEND
        for index, (source, key) in enumerate(zip(programs, keys, strict=True)):
            if cached := self._cached(key, index):
                results[index] = cached
            elif isinstance(program := forms.read(source), Refusal):
                results[index] = self._finish(wire.error_result(program.error), program.form, index, key)
            elif (
                isinstance(program, Level)
                and spec.quick
                and not (program.backdrop and spec.backdrop and has_browser)
            ):
                levels[index] = AtlasLevel.of(program)
            elif isinstance(program, Program) and has_browser and program.may_be_plain:
                snippets[index] = program.code.text
            else:
                results[index] = None
        return levels, snippets, results

    def _snippet_result(self, snippet: DrawnSnippet, spec: RenderSpec) -> pb.RenderResult:
        result = result_of(snippet.drawing, spec)
        result.three_release = self.sandboxes.pinned_release
        result.console.extend(snippet.console)
        return result

    def _key(self, source: str | bytes, spec: RenderSpec, assets: Assets | None = None) -> Hashable | None:
        """The cache key: all that can change a result except the backend, which is fixed.

        Without `assets`, it is the key of a program that is not run, and so cannot depend on any.
        """
        if not (self._cache.maxsize and spec.cache):
            return None
        kits = (kit.bundle.digest for kit in own_kits())
        digest = hashlib.sha256(source.encode() if isinstance(source, str) else source).digest()
        return type(source), digest, spec, assets and assets.digest, *kits

    def _cached(self, key: Hashable | None, index: int) -> pb.RenderResult | None:
        if (data := self._cache.get(key)) is None:
            return None
        _PROGRAMS.labels("cached").inc()
        result = pb.RenderResult.FromString(data)
        result.index, result.cached = index, True
        return result

    def _finish(
        self, result: pb.RenderResult, form: Form | None, index: int, key: Hashable | None
    ) -> pb.RenderResult:
        _PROGRAMS.labels(word_of(pb.ErrorKind, result.error.kind) or "drawn").inc()
        result.index, result.backend = index, self.atlas.description
        result.form = number_of(pb.Form, form)
        if result.level_json and self.atlas.backend != PROXY_BACKEND:
            result.three_release = self.sandboxes.pinned_release
        if key and result.error.kind not in _NOT_CACHED:
            data = result.SerializeToString()
            if self._cache.getsizeof(data) <= self._cache.maxsize:
                self._cache[key] = data
        return result


@asynccontextmanager
async def open_pipeline(settings: Renderer) -> AsyncIterator[Pipeline]:
    """A pipeline whose atlas browser has passed its test render."""
    async with AsyncExitStack() as resources:
        pages = resources.enter_context(closing(PageServer()))
        atlas = (ProxyRenderer if settings.backend == PROXY_BACKEND else AtlasRenderer)(settings, pages)
        resources.push_async_callback(atlas.close)
        await atlas.self_test()
        sandboxes = SandboxPool(settings, atlas.executable, atlas.backend)
        resources.push_async_callback(sandboxes.close)
        yield Pipeline(atlas, sandboxes, settings.cache_mb * MIB)


def _backdrop_of(level: Level, assets: Assets) -> bytes | None:
    try:
        return drawable_backdrop(level.backdrop, assets.files) if level.backdrop else None
    except InputError as error:
        raise ProgramError(str(error)) from None


def _level_result(level: AtlasLevel, drawing: Drawing | ProgramError, spec: RenderSpec) -> pb.RenderResult:
    if isinstance(drawing, ProgramError):
        return wire.error_result(drawing)
    result = result_of(drawing, spec)
    result.level_json = level.json
    result.object_lines.extend(level.object_lines)
    return result


def _batches(costs: dict[int, int], spec: RenderSpec) -> Iterator[list[int]]:
    slots = max(1, min(ATLAS_ROWS // spec.height, _ATLAS_PIXELS // spec.pixels) // (1 + len(spec.cameras)))
    batch: list[int] = []
    total = 0
    for index, cost in costs.items():
        if batch and (len(batch) == slots or total + cost > _ATLAS_COST):
            yield batch
            batch, total = [], 0
        batch.append(index)
        total += cost
    if batch:
        yield batch
