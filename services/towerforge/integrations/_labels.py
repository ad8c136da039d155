"""Targets and answers, in the forms in which datasets and frameworks hand them over."""

import base64
import binascii
from collections.abc import Mapping
from typing import Any

from towerforge.client.values import Source
from towerforge.errors import InputError


def target_of(label: Any) -> Source:
    """A program, a hash, a picture's data URL, or a picture as the `datasets` library holds one."""
    if isinstance(label, Mapping) and label.get("bytes"):
        return label["bytes"]
    if isinstance(label, str) and label.startswith("data:image/"):
        return from_base64(label)
    if label is None or (isinstance(label, str) and not label.strip()):
        raise InputError("a sample has no target")
    return label


def from_base64(text: str) -> bytes:
    """Bare, or as a data URL. Line breaks, as the `base64` command writes them, are ignored."""
    encoded = "".join((text.partition(",")[2] if text.startswith("data:") else text).split())
    try:
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4), altchars="-_", validate=True)
    except (binascii.Error, ValueError):
        raise InputError("expected base64, or a data URL") from None


def answer_of(completion: str | list[Mapping[str, Any]]) -> str:
    """Of a conversation, the last thing that the model said."""
    if isinstance(completion, str):
        return completion
    said = [
        message.get("content") for message in completion if message.get("role", "assistant") == "assistant"
    ]
    content = next(filter(None, reversed(said)), "")
    return content if isinstance(content, str) else "".join(part.get("text") or "" for part in content)
