"""Tells which of the three forms a program has, and reads a literal level without running it."""

import contextlib
import re
from typing import Literal, NamedTuple

from towerforge.errors import ProgramError
from towerforge.levels import Level, parse_program
from towerforge.levels.parser import may_be_level, too_large
from towerforge.programs.answers import Code, find_code
from towerforge.programs.dialects import is_meant_for_compiler, is_react, is_typescript
from towerforge.programs.scripts import code_only

Form = Literal["level", "snippet", "page", "model"]

_MAKES_RENDERER = re.compile(r"\bnew\s+(?:[\w$]+\.)?Web(?:GL1?|GPU)Renderer\b")
_MAKES_LEVEL = re.compile(r"\bnew\s+(?:[\w$]+\.)?Level\b")
_USES_SCENE = re.compile(r"\bscene\s*+(?:\.\s*+\w|[,})=])|\.build\s*+\(|\b(?:class|function)\s++Level\b")
_NOT_PLAIN = (
    "Texture",
    "Shader",
    "Renderer",
    "<script",
    "addons/",
    "while (",
    "console.",
    "document.",
    "requestAnimationFrame",
    "await ",
    ".forEach(",
    ".map(",
    ")()",
)


class Program(NamedTuple):
    """A program that is no literal level."""

    form: Form
    code: Code

    @property
    def may_be_plain(self) -> bool:
        """Whether a sandbox would run this text alone, as it is. Only the interpreter can tell the rest."""
        code = self.code
        return self.form == "snippet" and not code.side_files and not is_typescript(code.text, code.tag)


class Refusal(NamedTuple):
    form: Form | None
    error: ProgramError


def looks_plain(source: str) -> bool:
    """A cheap guess at plain Three.js, for choosing a queue. It never changes a program's result."""
    return "new THREE." in source and not any(word in source for word in _NOT_PLAIN)


def read(source: str) -> Level | Program | Refusal:
    if error := too_large(source):
        return Refusal(None, error)
    # By far the most programs are plain levels, which need none of the searching below.
    if may_be_level(source) and "```" not in source:
        with contextlib.suppress(ProgramError):
            return parse_program(source)
    code = find_code(source)
    if code.error:
        return Refusal(None, code.error)
    form = _form_of(code)
    if form == "level":
        try:
            return parse_program(code.text)
        except ProgramError as error:
            typed = error.kind == "syntax" and is_meant_for_compiler(code.text, code.tag)
            if error.kind != "unsupported" and not typed:
                return Refusal(form, error)
    return Program(form, code)


def _form_of(code: Code) -> Form:
    if code.is_html or is_react(code.text):
        return "page"
    if not any("Renderer" in text or "Level" in text for text in code.texts):
        return "snippet"
    text = "\n".join(map(code_only, code.texts))
    if _MAKES_RENDERER.search(text):
        return "page"
    return "level" if _MAKES_LEVEL.search(text) and not _USES_SCENE.search(text) else "snippet"
