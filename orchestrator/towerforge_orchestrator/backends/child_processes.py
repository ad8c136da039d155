"""Replicas as child processes on free loopback ports, with a private Redis."""

import itertools
import tempfile
import threading
import time
from pathlib import Path

from towerforge.errors import TowerforgeError
from towerforge.processes.child import Child, free_port, python_module
from towerforge.processes.system import find_redis
from towerforge.rpc import security
from towerforge.settings import Settings, to_environment, with_changes
from towerforge_orchestrator.backends.base import Replica
from towerforge_orchestrator.redis_acl import ensure_renderer_user

# Each role is stopped while those it depends on still answer.
_STOP_ORDER = ("gateway", "trainer", "reward", "renderer", "redis")


class _Process:
    """A replica's child process. Its ports stay the same across restarts."""

    def __init__(self, role: str, command: list[str], settings: Settings, added: bool = False) -> None:
        self.role = role
        self._command = command
        self._settings = settings
        self._added = added
        self.start()

    def start(self) -> None:
        self.child = Child(
            self._command, to_environment(self._settings), self._settings.server.stop_seconds + 2
        )
        self._started = time.time()

    def describe(self, name: str) -> Replica:
        settings, server, running = self._settings, self._settings.server, self.child.exit_status is None
        addresses = [f"{server.local_host}:{port}" for port in (server.port, server.metrics_port)]
        address, metrics = (settings.redis.url or "", "") if self.role == "redis" else addresses
        scheme = "https" if settings.security.tls_dir else "http"
        url = f"{scheme}://{server.local_host}:{settings.gateway.port}" if self.role == "gateway" else ""
        return Replica(
            name, self.role, running, self._started, address, metrics, self.child.pid, self._added, url
        )


class LocalBackend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        """With the addresses and secrets of what was started here filled in."""
        self._processes: dict[str, _Process] = {}
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()
        self._folder = tempfile.TemporaryDirectory(prefix="tf-")
        roles = settings.orchestrator.roles
        self._own_redis = "redis" in roles and settings.redis.url is None
        if self._own_redis:
            self._add_redis()
        for _ in range(settings.renderer.replicas if "renderer" in roles else 0):
            renderer = self._add_renderer(added=False)
            if "reward" not in roles and not settings.reward.address:
                self.settings = with_changes(self.settings, [f"renderer.address={renderer.address}"])
        for role in ("reward", "trainer"):
            if role in roles:
                address = self._add_service(role, role, self.settings).address
                self.settings = with_changes(self.settings, [f"{role}.address={address}"])
        if "gateway" in roles:
            own = [
                f"gateway.port={settings.gateway.port or free_port()}",
                f"orchestrator.address={settings.server.local_host}:{settings.server.port}",
            ]
            self._add_service("gateway", "gateway", with_changes(self.settings, own))

    def replicas(self) -> list[Replica]:
        return [process.describe(name) for name, process in list(self._processes.items())]

    def restart(self, name: str) -> None:
        with self._lock:
            if process := self._processes.get(name):
                process.child.kill()
                if process.role == "renderer":
                    self._ensure_redis_user()
                process.start()

    def add_renderer(self) -> None:
        with self._lock:
            self._add_renderer(added=True)

    def remove(self, name: str) -> None:
        with self._lock:
            process = self._processes.pop(name)
        process.child.stop()

    def close(self) -> None:
        with self._lock:
            for process in sorted(self._processes.values(), key=lambda each: _STOP_ORDER.index(each.role)):
                process.child.stop()
            self._processes.clear()
        self._folder.cleanup()

    def _add_redis(self) -> None:
        if (program := find_redis()) is None:
            raise TowerforgeError(
                "no redis-server 7 or newer is on PATH; `towerforge doctor` says how to get it"
            )
        folder = Path(self._folder.name)
        socket, configuration = folder / "redis.sock", folder / "redis.conf"
        self.settings = security.with_own_redis(with_changes(self.settings, [f"redis.url=unix://{socket}"]))
        configuration.write_text(security.redis_configuration(self.settings))
        options = ["--port", "0", "--unixsocket", str(socket), "--unixsocketperm", "700"]
        options += ["--dir", str(folder), "--loglevel", "warning"]
        self._processes["redis"] = _Process("redis", [program, str(configuration), *options], self.settings)

    def _add_renderer(self, added: bool) -> Replica:
        self._ensure_redis_user()
        settings = security.for_renderers(self.settings)
        return self._add_service(f"renderer-{next(self._numbers)}", "renderer", settings, added)

    def _ensure_redis_user(self) -> None:
        if self.settings.redis.url and not self._own_redis:
            ensure_renderer_user(self.settings)

    def _add_service(self, name: str, role: str, settings: Settings, added: bool = False) -> Replica:
        port = (settings.orchestrator.reward_port if role == "reward" else 0) or free_port()
        settings = with_changes(settings, [f"server.port={port}", f"server.metrics_port={free_port()}"])
        self._processes[name] = _Process(role, python_module(f"towerforge_{role}"), settings, added)
        return self._processes[name].describe(name)
