"""Hatchling hook that puts the pinned JavaScript libraries into the package, and fails without them."""

import runpy
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

VENDOR = "services/towerforge/vendor"


class VendorHook(BuildHookInterface):  # type: ignore[type-arg]
    """Takes them from the sdist's own copy, else from node_modules, else through npm."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        if self.target_name == "wheel":
            # Hatchling itself would build a wheel that silently lacks the package.
            for package in self.build_config.packages:
                if not (root / package).is_dir():
                    raise RuntimeError(f"the source folder {package} is missing")

        script = runpy.run_path(str(root / "deploy/vendor.py"))
        holds, pins = script["holds"], script["pins"](root)
        if (root / VENDOR / script["IMPORTS"]).is_file() and holds(root / VENDOR, pins):
            return
        with tempfile.TemporaryDirectory() as scratch:
            project = root if holds(root / "node_modules", pins) else _fetch(root, Path(scratch))
            script["vendor"](project, root / VENDOR)


def _fetch(root: Path, scratch: Path) -> Path:
    missing = "three.js and the studio's libraries are missing, and Towerforge cannot work without them"
    npm = shutil.which("npm")
    if npm is None:
        raise RuntimeError(f"{missing}: install Node.js with npm, then build again")
    for name in ("package.json", "package-lock.json"):
        shutil.copy(root / name, scratch)
    command = [npm, "ci", "--omit=dev", "--ignore-scripts"]
    result = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
    if result.returncode:
        raise RuntimeError(f"{missing}: `npm ci` failed\n{result.stderr}")
    return scratch
