"""A client of an OpenAI-compatible chat API."""

import asyncio
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import httpx

from towerforge.errors import DeniedError, InputError, NotFoundError, OverloadedError, UnavailableError, quote
from towerforge.limits import MIB

_MAX_REPLY_BYTES = 4 * MIB
_QUOTED_CHARACTERS = 300


class Reply(NamedTuple):
    text: str
    has_reasoning: bool
    """Whether the API gave reasoning apart from the text."""
    cut_off: bool
    """By the limit on tokens."""
    usage: Any


class RateLimitError(OverloadedError):
    seconds: float = 0
    """How long the API asks to be left alone, if it says."""


@dataclass(frozen=True)
class ChatEndpoint:
    url: str
    """With or without `/chat/completions`."""
    model: str
    api_key: str | None = field(repr=False)
    seconds: float
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """Some models refuse a temperature, and the limit on tokens has two names, so none is sent unasked."""

    async def complete(self, messages: Sequence[Mapping[str, Any]]) -> Reply:
        """Raises InputError if the API refuses it, and UnavailableError if another try may succeed."""
        try:
            async with asyncio.timeout(self.seconds):
                response, body = await self._post(
                    {**self.parameters, "model": self.model, "messages": messages}
                )
        except TimeoutError:
            raise UnavailableError(f"its reply took more than {self.seconds:g} s") from None
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise NotFoundError("its address is not a URL like http://127.0.0.1:8000/v1") from None
        except (httpx.LocalProtocolError, UnicodeEncodeError):
            raise DeniedError("its key has a character that a header cannot hold") from None
        except httpx.HTTPError as error:
            raise UnavailableError(f"its API does not answer: {error!r}") from None
        if not response.is_success:
            raise self._error_for(response.status_code, response.headers, body)
        try:
            return self._reply_of(json.loads(body), body)
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise UnavailableError(
                f"its API's reply is not a chat completion: {self._quoted(body)}"
            ) from None

    async def _post(self, request: Mapping[str, Any]) -> tuple[httpx.Response, bytes]:
        url, body = httpx.URL(self.url), bytearray()
        url = url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions")
        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}
        async with (
            httpx.AsyncClient(timeout=None) as client,
            client.stream("POST", url, content=json.dumps(request), headers=headers) as response,
        ):
            async for part in response.aiter_bytes():
                body += part
                if len(body) > _MAX_REPLY_BYTES:
                    raise UnavailableError(f"its reply is longer than {_MAX_REPLY_BYTES:,} bytes")
        return response, bytes(body)

    def _error_for(self, status: int, headers: Mapping[str, str], body: bytes) -> Exception:
        message = f"its API answered {status}: {self._quoted(body)}".removesuffix(": ")
        if status == 429:
            limited = RateLimitError(message)
            with suppress(ValueError):
                limited.seconds = float(headers.get("Retry-After", ""))
            return limited
        if status >= 500 or status in (408, 409):
            return UnavailableError(message)
        # Some APIs answer 403 for a request that their moderation stops.
        if status in (400, 413, 422) or (status == 403 and b"moderation" in body.lower()):
            return InputError(message)
        return DeniedError(message) if status in (401, 402, 403) else NotFoundError(message)

    def _quoted(self, body: bytes) -> str:
        text = body.decode(errors="replace")
        text = text.replace(self.api_key, "***") if self.api_key else text
        return re.sub(r"\s+", " ", text[:_QUOTED_CHARACTERS]).strip()

    def _reply_of(self, completion: Any, body: bytes) -> Reply:
        """A proxy that has already sent the status 200 puts its failure in the body."""
        if not completion.get("choices"):
            raise self._error_for(int(completion["error"]["code"]), {}, body)
        message, reason = completion["choices"][0]["message"], completion["choices"][0].get("finish_reason")
        if reason == "error":
            raise UnavailableError("its API broke off the reply with an error")
        if reason == "content_filter" or message.get("refusal"):
            raise InputError(f"its API withheld the reply: {quote(message.get('refusal') or reason)}")
        content = message.get("content") or ""
        parts = [{"text": content}] if isinstance(content, str) else content
        text = "".join(part.get("text") or "" for part in parts if part.get("type", "text") == "text")
        return Reply(
            # JSON can hold half of a surrogate pair, and a file cannot.
            text.encode(errors="replace").decode(),
            any(message.get(name) for name in ("reasoning", "reasoning_content")),
            reason == "length",
            completion.get("usage"),
        )
