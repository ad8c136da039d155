"""Language models: one behind an OpenAI-compatible API, or one that transformers runs here."""

import importlib.util
import json
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import httpx

from towerforge.errors import InputError, UnavailableError
from towerforge.limits import MIB
from towerforge.settings.trainer import Proposer

Message = dict[str, str]
LanguageModel = Callable[[Sequence[Message]], str]
"""Raises UnavailableError if it has no answer."""

_TEMPERATURE = 0.7
_LOCAL_TOKENS = 48
_MAX_REPLY_BYTES = MIB


def language_model(settings: Proposer) -> LanguageModel:
    if settings.url:
        return _Endpoint(settings)
    if importlib.util.find_spec("transformers") is None:
        raise InputError("a local trainer.proposer.model needs transformers; install it, or give a url")
    return _Local(settings)


class _Endpoint:
    def __init__(self, settings: Proposer) -> None:
        self._settings = settings
        base = (settings.url or "").rstrip("/").removesuffix("/chat/completions")
        self._url = f"{base}/chat/completions"

    def __call__(self, messages: Sequence[Message]) -> str:
        try:
            content = json.loads(self._post(messages))["choices"][0]["message"]["content"]
        except httpx.HTTPStatusError as error:
            raise UnavailableError(f"its API answered {error.response.status_code}") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise UnavailableError(f"its API does not answer: {error!r}") from None
        except (ValueError, LookupError, TypeError, RecursionError):
            raise UnavailableError("its API's reply is not a chat completion") from None
        if isinstance(content, list):
            content = "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
        return content.rpartition("</think>")[2] if isinstance(content, str) else ""

    def _post(self, messages: Sequence[Message]) -> bytes:
        # Some models refuse a temperature, and the limit on tokens has two names, so neither is sent.
        settings, reply = self._settings, b""
        request = {"model": settings.model, "messages": messages}
        headers = {"Authorization": f"Bearer {settings.api_key}"} if settings.api_key else {}
        deadline = time.monotonic() + settings.seconds
        with httpx.stream(
            "POST", self._url, json=request, headers=headers, timeout=settings.seconds
        ) as response:
            for part in response.raise_for_status().iter_bytes():
                if len(reply := reply + part) > _MAX_REPLY_BYTES:
                    raise UnavailableError(f"its reply is longer than {_MAX_REPLY_BYTES:,} bytes")
                if time.monotonic() > deadline:
                    raise UnavailableError(f"its reply took more than {settings.seconds:g} s")
        return reply


class _Local:
    """Loads the model on first use, on the calling thread."""

    def __init__(self, settings: Proposer) -> None:
        self._settings = settings

    def __call__(self, messages: Sequence[Message]) -> str:
        try:
            tokenizer, model = self._loaded
            prompt = tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, return_tensors="pt", return_dict=True
            )
            tokens = model.generate(
                **prompt,
                max_new_tokens=_LOCAL_TOKENS,
                max_time=self._settings.seconds,
                do_sample=True,
                temperature=_TEMPERATURE,
            )
        except Exception as error:
            raise UnavailableError(
                f"transformers cannot run it: {str(error).partition(chr(10))[0]}"
            ) from error
        return tokenizer.decode(tokens[0, prompt["input_ids"].shape[1] :], skip_special_tokens=True)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import transformers

        transformers.logging.disable_progress_bar()
        name = self._settings.model
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
        return transformers.AutoTokenizer.from_pretrained(name), model
