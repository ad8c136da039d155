"""Finds the code in a model's answer. Prose becomes blank lines, so each line of code keeps its number."""

import re
from typing import Literal, NamedTuple

Language = Literal["html", "js", "css", "other"]

_FENCE = re.compile(r"[ \t]*(`{3,}|~{3,})[ \t]*([\w+-]*)[^`]*")
_REASONING = re.compile(r"\s*<(think|thinking|reasoning)>")
_PAGE_START = re.compile(r"^[ \t]*(<!doctype html|<html\b)", re.IGNORECASE | re.MULTILINE)
_MARKUP = re.compile(r"\s*<[!a-zA-Z]")
_OWN_SCRIPT = re.compile(r"<script\b(?![^<>]{0,300}(importmap|src\s*=\s*[\"']?(https?:)?//))", re.IGNORECASE)
_LANGUAGES: dict[str, Language] = {
    **dict.fromkeys(["", "js", "javascript", "mjs", "jsx", "ts", "typescript", "three", "threejs"], "js"),
    "html": "html",
    "css": "css",
}


class Code(NamedTuple):
    text: str
    is_html: bool
    script: str | None = None
    """What the answer gives beside a page, for the page's own `<script src>`."""
    style: str | None = None


def find_code(answer: str) -> Code:
    text = _without_reasoning(answer.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    blocks = {} if _PAGE_START.match(text.lstrip()) else _longest_blocks(text)
    page, script = blocks.get("html"), blocks.get("js")
    if page and (not script or _OWN_SCRIPT.search(page)):
        return Code(page, True, script, blocks.get("css"))
    if script:
        return Code(script, False)
    if (start := _PAGE_START.search(text)) and "`" not in text[: start.start()]:
        end = max(text.rfind("</html>"), text.rfind("</HTML>"))
        return Code(_from(text, start.start(), end + len("</html>") if end > start.start() else None), True)
    return Code(text, bool(_MARKUP.match(text)))


def _without_reasoning(text: str) -> str:
    """Some chat templates supply the opening tag, so that only the closing one is in the answer."""
    opening = _REASONING.match(text)
    closing = f"</{opening[1]}>" if opening else "\n</think>"
    end = text.find(closing)
    return text if end < 0 else _from(text, end + len(closing))


def _longest_blocks(text: str) -> dict[Language, str]:
    """Of each language, since shorter blocks explain or amend. The last may have been cut off."""
    found: dict[Language, tuple[int, str]] = {}
    fence, tag, start = "", "", 0
    lines = text.split("\n")
    for number, line in enumerate([*lines, None]):
        if not fence:
            if line and (opening := _FENCE.fullmatch(line)):
                fence, tag, start = opening[1], opening[2].lower(), number + 1
        elif line is None or line.strip().startswith(fence):
            body, fence = "\n".join(lines[start:number]), ""
            language = "html" if _MARKUP.match(body) else _LANGUAGES.get(tag, "other")
            if body.strip() and len(body) >= len(found.get(language, (0, ""))[1]):
                found[language] = start, body
    return {language: "\n" * start + body for language, (start, body) in found.items()}


def _from(text: str, start: int, end: int | None = None) -> str:
    return "\n" * text.count("\n", 0, start) + text[start:end]
