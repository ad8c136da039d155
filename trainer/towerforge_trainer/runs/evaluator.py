"""Measures a run's policy as it trains, and keeps the results in its progress, its logs and its report."""

import itertools
import json
from statistics import fmean
from typing import Any

import torch
from torch import nn

from towerforge import Client
from towerforge.files.disk import write_atomically
from towerforge.media.pictures import encode_png
from towerforge_trainer.reporting import grids, report
from towerforge_trainer.reporting.summary import summarise
from towerforge_trainer.runs.folder import RunFolder
from towerforge_trainer.runs.metrics_logger import MetricsLogger
from towerforge_trainer.training import limits
from towerforge_trainer.training.progress import Evaluation, Progress, Stage
from towerforge_trainer.training.reward_client import RewardClient
from towerforge_trainer.training.task import EvaluationResult, Split, Task

_PROGRAMS_KEPT = 16
_MOST_LABELLED_CHECKED = 256
# Shares of the warm start after which it is evaluated. Together they show whether it has converged.
_WARM_START_POINTS = (0.5, 1.0)


class Evaluator:
    def __init__(
        self,
        folder: RunFolder,
        task: Task[Any, Any],
        policy: nn.Module,
        progress: Progress,
        logger: MetricsLogger,
    ) -> None:
        self._folder, self._task, self._policy = folder, task, policy
        self._settings, self._progress, self._logger = task.training, progress, logger
        self._point = len(progress.evaluations_of("rl"))
        """How many of RL's evaluation points have passed. It falls when a run is extended."""

    def evaluate_if_due(self, reward_client: RewardClient) -> None:
        settings, progress = self._settings, self._progress
        if progress.phase == "warm_start":
            points = {round(share * settings.warm_start.steps) for share in _WARM_START_POINTS}
            if progress.warm_start.steps in points - {e.step for e in progress.evaluations_of("warm_start")}:
                self.evaluate(reward_client, "warm_start")
        elif not self._task.exhausted:
            point = int(limits.share_done(settings, progress) * settings.evaluation.points)
            if self._point < point < settings.evaluation.points:
                self.evaluate(reward_client, "rl")
            self._point = point

    def end_phase(self, reward_client: RewardClient) -> None:
        if self._progress.phase == "rl":
            self.evaluate(reward_client, "rl", in_depth=True)
        else:
            count = min(self._settings.warm_start.levels, _MOST_LABELLED_CHECKED)
            self._progress.labelled = _means(self._measure(reward_client, "labelled", count))[
                self._task.headline
            ]

    def evaluate(self, reward_client: RewardClient, stage: Stage, in_depth: bool = False) -> None:
        """On the held-out set."""
        progress, headline = self._progress, self._task.headline
        result = self._measure(reward_client, "held-out", self._settings.evaluation.levels, in_depth)
        evaluation = Evaluation(
            stage=stage,
            step=progress.rl.steps if stage == "rl" else progress.warm_start.steps,
            renders=progress.renders,
            held_out=_means(result),
            shown=list(itertools.islice(result.programs, _PROGRAMS_KEPT)),
            captions=list(result.captions[:_PROGRAMS_KEPT]),
        )
        progress.truths = list(itertools.islice(result.targets, _PROGRAMS_KEPT))
        progress.held_out_set = self._task.held_out_name(result)
        if (count := self._task.held_out_count()) != progress.held_out_levels:
            self._folder.amend(held_out_levels=count)
            progress.held_out_levels = count
        grid = grids.grid(reward_client.client, self._task, evaluation, progress)
        write_atomically(self._folder.grids / evaluation.grid_name, encode_png(grid))
        progress.evaluations.append(evaluation)
        self._logger.metrics("held_out", progress.steps, evaluation.held_out)
        self._logger.picture("held_out/grid", progress.steps, grid)
        self._logger.publish({headline: evaluation.held_out[headline]})

    def validate(self, reward_client: RewardClient) -> None:
        if count := self._settings.evaluation.validation_levels:
            measures = _means(self._measure(reward_client, "validation", count))
            self._progress.add_validation(measures)
            self._logger.metrics("validation", self._progress.steps, measures)
            self._logger.publish({"validation": measures[self._task.headline]})

    def try_out(self, reward_client: RewardClient) -> None:
        """Raises whatever the reward service has against that client's requests."""
        self._measure(reward_client, "validation", 2, in_depth=True)

    def write_report(self, client: Client) -> None:
        folder, task, progress = self._folder, self._task, self._progress
        summary, gif = summarise(task, progress), grids.animation(client, task, progress)
        page = report.page(folder.name, client, task, progress, summary, gif)
        write_atomically(folder.gif, gif)
        write_atomically(folder.summary, json.dumps(summary, indent=2) + "\n")
        write_atomically(folder.report, page)

    def _measure(
        self, reward_client: RewardClient, split: Split, count: int, in_depth: bool = False
    ) -> EvaluationResult:
        self._policy.eval()
        try:
            with torch.no_grad():
                return self._task.evaluate(self._policy, reward_client, split, count, in_depth)
        finally:
            self._policy.train()


def _means(result: EvaluationResult) -> dict[str, float]:
    return {name: fmean(values) for name, values in result.measures.items()}
