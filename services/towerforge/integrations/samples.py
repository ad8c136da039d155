"""Targets, answers and difficulties, in the forms in which datasets and frameworks hand them over."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PIL import Image

from towerforge.client.scores import ScoreOptions
from towerforge.client.sources import Source, from_base64
from towerforge.errors import InputError, quote
from towerforge.files.disk import read_bytes
from towerforge.limits import MAX_MESSAGE_BYTES

THINK = "<think>"

_PRESETS_WITH_DIFFICULTY = ("level", "design")
_REASONING_FIELDS = ("reasoning", "reasoning_content", "thinking")


def target_of(label: Any) -> Source:
    """The target in a label: any source that a client takes, or a `datasets` image."""
    if isinstance(label, Mapping) and (label.get("bytes") or label.get("path")):
        return label.get("bytes") or read_bytes(Path(label["path"]), MAX_MESSAGE_BYTES)
    if label is None or (isinstance(label, str) and not label.strip()):
        raise InputError("a sample has no target")
    return label


def content_of(label: Any) -> str | bytes:
    """The program, or the content of the GLB or the picture, in a label."""
    target = target_of(label)
    if isinstance(target, Image.Image):
        target.save(file := io.BytesIO(), "PNG")
        return file.getvalue()
    if not isinstance(target, str | bytes):
        raise InputError(f"a target must be a program, a data URL or an image, not a {type(target).__name__}")
    return from_base64(target) if isinstance(target, str) and target.startswith("data:") else target


def difficulty_of(value: Any, options: ScoreOptions) -> ScoreOptions:
    """A dataset may have a column of that name for its own reasons, so it is read only if a term wants it."""
    named = "difficulty" in (*options.get("terms", ()), *options.get("weights", ()))
    if value is None or not (named or options.get("preset") in _PRESETS_WITH_DIFFICULTY):
        return {}
    try:
        return {"difficulty": float(value)}
    except (TypeError, ValueError):
        raise InputError(f"a sample's difficulty must be a number from 0 to 1, not {quote(value)}") from None


def answer_of(completion: str | list[Mapping[str, Any]], opening: str = "") -> str:
    """A completion's text, which for a conversation is the model's last message.

    `opening` is the marker with which the prompt began the model's reasoning. Without it, reasoning that was
    cut off would look like an answer.
    """
    if isinstance(completion, str):
        return opening + completion
    for message in reversed(completion):
        if message.get("role", "assistant") != "assistant":
            continue
        content = message.get("content") or []
        parts = [{"text": content}] if isinstance(content, str) else content
        said = [part for part in parts if part.get("type") not in _REASONING_FIELDS]
        text = "".join(part.get("text") or "" for part in said)
        if len(said) < len(parts) or any(message.get(field) for field in _REASONING_FIELDS):
            return text if text.strip() else THINK
        if text:
            # A parser that finds empty reasoning still gives its field.
            return text if any(message.get(field) == "" for field in _REASONING_FIELDS) else opening + text
    return ""
