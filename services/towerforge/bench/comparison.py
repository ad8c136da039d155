"""All results of a benchmark, and their statistics."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

from towerforge.bench.answers import AnswerFolder, labels_of
from towerforge.bench.results import Result
from towerforge.freeform.task import category_of
from towerforge.stats.intervals import Estimate, estimate

_MOST_CATEGORIES = 24


class Target(NamedTuple):
    name: str
    picture: str
    results: Sequence[Result]
    """One for each folder."""


@dataclass(frozen=True)
class Row:
    """One folder's results, in the order of the targets."""

    folder: AnswerFolder
    label: str
    results: Sequence[Result]

    @cached_property
    def reward(self) -> Estimate:
        return estimate([result.reward for result in self.results])

    @cached_property
    def runs(self) -> Estimate:
        return estimate([not result.cause for result in self.results])

    @cached_property
    def terms(self) -> dict[str, Estimate]:
        """Over the answers that draw."""
        drawn = [result.terms for result in self.results if not result.cause]
        names = sorted({name for terms in drawn for name in terms})
        return {name: estimate([terms[name] for terms in drawn if name in terms]) for name in names}

    @property
    def failures(self) -> dict[str, int]:
        return dict(Counter(result.cause for result in self.results if result.cause).most_common())

    def minus(self, other: "Row") -> Estimate:
        """Paired by target, which removes the spread between easy and hard ones."""
        return estimate([a.reward - b.reward for a, b in zip(self.results, other.results, strict=True)])


@dataclass(frozen=True)
class Comparison:
    task_set: str
    """Tables can be compared where this and the fingerprint are equal."""
    fingerprint: str
    folders: Sequence[AnswerFolder]
    targets: Sequence[Target]

    @cached_property
    def rows(self) -> list[Row]:
        """In the order of the folders."""
        columns = zip(*(target.results for target in self.targets), strict=True)
        return list(map(Row, self.folders, labels_of(self.folders), columns))

    @cached_property
    def ranked(self) -> list[Row]:
        return sorted(self.rows, key=lambda row: -row.reward.mean)

    @property
    def term_names(self) -> list[str]:
        return sorted({name for row in self.rows for name in row.terms})

    @cached_property
    def categories(self) -> dict[str, list[int]]:
        """The targets' places by category, if their names fall into a few."""
        found: dict[str, list[int]] = {}
        for place, target in enumerate(self.targets):
            found.setdefault(category_of(target.name), []).append(place)
        return (
            dict(sorted(found.items()))
            if 1 < len(found) <= min(_MOST_CATEGORIES, len(self.targets) / 2)
            else {}
        )

    def rank(self, row: Row) -> int:
        return 1 + sum(other.reward.mean > row.reward.mean for other in self.rows)

    def by_category(self, row: Row) -> dict[str, float]:
        return {
            name: fmean(row.results[n].reward for n in places) for name, places in self.categories.items()
        }

    def data(self, row: Row) -> dict[str, Any]:
        """A row as plain values, for JSON."""
        return {
            "name": row.folder.name,
            "runs": row.runs.mean,
            "reward": row.reward.mean,
            "label": row.label,
            "rank": self.rank(row),
            "targets": len(self.targets),
            "runs_interval": _interval(row.runs),
            "reward_interval": _interval(row.reward),
            "terms": {name: _data(each) for name, each in row.terms.items()},
            "differences": {other.label: _data(row.minus(other)) for other in self.rows if other is not row},
            "categories": self.by_category(row),
            "failures": row.failures,
            "pasted": sum(result.pasted for result in row.results),
            "task_set": self.task_set,
            "fingerprint": self.fingerprint,
        }


def with_margin(value: Estimate, sign: str = "") -> str:
    """Such as `0.412 ± 0.031`."""
    mean = f"{value.mean:{sign}z.3f}"
    return f"{mean} ± {value.high - value.mean:.3f}" if value.has_interval else mean


def _interval(value: Estimate) -> list[float] | None:
    return [value.low, value.high] if value.has_interval else None


def _data(value: Estimate) -> dict[str, Any]:
    return {"mean": value.mean, "interval": _interval(value)}
