"""A comparison as CSV."""

from collections.abc import Iterator

from towerforge.bench.comparison import Comparison
from towerforge.files.spreadsheets import csv_lines
from towerforge.stats.intervals import Estimate


def summary(comparison: Comparison) -> Iterator[bytes]:
    """A line for each folder."""
    terms, best = comparison.term_names, comparison.ranked[0]
    measures = (
        f"{name}{end}" for name in ("runs", "reward", "minus_best", *terms) for end in ("", "_low", "_high")
    )
    rows = (
        [
            row.label,
            comparison.rank(row),
            len(comparison.targets),
            *(
                cell
                for value in (row.runs, row.reward, row.minus(best), *map(row.terms.get, terms))
                for cell in _cells(value)
            ),
            comparison.task_set,
            comparison.fingerprint,
        ]
        for row in comparison.rows
    )
    return csv_lines(["name", "rank", "targets", *measures, "task_set", "fingerprint"], rows)


def results(comparison: Comparison) -> Iterator[bytes]:
    """A line for each folder and target."""
    terms = comparison.term_names
    rows = (
        [
            *(row.label, target.name, int(not result.cause), result.reward),
            *(round(result.terms[name], 6) if name in result.terms else None for name in terms),
            *(int(result.pasted), result.cause, result.line or None, result.message),
        ]
        for row in comparison.rows
        for target, result in zip(comparison.targets, row.results, strict=True)
    )
    return csv_lines(["name", "target", "runs", "reward", *terms, "pasted", "cause", "line", "message"], rows)


def _cells(value: Estimate | None) -> list[float | None]:
    if value is None:
        return [None] * 3
    return [
        round(value.mean, 6),
        *(round(end, 6) if value.has_interval else None for end in (value.low, value.high)),
    ]
