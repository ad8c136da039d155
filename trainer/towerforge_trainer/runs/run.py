"""One run from start to report. It drives the trainer, and evaluates, logs and saves between its steps."""

import logging
import os
import threading
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress

import structlog
import torch

from towerforge import Client, InputError, TowerforgeError
from towerforge.settings import Settings
from towerforge.settings.training import Training
from towerforge.stores.replay import ReplayStore
from towerforge_trainer.runs import live_settings
from towerforge_trainer.runs.evaluator import Evaluator
from towerforge_trainer.runs.folder import RunFolder
from towerforge_trainer.runs.metrics_logger import MetricsLogger
from towerforge_trainer.runs.reward import RewardSettings, RunReward, reward_for, stored_reward
from towerforge_trainer.runs.status import RunStatus
from towerforge_trainer.tasks import registry
from towerforge_trainer.training import checkpoints, limits
from towerforge_trainer.training.distributed import Ranks
from towerforge_trainer.training.learner import Learner
from towerforge_trainer.training.progress import Progress
from towerforge_trainer.training.replay import Replay, ReplayLostError
from towerforge_trainer.training.reward_client import RewardClient
from towerforge_trainer.training.trainer import Step, Trainer

log = structlog.get_logger()


class Run:
    """The leading rank must hold the folder's lock. No other rank touches the folder.

    `progress`, `share_done`, `preset`, `metrics` and `live` may be used from other threads while it trains.
    """

    def __init__(
        self,
        folder: RunFolder,
        settings: Settings,
        trusted: frozenset[str],
        device: torch.device,
        weights: Mapping[str, float] | None = None,
    ) -> None:
        """`weights` of the reward were given for this run. The others are the preset's or the service's."""
        self._folder, self._settings, self._training = folder, settings, settings.training
        self._trusted, self._device, self._ranks = trusted, device, Ranks()
        self._rule = registry.make_rule(self._training, trusted)
        self._saved_at = time.monotonic()
        self.metrics: dict[str, float] = {}
        self._load_checkpoint()
        manifest = (
            folder.begin(settings, self.task.adapts, self.task.preset) if self._ranks.is_leader else None
        )
        with folder.recording_failure() if manifest else nullcontext():
            self.live = manifest and live_settings.LiveSettings(folder, settings, weights or {}, manifest)
        self._weights = self._ranks.broadcast(self.live.weights if self.live else {})
        self._replay_name = self._ranks.broadcast(f"{folder.name}/{manifest and manifest.id}")

    def _load_checkpoint(self) -> None:
        """Makes the task, the policy and the progress anew, as the latest checkpoint has them."""
        folder, ranks = self._folder, self._ranks
        self.task, self.policy = registry.make_task(self._settings, self._trusted, self._device)
        self._learner = Learner(self.policy, self._training, self._device)
        self._trainer: Trainer | None = None
        self._evaluator: Evaluator | None = None
        self._changes: live_settings.Changes | None = None
        saved = ranks.broadcast(
            checkpoints.load_latest(folder.checkpoints, tidy=True) if ranks.is_leader else None
        )
        self.progress = saved.progress if saved else Progress()
        self._snapshot = saved.replay if saved else b""
        self._reward = stored_reward(saved) if saved else None
        if saved:
            registry.check_kit(folder.path, saved, self.task)
            self._learner.restore(saved.tensors)
            if self.progress.phase == "report":
                self._extend(saved.settings)

    def _extend(self, before: Training) -> None:
        """Takes RL up again if the limits with which it ended have been raised."""
        shares = limits.shares_used(self._training, self.progress)
        raised = limits.raised_limits(before, self._training)
        if not (reached := [name for name, share in shares.items() if share == 1]):
            self.progress.phase = "rl" if raised else "report"
        elif shares.keys() & raised:
            raise InputError(
                f"{self._folder.path} has reached training.rl.{reached[0]}; to train further, raise that too"
            )

    @property
    def share_done(self) -> float:
        return limits.share_done(self._training, self.progress)

    @property
    def preset(self) -> str:
        """Empty for the service's own weights."""
        chosen = RewardSettings.of(self.live.changes if self.live else {}, self._training.preset)
        return self.task.preset or chosen.preset or ""

    def train(self, client: Client, store: ReplayStore, stop: threading.Event) -> bool:
        """Goes on from the latest checkpoint. Returns whether the run finished before `stop` was set."""
        try:
            with closing(self.steps(client, store, stop)) as steps:
                for _ in steps:
                    is_due = time.monotonic() - self._saved_at > self._training.checkpoint_seconds
                    stopping = any(self._ranks.gather(stop.is_set()))
                    if self._ranks.broadcast(is_due) or stopping:
                        self.checkpoint(validate=not stopping)
                    if stopping:
                        return False
        except TowerforgeError:
            # Saving needs every rank, and the others have not seen this error.
            if self._trainer and self._trainer.between_steps and self._ranks.size == 1:
                self.checkpoint(validate=False)
            raise
        return True

    def steps(self, client: Client, store: ReplayStore, stop: threading.Event) -> Generator[None, None, None]:
        """The rest of the run, pausing wherever `checkpoint` may be called."""
        while True:
            try:
                return (yield from self._steps(client, store, stop))
            except ReplayLostError:
                log.warning("Redis has lost the run's replay, so the run goes back to its latest checkpoint")
                self._load_checkpoint()

    def checkpoint(self, validate: bool = True) -> None:
        """Saves nothing if Redis has lost the replay. The next step then reloads the latest checkpoint."""
        with suppress(ReplayLostError):
            self._save(validate)

    def _steps(self, client: Client, store: ReplayStore, stop: threading.Event) -> Iterator[None]:
        training, progress, task = self._training, self.progress, self.task
        with _process_state(training.deterministic), task.resources, ExitStack() as resources:
            task.start(self.policy, progress)
            self._replay = Replay(store, self._replay_name, training.memory.episodes, task.priority, stop)
            self._replay.restore(self._snapshot, exactly=training.deterministic)
            self._snapshot = b""
            if self._ranks.is_leader:
                logger = MetricsLogger(self._folder, self._settings, progress.steps, self.metrics)
                self._logger = resources.enter_context(closing(logger))
                self._status = RunStatus(self._folder, progress, task)
                self._evaluator = Evaluator(self._folder, task, self.policy, progress, logger)
                self._folder.log("training", phase=progress.phase, steps_done=progress.steps)
            trainer = Trainer(task, self._rule, self._learner, self._replay, RewardClient(client), progress)
            self._trainer = resources.enter_context(closing(trainer))
            self._apply_changes(trainer)
            if trainer.reward_client.uses_proxy_renderer():
                log.warning(
                    "the proxy renderer draws this run, so its figures say nothing about real pictures"
                )
                progress.proxy = True

            if self._evaluator and not progress.evaluations:
                self._evaluator.evaluate(trainer.reward_client, "untrained")
            if progress.phase == "warm_start":
                if loss := task.supervised_loss(self.policy, trainer.reward_client):
                    yield from self._phase(trainer, trainer.warm_start(loss))
                self._learner.begin_rl()
                progress.phase = "rl"
            if progress.phase == "rl":
                yield from self._phase(trainer, trainer.rl())
                self._save(validate=True, finished=True)
            if self._evaluator:
                self._evaluator.write_report(client)

    def _phase(self, trainer: Trainer, steps: Iterator[Step]) -> Iterator[None]:
        while True:
            if self._evaluator:
                self._evaluator.evaluate_if_due(trainer.reward_client)
            self._apply_changes(trainer)
            if (step := next(steps, None)) is None:
                break
            if self._ranks.is_leader:
                self._logger.step(self.progress.phase, self.progress.steps, self.share_done, step.metrics)
                self._status.add(step.samples)
            yield
        if self._evaluator:
            self._evaluator.end_phase(trainer.reward_client)

    def _apply_changes(self, trainer: Trainer) -> None:
        """Gives the trainer the live settings and their reward, at first and whenever they have changed."""
        client, progress, preset = trainer.reward_client.client, self.progress, self._training.preset
        if self.live and (evaluator := self._evaluator):
            self.live.update(
                lambda wanted: evaluator.try_out(self._reward_for(wanted, client).client(client, self.task))
            )
        before, changes = self._changes, self._ranks.broadcast(self.live.changes if self.live else {})
        if changes == before:
            return
        self._changes, settings = changes, live_settings.changed(self._settings, changes)
        trainer.settings = settings.training
        logging.getLogger("towerforge").setLevel(settings.log.level.upper())
        recorded = dict(assignment.split("=", 1) for _, assignment in progress.changes)
        # A new start may have replaced a change that was recorded.
        values = {key: value for key, value in live_settings.live_values(settings).items() if key in recorded}
        new = (values | changes).items()
        progress.changes += [(progress.rl.steps, f"{k}={v}") for k, v in new if recorded.get(k) != v]

        wanted = RewardSettings.of(changes, preset)
        if before is None or wanted != RewardSettings.of(before, preset):
            reward = self._ranks.broadcast(self._reward_for(wanted, client))
            differs = self._reward is not None and self._reward.weights != reward.weights
            trainer.change_reward(reward.client(client, self.task), rescore=differs)
            if self._reward and not progress.rewards and len(progress.reward_weights) == 1:
                # The first release did not record when rewards began, but this run has had only one.
                progress.begin_reward(self._reward.period(self.task, step=0, renders=0))
            progress.begin_reward(reward.period(self.task, progress.rl.steps, progress.renders))
            self._reward, progress.reward = reward, reward.choice
            if reward.weights not in progress.reward_weights[-1:]:
                progress.reward_weights.append(reward.weights)
            if self._ranks.is_leader:
                self._status.write()

    def _reward_for(self, wanted: RewardSettings, client: Client) -> RunReward:
        # The weights that the run was given belong to its first preset, and do not follow a change of it.
        given = self._weights if wanted.preset == self._training.preset or self.task.preset else {}
        return reward_for(wanted, given, self._reward, client, self.task)

    def _save(self, validate: bool, finished: bool = False) -> None:
        if validate and self._evaluator and self._trainer and self.progress.phase == "rl":
            self._evaluator.validate(self._trainer.reward_client)
        snapshot = self._replay.snapshot()
        if finished:
            self.progress.phase = "report"
        if self._ranks.is_leader:
            tensors, kit = self._learner.tensors(), self.task.kit_signature()
            checkpoint = checkpoints.Checkpoint(self._training, self.progress, tensors, snapshot, kit)
            checkpoints.save(self._folder.checkpoints, checkpoint)
            self._status.write()
        self._saved_at = time.monotonic()


@contextmanager
def _process_state(deterministic: bool) -> Iterator[None]:
    """Sets what the whole process shares, and puts it back for the next run."""
    ours, threads = logging.getLogger("towerforge"), torch.get_num_threads()
    level = ours.level
    if deterministic:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.set_num_threads(1)
        torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        ours.setLevel(level)
        if deterministic:
            torch.set_num_threads(threads)
            torch.use_deterministic_algorithms(False)
