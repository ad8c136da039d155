"""Restarts replicas that exit or hang, with exponential backoff.

A replica that reports NOT_SERVING is left alone: it lacks another service, which a restart would not bring
back. So is a child process that is only waiting for a core.

A renderer replaces a hung browser by itself. This module steps in when the whole renderer hangs.
"""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

import structlog
from prometheus_client import Counter, Gauge

from towerforge.errors import UnavailableError
from towerforge.processes.stopwatch import Stopwatch, process_tree
from towerforge.settings.schema import Orchestrator
from towerforge.v1 import orchestrator_pb2 as pb
from towerforge_orchestrator.backends.base import Backend, Replica
from towerforge_orchestrator.health_probes import PROBE_TIMEOUT_SECONDS, Probe

_FAST_POLL_SECONDS = 0.1
_POLL_SECONDS = 1.0
_FIRST_BACKOFF_SECONDS = 0.5
_LONGEST_BACKOFF_SECONDS = 15.0
# The backoff is reset for a replica that has run this long.
_STABLE_SECONDS = 30.0
# A renderer's poll of the queue can be delayed by several timeouts in a row when others are frozen.
_STALL_FACTOR = 3
# How long a starting replica may take to answer. A reward service may be downloading weights, and gets more.
_START_SECONDS = 90
_DOWNLOAD_FACTOR = 10
_CAUSES = ("ended", "hung", "stalled")

_RESTARTS = Counter("towerforge_restarts_total", "Replicas restarted.", ["role", "cause"])
_REPLICAS = Gauge("towerforge_replicas", "Replicas by state.", ["role", "state"])
log = structlog.get_logger()


@dataclass
class ReplicaStatus:
    replica: Replica
    state: pb.ReplicaState.ValueType = pb.REPLICA_STATE_STARTING
    restarts: int = 0


class Watchdog:
    def __init__(
        self, backend: Backend, probe_for: Callable[[Replica], Probe], settings: Orchestrator
    ) -> None:
        self._backend = backend
        self._probe_for = probe_for
        self._settings = settings
        self.statuses = {replica.name: ReplicaStatus(replica) for replica in backend.replicas()}
        self.backend_reachable = True
        for role in settings.roles:
            for cause in _CAUSES:
                _RESTARTS.labels(role, cause)

    @property
    def all_serving(self) -> bool:
        return all(status.state == pb.REPLICA_STATE_SERVING for status in self.statuses.values())

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            tasks: dict[str, asyncio.Task[None]] = {}
            while True:
                for name in tasks.keys() - self.statuses.keys():
                    tasks.pop(name).cancel()
                for name, status in self.statuses.items():
                    tasks[name] = tasks.get(name) or group.create_task(self._watch(status))
                await asyncio.sleep(_POLL_SECONDS if self.all_serving else _FAST_POLL_SECONDS)
                await self._refresh_replicas()

    async def _refresh_replicas(self) -> None:
        try:
            replicas = await asyncio.to_thread(self._backend.replicas)
        except UnavailableError as error:
            if self.backend_reachable:
                log.error("replicas cannot be listed", reason=str(error))
            self.backend_reachable = False
            return
        self.backend_reachable = True
        self.statuses = {
            replica.name: self.statuses.get(replica.name) or ReplicaStatus(replica) for replica in replicas
        }
        for replica in replicas:
            self.statuses[replica.name].replica = replica
        for role in self._settings.roles:
            for name, state in pb.ReplicaState.items()[1:]:
                count = sum((s.replica.role, s.state) == (role, state) for s in self.statuses.values())
                _REPLICAS.labels(role, name.removeprefix("REPLICA_STATE_").lower()).set(count)

    async def _watch(self, status: ReplicaStatus) -> None:
        backoff = _FIRST_BACKOFF_SECONDS
        while True:
            replica, status.state = status.replica, pb.REPLICA_STATE_STARTING
            cause = await self._wait_for_failure(status)
            if status.replica.started == replica.started:
                status.state = pb.REPLICA_STATE_DOWN
                if time.time() - replica.started > _STABLE_SECONDS:
                    backoff = _FIRST_BACKOFF_SECONDS
                log.warning(f"{replica.name} {cause}, and is being restarted", after_seconds=backoff)
                await self._restart(status, backoff)
                backoff = min(2 * backoff, _LONGEST_BACKOFF_SECONDS)
            status.restarts += 1
            _RESTARTS.labels(replica.role, cause).inc()

    async def _restart(self, status: ReplicaStatus, backoff: float) -> None:
        """Returns once the replica is seen to have started again, whoever did that."""
        failed = status.replica
        await asyncio.sleep(backoff)
        while status.replica.started == failed.started:
            try:
                await asyncio.to_thread(self._backend.restart, failed.name)
            except UnavailableError as error:
                log.error(f"{failed.name} could not be restarted", reason=str(error))
            deadline = time.monotonic() + _LONGEST_BACKOFF_SECONDS
            while status.replica.started == failed.started and time.monotonic() < deadline:
                await asyncio.sleep(_FAST_POLL_SECONDS / 2)

    async def _wait_for_failure(self, status: ReplicaStatus) -> str:
        """Probes a replica until it exits, hangs or stalls, and returns which of `_CAUSES` that was."""
        replica, probe = status.replica, self._probe_for(status.replica)
        startup_seconds: float = _START_SECONDS * (_DOWNLOAD_FACTOR if replica.role == "reward" else 1)
        unresponsive = stalled = pause = 0.0
        stopwatch = None
        while status.replica.running and status.replica.started == replica.started:
            start = time.monotonic()
            stopwatch = stopwatch or Stopwatch(lambda: process_tree(replica.pid) if replica.pid else ())
            result = await probe.check()
            # Capped, so that time for which the orchestrator itself was frozen is not counted.
            elapsed = pause + min(time.monotonic() - start, 3 * PROBE_TIMEOUT_SECONDS)
            if result.alive and result.working:
                stopwatch = None
            else:
                starved = elapsed - stopwatch.lap(elapsed)
                elapsed -= starved
                startup_seconds += starved if startup_seconds else 0
            if result.alive:
                startup_seconds = 0
            if result.serving and result.alive:
                status.state = pb.REPLICA_STATE_SERVING
            elif result.alive or status.state == pb.REPLICA_STATE_SERVING:
                status.state = pb.REPLICA_STATE_UNHEALTHY
            unresponsive = 0 if result.alive else unresponsive + elapsed
            stalled = 0 if result.working else stalled + elapsed
            starting = time.time() - replica.started <= startup_seconds
            if unresponsive >= self._settings.hung_seconds and not starting:
                return "hung"
            if stalled >= _STALL_FACTOR * self._settings.hung_seconds:
                return "stalled"
            pause = _POLL_SECONDS if status.state == pb.REPLICA_STATE_SERVING else _FAST_POLL_SECONDS
            await asyncio.sleep(pause)
        return "ended"
