"""The multi-turn environment as an OpenEnv server."""

import os
import random
import uuid
from collections.abc import Sequence
from functools import partial
from typing import Any

from fastapi import FastAPI
from openenv.core import env_server
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from towerforge import freeform
from towerforge.errors import ConflictError, NotFoundError, quote
from towerforge.freeform.task import Tasks

__all__ = ["Answer", "Feedback", "make_app"]


class Answer(env_server.Action):
    text: str
    """A model's whole reply, or just its program."""


class Feedback(env_server.Observation):
    """Its `reward` is the gain over the best earlier answer, so the rewards add up to the best score."""

    task: str
    messages: list[dict[str, Any]]
    """To add to the conversation, in the form of OpenAI's chat API. A picture is a data URL."""
    score: float | None = None
    error: str = ""
    line: int = 0
    console: list[str] = []  # noqa: RUF012 (pydantic copies it)


def make_app(tasks: str | os.PathLike[str], environment: freeform.Environment, sessions: int = 64) -> FastAPI:
    """`tasks` is a folder or `bench-v1`. The app has no token, so serve it only on a trusted network."""
    loaded = freeform.load_tasks(tasks)
    factory = partial(_Session, environment, loaded, list(loaded))
    app = env_server.create_app(factory, Answer, Feedback, "towerforge", max_concurrent_envs=sessions)
    app.add_middleware(_NoBrowsers)
    return app


class _Session(env_server.Environment):
    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, environment: freeform.Environment, tasks: Tasks, names: Sequence[str]) -> None:
        super().__init__()
        self._environment, self._tasks, self._names = environment, tasks, names
        self._episode: freeform.Episode | None = None
        self._id: str | None = None

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, task: str | None = None, **_: Any
    ) -> Feedback:
        """The task of that name, or else the one at the place `seed`, or else any."""
        name = task or (random.choice(self._names) if seed is None else self._names[seed % len(self._names)])
        if name not in self._tasks:
            raise NotFoundError(f"there is no task {quote(name)}")
        self._episode, prompt = self._environment.reset(self._tasks[name])
        self._id = episode_id or uuid.uuid4().hex
        system = {"role": "system", "content": self._environment.instructions}
        return Feedback(task=name, messages=[system, prompt.message()])

    def step(self, action: Answer, timeout_s: float | None = None, **_: Any) -> Feedback:
        if not (episode := self._episode):
            raise ConflictError("reset comes before step, on the same WebSocket")
        before = episode.reward if episode.scores else 0
        seen, score = episode.step(action.text), episode.scores[-1]
        return Feedback(
            task=episode.task.name,
            messages=[seen.message()],
            score=score.reward,
            error=score.error.message if score.error else "",
            line=score.error.line if score.error else 0,
            console=list(score.console),
            reward=episode.reward - before,
            done=episode.done,
        )

    @property
    def state(self) -> env_server.State:
        return env_server.State(
            episode_id=self._id, step_count=len(self._episode.scores) if self._episode else 0
        )


class _NoBrowsers:
    """Any web page could open a WebSocket to loopback, and read the tasks. Browsers send `Origin`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_browser = b"origin" in dict(scope.get("headers", ()))
        await (PlainTextResponse("web pages may not call this", 403) if is_browser else self._app)(
            scope, receive, send
        )
