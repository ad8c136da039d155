"""Finds the call that lacks its closing bracket. Parsers notice that only at the statement after it."""

import re
from dataclasses import dataclass

NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|`(?:\\.|[^`\\])*`?""", re.DOTALL
)
"""Comments and strings."""

# An escaped bracket is part of a regular expression.
_TOKEN = re.compile(rf"{NOT_CODE.pattern}|\\.|<script\b|[()\[\]{{}};]", re.DOTALL)
_OPENERS = {")": "(", "]": "[", "}": "{"}


@dataclass(slots=True)
class _Bracket:
    character: str
    offset: int
    holds_statements: bool = False


def unclosed_call_line(source: str, error_line: int) -> int | None:
    """The line of a `(` that is still open where a parser failed on `error_line`, and is never closed."""
    lines = source.split("\n")
    if not 1 < error_line <= len(lines):
        return None
    error_start = sum(len(line) + 1 for line in lines[: error_line - 1])
    for bracket in reversed(_left_open(source, error_start)):
        if bracket.holds_statements:
            break
        if bracket.character == "(":
            return source.count("\n", 0, bracket.offset) + 1
    return None


def _left_open(source: str, error_start: int) -> list[_Bracket]:
    """Of the brackets before `error_start`. Empty if a wrong closing bracket makes that uncertain."""
    stack: list[_Bracket] = []
    for token in _TOKEN.finditer(source):
        text, is_before = token[0], token.start() < error_start
        if text == "<script":
            if not is_before:
                break
            stack.clear()
        elif text in _OPENERS.values():
            stack.append(_Bracket(text, token.start()))
        elif stack and text == ";":
            stack[-1].holds_statements |= is_before
        elif stack and text in _OPENERS:
            if is_before or stack[-1].character == _OPENERS[text]:
                stack.pop()
            elif text == "}" and stack[-1].offset < error_start:
                # The block around the call ends.
                break
            else:
                return []
    return [bracket for bracket in stack if bracket.offset < error_start]
