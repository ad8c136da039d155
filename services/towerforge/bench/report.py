"""A comparison as a web page."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import jinja2

from towerforge.bench.comparison import Comparison, with_margin
from towerforge.bench.results import Result

_MEANINGS = {
    "missing": "No answer was found.",
    "unreadable": "The file cannot be read, or two could be the answer.",
    "refused": "The model gave no answer.",
    "cut off": "The reply was too long. Raise the model's limit on tokens.",
    "syntax": "The code cannot be parsed.",
    "runtime": "The code threw an exception.",
    "empty": "The code draws nothing.",
    "unsupported": "The code imports a missing module, or navigates away.",
    "timeout": "The code ran out of time.",
    "shader": "A shader does not compile.",
}


class _Case(NamedTuple):
    label: str
    place: int
    result: Result


class _Failures(NamedTuple):
    cause: str
    counts: Counter[str]
    """By the folder's label."""
    alike: list[list[_Case]]
    """Grouped by message, the commonest first."""


def page(comparison: Comparison) -> Iterator[bytes]:
    """In pieces, so that it is never all in memory."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    pieces = templates.get_template("report.html.jinja").generate(
        comparison=comparison, failures=_failures(comparison), meanings=_MEANINGS, with_margin=with_margin
    )
    return (piece.encode() for piece in pieces)


def _failures(comparison: Comparison) -> list[_Failures]:
    causes: dict[str, dict[str, list[_Case]]] = {}
    for row in comparison.ranked:
        for place, result in enumerate(row.results):
            if result.cause:
                alike = causes.setdefault(result.cause, {}).setdefault(_pattern(result.message), [])
                alike.append(_Case(row.label, place, result))
    found = (
        _Failures(
            cause,
            Counter(case.label for cases in groups.values() for case in cases),
            sorted(groups.values(), key=len, reverse=True),
        )
        for cause, groups in causes.items()
    )
    return sorted(found, key=lambda failures: -failures.counts.total())


def _pattern(message: str) -> str:
    """The message without what differs between cases of one mistake."""
    return re.sub(r"'[^']*'|\"[^\"]*\"|\d+|\S+(?= is not (?:defined|a function|a constructor))", "", message)
