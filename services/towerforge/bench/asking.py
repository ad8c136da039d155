"""Asks a language model for its answers, and saves each as it arrives."""

import asyncio
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from towerforge.bench import conversations
from towerforge.bench.conversations import Conversation, Turn
from towerforge.bench.retries import RetryingEndpoint
from towerforge.client.chat import ChatEndpoint
from towerforge.errors import DeniedError, InputError, NotFoundError, UnavailableError
from towerforge.freeform import Environment, Task
from towerforge.freeform.task import digest_of
from towerforge.integrations.samples import THINK
from towerforge.rpc.tasks import gather_or_cancel

# This many before any answer mean that the fault is in the request, not in one task.
_MOST_REFUSALS = 8


class Asker:
    """A refusal is a result, and is asked again next time. An outage raises UnavailableError."""

    def __init__(
        self,
        endpoint: ChatEndpoint,
        environment: Environment,
        fingerprint: str,
        folder: Path,
        note: Callable[[str], None],
    ) -> None:
        self._chat, self._environment, self._folder = RetryingEndpoint(endpoint, note), environment, folder
        # With several turns, the reward is part of what the model was told.
        reward = fingerprint.partition("-")[0] * (environment.turns > 1)
        options = [
            endpoint.url,
            endpoint.model,
            endpoint.parameters,
            environment.turns,
            environment.pictures,
            reward,
        ]
        self._options = json.dumps(options, sort_keys=True)
        self._has_answered = False
        self.refusals: list[str] = []

    async def ask_all(self, tasks: Iterable[Task], concurrency: int, advance: Callable[[], None]) -> None:
        remaining = iter(tasks)

        async def work() -> None:
            for task in remaining:
                await self._ask(task)
                self._check_refusals(_MOST_REFUSALS)
                advance()

        await gather_or_cancel(work() for _ in range(concurrency))
        self._check_refusals(1)

    def _check_refusals(self, most: int) -> None:
        if len(self.refusals) >= most and not self._has_answered:
            hint = "; if it takes no pictures, add --text" * self._environment.pictures
            raise InputError(f"it refuses every request: {self.refusals[0]}{hint}")

    async def _ask(self, task: Task) -> None:
        shown = "" if self._environment.pictures else task.description
        saved = conversations.resume(self._folder, task.name, digest_of(self._options, task.target, shown))
        self._has_answered |= bool(saved.turns)
        if saved.done:
            return
        episode, observation = await asyncio.to_thread(self._environment.reset, task)
        messages: list[dict[str, Any]] = [{"role": "system", "content": self._environment.instructions}]
        while not episode.done:
            messages.append(observation.message())
            if len(episode.scores) == len(saved.turns) and not await self._add_turn(task, saved, messages):
                return
            turn = saved.turns[len(episode.scores)]
            observation = await asyncio.to_thread(episode.step, turn.answer)
            turn.reward, turn.feedback = episode.scores[-1].reward, observation.text
            # Some APIs refuse an empty message.
            messages.append({"role": "assistant", "content": turn.answer.strip() or "(no answer)"})
        saved.done = True
        conversations.save(self._folder, task.name, saved)

    async def _add_turn(self, task: Task, saved: Conversation, messages: list[dict[str, Any]]) -> bool:
        """Whether the model answered."""
        try:
            reply = await self._chat.complete(messages)
        except UnavailableError as error:
            raise UnavailableError(f"for {task.name}, {error}") from None
        except (DeniedError, NotFoundError):
            raise
        except InputError as error:
            saved.refusal = str(error)
            self.refusals.append(saved.refusal)
        else:
            answer = THINK if reply.has_reasoning and not reply.text.strip() else reply.text
            saved.turns.append(Turn(answer=answer, cut_off=reply.cut_off, usage=reply.usage))
            saved.refusal, self._has_answered = "", True
        conversations.save(self._folder, task.name, saved)
        return not saved.refusal
