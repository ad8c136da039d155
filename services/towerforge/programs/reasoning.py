"""Separates a model's answer from its reasoning, by the markers that chat templates and models use.

The text may be hostile, so each pattern here takes time in proportion to its length.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from towerforge.errors import ProgramError

_THOUGHT = r"(?i:think(?:ing)?|thoughts?|reason(?:ing)?|reflection|scratch_?pad|analysis)"
_ANSWER = r"(?i:(?:final[_-]?)?answer|solution|response)"
_TAG = rf"(?:\w{{1,20}}:)?{_THOUGHT}(?::\w{{1,20}}|\s\w{{1,20}}=[^<>\n]{{1,80}})?"
_BEGIN, _END = r"(?i:(?:begin|start)_(?:of_)?)", r"(?i:end_(?:of_)?)"

_OPENING = (
    # With a word on either side, a tag is being talked about.
    rf"(?<![/\\])(?:(?<!\w )<{_TAG}>|<{_TAG}>(?! \w))"
    rf"|◁{_THOUGHT}▷|<\|{_BEGIN}?{_THOUGHT}\|>|<\|inner_prefix\|>"
    r"|(?<![\w\])])(?<!= )\[(?:THINK(?:ING)?|THOUGHT|REASONING)\](?![ \t]*+[:=,;.()\]])"
    r"|<\|channel\|?>(?:analysis|commentary|thought)"
    # Decoded without special tokens, gpt-oss's channels are bare words.
    r"|\Aanalysis(?! |[\w$]*+\s*+(?:[=(\[]|\.\w))|assistant(?:analysis|commentary)"
)
_CLOSING = (
    rf"</{_TAG}>|◁/{_THOUGHT}▷|<\|(?:{_END}|/){_THOUGHT}\|>|<\|inner_suffix\|>|\[/{_THOUGHT}\]"
    r"|<\|channel\|>final(?:[^\n]{0,40}?<\|message\|>)?|<channel\|>|\[BEGIN FINAL RESPONSE\]"
    r"|assistantfinal|\Afinal(?=[`<]|//|scene\.|(?:const|let|var|import|export|function|new) )"
)
_MARKERS = (
    rf"(?P<opening>{_OPENING})|(?P<closing>{_CLOSING})"
    rf"|(?P<answer>(?<![/\\])<{_ANSWER}>|<\|{_BEGIN}(?:{_ANSWER}|box|TEXT)\|>|\[ANSWER\](?=\s)"
    r"|Here(?: is|'s) my response:)"
    rf"|(?P<end></{_ANSWER}>|\[/ANSWER\]|\[END FINAL RESPONSE\]"
    r"|<[|\uff5c][\w▁]{1,40}[|\uff5c]>(?:assistant\b(?=\s))?"
    r"|<end_of_turn>|<turn\|>|<eos>|<pad>|</s>(?=\s*+\Z))"
)
# Prose has stray quotes and backticks, so only what is closed counts, and nothing reaches past a fence.
_QUOTED = (
    r"""(?<![\w\\])(?:"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'(?!\w)|`[^`\n]++`(?!`))"""
    r"|[=(,:+\[]\s{0,40}+`(?!`)(?:\\[\s\S]|[^`\\])*+`(?!`)"
    r"|(?<![\w/])/\*(?:(?!/\*|\*/|```)[\s\S])*+\*/|<!--(?:(?!<!--|-->|```)[\s\S])*+-->"
    r"|(?i:<html\b(?:(?!</?html\b|```)[\s\S])*+</html>)"
)
# With a look at the first character, a text without markers is searched many times as fast.
_ANY_MARKER = re.compile(rf"(?=[<◁\[aHf])(?:{_MARKERS})")
_TOKEN = re.compile(
    rf"{_MARKERS}|(?P<fence>(?:`{{3,}}+|~{{3,}}+)(?P<language>(?!assistant)\w)?)|{_QUOTED}"
    r"|(?P<comment>(?<![:\w])//)|(?P<newline>\n)"
)
_OPENING_AT_END = re.compile(rf"(?:{_OPENING})(?:<\|message\|>)?\Z")
_FENCE = re.compile(r"```|~~~")
_CODE = re.compile(r"```|~~~|\w\(|<[!a-zA-Z]")
_LONGEST_MARKER = 160


class Section(NamedTuple):
    """A stretch of the answer with no marker in it."""

    line: int
    """How many lines come before it."""
    text: str
    tagged: bool = False
    """Whether a marker says that this is the answer."""


def answer_sections(text: str) -> list[Section]:
    """The sections that may hold the final code. Raises ProgramError if the reasoning never ends."""
    if not _ANY_MARKER.search(text):
        return [Section(0, text)]
    sections = _outside_reasoning(text)
    with_code = [section for section in sections if _CODE.search(section.text)]
    chosen = [section for section in with_code if section.tagged] or with_code or sections
    return [section for section in chosen if _FENCE.search(section.text)] or chosen[-1:]


def reasoning_opened_by(prompt: str) -> str:
    """The marker with which a chat template has begun the model's reasoning, if it has."""
    found = _OPENING_AT_END.search(prompt.rstrip()[-_LONGEST_MARKER:])
    return found[0] if found else ""


def _outside_reasoning(text: str) -> list[Section]:
    sections, opened, closed = list[Section](), list[str](), set[str]()
    start, line, tagged, last_fence = 0, 0, False, text.rfind("```")
    for marker, in_comment in _markers(text):
        kind, name = marker.lastgroup, _name_of(marker[0])
        if opened:
            if kind == "opening" and name not in opened:
                opened.append(name)
            if kind != "closing":
                continue
            # Models do not always close with the tag that they opened with.
            del opened[opened.index(name) if name in opened else 0 :]
            if opened:
                continue
        elif in_comment:
            continue
        elif kind == "closing" and (name not in closed or marker.end() <= last_fence):
            # The opening marker was in the prompt. A repeated one with no block after it is only a slip.
            sections.clear()
        else:
            sections.append(Section(line, text[start : marker.start()], tagged))
            if kind == "opening":
                opened.append(name)
        if kind == "closing":
            closed.add(name)
        line += text.count("\n", start, marker.end())
        start, tagged = marker.end(), kind == "answer"
    if opened:
        raise ProgramError(
            "the reasoning that begins here never ends, so there is no answer", line + 1, "syntax"
        )
    return [*sections, Section(line, text[start:], tagged)]


def _markers(text: str) -> Iterator[tuple[re.Match[str], bool]]:
    """The markers that are not quoted, each with whether `//` comes before it in its line."""
    in_block = in_comment = False
    for token in _TOKEN.finditer(text):
        match token.lastgroup:
            case "fence":
                in_block, in_comment = bool(token["language"]) or not in_block, False
            case "comment" | "newline":
                in_comment = token.lastgroup == "comment"
            case "opening" | "answer" if not in_block:
                yield token, in_comment
            case "closing" | "end":
                # A draft's block may have been left open.
                in_block &= in_comment
                yield token, in_comment


def _name_of(marker: str) -> str:
    found = re.search(_THOUGHT, marker)
    return found[0].lower() if found else ""
