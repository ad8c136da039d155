"""`make setup`: installs whatever is missing, and says so. With nothing missing, it is silent and quick."""

import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = str(VENV / "bin/python")
SUPPORTED_PYTHONS = ("python3.11", "python3.12", "python3.13", "python3.14")

if TYPE_CHECKING:
    from towerforge import system
else:
    # Towerforge is not installed yet, so this one file of it is loaded by its path.
    _spec = importlib.util.spec_from_file_location("system", ROOT / "services/towerforge/system.py")
    system = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(system)

VENV_MODULE = system.Need(
    "Python's venv module",
    lambda: "yes" if (VENV / "bin/pip").exists() or importlib.util.find_spec("ensurepip") else None,
    dict.fromkeys(("debian", "ubuntu"), f"python3.{sys.version_info.minor}-venv"),
)
CURL = system.Need("curl", lambda: shutil.which("curl"), dict.fromkeys(("debian", "ubuntu"), "curl"))
REQUIRED = (VENV_MODULE, system.NPM, system.REDIS)
# What set-up goes on without when it has no right to install it, and what that costs.
DISPENSABLE = {system.MESA.name: "rendering will be slower", CURL.name: "the tests that call it will fail"}


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 (this script is what finds a Python that is new enough)
        if newer := next(filter(None, map(shutil.which, SUPPORTED_PYTHONS)), None):
            os.execv(newer, [newer, __file__])
        sys.exit("setup: Python 3.11 or newer is needed. Install it, then run: make setup PYTHON=/path/to/it")

    missing = missing_system_packages()
    with ThreadPoolExecutor() as pool:
        installing = pool.submit(install_system_packages, missing)
        # pip uses one core, so the system's packages arrive meanwhile, unless it needs one of them.
        if VENV_MODULE in missing or system.NPM in missing:
            installing.result()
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
            run([PYTHON, "-m", "towerforge_trainer.maps.fetch_weights"])


def missing_system_packages() -> "list[system.Need]":
    """Those to install. Ends with advice if something necessary is missing that cannot be installed here."""
    required = [need for need in REQUIRED if not need.find()]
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
        say(f"installing {names}: {system.as_typed(commands)}")
        return missing
    if any(need.name not in DISPENSABLE for need in missing):
        sys.exit(f"setup: {names} must be installed first. Run:\n\n  {system.as_typed(commands)}\n")
    for need in missing:
        say(f"{need.name} is missing, so {DISPENSABLE[need.name]}")
    say(f"to install {names}: {system.as_typed(commands)}")
    return []


def install_system_packages(missing: "list[system.Need]") -> None:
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
    with step(VENV / ".stamp", "pyproject.toml", "constraints.txt", "package.json") as needed:
        if needed or not (ROOT / "services/towerforge/vendor").is_dir():
            install_python_packages()


def install_python_packages() -> None:
    if not (VENV / "bin/pip").exists():
        say("making the virtual environment .venv")
        run([sys.executable, "-m", "venv", str(VENV)])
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
