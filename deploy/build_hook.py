"""Hatchling hook that puts the pinned three.js into the package, and fails the build without it."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

VENDOR = "services/towerforge/vendor/three"
THREE_PARTS = (
    "LICENSE",
    "build/three.core.js",
    "build/three.module.js",
    "examples/jsm",
    "package.json",
)


class ThreeHook(BuildHookInterface):  # type: ignore[type-arg]
    """Takes three.js from the sdist's own copy, else from node_modules, else through npm."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        if self.target_name == "wheel":
            # Hatchling itself would build a wheel that silently lacks the package.
            for package in self.build_config.packages:
                if not (root / package).is_dir():
                    raise RuntimeError(f"the source folder {package} is missing")

        pinned = json.loads((root / "package.json").read_text())["dependencies"]["three"]
        if _is_three(root / VENDOR, pinned):
            return
        with tempfile.TemporaryDirectory() as scratch:
            source = root / "node_modules/three"
            if not _is_three(source, pinned):
                source = _fetch(root, Path(scratch), pinned)
            shutil.rmtree(root / VENDOR, ignore_errors=True)
            for name in THREE_PARTS:
                (root / VENDOR / name).parent.mkdir(parents=True, exist_ok=True)
                copy = shutil.copytree if (source / name).is_dir() else shutil.copyfile
                copy(source / name, root / VENDOR / name)


def _is_three(folder: Path, version: str) -> bool:
    if not all((folder / name).exists() for name in (*THREE_PARTS, "examples/jsm/Addons.js")):
        return False
    return bool(json.loads((folder / "package.json").read_text())["version"] == version)


def _fetch(root: Path, scratch: Path, version: str) -> Path:
    missing = f"three.js {version} is missing, and the renderer cannot work without it"
    npm = shutil.which("npm")
    if npm is None:
        raise RuntimeError(f"{missing}: install Node.js with npm, then build again")
    for name in ("package.json", "package-lock.json"):
        shutil.copy(root / name, scratch)
    command = [npm, "ci", "--omit=dev", "--ignore-scripts"]
    result = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
    if result.returncode:
        raise RuntimeError(f"{missing}: `npm ci` failed\n{result.stderr}")
    return scratch / "node_modules/three"
