"""The frozen set of tasks, and its reward. Neither may change: a change is a new set under a new name."""

import gzip
import json
from functools import cache
from pathlib import Path

from towerforge.client import ScoreOptions
from towerforge.errors import InputError
from towerforge.freeform.task import Task, Tasks

NAME = "bench-v1"
FILE = Path(__file__).with_name(f"{NAME}.jsonl.gz")

# No term has a network, so every machine can compute it, and no weight is left to the service's settings.
_WEIGHTS = {"match": 2.55, "ssim": 0.15, "color": 0.15}
REWARD: ScoreOptions = {
    "terms": list(_WEIGHTS),
    "weights": _WEIGHTS,
    "hidden_views": 2,
    "size": 128,
    "deterministic": True,
    "fingerprint": "a70ef7695c35",
}


@cache
def tasks() -> Tasks:
    """Any first ten have each kind and grade once."""
    found = (Task(**json.loads(line)) for line in gzip.decompress(FILE.read_bytes()).splitlines())
    return {task.name: task for task in found}


def equals(other: Tasks) -> bool:
    """Whether they are these tasks, as in the folder that `towerforge dataset` writes of them."""
    try:
        return set(other) == set(tasks()) and all(other[name] == task for name, task in tasks().items())
    except InputError:
        return False
