"""Takes jobs from the queue, renders them, and sends their frames to the reward server that queued them.

A redelivered job may be what killed its last renderer. If it has several programs it is split; if it has
one, it is drawn while no other job is active, so that a crash can be attributed to it.

Each lane has its own loop, so a program that runs for its whole time holds up no level.
"""

import asyncio
import contextlib
import socket
import uuid

import structlog
from prometheus_client import Counter, Histogram

from towerforge.errors import ConflictError, InputError, ProgramError, TowerforgeError, UnavailableError
from towerforge.levels.kit import kit_with, receive_kit
from towerforge.media.assets import NO_ASSETS, Assets
from towerforge.rpc import wire
from towerforge.rpc.frame_sender import FrameSender
from towerforge.rpc.render_options import RenderSpec
from towerforge.rpc.security import Access
from towerforge.settings import Settings
from towerforge.stores.jobs import CODE_STREAMS, LEVEL_STREAMS, Claim, JobQueue, Ticket
from towerforge.v1.jobs_pb2 import LANE_CODE, DeliverRequest, RenderJob
from towerforge_renderer.pipeline import Pipeline, Results

# While one job is drawn, the other is parsed or delivered.
_JOBS_AT_ONCE = 2
_POLL_SECONDS = 0.25

_JOBS = Counter("towerforge_jobs_total", "Jobs taken from the queue, by outcome.", ["outcome"])
for _outcome in ("delivered", "undelivered", "expired", "split", "poison", "refused"):
    _JOBS.labels(_outcome)
_RECLAIMED = Counter("towerforge_jobs_reclaimed_total", "Jobs taken over after their lease ran out.")
_WAIT = Histogram("towerforge_job_wait_seconds", "Time from entering the queue to being taken.")
log = structlog.get_logger()


class Worker:
    def __init__(self, queue: JobQueue, pipeline: Pipeline, settings: Settings) -> None:
        self._queue = queue
        self._pipeline = pipeline
        self._atlas = pipeline.atlas
        self._assets = NO_ASSETS
        self._settings = settings
        self._frame_sender = FrameSender(Access.for_frames(settings))
        self._name = f"{socket.gethostname()}-{uuid.uuid4().hex[:8]}"
        self._active: set[asyncio.Task[None]] = set()
        self._tickets: set[Ticket] = set()
        self._stopping = False
        self._stopped = asyncio.Event()
        self._fatal_error: InputError | None = None
        self.polls = 0

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            for number in range(self._pipeline.sandboxes.size):
                group.create_task(self._run_code(f"{self._name}-{number}"))
            while not (self._stopping or self._fatal_error):
                self.polls += 1
                if claim := await self._take(self._name, LEVEL_STREAMS):
                    task = group.create_task(self._handle(claim, self._name, set(self._active)))
                    self._active.add(task)
                    task.add_done_callback(self._active.remove)
                    while len(self._active) >= (1 if claim.deliveries > 1 else _JOBS_AT_ONCE):
                        await asyncio.wait(self._active, return_when=asyncio.FIRST_COMPLETED)
        self._stopped.set()
        if self._fatal_error:
            raise self._fatal_error

    async def finish(self) -> None:
        """Takes no more jobs, and returns when the active ones are delivered."""
        self._stopping = True
        await self._stopped.wait()

    async def _run_code(self, consumer: str) -> None:
        while not (self._stopping or self._fatal_error):
            # Each job taken and then left would count against its program.
            if not await self._pipeline.sandboxes.usable():
                await asyncio.sleep(self._settings.queue.lease_seconds)
            elif claim := await self._take(consumer, CODE_STREAMS):
                await self._handle(claim, consumer, set())

    async def _take(self, consumer: str, streams: tuple[bytes, ...]) -> Claim | None:
        try:
            if self._atlas.healthy:
                claim = await self._queue.take(consumer, _POLL_SECONDS, streams)
                # A renderer that was starved for a whole lease is offered the jobs that it is still drawing.
                return None if claim and claim.ticket in self._tickets else claim
        except UnavailableError as error:
            log.debug("waiting for Redis", reason=str(error))
        await asyncio.sleep(_POLL_SECONDS)
        return None

    async def _handle(self, claim: Claim, consumer: str, others: set[asyncio.Task[None]]) -> None:
        renewing = asyncio.create_task(self._renew(claim, consumer))
        self._tickets.add(claim.ticket)
        try:
            if claim.deliveries == 1:
                _WAIT.observe(claim.waited)
            else:
                _RECLAIMED.inc()
                if others:
                    await asyncio.wait(others)
            _JOBS.labels("expired" if claim.expired else await self._process(claim, consumer)).inc()
            await self._queue.remove(claim.ticket)
        except UnavailableError as error:
            log.info("a job is left in the queue, to be taken again", reason=str(error))
        except Exception:
            # It is redelivered as if the renderer had died, and in the end only its bad program fails.
            log.exception("a job failed")
        finally:
            renewing.cancel()
            self._tickets.discard(claim.ticket)

    async def _process(self, claim: Claim, consumer: str) -> str:
        """Returns the outcome, after which the job is to be removed."""
        job = claim.job
        try:
            outcome, results = await self._results(claim, consumer)
        except ConflictError as error:
            outcome, messages = "refused", [DeliverRequest(refusal=str(error))]
        else:
            if outcome == "expired":
                return outcome
            chunks = list(wire.chunked(filter(None, results.values()))) or [[]]
            messages = [DeliverRequest(results=chunk) for chunk in chunks]
            messages[0].split = outcome == "split"
            messages[0].to_run.extend(index for index, result in results.items() if result is None)
        for message in messages:
            message.job_id, message.boot_id = job.id, job.boot_id
        try:
            await self._frame_sender.deliver(self._settings.renderer.deliver_to or job.reply_to, messages)
        except TowerforgeError as error:
            # If that server still waits, it will find its job gone and queue it again.
            if isinstance(error, InputError):
                self._fatal_error = InputError(
                    f"frames cannot be delivered, so no more jobs are taken: {error}"
                )
            log.info("frames were not delivered; see renderer.deliver_to if this goes on", reason=str(error))
            return "undelivered"
        return outcome

    async def _results(self, claim: Claim, consumer: str) -> tuple[str, Results]:
        job = claim.job
        if claim.deliveries > 1 and len(job.programs) > 1:
            return "split", {}
        if await self._is_poison(claim, consumer):
            error = ProgramError("the program hangs or crashes the renderer", kind="crash")
            return "poison", {0: wire.error_result(error)}
        if not await self._has_kit(job):
            return "expired", {}
        spec = RenderSpec.of(job.options)
        if job.lane != LANE_CODE:
            results: Results = {}
            async for some in self._pipeline.draw_data(job.programs, spec):
                results |= some
            return "delivered", results
        if assets := await self._assets_of(job):
            source = job.model if job.HasField("model") else job.programs[0]
            return "delivered", {0: await self._pipeline.run(source, spec, assets)}
        # If its server still waits, it will queue the job again, with the assets.
        return "expired", {}

    async def _is_poison(self, claim: Claim, consumer: str) -> bool:
        """Whether too many renderers died with the job, given that this one works and none renews it."""
        queue = self._settings.queue
        if claim.deliveries <= queue.max_deliveries:
            return False
        await (self._pipeline.sandboxes if claim.job.lane == LANE_CODE else self._atlas).self_test()
        return await self._queue.renew(claim, consumer) > queue.max_deliveries

    async def _has_kit(self, job: RenderJob) -> bool:
        """Fetches the job's kit, unless one with that digest is known."""
        if job.kit and not kit_with(job.kit):
            if (bundle := await self._queue.assets_of(job, job.kit)) is None:
                return False
            log.info("kit received", kit=receive_kit(bundle).name)
        return True

    async def _assets_of(self, job: RenderJob) -> Assets | None:
        """The latest are kept, since the next job is likely to be of the same request."""
        if job.assets in ("", self._assets.digest):
            return self._assets if job.assets else NO_ASSETS
        assets = await self._queue.assets_of(job, job.assets)
        self._assets = assets or NO_ASSETS
        return assets

    async def _renew(self, claim: Claim, consumer: str) -> None:
        """Holds the lease, but for levels only while their browser works, so that others can take over."""
        while True:
            await asyncio.sleep(self._settings.queue.lease_seconds / 4)
            if claim.job.lane == LANE_CODE or (self._atlas.healthy and not self._atlas.stuck):
                with contextlib.suppress(UnavailableError):
                    await self._queue.renew(claim, consumer)
