"""How benchmarks print their figures."""

from collections.abc import Iterable


def print_table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """In Markdown."""
    titles = list(header)
    for row in (titles, ["---"] * len(titles), *rows):
        print(f"| {' | '.join(f'{cell:.2f}' if isinstance(cell, float) else str(cell) for cell in row)} |")
    print(flush=True)
