"""Keeps `curves.json` and `episodes.json` up to date while a run trains."""

import hashlib
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from towerforge.errors import InputError
from towerforge.files.disk import write_atomically
from towerforge.stores.run_status import Curves, EpisodeSample, EpisodeSamples, Measurement, RewardCurve
from towerforge_trainer.runs.folder import RunFolder
from towerforge_trainer.training.progress import Progress
from towerforge_trainer.training.task import Task

_SECONDS_BETWEEN = 2
_OF_EACH_KIND = 8
_SAMPLED = 256


class RunStatus:
    def __init__(self, folder: RunFolder, progress: Progress, task: Task[Any, Any]) -> None:
        self._folder, self._progress = folder, progress
        self._blank = Curves(
            task=task.training.task,
            headline=task.headline,
            has_samples=task.has_samples,
            takes_preset=not task.preset,
        )
        self._written_at = 0.0
        self._samples = EpisodeSamples()
        with suppress(FileNotFoundError, InputError):
            earlier = EpisodeSamples.read((folder.path / EpisodeSamples.file).read_bytes()).exhibits
            # Those after the checkpoint are about to be played again.
            self._samples.exhibits = [each for each in earlier if each.number < progress.episodes]

    def add(self, samples: Sequence[EpisodeSample]) -> None:
        self._samples.exhibits += samples
        if time.monotonic() - self._written_at > _SECONDS_BETWEEN:
            self.write()

    def write(self) -> None:
        self._samples = _thinned(self._samples)
        for status in (self._samples, self._curves()):
            write_atomically(self._folder.path / status.file, status.model_dump_json())
        self._written_at = time.monotonic()

    def _curves(self) -> Curves:
        progress, before_rl = self._progress, self._progress.warm_start.steps
        metrics = {f"warm_start/{n}": progress.warm_start.points(n) for n in progress.warm_start.figures} | {
            name: [(before_rl + step, mean) for step, mean in progress.rl.points(name)]
            for name in progress.rl.figures
        }
        measurements = [
            Measurement(
                title=each.title,
                step=each.step + before_rl * (each.stage == "rl"),
                held_out=each.held_out,
                grid=f"{self._folder.grids.name}/{each.grid_name}",
            )
            for each in progress.evaluations
        ]
        rewards = [
            RewardCurve(
                step=before_rl + period.step,
                preset=period.preset,
                weights=period.weights,
                points=[(before_rl + step, mean) for step, mean in points],
            )
            for period, points in progress.points_by_reward("reward")
        ]
        counts = {"episodes": progress.episodes, "failures": progress.failures}
        return self._blank.model_copy(
            update={
                "preset": progress.reward and progress.reward.preset,
                "figures": metrics,
                "rewards": rewards,
                "measurements": measurements,
                "held_out_set": progress.held_out_set,
                **counts,
            }
        )


def _thinned(samples: EpisodeSamples) -> EpisodeSamples:
    """The sample is of the episodes whose numbers hash lowest, which needs no state and no random numbers."""
    comparable = (each for each in samples.exhibits if len(each.attempts) > 1)
    sampled = sorted(comparable, key=lambda each: hashlib.sha256(b"%d" % each.number).digest())[:_SAMPLED]
    kinds = (samples.best, samples.worst, samples.failed)
    kept = {each.number: each for each in (*sampled, *(e for kind in kinds for e in kind(_OF_EACH_KIND)))}
    return EpisodeSamples(exhibits=[kept[number] for number in sorted(kept)])
