"""Starts and stops runs, one at a time, each on a thread of its own."""

import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

import structlog
import torch
from prometheus_client import Gauge

from towerforge import Client
from towerforge.client.configured import client_of
from towerforge.errors import ConflictError, InputError, NotFoundError, TowerforgeError, UnavailableError
from towerforge.settings import Settings
from towerforge.settings.loading import with_run_request
from towerforge.stores.replay import ReplayStore
from towerforge.v1 import trainer_pb2 as pb
from towerforge_trainer.runs.folder import Manifest, RunFolder, State
from towerforge_trainer.runs.live_settings import weights_in
from towerforge_trainer.runs.run import Run
from towerforge_trainer.training import checkpoints
from towerforge_trainer.training.limits import raised_limits
from towerforge_trainer.training.plugins import trusted_by

# An outage shorter than this is a pause. After it the run fails, with a checkpoint to resume from.
OUTAGE_SECONDS = 600
# A run that kills its trainer must not keep the service down for good.
_MOST_RESUMES = 3

_ACTIVE = Gauge("towerforge_training_active", "1 while a run is under way.")
log = structlog.get_logger()


@dataclass
class _Active:
    folder: RunFolder
    run: Run
    client: Client
    stop: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)
    outcome: tuple[State, str] = ("running", "")


class Manager:
    """Methods block, and may be called from any thread."""

    def __init__(
        self, settings: Settings, reward_address: str, replay: ReplayStore, device: torch.device
    ) -> None:
        self._settings = settings
        self._reward_address = reward_address
        self._replay = replay
        self._device = device
        self._lock = threading.Lock()
        self._latest: _Active | None = None
        self._closing = False

    @property
    def is_training(self) -> bool:
        return self._latest is not None and not self._latest.ended.is_set()

    def folder(self, name: str) -> RunFolder:
        return RunFolder(self._settings.trainer.runs_dir, name)

    def start(self, name: str, assignments: list[str]) -> None:
        folder = self.folder(name)
        with self._lock, ExitStack() as resources:
            if self._closing:
                raise UnavailableError("the trainer is stopping")
            manifest = folder.manifest()
            base = self._settings.model_copy(update={"training": manifest.training} if manifest else {})
            settings = with_run_request(base, assignments)
            folder.check_fits(settings.training)
            finished = manifest and manifest.state == "finished" and folder.report.exists()
            if manifest and finished and not raised_limits(manifest.training, settings.training):
                return
            if self._latest and not self._latest.ended.is_set():
                if self._latest.folder.name == name:
                    return
                raise ConflictError(
                    f"the run {self._latest.folder.name!r} is under way, and only one trains at a time"
                )
            resources.enter_context(folder.locked())
            weights = weights_in(settings, assignments)
            try:
                if manifest and manifest.state == "running":
                    _count_restart(folder, manifest)
                run = Run(folder, settings, trusted_by(self._settings), self._device, weights)
            except OSError as error:
                raise TowerforgeError(folder.explain(error)) from error
            client = resources.enter_context(
                client_of(self._reward_address, settings, timeout=OUTAGE_SECONDS)
            )
            self._latest = _Active(folder, run, client)
            arguments = (self._latest, resources.pop_all())
            threading.Thread(target=self._train, args=arguments, name="run", daemon=True).start()

    def describe(self, name: str) -> pb.Run:
        if self._closing:
            # A watcher is to come back, not to take the interruption for the run's end.
            raise UnavailableError("the trainer is stopping")
        if (active := self._latest) and active.folder.name == name and not active.ended.is_set():
            run = active.run
            return pb.Run(
                name=name,
                state=pb.RUN_STATE_RUNNING,
                phase=run.progress.phase,
                progress=run.share_done,
                figures=dict(run.metrics),
                proxy=run.progress.proxy,
                preset=run.preset,
                held_out_levels=run.progress.held_out_levels or run.task.training.evaluation.levels,
            )
        if (manifest := self.folder(name).manifest()) is None:
            raise NotFoundError(f"there is no run {name!r} in {self._settings.trainer.runs_dir}")
        state, error = manifest.state, manifest.error
        if state in ("running", "failed") and active and active.folder.name == name:
            # Its end, or the cause of that, may not have been written, as on a full disk.
            state, error = active.outcome if active.outcome[0] == "failed" else (state, error)
        state = "stopped" if state == "running" else state
        return pb.Run(
            name=name,
            state=pb.RunState.Value(f"RUN_STATE_{state.upper()}"),
            error=error,
            preset=manifest.preset,
            held_out_levels=manifest.held_out_levels or manifest.training.evaluation.levels,
        )

    def describe_all(self) -> list[pb.Run]:
        runs = []
        for name in self._names():
            try:
                runs.append(self.describe(name))
            except InputError as error:
                runs.append(pb.Run(name=name, state=pb.RUN_STATE_FAILED, error=str(error)))
        return runs

    def resume_interrupted(self) -> None:
        """Resumes the run that was under way when a trainer last ended here, if there is one."""
        for name in self._names():
            try:
                if (manifest := self.folder(name).manifest()) and manifest.state == "running":
                    self.start(name, [])
            except (TowerforgeError, OSError) as error:
                log.error(f"the run {name!r} was not resumed: {error}")

    def change(self, name: str, assignments: list[str]) -> None:
        """Returns when the run has applied them, which it does between two steps."""
        if (active := self._latest) and active.folder.name == name and active.run.live:
            applied = active.run.live.request(assignments)
            while not active.ended.is_set() or applied.done():
                with suppress(TimeoutError):
                    return applied.result(timeout=0.2)
        raise ConflictError(f"the run {self.describe(name).name!r} is not under way")

    def stop(self, name: str) -> None:
        """Returns when that run, if it is under way, has saved a checkpoint and ended."""
        if (active := self._latest) and active.folder.name == name:
            active.stop.set()
            active.client.close()
            active.ended.wait()

    def close(self) -> None:
        """Interrupts the run under way, which stays marked as running, for the next trainer to resume."""
        with self._lock:
            self._closing = True
        if self._latest:
            self.stop(self._latest.folder.name)

    def _names(self) -> list[str]:
        return sorted(path.parent.name for path in self._settings.trainer.runs_dir.glob("*/run.json"))

    def _train(self, active: _Active, resources: ExitStack) -> None:
        log.info("run started", run=active.folder.name)
        try:
            with resources, _ACTIVE.track_inprogress():
                active.outcome = self._outcome(active)
                if self._closing and active.outcome[0] == "stopped":
                    active.folder.amend(tries=0, tried_from="")
                    active.folder.log("interrupted")
                else:
                    active.folder.end(*active.outcome)
        except OSError as failure:
            active.outcome = ("failed", active.folder.explain(failure))
            log.error(active.outcome[1])
        finally:
            log.info("run ended", run=active.folder.name, state=active.outcome[0])
            active.ended.set()

    def _outcome(self, active: _Active) -> tuple[State, str]:
        try:
            _wait_for_reward(active)
            return "finished" if active.run.train(active.client, self._replay, active.stop) else "stopped", ""
        except OSError as error:
            return "failed", active.folder.explain(error)
        except TowerforgeError as error:
            return ("stopped", "") if active.stop.is_set() else ("failed", str(error))
        except Exception as error:
            log.exception("the run failed")
            return "failed", active.folder.explain(error)


def _count_restart(folder: RunFolder, manifest: Manifest) -> None:
    """Fails a run whose trainer keeps dying before the next checkpoint."""
    latest = checkpoints.latest_name(folder.checkpoints)
    if (tries := manifest.tries + 1 if manifest.tried_from == latest else 1) > _MOST_RESUMES:
        error = f"the trainer ended {tries} times before the next checkpoint; is it short of memory?"
        folder.end("failed", error)
        raise TowerforgeError(f"the run failed: {error}")
    folder.amend(tries=tries, tried_from=latest)


def _wait_for_reward(active: _Active) -> None:
    """A client soon gives up on a server that it has never reached, but ours may still be starting."""
    while not active.stop.is_set():
        with suppress(UnavailableError):
            active.client.weights()
            return
