"""`towerforge doctor`."""

import importlib.util
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

import typer

from towerforge.cli.arguments import options
from towerforge.cli.terminal import output
from towerforge.errors import ConflictError, TowerforgeError
from towerforge.processes import system

if TYPE_CHECKING:
    from towerforge.processes.stack import LocalStack, LogRecord
    from towerforge.settings import Settings
    from towerforge.settings.schema import Role


class Finding(NamedTuple):
    check: str
    status: Literal["ok", "warning", "missing"]
    detail: str
    fix: str = ""


def doctor(sources: options.SettingSources, as_json: options.Json = False) -> None:
    """Try everything that the services need, and say how to get what is missing."""
    from towerforge.settings.kits import kit_of

    kit_of(settings := sources.load())
    with output.messages.status("Checking"):
        findings = [*_packages(), _redis(), *_renderer(settings), *_reward(settings)]
    if as_json:
        output.print_json([finding._asdict() for finding in findings])
    else:
        for finding in findings:
            output.results.print(f"{finding.status:<8} {finding.check:<9} {finding.detail}")
            if finding.fix:
                output.results.print(f"{'':<18} to fix: {finding.fix}")
    if any(finding.status == "missing" for finding in findings):
        raise typer.Exit(1)


def _packages() -> Iterator[Finding]:
    from towerforge.processes.stack import EXTRA_MODULES

    if missing := [extra for extra, module in EXTRA_MODULES.items() if not importlib.util.find_spec(module)]:
        fix = f'in the Towerforge checkout: pip install ".[{",".join(missing)}]"'
        yield Finding("packages", "missing", f"extras not installed: {', '.join(missing)}", fix)
    else:
        yield Finding("packages", "ok", "all services are installed")


def _redis() -> Finding:
    if path := system.find_redis():
        return Finding("redis", "ok", path)
    fix = _how_to_get(system.REDIS) or "install Redis 7"
    return Finding("redis", "missing", "no redis-server 7 or newer is on PATH", fix)


def _renderer(settings: "Settings") -> Iterator[Finding]:
    try:
        records = _start(settings, "renderer", _run_a_program)
    except ConflictError as error:
        problem, _, fix = str(error).partition("; ")
        yield Finding("sandbox", "missing", problem, fix)
        return
    except TowerforgeError as error:
        install = f"{sys.executable} -m playwright install --with-deps --only-shell chromium"
        fix = _how_to_get(system.CHROMIUM) or install
        yield Finding("renderer", "missing", str(error), fix)
        return
    device = next(record for record in records if "device" in record)
    if device["backend"] == "swiftshader" and sys.platform == "linux" and not system.find_mesa():
        yield Finding(
            "renderer", "warning", "draws with SwiftShader; Mesa is faster", _how_to_get(system.MESA)
        )
    else:
        yield Finding("renderer", "ok", f"{device['backend']}: {device['device']}")
    yield _sandbox(next(record for record in records if "confined" in record))


def _run_a_program(stack: "LocalStack", settings: "Settings") -> None:
    from towerforge.client.configured import client_of

    with client_of(stack.address_of("renderer"), settings, renderer=True) as client:
        # The function keeps it out of the data lane, which needs no sandbox.
        (render,) = client.render(["(() => scene.add(new THREE.Mesh(new THREE.BoxGeometry())))();"], size=16)
    if render.error:
        raise render.error


def _sandbox(record: "LogRecord") -> Finding:
    if not (record["confined"] and record["graphics_confined"]):
        what = "shaders" if record["confined"] else "programs"
        detail = f"{what} run unconfined, as renderer.allow_unconfined permits"
        return Finding("sandbox", "warning", detail, "see Chromium's sandbox in docs/security.md")
    cache = "" if record["shader_cache"] else "; there is no shader cache, so pages are slower"
    return Finding("sandbox", "ok", f"programs and their shaders are confined{cache}")


def _reward(settings: "Settings") -> Iterator[Finding]:
    try:
        records = _start(settings, "reward")
    except TowerforgeError as error:
        yield Finding("reward", "missing", str(error))
        return
    ready = next(record for record in records if "weights" in record)
    yield Finding("reward", "ok", f"{', '.join(ready['weights'])} on {ready['device']}")
    yield from (
        Finding("reward", "warning", record["event"]) for record in records if record["level"] == "warning"
    )


def _start(
    settings: "Settings", role: "Role", use: Callable[["LocalStack", "Settings"], None] = lambda *_: None
) -> list["LogRecord"]:
    """Starts one service alone, uses it, stops it, and returns its log."""
    from towerforge.processes.stack import LocalStack
    from towerforge.settings import with_changes

    records: list[LogRecord] = []
    with LocalStack(
        with_changes(settings, ["log.level=info", "redis.url="]), [role], records.append
    ) as stack:
        use(stack, stack.client_settings)
    return records


def _how_to_get(need: system.Dependency) -> str:
    return system.as_shell_line(system.install_commands([need]))
