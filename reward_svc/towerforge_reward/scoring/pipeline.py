"""A score request's one pass through the service: parse, render, measure, combine."""

import asyncio
import time
from collections.abc import AsyncGenerator
from concurrent.futures import Executor
from dataclasses import dataclass

from prometheus_client import Counter

from towerforge.rpc import wire
from towerforge.rpc.tasks import Tasks, as_finished
from towerforge.v1.reward_pb2 import Score, ScoreRequest
from towerforge_reward.rendering.dispatcher import Caller, Dispatcher
from towerforge_reward.rendering.frame_source import FrameSource
from towerforge_reward.scoring import combine
from towerforge_reward.scoring.measure import Measurer, Scorecard
from towerforge_reward.scoring.parse import ParsedRequest, parse_request
from towerforge_reward.scoring.picture_batcher import PictureBatcher
from towerforge_reward.scoring.reward_spec import RewardSpec, RewardSpecs
from towerforge_reward.scoring.target_comparison import TargetComparison
from towerforge_reward.storage.groups import Groups
from towerforge_reward.storage.outliers import Outliers
from towerforge_reward.storage.recent_pictures import RecentPictures
from towerforge_reward.storage.target_cache import TargetCache
from towerforge_reward.storage.uploads import Uploads

_SCORES = Counter("towerforge_scores_total", "Candidates scored, by outcome.", ["outcome"])


@dataclass(frozen=True, kw_only=True)
class ScoringPipeline:
    """One instance serves all requests, which share its render jobs, batches and caches."""

    specs: RewardSpecs
    uploads: Uploads
    recent_pictures: RecentPictures
    dispatcher: Dispatcher | None
    batcher: PictureBatcher
    targets: TargetCache
    groups: Groups | None
    slow_pool: Executor
    """For playtests, which would otherwise delay the decoding of pictures."""
    outliers: Outliers

    async def parse(self, message: ScoreRequest) -> ParsedRequest:
        """Step 1. It is separate from the rest so that admission control can see the request's size."""
        self.recent_pictures.resolve(message)
        return await parse_request(message, self.specs, self.uploads)

    async def scores(self, request: ParsedRequest, caller: Caller) -> AsyncGenerator[list[Score], None]:
        """Steps 2 to 4, for all candidates concurrently. Yields scores as they finish."""
        started, message, spec = time.perf_counter(), request.message, request.spec

        async def score(index: int) -> Score:
            # Step 2: render the program, or decode the picture.
            frames = await renders[index]
            rendered = time.perf_counter()
            card = await measurer.scorecard(frames, request.render_specs[index])

            async def score_with(terms: RewardSpec) -> Score:
                # Step 3: measure each term.
                await measurer.measure(index, card, terms)
                # Step 4: combine the measurements into one reward.
                reply = _combined(card, terms, message.fingerprint)
                reply.index, reply.partial = index, terms is not spec
                reply.render_seconds, reply.score_seconds = rendered - started, time.perf_counter() - rendered
                return reply

            if message.early:
                has_early = not frames.error and any(spec.quick.weights.values())
                early[index].set_result(await score_with(spec.quick) if has_early else None)
            final = await score_with(spec)
            _SCORES.labels(frames.error.kind if frames.error else "scored").inc()
            if not frames.error:
                self.outliers.record(message, final)
                if message.return_frames:
                    final.frame.CopyFrom(wire.picture_message(card.attempt.candidate.pixels))
            return final

        with Tasks() as tasks:
            source = FrameSource(self.dispatcher, caller, request.assets)
            # The target is prepared while the candidates render.
            target = request.target and TargetComparison(request, source, self.batcher, self.targets, tasks)
            measurer = Measurer(request, source, target, self.slow_pool, tasks)
            renders = {
                index: tasks.start(source.frames(message.candidates[index], request.render_specs[index]))
                for index in request.to_render
            }
            if spec.uses("group"):
                measurer.join_group(self.groups, renders)
            early: dict[int, asyncio.Future[Score | None]] = {
                index: asyncio.Future() for index in request.to_score if message.early
            }
            finals: list[asyncio.Future[Score | None]] = [tasks.start(score(i)) for i in request.to_score]
            async for ready in as_finished([*early.values(), *finals]):
                yield [reply for reply in ready if reply]


def _combined(card: Scorecard, spec: RewardSpec, pinned_fingerprint: str) -> Score:
    attempt, candidate = card.attempt, card.attempt.candidate
    reward, shares = combine.reward_and_shares(spec.weights, card.measurements, candidate.error is not None)
    render_backends = [frames.backend for frames in (candidate, attempt.target) if frames]
    values = {term.name: measurement.value for term, measurement in card.measurements.items()}
    for term in card.measurements:
        values |= term._details(attempt)
    return Score(
        reward=reward,
        shares=shares,
        terms=values,
        hidden_terms={name: own.hidden for name, own in attempt._view_values.items() if len(own.values) > 1},
        backends=spec.backends,
        fingerprint=spec.fingerprint(render_backends, pinned_fingerprint),
        error=wire.error_message(candidate.error) if candidate.error else None,
        pasted=attempt.is_pasted,
        console=candidate.console,
        three_release=candidate.three_release,
    )
