"""Retries a chat API's failures for as long as waiting is likely to help."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tenacity

from towerforge.client.chat import ChatEndpoint, RateLimitError, Reply
from towerforge.errors import UnavailableError

_LEAST_TRIES = 4
_PATIENCE_SECONDS = 300
_BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=60) + tenacity.wait_random(0, 0.5)


class RetryingEndpoint:
    """Gives up once no request has succeeded for five minutes, so a long rate limit starves none.

    An address that has never answered is more likely wrong than busy, and gets only a few tries.
    """

    def __init__(self, endpoint: ChatEndpoint, note: Callable[[str], None]) -> None:
        self._endpoint, self._note = endpoint, note
        self._alive_at: float | None = None
        self._noted: set[type] = set()

    async def complete(self, messages: Sequence[Mapping[str, Any]]) -> Reply:
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(UnavailableError),
            stop=self._gives_up,
            wait=self._wait,
            reraise=True,
        )
        reply: Reply = await retrying(self._endpoint.complete, messages)
        self._alive_at = time.monotonic()
        return reply

    def _wait(self, state: tenacity.RetryCallState) -> float:
        error = state.outcome and state.outcome.exception()
        if type(error) not in self._noted:
            self._noted.add(type(error))
            self._note(f"trying {self._endpoint.model} again, since {error}")
        if not isinstance(error, RateLimitError):
            return _BACKOFF(state)
        self._alive_at = self._alive_at or time.monotonic()
        return max(_BACKOFF(state), min(error.seconds, _PATIENCE_SECONDS))

    def _gives_up(self, state: tenacity.RetryCallState) -> bool:
        is_alive = self._alive_at is not None and time.monotonic() - self._alive_at < _PATIENCE_SECONDS
        return state.attempt_number >= _LEAST_TRIES and not is_alive
