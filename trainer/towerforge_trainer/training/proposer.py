"""Asks a language model about one problem at a time, on a thread that training never waits for."""

import queue
import threading
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import structlog

from towerforge.errors import TowerforgeError
from towerforge.v1.replay_pb2 import EpisodeStep
from towerforge_trainer.training.language_models import LanguageModel, Message, language_model
from towerforge_trainer.training.replay import Replay
from towerforge_trainer.training.reward_client import Usage
from towerforge_trainer.training.task import Rollout, Task

_MIN_BACKOFF_SECONDS, _MAX_BACKOFF_SECONDS = 1, 300

log = structlog.get_logger()


class Problem(NamedTuple):
    origin: int
    reward: float
    """The one to beat."""
    messages: Sequence[Message]
    score: Callable[[str, Usage], Sequence[EpisodeStep]]
    """Gives each usable program in an answer, with its reward."""


class _Outcome(NamedTuple):
    origin: int
    kind: Literal["accepted", "no_better", "unusable", "unanswered"]
    step: EpisodeStep | None = None
    """If it was accepted."""
    renders: int = 0


class Proposer:
    def __init__(self, model: LanguageModel) -> None:
        self._model = model
        self._outcomes = queue.SimpleQueue[_Outcome]()
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None
        self._backoff = _MIN_BACKOFF_SECONDS

    @property
    def is_busy(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    def ask(self, problem: Problem) -> None:
        """It must not be busy."""
        arguments = (problem, self._outcomes)
        self._thread = threading.Thread(target=self._ask, args=arguments, name="proposer", daemon=True)
        self._thread.start()

    def collect(self, rollout: Rollout, replay: Replay) -> None:
        """Stores the better programs that have come in, and counts all outcomes as the rollout's events."""
        while not self._outcomes.empty():
            origin, kind, step, renders = self._outcomes.get()
            rollout.usage.renders += renders
            is_kept = step is None or replay.improve(origin, step)
            rollout.events[f"proposals_{kind if is_kept else 'overtaken'}"] += 1

    def drop_outcomes(self) -> None:
        """Discards the outcomes of all problems so far, answered or not."""
        self._outcomes = queue.SimpleQueue[_Outcome]()

    def close(self) -> None:
        self._closed.set()

    def _ask(self, problem: Problem, outcomes: queue.SimpleQueue[_Outcome]) -> None:
        try:
            outcomes.put(_outcome_of(problem, self._model(problem.messages)))
            self._backoff = _MIN_BACKOFF_SECONDS
        except TowerforgeError as error:
            if not self._closed.is_set():
                log.warning(f"training goes on without the language model, since {error}")
                outcomes.put(_Outcome(problem.origin, "unanswered"))
                self._closed.wait(self._backoff)
                self._backoff = min(2 * self._backoff, _MAX_BACKOFF_SECONDS)


def proposer_for(task: Task[Any, Any]) -> Proposer | None:
    """None unless the settings name a language model, and its programs could be learned from."""
    settings = task.settings.trainer.proposer
    if not (settings.model and task.training.memory.episodes) or task.training.deterministic:
        return None
    proposer = Proposer(language_model(settings))
    task.resources.callback(proposer.close)
    return proposer


def _outcome_of(problem: Problem, answer: str) -> _Outcome:
    if not (steps := problem.score(answer, usage := Usage())):
        return _Outcome(problem.origin, "unusable")
    best = max(steps, key=lambda step: step.reward)
    if best.reward > problem.reward:
        return _Outcome(problem.origin, "accepted", best, usage.renders)
    return _Outcome(problem.origin, "no_better", None, usage.renders)
