"""Runs in the test's own process, which is much quicker than starting a trainer."""

import json
import threading
from contextlib import closing, contextmanager

import torch

from tests.support.services import settings_with
from towerforge.settings import with_changes
from towerforge.stores.connection import connect
from towerforge.stores.replay import ReplayStore
from towerforge.v1.replay_pb2 import Memory
from towerforge_trainer.runs.folder import RunFolder
from towerforge_trainer.runs.live_settings import weights_in
from towerforge_trainer.runs.run import Run
from towerforge_trainer.training import checkpoints
from towerforge_trainer.training.plugins import trusted_by

CPU = torch.device("cpu")
BRIEF = [
    "training.warm_start.steps=0",
    "training.warm_start.levels=2",
    "training.rl.steps=2",
    "training.rl.batch_size=2",
    "training.rl.group_size=2",
    "training.evaluation.levels=2",
    "training.evaluation.points=1",
    "training.evaluation.validation_levels=2",
]


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text())


def saved_episodes(folder):
    """The replay in a run's latest checkpoint."""
    return Memory.FromString(checkpoints.load_latest(folder / "checkpoints").replay).episodes


@contextmanager
def replay_of(stack):
    with connect(settings_with(f"redis.url={stack.address_of('redis')}")) as redis:
        yield ReplayStore(redis, 64 << 20)


def run_in(path, *changes, base=None, device=CPU):
    settings = with_changes(base or settings_with(), [*BRIEF, *changes])
    return Run(
        RunFolder(path.parent, path.name),
        settings,
        trusted_by(settings),
        device,
        weights_in(settings, changes),
    )


def train(run, client, store):
    assert run.train(client, store, threading.Event())
    return run


def steps_of(run, client, store):
    return closing(run.steps(client, store, threading.Event()))
