"""Finds the code in a model's answer. Prose becomes blank lines, so each line of code keeps its number."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from towerforge.sources.scripts import bare

_OPENING = re.compile(
    r"[ \t]*+(`{3,}+|~{3,}+)[ \t]*+([\w+-]*+)[^`]*+|[^`]*+(```)(html|js|javascript|css)[ \t]*+"
)
_REASONING = re.compile(r"\s*+<(think|thinking|reasoning)>")
_WRAPPER = re.compile(r"\A(\s*+)<(answer|code|solution)>(.*)</\2>\s*+\Z", re.DOTALL)
_PAGE_START = re.compile(r"^[ \t]*+(<!doctype html|<html\b)", re.IGNORECASE | re.MULTILINE)
_MARKUP = re.compile(r"\s*+<[!a-zA-Z]")
_OWN_SCRIPT = re.compile(
    r"<script\b(?![^<>]{0,300}(importmap|src\s*+=\s*+[\"']?(https?:)?//))", re.IGNORECASE
)
_FILE_NAME = re.compile(r"\b([\w-]{1,60}\.(?:m?js|css))\b")
_DECLARED = re.compile(r"^(?:export |async )*+(?:const|let|var|function|class) ++([\w$]++)", re.MULTILINE)
_SCRIPT_TAGS = ("js", "javascript", "mjs", "jsx", "ts", "typescript", "three", "threejs")
_MOST_BLOCKS = 64


class Block(NamedTuple):
    language: str
    name: str
    """The file that the answer says it is, if it does."""
    line: int
    body: str

    @property
    def text(self) -> str:
        return "\n" * self.line + self.body


class Code(NamedTuple):
    text: str
    is_html: bool
    beside: tuple[Block, ...] = ()
    """The scripts and style sheets that come with a page, longest first."""

    @property
    def texts(self) -> list[str]:
        return [self.text, *(block.text for block in self.beside)]


def find_code(answer: str) -> Code:
    text = _without_reasoning(answer.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    text = _WRAPPER.sub(r"\1\3", text)
    blocks = [] if _PAGE_START.match(text.lstrip()) else list(_blocks(text))[:_MOST_BLOCKS]
    # Shorter blocks explain or amend. Of two as long, the later is the corrected one.
    blocks.sort(key=lambda block: (len(block.body), block.line), reverse=True)
    pages, tagged, untagged = (
        [b for b in blocks if b.language == language] for language in ("html", "js", "")
    )
    scripts = tagged or untagged
    if pages and (not scripts or _OWN_SCRIPT.search(pages[0].body)):
        return Code(pages[0].text, True, (*tagged, *(block for block in blocks if block.language == "css")))
    if scripts:
        return Code(_joined(scripts), False)
    # After an odd number of backticks, it would be a page in a JavaScript string.
    if (start := _PAGE_START.search(text)) and text.count("`", 0, start.start()) % 2 == 0:
        end = max(text.rfind("</html>"), text.rfind("</HTML>"))
        return Code(_from(text, start.start(), end + len("</html>") if end > start.start() else None), True)
    return Code(text, bool(_MARKUP.match(text)))


def _without_reasoning(text: str) -> str:
    """Some chat templates supply the opening tag, so that only the closing one is in the answer."""
    opening = _REASONING.match(text)
    closing = f"</{opening[1]}>" if opening else "\n</think>"
    end = text.find(closing)
    return text if end < 0 else _from(text, end + len(closing))


def _blocks(text: str) -> Iterator[Block]:
    """The last may have been cut off."""
    fence, tag, start, lines = "", "", 0, text.split("\n")
    for number, line in enumerate([*lines, None]):
        if not fence:
            if line and (opening := _OPENING.fullmatch(line)):
                fence, tag, start = (
                    opening[1] or opening[3],
                    (opening[2] or opening[4] or "").lower(),
                    number + 1,
                )
        elif line is None or line.lstrip().startswith(fence) or line.rstrip().endswith(fence):
            last = line.rstrip().removesuffix(fence) if line and not line.lstrip().startswith(fence) else ""
            body, fence = "\n".join([*lines[start:number], last]), ""
            language = "html" if _MARKUP.match(body) else "js" if tag in _SCRIPT_TAGS else tag
            heading = " ".join(line[:200] for line in lines[max(0, start - 3) : start])
            comment = lines[start][:200] if body.lstrip().startswith(("//", "/*")) else ""
            if body.strip():
                yield Block(language, ["", *_FILE_NAME.findall(f"{heading} {comment}")][-1], start, body)


def _joined(scripts: list[Block]) -> str:
    """The longest, with its further steps: the blocks that declare names, all of them new."""
    steps, declared = list[Block](), set[str]()
    for block in scripts:
        names = set(_DECLARED.findall(bare(block.body)))
        if not steps or (names and not names & declared and not block.name):
            steps.append(block)
            declared |= names
    text = ""
    for block in sorted(steps, key=lambda block: block.line):
        text += "\n" * (block.line - text.count("\n")) + block.body
    return text


def _from(text: str, start: int, end: int | None = None) -> str:
    return "\n" * text.count("\n", 0, start) + text[start:end]
