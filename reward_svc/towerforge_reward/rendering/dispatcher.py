"""Packs programs into render jobs, queues them in Redis, and waits for renderers to deliver the frames."""

import asyncio
import contextlib
import time
import uuid
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, field

import prometheus_client

from towerforge.errors import ConflictError, InputError, OverloadedError, ProgramError, UnavailableError
from towerforge.levels.kit import KIT, Kit
from towerforge.levels.parser import may_be_level, too_large
from towerforge.limits import MAX_MODEL_BYTES
from towerforge.media import gltf
from towerforge.media.assets import NO_ASSETS, Assets
from towerforge.programs.forms import looks_plain
from towerforge.rpc import wire
from towerforge.rpc.render_options import RenderSpec
from towerforge.settings import Settings
from towerforge.stores.jobs import JobQueue, Ticket
from towerforge.v1 import jobs_pb2
from towerforge.v1.jobs_pb2 import DeliverRequest, RenderJob
from towerforge.v1.renderer_pb2 import ERROR_KIND_TIMEOUT, RenderResult
from towerforge_reward.rendering.batcher import Batcher, scaled_batch_size
from towerforge_reward.rendering.fair_share import FairShare
from towerforge_reward.rendering.progress import Progress, Stage
from towerforge_reward.rendering.replica import Replica

# How long a job may wait while no renderer works on it or on those ahead of it.
_DEADLINE_SECONDS = 60
_CHECK_SECONDS = 1.0

_REQUEUED = prometheus_client.Counter(
    "towerforge_jobs_requeued_total", "Jobs queued again because Redis no longer had them."
)

NO_QUEUE = "this reward service has no job queue, so it cannot draw programs; set redis.url"

Results = list[RenderResult | None]
"""One for each program of a job. None stands for a program that needs a sandbox."""


@dataclass(frozen=True, eq=False)
class Caller:
    """The sender of one request, and the stages that the request waits for."""

    name: str
    urgent: bool
    _waiting: Counter[Stage] = field(default_factory=Counter, init=False)

    @property
    def stages(self) -> list[Stage]:
        return list(+self._waiting) or ["scoring"]

    @contextlib.contextmanager
    def waiting_for(self, stage: Stage) -> Iterator[None]:
        self._waiting[stage] += 1
        try:
            yield
        finally:
            self._waiting[stage] -= 1


class Dispatcher:
    def __init__(
        self, queue: JobQueue, progress: Progress, replica: Replica, settings: Settings, kit: Kit
    ) -> None:
        self._kit = NO_ASSETS if kit == KIT else kit.bundle
        self._queue = queue
        self._progress = progress
        self._replica = replica
        self._settings = settings.queue
        self._deliveries: dict[str, tuple[int, asyncio.Future[Results | None]]] = {}
        self._fair_share = FairShare(queue)
        self.latest_backend = ""
        """The render backend of the latest frames. When it changes, cached targets are stale."""
        self._asset_users: Counter[str] = Counter()
        # Backpressure comes from the queue's bound in Redis, so there are more slots than it can fill.
        slots = 4 * settings.queue.max_jobs
        self._batcher = Batcher("render", self._render_batch, self._job_size, slots)

    async def render(
        self, program: str | bytes, render_spec: RenderSpec, caller: Caller, assets: Assets = NO_ASSETS
    ) -> RenderResult:
        """Bytes are a model. The result's index means nothing. Raises UnavailableError in an outage."""
        if isinstance(program, bytes):
            if len(program) > MAX_MODEL_BYTES:
                return wire.error_result(ProgramError(gltf.TOO_LARGE, kind="limit"))
            with caller.waiting_for("code"):
                return await self._render_in_sandbox(program, render_spec, caller, NO_ASSETS)
        if error := too_large(program):
            return wire.error_result(error)
        if (render_spec.quick and may_be_level(program)) or (render_spec.batchable and looks_plain(program)):
            with caller.waiting_for("levels"):
                result = await self._batcher.submit((render_spec, caller.urgent), program)
            if result is not None:
                return result
        with caller.waiting_for("code"):
            return await self._render_in_sandbox(program, render_spec, caller, assets)

    async def deliver(self, messages: Sequence[DeliverRequest]) -> None:
        """Takes all that a renderer sent for one job. Late and repeated deliveries are ignored."""
        if messages[0].boot_id != self._replica.boot_id:
            await self._replica.forward(messages)
            return
        count, delivery = self._deliveries.get(messages[0].job_id, (0, None))
        if delivery is None or delivery.done():
            return
        if messages[0].refusal:
            delivery.set_exception(ConflictError(messages[0].refusal))
            return
        if messages[0].split and count > 1:
            delivery.set_result(None)
            return
        results: dict[int, RenderResult | None] = dict.fromkeys(messages[0].to_run)
        for result in wire.joined(piece for message in messages for piece in message.results):
            results[result.index] = result
            self.latest_backend = result.backend or self.latest_backend
        if sorted(results) != list(range(count)):
            raise InputError(f"the job needs one result for each of its {count} programs")
        delivery.set_result([results[index] for index in range(count)])

    async def _render_in_sandbox(
        self, program: str | bytes, render_spec: RenderSpec, caller: Caller, assets: Assets
    ) -> RenderResult:
        since = time.monotonic()
        async with self._holding_assets(assets), self._fair_share.slot(caller.name, caller):
            results = await self._queue_and_wait(jobs_pb2.LANE_CODE, render_spec, [program], assets, since)
            if not results or (result := results[0]) is None:
                raise UnavailableError("a renderer would not run the program")
            self._fair_share.record_result(caller.name, timed_out=result.error.kind == ERROR_KIND_TIMEOUT)
            return result

    def _job_size(self, key: tuple[RenderSpec, bool]) -> int:
        return scaled_batch_size(self._settings.job_size, key[0].all_pixels)

    async def _render_batch(self, key: tuple[RenderSpec, bool], programs: list[str]) -> Results:
        render_spec, urgent = key
        lane = jobs_pb2.LANE_URGENT if urgent else jobs_pb2.LANE_BULK
        results = await self._queue_and_wait(lane, render_spec, programs, NO_ASSETS, time.monotonic())
        if results is not None:
            return results
        parts = await asyncio.gather(*(self._render_batch(key, [program]) for program in programs))
        return [result for (result,) in parts]

    @contextlib.asynccontextmanager
    async def _holding_assets(self, assets: Assets) -> AsyncIterator[None]:
        """Assets stay in Redis for as long as a program here waits that needs them."""
        self._asset_users[assets.digest] += 1
        try:
            yield
        finally:
            self._asset_users -= Counter([assets.digest])
            if assets.digest and assets.digest not in self._asset_users:
                # If Redis is down, they expire by themselves.
                with contextlib.suppress(UnavailableError):
                    await self._queue.forget_assets(self._replica.boot_id, assets.digest)

    async def _queue_and_wait(
        self,
        lane: "jobs_pb2.Lane.ValueType",
        render_spec: RenderSpec,
        programs: Sequence[str | bytes],
        assets: Assets,
        since: float,
    ) -> Results | None:
        """None if the job is to be split. Its programs have waited `since` that time."""
        seconds = _DEADLINE_SECONDS * (1 if render_spec.quick else render_spec.effort)
        job = RenderJob(
            id=uuid.uuid4().hex,
            reply_to=self._replica.address,
            boot_id=self._replica.boot_id,
            deadline_ms=int(seconds * 1000),
            lane=lane,
            programs=[program for program in programs if isinstance(program, str)],
            model=programs[0] if isinstance(programs[0], bytes) else None,
            options=render_spec.to_message(),
            assets=assets.digest,
            kit=self._kit.digest,
        )
        delivery: asyncio.Future[Results | None] = asyncio.get_running_loop().create_future()
        self._deliveries[job.id] = len(programs), delivery
        stage, ticket = _stage_of(job), None
        try:
            while not delivery.done():
                if min(time.monotonic() - since, self._progress.seconds_without(stage)) > seconds:
                    raise UnavailableError(f"no renderer has worked on the queue for {seconds:.0f} s")
                ticket = await self._keep_queued(job, assets, ticket)
                if not (await asyncio.wait([delivery], timeout=_CHECK_SECONDS))[0]:
                    await self._progress.check_renderers(stage, self._queue)
            self._progress.record(stage)
            return delivery.result()
        finally:
            del self._deliveries[job.id]
            if ticket and not delivery.done():
                # If Redis is down too, the job's deadline disposes of it.
                with contextlib.suppress(UnavailableError):
                    await self._queue.remove(ticket)

    async def _keep_queued(self, job: RenderJob, assets: Assets, ticket: Ticket | None) -> Ticket | None:
        """Queues the job, and again if Redis has lost it. While Redis is down, there is nothing to do."""
        try:
            if ticket is None:
                return await self._queue.submit(job, assets, self._kit)
            if not await self._queue.holds(ticket) and not self._deliveries[job.id][1].done():
                _REQUEUED.inc()
                self._progress.record_lost_job(_stage_of(job))
                return await self._queue.submit(job, assets, self._kit)
        except OverloadedError:
            raise
        except UnavailableError:
            pass
        return ticket


def _stage_of(job: RenderJob) -> Stage:
    return "code" if job.lane == jobs_pb2.LANE_CODE else "levels"
