"""A stack on this machine: an orchestrator as a child process, which starts and watches the rest."""

import contextlib
import importlib.util
import json
import os
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

import psutil

from towerforge.client.orchestrator import list_replicas
from towerforge.errors import InputError, TowerforgeError, UnavailableError
from towerforge.files.disk import write_atomically
from towerforge.processes.child import Child, free_port, python_module
from towerforge.rpc import tokens
from towerforge.rpc.security import own_token, with_token
from towerforge.settings import Settings, to_environment, with_changes
from towerforge.settings.schema import Role
from towerforge.v1 import orchestrator_pb2 as pb

LogRecord = dict[str, Any]

# How long a service that has started may report NOT_SERVING before the stack gives up.
_UNHEALTHY_SECONDS = 6

# For each role, a module that a local stack needs and that a plain install lacks.
EXTRA_MODULES = {
    "orchestrator": "structlog",
    "renderer": "playwright",
    "reward": "lpips",
    "trainer": "tensorboard",
    "gateway": "fastapi",
}


def running_stacks(settings: Settings) -> list[str]:
    """The orchestrator's address for each local stack of this user."""
    addresses = []
    for entry in sorted((settings.data_dir / "stacks").glob("[0-9]*-*:[0-9]*")):
        pid, _, address = entry.name.partition("-")
        if psutil.pid_exists(int(pid)):
            addresses.append(address)
        else:
            entry.unlink(missing_ok=True)
    return addresses


class LocalStack:
    """Inside `with`, every role is serving. `on_log` gets each line that the services write.

    While others still start, `on_serving` gets each replica that serves, and the settings for its clients.
    """

    def __init__(
        self,
        settings: Settings,
        roles: Iterable[Role],
        on_log: Callable[[LogRecord], None] = lambda _: None,
        reward_port: int = 0,
        on_serving: Callable[[pb.Replica, Settings], None] = lambda *_: None,
    ) -> None:
        if not (settings.security.token or tokens.can_store(settings.data_dir)):
            # A generated token could not be stored for clients to find, so they get it in their settings.
            settings = with_changes(settings, [f"security.token={tokens.new_token()}"])
        self.client_settings = settings
        """The settings for the stack's clients."""
        settings = with_token(with_changes(settings, ["security.generated_token="]))
        self.token = own_token(settings)
        port = free_port()
        self.address = f"{settings.server.local_host}:{port}"
        own = [
            "orchestrator.backend=local",
            f"orchestrator.roles=[{','.join(roles)}]",
            f"orchestrator.reward_port={reward_port}",
        ]
        self._settings = with_changes(settings, [*own, f"server.port={port}", "server.metrics_port=0"])
        self._entry: Path | None = None
        self._on_log, self._on_serving = on_log, on_serving
        self._last_error: LogRecord = {"event": "it gave no reason"}
        self._addresses: dict[str, str] = {}

    def __enter__(self) -> Self:
        for role in ("orchestrator", *self._settings.orchestrator.roles):
            if role in EXTRA_MODULES and importlib.util.find_spec(EXTRA_MODULES[role]) is None:
                raise TowerforgeError(
                    f"the {role} is not installed: install Towerforge with its `{role}` extra"
                )
        readable, writable = os.pipe()
        grace = 4 * self._settings.server.stop_seconds
        command = python_module("towerforge_orchestrator")
        self._orchestrator = Child(command, to_environment(self._settings), grace, writable)
        os.close(writable)
        self._reader = threading.Thread(
            target=self._read_logs, args=(readable,), name="stack-logs", daemon=True
        )
        self._reader.start()
        try:
            self._addresses = {
                replica.role: replica.url or replica.address for replica in self._wait_until_serving()
            }
            self._register()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._entry:
            self._entry.unlink(missing_ok=True)
        self._orchestrator.stop()
        self._reader.join(timeout=2)

    def address_of(self, role: Role) -> str:
        """host:port for gRPC; a URL for Redis and the gateway."""
        return self._addresses[role]

    def replicas(self) -> list[pb.Replica]:
        return list_replicas(self.address, self._settings)

    def check(self) -> None:
        """Raises if the stack has ended."""
        if self._orchestrator.exit_status is not None:
            raise self._failure("the orchestrator ended")

    def _wait_until_serving(self) -> list[pb.Replica]:
        # There is no deadline on starting, which may include a download. The watchdog has its own.
        last_starting, announced = time.monotonic(), set()
        while True:
            self.check()
            with contextlib.suppress(UnavailableError):
                replicas = list_replicas(self.address, self._settings, timeout=0.3)
                for replica in replicas:
                    if replica.restarts or replica.state == pb.REPLICA_STATE_DOWN:
                        raise self._failure(f"the {replica.role} did not start")
                waiting = [r for r in replicas if r.state != pb.REPLICA_STATE_SERVING]
                if not waiting:
                    return replicas
                for replica in (r for r in replicas if r not in waiting and r.name not in announced):
                    announced.add(replica.name)
                    self._on_serving(replica, self.client_settings)
                if any(r.state == pb.REPLICA_STATE_STARTING for r in waiting):
                    last_starting = time.monotonic()
                elif time.monotonic() - last_starting > _UNHEALTHY_SECONDS:
                    role, reward = waiting[0].role, self._settings.reward.address
                    needed = f"the reward service at {reward}" if role == "trainer" else "redis.url"
                    raise TowerforgeError(f"the {role} started, but cannot reach {needed}")
            time.sleep(0.05)

    def _failure(self, what: str) -> TowerforgeError:
        self.__exit__()
        bad_input = self._last_error.get("exit_status") == InputError.exit_status
        return (InputError if bad_input else TowerforgeError)(f"{what}: {self._last_error['event']}")

    def _register(self) -> None:
        """Lets `towerforge status` find the stack. An unwritable data folder is ignored."""
        entry = self._settings.data_dir / "stacks" / f"{self._orchestrator.pid}-{self.address}"
        with contextlib.suppress(OSError):
            write_atomically(entry, b"")
            self._entry = entry

    def _read_logs(self, pipe: int) -> None:
        with os.fdopen(pipe, errors="replace") as lines:
            for line in filter(str.strip, lines):
                try:
                    record = {"level": "info", "event": "", **json.loads(line)}
                except (ValueError, TypeError):
                    record = {"level": "output", "event": line.rstrip()}
                if record["level"] in ("critical", "output") and self._last_error.get("level") != "critical":
                    self._last_error = record
                self._on_log(record)
