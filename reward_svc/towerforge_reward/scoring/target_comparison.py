"""Compares the candidates of one request with its target, which is prepared while they render."""

import asyncio
from collections.abc import Sequence
from functools import partial

from towerforge.errors import InputError
from towerforge.levels import Level
from towerforge.rpc.render_options import RenderSpec
from towerforge.rpc.tasks import Tasks
from towerforge.v1.reward_pb2 import Source
from towerforge_reward.rendering import paste_detection
from towerforge_reward.rendering.backgrounds import Color, composited, matte_for
from towerforge_reward.rendering.frame_source import FrameSource
from towerforge_reward.rendering.shapes import is_drawn
from towerforge_reward.scoring.parse import ParsedRequest
from towerforge_reward.scoring.picture_batcher import PictureBatcher, Terms
from towerforge_reward.storage.target_cache import PreparedTarget, TargetCache
from towerforge_reward.terms.attempt import Attempt, Frames, ViewValues
from towerforge_reward.terms.term import PictureTerm


class TargetComparison:
    """Its methods raise InputError if the target or the baseline gives no picture."""

    def __init__(
        self,
        request: ParsedRequest,
        source: FrameSource,
        batcher: PictureBatcher,
        cache: TargetCache,
        tasks: Tasks,
    ) -> None:
        self._request, self._source, self._batcher = request, source, batcher
        self._cache, self._tasks = cache, tasks
        self._unbatched = request.message.deterministic
        self._targets = {
            render_spec: tasks.start(self._prepared(render_spec, None))
            for render_spec in set(request.render_specs)
        }
        self._empty_boards: dict[tuple[PreparedTarget, Level], asyncio.Task[dict[str, ViewValues]]] = {}

    async def wait_until_prepared(self) -> None:
        await asyncio.gather(*self._targets.values())

    async def pair(self, candidate: Frames, render_spec: RenderSpec) -> tuple[Attempt, PreparedTarget]:
        """If one of the two is transparent, it is composited over the other's background."""
        target = await self._targets[render_spec]
        if candidate.error or not target.views:
            return Attempt(candidate, target.frames), target
        if candidate._over_black is not None or target.frames._over_black is not None:
            matte = await asyncio.to_thread(matte_for, candidate, target.frames)
            candidate = composited(candidate, matte)
            if target.frames._over_black is not None:
                target = await self._prepared(render_spec, matte)
        # If the target itself is a pasted picture, the candidate may be one too.
        is_pasted = not target.is_pasted and await self._source.is_pasted(
            candidate, render_spec, target.is_in_assets
        )
        return Attempt(candidate, target.frames, is_pasted=is_pasted), target

    async def compare(
        self, terms: Terms, candidate: Frames, target: PreparedTarget, render_spec: RenderSpec
    ) -> dict[str, ViewValues]:
        values = await self._batcher.compare(terms, candidate.views, target.views, self._unbatched)
        deciding = tuple(term for term in terms if term.sets_similarity)
        if not deciding or self._request.baseline or target.frames.level or not candidate.level:
            return values
        # The target may show a level, and then an empty board must not earn what it has in common with any.
        if (key := (target, candidate.level.cleared())) not in self._empty_boards:
            self._empty_boards[key] = self._tasks.start(
                self._empty_board(deciding, candidate, target, render_spec)
            )
        board = await self._empty_boards[key]
        return values | {
            t.name: _with_nearer_baseline(t, values[t.name], board[t.name].values) for t in deciding
        }

    async def _empty_board(
        self, terms: Terms, candidate: Frames, target: PreparedTarget, render_spec: RenderSpec
    ) -> dict[str, ViewValues]:
        views = await self._source.baselines(candidate, render_spec)
        return await self._batcher.compare(terms, views, target.views, self._unbatched)

    async def _prepared(self, render_spec: RenderSpec, matte: Color | None) -> PreparedTarget:
        request, dispatcher = self._request, self._source.dispatcher
        is_rendered = is_drawn(request.target) or is_drawn(request.baseline)
        backend = dispatcher.latest_backend if is_rendered and dispatcher else ""
        render_spec = request.target_spec(render_spec)
        key = render_spec, backend, matte, *request.target_key
        return await self._cache.get(key, partial(self._prepare, render_spec, matte))

    async def _prepare(self, render_spec: RenderSpec, matte: Color | None) -> PreparedTarget:
        request, source = self._request, self._source
        frames = composited(await self._required_frames("target", request.target, render_spec), matte)
        if frames._surface and not len(frames._surface.voxels):
            raise InputError("target: it has no visible surface to compare with")
        if not (terms := request.spec.picture_terms):
            return PreparedTarget(frames, [])
        if request.baseline:
            own_view = render_spec._replace(cameras=(), outputs=())
            given = await self._required_frames("baseline", request.baseline, own_view)
            hidden = await source.baselines(frames, render_spec, first_view=1)
            baselines = [composited(given, matte).pixels, *hidden]
        else:
            baselines = await source.baselines(frames, render_spec)
        views = await self._batcher.prepare(terms, frames.views, baselines, self._unbatched)
        is_in_assets = bool(request.assets.files) and await asyncio.to_thread(
            paste_detection.is_in_assets, frames.pixels, request.assets
        )
        is_pasted = await source.is_pasted(frames, render_spec, is_in_assets)
        return PreparedTarget(frames, views, is_in_assets, is_pasted)

    async def _required_frames(self, name: str, content: Source | None, render_spec: RenderSpec) -> Frames:
        frames = await self._source.frames(content or Source(), render_spec)
        if frames.error:
            raise InputError(f"{name}: {frames.error}")
        return frames


def _with_nearer_baseline(term: PictureTerm, values: ViewValues, others: Sequence[float]) -> ViewValues:
    """With the baseline that is nearer to the target, in each view."""
    pairs = zip(values.baselines, others, strict=True)
    return values._replace(baselines=[min(pair, key=term.distance) for pair in pairs])
