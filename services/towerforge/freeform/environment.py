"""The multi-turn environment: a model sees a target, answers with code, and gets feedback."""

from dataclasses import dataclass
from typing import Any, Self, Unpack

from towerforge import limits
from towerforge.client import Client, Score, ScoreOptions
from towerforge.client.configured import client_from_environment
from towerforge.client.sources import data_url
from towerforge.errors import ConflictError, InputError, errors_prefixed, quote
from towerforge.freeform import prompts
from towerforge.freeform.task import PICTURE_SIZE, Task, as_scored
from towerforge.media.pictures import encode_png

NO_ANSWER = -1.0
"""The reward without an answer, which is that of a program that cannot be parsed."""


@dataclass(frozen=True)
class Observation:
    text: str
    picture: bytes | None
    """A PNG of the target, or later of the answer. None for a failed answer, or without `pictures`."""
    score: Score | None = None
    """The answer's, with its `error` and `console`."""

    @property
    def picture_url(self) -> str | None:
        return data_url(self.picture) if self.picture else None

    def message(self) -> dict[str, Any]:
        """As a user's message for an OpenAI-compatible chat API."""
        parts = [
            {"type": "image_url", "image_url": {"url": self.picture_url}},
            {"type": "text", "text": self.text},
        ]
        return {"role": "user", "content": parts if self.picture else self.text}


class Environment:
    """Starts episodes of up to `turns` answers. Threads may share one, each with its own episode.

    `service` is the reward service's address or a client of it. Without `pictures`, the model gets the task's
    description and feedback in words alone. The preset is `code` unless the options name another.
    """

    instructions = prompts.INSTRUCTIONS
    """The system message."""

    def __init__(
        self,
        service: str | Client | None = None,
        *,
        turns: int = 3,
        pictures: bool = True,
        **options: Unpack[ScoreOptions],
    ) -> None:
        if not 1 <= turns <= limits.MAX_TURNS:
            raise InputError(f"an episode has 1 to {limits.MAX_TURNS} turns, not {quote(turns)}")
        self.turns, self.pictures = turns, pictures
        self.options: ScoreOptions = {"preset": "code", **options}
        self.client = service if isinstance(service, Client) else client_from_environment(service)
        self._owns_client = self.client is not service

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._owns_client:
            self.client.close()

    def reset(self, task: Task) -> "tuple[Episode, Observation]":
        """A new episode, and its request. Raises InputError if the target cannot be shown."""
        episode, picture = self.episode(task, self.pictures), None
        with errors_prefixed(f"the task {task.name}"):
            if self.pictures:
                text, picture = (
                    prompts.PICTURE_REQUEST,
                    encode_png(task.picture(self.client, PICTURE_SIZE, self.options)),
                )
            elif task.description:
                text = prompts.text_request(task.description)
            else:
                raise InputError(f"it has no description, so it needs pictures, or a file {task.name}.txt")
        return episode, Observation(text + f"\n{prompts.turns_note(self.turns)}" * (self.turns > 1), picture)

    def episode(self, task: Task, pictures: bool) -> "Episode":
        """For a caller that has its own request."""
        return Episode(self, task, pictures)


class Episode:
    """Its `reward` is that of its best answer. It is `done` after its last turn, or a perfect answer."""

    def __init__(self, environment: Environment, task: Task, pictures: bool) -> None:
        self.task = task
        self.scores: list[Score] = []
        self._environment, self._pictures = environment, pictures

    @property
    def reward(self) -> float:
        return max((score.reward for score in self.scores), default=NO_ANSWER)

    @property
    def done(self) -> bool:
        return len(self.scores) == self._environment.turns or self.reward >= 1

    def step(self, answer: str) -> Observation:
        """A bad answer is a low score. An outage raises UnavailableError, and takes no turn."""
        if self.done:
            raise ConflictError("the episode has ended")
        client, options = self._environment.client, self._environment.options
        (score,) = client.score([answer], self.task.target, **options)
        picture = None
        if self._pictures and not score.error:
            (render,) = client.render([answer], **as_scored(options, self.task.shape(PICTURE_SIZE)))
            picture = None if render.error else render.png()
        self.scores.append(score)
        left = 0 if self.done else self._environment.turns - len(self.scores)
        return Observation(prompts.feedback(answer, score, left), picture, score)
