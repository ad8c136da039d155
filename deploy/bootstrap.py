"""`make setup`: installs whatever is missing, and says so. With nothing missing, it is silent and quick."""

import hashlib
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
COMPILED = ("services/towerforge", "trainer")
"""The folders that have functions for numba."""
PYTHON = str(VENV / "bin/python")
# What the pinned packages have wheels for. torch and torchvision set all but the oldest Python.
MINOR_VERSIONS, EXCLUDED_VERSION = range(11, 15), [3, 14, 1]
OLDEST_MACOS, OLDEST_GLIBC = [14], [2, 28]
DESCRIBE = """import importlib.util, json, os, platform, sys, sysconfig
print(json.dumps([
    sys.version_info[:3], platform.python_implementation(), bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
    sys.platform, platform.machine(), platform.mac_ver()[0] or platform.libc_ver()[1],
    os.path.realpath(sys.base_prefix), bool(importlib.util.find_spec("pip")),
]))"""

if TYPE_CHECKING:
    from towerforge.processes import system
else:
    # Towerforge is not installed yet, so this one file of it is loaded by its path.
    _spec = importlib.util.spec_from_file_location("system", ROOT / "services/towerforge/processes/system.py")
    system = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(system)

VENV_MODULE = system.Dependency(
    "Python's venv module",
    lambda: "yes" if importlib.util.find_spec("ensurepip") else None,
    dict.fromkeys(("debian", "ubuntu"), f"python3.{sys.version_info.minor}-venv"),
)
CURL = system.Dependency("curl", lambda: shutil.which("curl"), dict.fromkeys(("debian", "ubuntu"), "curl"))
REQUIRED = (system.NPM, system.REDIS)
# What set-up goes on without when it has no right to install it, and what that costs.
DISPENSABLE = {system.MESA.name: "rendering will be slower", CURL.name: "the tests that call it will fail"}


class Interpreter(NamedTuple):
    version: "list[int]"
    implementation: str
    free_threaded: bool
    platform: str
    machine: str
    release: str
    """Of macOS, or of glibc."""
    home: str
    has_pip: bool


def main() -> None:
    # make passes PYTHON on only if the user has set it.
    stale = staleness(VENV, sys.executable if "PYTHON" in os.environ else None)
    if stale:
        choose_python()
    missing = missing_system_packages((VENV_MODULE, *REQUIRED) if stale else REQUIRED)
    with ThreadPoolExecutor() as pool:
        installing = pool.submit(install_system_packages, missing)
        # pip uses one core, so the system's packages arrive meanwhile, unless it needs one of them.
        if VENV_MODULE in missing or system.NPM in missing:
            installing.result()
        if stale:
            say(f"making the virtual environment .venv, since {stale}")
            run([sys.executable, "-m", "venv", "--clear", str(VENV)])
        install_project_packages()
        installing.result()
    if not system.find_browser() and not os.environ.get("TOWERFORGE_RENDERER__BROWSER"):
        with step(VENV / ".stamp-browser", "constraints.txt") as needed:
            if needed:
                install_playwrights_browser()
    with step(VENV / ".stamp-weights", "constraints.txt") as needed:
        if needed:
            say("downloading the reward's and the map reader's weights, unless they are cached")
            run([PYTHON, "-m", "towerforge_reward.fetch_weights"])
            run([PYTHON, "-m", "towerforge_trainer.tasks.map.fetch_weights"])
    sources = sorted(
        str(path.relative_to(ROOT)) for folder in COMPILED for path in (ROOT / folder).rglob("*.py")
    )
    compiled = [name for name in sources if b"@njit" in (ROOT / name).read_bytes()]
    with step(VENV / ".stamp-search", "constraints.txt", *compiled) as needed:
        if needed:
            # numba keeps a function's code when one that it calls in another file has changed or moved.
            for cached in (path for folder in COMPILED for path in (ROOT / folder).rglob("*.nb[ci]")):
                cached.unlink()
            say("compiling the model agent's search")
            run([PYTHON, "-m", "towerforge_trainer.tasks.model.search.precompile"])


def choose_python() -> None:
    """Returns if this Python will do. Otherwise starts again under another, unless the user chose it."""
    if not (problem := unfitness(describe(sys.executable))):
        return
    names = [] if "PYTHON" in os.environ else [f"python3.{minor}" for minor in MINOR_VERSIONS]
    for other in filter(None, map(shutil.which, names)):
        if not unfitness(describe(other)):
            os.execv(other, [other, __file__])
    sys.exit(f"setup: {sys.executable} will not do: {problem}")


def describe(python: str) -> "Interpreter | None":
    """None if it does not run."""
    # Without this variable, macOS tells programs from older toolchains that it is 10.16.
    environment = {**os.environ, "SYSTEM_VERSION_COMPAT": "0"}
    try:
        result = subprocess.run(
            [python, "-I", "-c", DESCRIBE], capture_output=True, check=True, env=environment
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return Interpreter(*json.loads(result.stdout))


def unfitness(python: "Interpreter | None") -> "str | None":
    """Why the pinned packages cannot be installed for it, and the remedy."""
    if not python:
        return "it does not run"
    release = [int(part) for part in python.release.split(".")[:2] if part.isdigit()]
    docker = "run Towerforge with `docker compose up`"
    if python.platform == "darwin":
        if python.machine != "arm64":
            return f"torch has no build for Intel Macs. Use an arm64 Python on Apple silicon, or {docker}"
        if release < OLDEST_MACOS:
            return f"torch needs macOS 14 or newer, and this is {python.release}. Update it, or {docker}"
    elif python.platform != "linux" or python.machine not in ("x86_64", "aarch64"):
        return f"it is for {python.platform} on {python.machine}. Use macOS, or Linux on x86_64 or aarch64"
    elif release < OLDEST_GLIBC:
        return f"torch needs glibc 2.28 or newer, and this system has {python.release or 'none'}; {docker}"
    usual = python.implementation == "CPython" and not python.free_threaded
    if not usual or python.version[1] not in MINOR_VERSIONS or python.version == EXCLUDED_VERSION:
        kind = "free-threaded Python" if python.free_threaded else python.implementation
        return (
            f"it is {kind} {'.'.join(map(str, python.version))}, and the pinned packages need CPython "
            "3.11 to 3.14, other than 3.14.1. Install one, then run: make setup PYTHON=/path/to/it"
        )
    return None


def staleness(venv: Path, wanted: "str | None") -> "str | None":
    """Why a virtual environment must be made anew. `wanted` is the Python that the user asked for."""
    if not venv.exists():
        return "there is none"
    python, pip = describe(str(venv / "bin/python")), venv / "bin/pip"
    if not (python and python.has_pip and pip.exists()):
        return "the one there is incomplete, or its Python has changed or gone"
    if unfitness(python):
        return "the pinned packages do not support the Python of the one there"
    # Its commands name their Python by its whole path.
    if bytes(venv.resolve() / "bin/python") not in pip.read_bytes():
        return "the one there was made in another folder"
    other = describe(wanted) if wanted else python
    if not other or (other.home, other.version) != (python.home, python.version):
        return f"the one there has another Python than {wanted}"
    return None


def missing_system_packages(needs: "Sequence[system.Dependency]") -> "list[system.Dependency]":
    """Those to install. Ends with advice if something necessary is missing that cannot be installed here."""
    required = [need for need in needs if not need.find()]
    if unknown := [need.name for need in required if system.distribution() not in need.packages]:
        sys.exit(
            f"setup: install {', '.join(unknown)} with your system's package manager, then run this again"
        )
    # Playwright's own browser stands in for Chromium, and SwiftShader for Mesa.
    offered = (system.CHROMIUM, system.MESA, system.LIBATOMIC, CURL)
    wanted = [need for need in offered if system.distribution() in need.packages and not need.find()]
    if os.environ.get("TOWERFORGE_RENDERER__BROWSER"):
        wanted = [need for need in wanted if need is not system.CHROMIUM]
    if not (missing := required + wanted):
        return []

    names, commands = ", ".join(need.name for need in missing), system.install_commands(missing)
    if installers_prefix(commands) is not None:
        say(f"installing {names}: {system.as_shell_line(commands)}")
        return missing
    if any(need.name not in DISPENSABLE for need in missing):
        sys.exit(f"setup: {names} must be installed first. Run:\n\n  {system.as_shell_line(commands)}\n")
    for need in missing:
        say(f"{need.name} is missing, so {DISPENSABLE[need.name]}")
    say(f"to install {names}: {system.as_shell_line(commands)}")
    return []


def install_system_packages(missing: "list[system.Dependency]") -> None:
    if not missing:
        return
    commands = system.install_commands(missing)
    prefix = installers_prefix(commands) or []
    for command in commands:
        run([*prefix, "env", "DEBIAN_FRONTEND=noninteractive", *command], quiet=True)
    if too_old := [need.name for need in REQUIRED if not need.find()]:
        sys.exit(f"setup: this system's packages do not provide {', '.join(too_old)}; install it by hand")


def installers_prefix(commands: Sequence[Sequence[str]]) -> "list[str] | None":
    return [] if commands[0][0] == "brew" else as_root()


def install_project_packages() -> None:
    with step(ROOT / "node_modules/.stamp", "package.json", "package-lock.json") as needed:
        if needed:
            say("installing three.js and the JavaScript and proto linters into node_modules")
            run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"])
    libraries = sorted(str(file) for file in (ROOT / "renderer_svc/libraries").glob("*.js*"))
    vendored = ("services/towerforge/vendor", "renderer_svc/towerforge_renderer/vendor")
    with step(
        VENV / ".stamp", "pyproject.toml", "constraints.txt", "package-lock.json", *libraries
    ) as needed:
        if needed or not all((ROOT / folder).is_dir() for folder in vendored):
            install_python_packages()


def install_python_packages() -> None:
    say("installing the pinned Python packages into .venv; torch is large, so this takes minutes")
    options = ["--no-compile", "--constraint", "constraints.txt", "--editable", ".[dev]"]
    run([PYTHON, "-m", "pip", "install", *options], quiet=True)
    # pip would compile on one core. A few files are for other versions of Python, so failures are ignored.
    folders = [
        VENV / "lib",
        ROOT / "services",
        *(path.parent for path in ROOT.glob("*/towerforge_*/__init__.py")),
    ]
    compiling = [
        PYTHON,
        "-m",
        "compileall",
        "-qq",
        "-j0",
        "-x",
        "/(tests?|transformers/models)/",
        *map(str, folders),
    ]
    subprocess.run(compiling, stderr=subprocess.DEVNULL)


def install_playwrights_browser() -> None:
    say("no Chromium is on PATH, so downloading Playwright's own")
    run([PYTHON, "-m", "playwright", "install", "--only-shell", "chromium"])
    if system.distribution() == "ubuntu":
        libraries = [PYTHON, "-m", "playwright", "install-deps", "chromium-headless-shell"]
        if (prefix := as_root()) is None:
            say(f"if the browser lacks libraries, run: sudo {' '.join(libraries)}")
        else:
            say("installing the libraries that it needs")
            run([*prefix, *libraries], quiet=True)


def as_root() -> "list[str] | None":
    """What to put before a command to run it as root without a password, or None if nothing will."""
    if os.geteuid() == 0:
        return []
    if shutil.which("sudo") and not subprocess.run(["sudo", "-n", "true"], capture_output=True).returncode:
        return ["sudo", "-n"]
    return None


@contextmanager
def step(stamp: Path, *inputs: str) -> Iterator[bool]:
    """Whether a step is needed: it has not succeeded since these files changed, or the checkout moved."""
    digest = hashlib.sha256(bytes(ROOT) + b"".join((ROOT / name).read_bytes() for name in inputs)).hexdigest()
    yield not stamp.exists() or stamp.read_text() != digest
    stamp.write_text(digest)


def say(message: str) -> None:
    print(f"setup: {message}", flush=True)


def run(command: Sequence[str], quiet: bool = False) -> None:
    """A quiet command's output is shown only if it fails."""
    capture = subprocess.PIPE if quiet else None
    try:
        result = subprocess.run(command, cwd=ROOT, stdout=capture, stderr=subprocess.STDOUT, text=True)
    except FileNotFoundError:
        sys.exit(f"setup: {command[0]} is not installed")
    if result.returncode:
        sys.exit(f"{(result.stdout or '')[-4000:]}\nsetup: this failed: {' '.join(command)}")


if __name__ == "__main__":
    main()
