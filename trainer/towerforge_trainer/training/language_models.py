"""Language models: one behind an OpenAI-compatible API, or one that transformers runs here."""

import asyncio
import importlib.util
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

from towerforge.client.chat import ChatEndpoint
from towerforge.errors import InputError, UnavailableError
from towerforge.settings.trainer import Proposer

Message = dict[str, str]
LanguageModel = Callable[[Sequence[Message]], str]
"""Raises TowerforgeError if it has no answer."""

_TEMPERATURE = 0.7
_LOCAL_TOKENS = 48


def language_model(settings: Proposer) -> LanguageModel:
    if settings.url:
        return partial(
            _ask, ChatEndpoint(settings.url, settings.model or "", settings.api_key, settings.seconds)
        )
    if importlib.util.find_spec("transformers") is None:
        raise InputError("a local trainer.proposer.model needs transformers; install it, or give a url")
    return _Local(settings)


def _ask(endpoint: ChatEndpoint, messages: Sequence[Message]) -> str:
    return asyncio.run(endpoint.complete(messages)).text.rpartition("</think>")[2]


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
