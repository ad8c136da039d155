"""The options with which `towerforge bench` asks language models and agents."""

import json
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

import typer

from towerforge.errors import InputError, quote
from towerforge.limits import MAX_TURNS

if TYPE_CHECKING:
    from towerforge.client.chat import ChatEndpoint

_PANEL = "Asking a model"
_REPLY_SECONDS = 1200


def _option(*names: str, **details: Any) -> Any:
    return typer.Option(*names, **details, rich_help_panel=_PANEL)


@dataclass
class ModelOptions:
    models: Annotated[
        list[str] | None, _option("--model", metavar="NAME", help="A language model to ask; may be repeated.")
    ] = None
    url: Annotated[
        str | None,
        _option("--url", metavar="URL", help="Its OpenAI-compatible API. Default: $OPENAI_BASE_URL."),
    ] = None
    key_from: Annotated[
        str | None, _option(metavar="VARIABLE", help="The environment variable that holds the API's key.")
    ] = None
    turns: Annotated[
        int, _option(metavar="N", min=1, max=MAX_TURNS, help="Tries, with feedback on each. The best counts.")
    ] = 1
    text: Annotated[bool, _option("--text", metavar="", help="Send descriptions, and no pictures.")] = False
    parameters: Annotated[
        list[str] | None,
        _option(
            "--param", metavar="KEY=VALUE", help="Goes in each request, as max_tokens=4096; may be repeated."
        ),
    ] = None
    concurrency: Annotated[int, _option(metavar="N", min=1, max=256, help="The most requests at once.")] = 4
    agents: Annotated[
        list[str] | None,
        _option("--agent", metavar="RUN", help="Towerforge's model agent: `shipped`, or a run's folder."),
    ] = None

    def endpoints(self) -> "list[ChatEndpoint]":
        from towerforge.client.chat import ChatEndpoint

        if not self.models:
            if self.url or self.key_from or self.text or self.parameters or self.turns > 1:
                raise InputError(
                    "--url, --key-from, --turns, --text and --param have no effect without --model"
                )
            return []
        if not (url := (self.url or os.environ.get("OPENAI_BASE_URL", "")).strip()):
            raise InputError("--model needs --url, such as http://127.0.0.1:8000/v1")
        key, parameters = self._key_for(url), dict(map(_parameter, self.parameters or ()))
        return [
            ChatEndpoint(url, model, key, _REPLY_SECONDS, parameters) for model in dict.fromkeys(self.models)
        ]

    def row_name(self, model: str) -> str:
        return model + "-text" * self.text + f"-{self.turns}-turns" * (self.turns > 1)

    def _key_for(self, url: str) -> str | None:
        """OPENAI_API_KEY goes unasked only to the address that it is for."""
        if self.key_from:
            if not (key := os.environ.get(self.key_from, "").strip()):
                raise InputError("--key-from names an environment variable, and that one is not set")
            return key
        own = os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com"
        try:
            is_own = urlsplit(url)[:2] == urlsplit(own.strip())[:2]
        except ValueError:
            raise InputError("--url is not a URL like http://127.0.0.1:8000/v1") from None
        return os.environ.get("OPENAI_API_KEY", "").strip() if is_own else None


def _parameter(text: str) -> tuple[str, Any]:
    """The value is JSON, or else text."""
    key, sign, value = map(str.strip, text.partition("="))
    if not (key and sign) or key in ("model", "messages", "stream"):
        raise InputError(
            f"--param takes KEY=VALUE for any key but model, messages and stream, not {quote(text)}"
        )
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value
