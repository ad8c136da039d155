"""Runs the web server under `run_service`, which adds health checks and metrics."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import structlog
import uvicorn

from towerforge.errors import InputError, TowerforgeError
from towerforge.rpc.serving import Service, published_token
from towerforge.settings import Settings
from towerforge.settings.kits import kit_of
from towerforge_gateway.app import make_app
from towerforge_gateway.upstream import Upstream

log = structlog.get_logger()


class _Server(uvicorn.Server):
    def capture_signals(self) -> contextlib.nullcontext[None]:  # type: ignore[override]
        """`run_service` handles the signals."""
        return contextlib.nullcontext()


@asynccontextmanager
async def open_gateway(settings: Settings, port: int) -> AsyncIterator[Service]:
    if settings.reward.address is None:
        raise InputError("the gateway needs reward.address")
    kit_of(settings)
    async with AsyncExitStack() as resources:
        upstream = Upstream(settings, settings.reward.address, resources)
        listener = resources.enter_context(_listen(settings.server.host, settings.gateway.port))
        resources.enter_context(published_token(settings, listener.getsockname()[1]))
        tls = settings.security.tls_dir
        config = uvicorn.Config(
            make_app(settings, upstream),
            ssl_certfile=tls and tls / "server.pem",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
            # Longer than clients keep an idle connection, or one could be closed just as a request is sent.
            timeout_keep_alive=75,
        )
        server, stopped = _Server(config), asyncio.Event()

        async def serve() -> None:
            log.info("serving HTTP", port=listener.getsockname()[1])
            await server.serve([listener])
            stopped.set()

        async def healthy() -> bool:
            return server.started

        async def shutdown() -> None:
            server.should_exit = True
            await stopped.wait()

        yield Service([], healthy, [serve], shutdown)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise TowerforgeError(
            f"cannot listen on {host} port {port}: {error.strerror}. See gateway.port"
        ) from None
    # Accepted sockets inherit this. Without it, a reply's body waits 40 ms after its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
