"""Fits a skin in a subprocess of the trainer's package, so that nothing here needs torch."""

import importlib.util
import json
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from towerforge.errors import InputError, TowerforgeError
from towerforge.files.disk import naming
from towerforge.processes.child import Child, python_module
from towerforge.settings import Settings, to_environment
from towerforge.skins import views as stored
from towerforge.skins.views import View, Views

Report = Callable[[float, str], None]
"""Gets the share of the work that is done, and a note, such as the PSNR of the rays being learned from."""


class Fitted(NamedTuple):
    file: bytes
    world_to_skin: NDArray[np.float64]
    """From the views' world to that of the skin's mesh."""


def check_installed() -> None:
    if importlib.util.find_spec("torch") is None:
        raise TowerforgeError("fitting a skin needs torch: install Towerforge with its `trainer` extra")


def fit(settings: Settings, views: Sequence[View], resolution: int, steps: int, report: Report) -> Fitted:
    with _job(settings, "fit", views, (resolution, steps), report) as (out, world_to_skin):
        return Fitted(out.read_bytes(), np.array(world_to_skin))


def isolate(settings: Settings, views: Views, report: Report) -> Views:
    """Makes all but the object transparent. The held-out pictures have no part in finding it."""
    learned = len(views.training)
    with _job(settings, "isolate", [*views.training, *views.held_out], [learned], report) as (out, _):
        masked = stored.load(out)
    return Views(masked[:learned], masked[learned:])


@contextmanager
def _job(
    settings: Settings, name: str, views: Sequence[View], numbers: Sequence[int], report: Report
) -> Iterator[tuple[Path, Any]]:
    """Yields the file that the job wrote, and its result."""
    last: dict[str, Any] = {"error": "it gave no reason"}
    with tempfile.TemporaryDirectory(prefix="skin-") as scratch, ExitStack() as resources:
        with naming(given := Path(scratch) / "views.npz"):
            stored.save(views, given)
        out = Path(scratch) / "result.npz"
        command = [*python_module("towerforge_trainer.skins"), *map(str, (name, given, out, *numbers))]
        readable, writable = os.pipe()
        lines = resources.enter_context(os.fdopen(readable, errors="replace"))
        with os.fdopen(writable):
            resources.callback(Child(command, to_environment(settings), 0, writable).stop)
        for line in lines:
            last = json.loads(line) if line.startswith('{"') else {"error": line.strip()}
            if "done" in last:
                report(last["done"], last["note"])
            elif "result" in last:
                yield out, last["result"]
                return
            elif "bad_input" in last:
                raise InputError(last["bad_input"])
    raise TowerforgeError(f"fitting failed: {last.get('error', 'its process ended; is it short of memory?')}")
