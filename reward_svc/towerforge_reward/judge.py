"""Takes a request from sources to scores, sharing renders and arithmetic with all other requests."""

import asyncio
import hashlib
import time
from concurrent.futures import Executor
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from prometheus_client import Counter, Histogram

from towerforge import pictures, wire
from towerforge.errors import ConflictError, InputError, ProgramError
from towerforge.levels import level_from_json, print_program
from towerforge.limits import MIB
from towerforge.look import Look
from towerforge.pictures import Pixels, Shape
from towerforge.settings.schema import Reward
from towerforge.v1 import picture_pb2
from towerforge.v1.reward_pb2 import Score, ScoreRequest, Source
from towerforge_reward.batcher import Batcher
from towerforge_reward.dispatcher import Caller, Dispatcher
from towerforge_reward.scorer import Comparison, Preparation, Scorer, Target, Verdict
from towerforge_reward.targets import TargetCache

_USUAL_PIXELS = 128 * 128

_SCORES = Counter("towerforge_scores_total", "Candidates scored, by outcome.", ["outcome"])
_SECONDS = Histogram("towerforge_batch_seconds", "Time to compute one batch.")


class Plan(NamedTuple):
    """How a request is compared. Work with equal plans can share a batch."""

    shape: Shape
    terms: tuple[str, ...]


class _Seen(NamedTuple):
    pixels: Pixels
    level_json: str = ""


class Judge:
    def __init__(
        self, scorer: Scorer, dispatcher: Dispatcher | None, pool: Executor, workers: int, settings: Reward
    ) -> None:
        self._dispatcher = dispatcher
        self._targets = TargetCache(settings.cache_mb * MIB)
        batch_size = settings.batch_size or (8 if scorer.device.type == "cpu" else 256)

        def size(plan: Plan) -> int:
            return max(1, batch_size * _USUAL_PIXELS // max(plan.shape[0] * plan.shape[1], _USUAL_PIXELS))

        def compute(plan: Plan, batch: list[Preparation | Comparison]) -> list[Any]:
            with _SECONDS.time():
                return scorer.run(plan.terms, batch)

        async def process(plan: Plan, batch: list[Preparation | Comparison]) -> list[Any]:
            return await asyncio.get_running_loop().run_in_executor(pool, compute, plan, batch)

        # The spare slot has a batch ready for whichever worker finishes next.
        self._batcher = Batcher("score", process, size, workers + 1, settings.batch_wait_ms / 1000)

    async def target(self, request: ScoreRequest, plan: Plan, caller: Caller) -> Target:
        """Raises InputError if the target or the baseline gives no picture."""
        digests = (hashlib.sha256(s.SerializeToString()).digest() for s in (request.target, request.baseline))
        return await self._targets.get((plan, *digests), partial(self._make_target, request, plan, caller))

    async def score(
        self, request: ScoreRequest, index: int, target: asyncio.Future[Target], plan: Plan, caller: Caller
    ) -> Score:
        """The candidate is drawn while its target is still being prepared."""
        start = time.perf_counter()
        seen = await self._look_at(request.candidates[index], plan.shape, caller)
        drawn = time.perf_counter()
        prepared = await target
        if isinstance(seen, ProgramError):
            _SCORES.labels(seen.kind).inc()
            return Score(index=index, reward=-1, error=wire.error_message(seen))
        verdict: Verdict = await self._batcher.submit(plan, Comparison(seen.pixels, prepared))
        _SCORES.labels("scored").inc()
        picture = wire.picture_message(seen.pixels) if request.return_frames else None
        return Score(
            index=index,
            reward=verdict.reward,
            terms=verdict.values,
            frame=picture,
            render_seconds=drawn - start,
            score_seconds=time.perf_counter() - drawn,
        )

    async def _make_target(self, request: ScoreRequest, plan: Plan, caller: Caller) -> Target:
        async def needed(name: str, source: Source) -> _Seen:
            seen = await self._look_at(source, plan.shape, caller)
            if isinstance(seen, ProgramError):
                raise InputError(f"{name}: {seen}")
            return seen

        picture, level_json = await needed("target", request.target)
        if request.HasField("baseline"):
            baseline, _ = await needed("baseline", request.baseline)
        elif level_json:
            level = await asyncio.to_thread(level_from_json, level_json)
            baseline, _ = await needed("baseline", Source(program=print_program(level.cleared())))
        else:
            baseline = _mean_color(picture)
        return await self._batcher.submit(plan, Preparation(picture, baseline))

    async def _look_at(self, source: Source, shape: Shape, caller: Caller) -> _Seen | ProgramError:
        if source.HasField("program"):
            if self._dispatcher is None:
                raise ConflictError(NO_QUEUE)
            result = await self._dispatcher.render(source.program, _look(shape), caller)
            outcome = wire.outcome_of(result)
            return outcome if isinstance(outcome, ProgramError) else _Seen(outcome, result.level_json)
        if not source.HasField("picture"):
            return ProgramError("neither a program nor a picture was given")
        picture = source.picture
        try:
            if picture.encoding == picture_pb2.ENCODING_RGB and (picture.width, picture.height) == shape:
                return _Seen(wire.pixels_of(picture))
            return _Seen(await asyncio.to_thread(lambda: pictures.resized(wire.pixels_of(picture), shape)))
        except InputError as error:
            return ProgramError(str(error))


NO_QUEUE = "this reward service has no job queue, so it cannot draw programs; set redis.url"


@lru_cache(maxsize=64)
def _look(shape: Shape) -> Look:
    return Look(*shape, "auto").checked()


def _mean_color(picture: Pixels) -> Pixels:
    # Rows first: NumPy is slow to sum along an axis of three.
    total = picture.sum(axis=0, dtype=np.uint32).sum(axis=0)
    mean = np.rint(total / (picture.size // 3)).astype(np.uint8)
    return np.tile(np.tile(mean, (picture.shape[1], 1)), (picture.shape[0], 1, 1))
