"""`towerforge up` and `towerforge status`."""

import random
import signal
import socket
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from towerforge.cli.arguments import options
from towerforge.cli.terminal import output
from towerforge.errors import NotFoundError, TowerforgeError, UnavailableError

if TYPE_CHECKING:
    from towerforge.settings import Settings

_COLUMNS = ("name", "state", "address", "metrics", "pid", "restarts")
_CALLED = ("reward", "gateway")
_STUDIO_PORTS = range(17_000, 18_000)


def up(sources: options.SettingSources, as_json: options.Json = False) -> None:
    """Run all services on this machine until Ctrl-C."""
    from towerforge.cli.setup import services
    from towerforge.client.orchestrator import replica_data
    from towerforge.processes.stack import LogRecord
    from towerforge.settings import with_changes

    def log(record: LogRecord) -> None:
        if record["level"] in ("debug", "info") and not record.get("notice"):
            details = (
                f"{k}={v}" for k, v in record.items() if k not in ("level", "service", "event", "time")
            )
            output.messages.print(record.get("service", ""), record["event"], *details, style="dim")

    settings = sources.for_stack()
    if (port := settings.orchestrator.reward_port) and not _is_free(port):
        raise TowerforgeError(f"orchestrator.reward_port: port {port} is in use")
    if "gateway" in settings.orchestrator.roles and not settings.gateway.port:
        settings = with_changes(settings, [f"gateway.port={_studio_port(settings)}"])
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        services.local_stack(settings, settings.orchestrator.roles, log, port) as stack,
    ):
        rows = list(map(replica_data, stack.replicas()))
        reward, gateway = (next((r["address"] for r in rows if r["role"] == role), None) for role in _CALLED)
        # A browser sends no fragment. A token that was given outlasts the stack, so it is never printed.
        studio = gateway and (gateway if settings.security.token else f"{gateway}/#token={stack.token}")
        if as_json:
            addresses = {
                "server": reward,
                "gateway": gateway,
                "studio": studio,
                "orchestrator": stack.address,
            }
            output.print_json({**addresses, "replicas": rows})
        else:
            _print_rows(rows)
            output.results.print(
                f"\nReady. Other commands use it with --server {reward}" if reward else "\nReady."
            )
            if gateway:
                output.results.print(f"The studio is at {studio}")
                output.results.print(f"The HTTP API is at {gateway} (/openapi.json)")
            output.results.print("Other tools need its token, which `towerforge token` shows")
        while True:
            stack.check()
            time.sleep(0.5)


def status(
    sources: options.SettingSources,
    server: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="An orchestrator, or any one service. Default: local stacks."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Show the health of running services. Exits with 1 unless all are serving."""
    from towerforge.client.orchestrator import list_replicas, replica_data
    from towerforge.processes.stack import running_stacks

    settings = sources.load()
    stacks = {server: _ask(server, settings)} if server else {}
    for address in () if server else running_stacks(settings):
        with suppress(UnavailableError):
            stacks[address] = list(map(replica_data, list_replicas(address, settings)))

    if as_json:
        output.print_json([{"address": address, "replicas": rows} for address, rows in stacks.items()])
    else:
        for address, rows in stacks.items():
            output.results.print(f"As seen from {address}")
            _print_rows(rows)
    if not stacks:
        raise TowerforgeError("no stack is running; `towerforge up` starts one")
    if any(row["state"] != "serving" for rows in stacks.values() for row in rows):
        raise typer.Exit(1)


def _studio_port(settings: "Settings") -> int:
    """The one that the studio first had with this data folder, so that saved links open."""
    from towerforge.files.disk import write_atomically

    file, kept = settings.data_dir / "studio-port", None
    with suppress(OSError, ValueError):
        kept = int(file.read_text())
    if kept and _is_free(kept):
        return kept
    # Below the ports that the system hands out, one of which may be in use by chance at the next start.
    port = next(port for port in random.sample(_STUDIO_PORTS, len(_STUDIO_PORTS)) if _is_free(port))
    if kept:
        output.notify("warning", f"the studio's usual port {kept} is in use, so saved links need port {port}")
    else:
        with suppress(OSError):
            write_atomically(file, str(port))
    return port


def _is_free(port: int) -> bool:
    with suppress(OSError, OverflowError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


def _ask(address: str, settings: "Settings") -> list[dict[str, Any]]:
    from grpc_health.v1 import health_pb2, health_pb2_grpc

    from towerforge.client.connection import Connection
    from towerforge.client.orchestrator import list_replicas, replica_data
    from towerforge.rpc.security import Access

    def serving(service: str) -> bool:
        request = health_pb2.HealthCheckRequest(service=service)
        reply = connection.unary(health.Check, request)
        return bool(reply.status == health_pb2.HealthCheckResponse.SERVING)

    with Connection(address, Access.to_services(settings), timeout=3) as connection:
        health = health_pb2_grpc.HealthStub(connection.channel)
        try:
            serving("towerforge.v1.OrchestratorService")
        except NotFoundError:
            return [
                {"name": "server", "state": "serving" if serving("") else "unhealthy", "address": address}
            ]
    return list(map(replica_data, list_replicas(address, settings)))


def _print_rows(rows: list[dict[str, Any]]) -> None:
    columns = [column for column in _COLUMNS if any(row.get(column) not in (None, "") for row in rows)]
    # A socket's long URL would push the table past a terminal's width, and is of no use to callers.
    shown = [
        row | {"address": "private socket"} if row["address"].startswith("unix:") else row for row in rows
    ]
    output.print_table(columns, ([row[column] for column in columns] for row in shown))
