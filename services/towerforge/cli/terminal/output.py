"""What commands print. Results go to standard output, and everything else to standard error."""

import json
import re
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

PROXY_WARNING = "the proxy renderer had a part in this, so it says nothing about real pictures"

# Markup is off, so that a file's name is never read as a style.
results = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
messages = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2), flush=True)


def print_result(as_json: bool, value: object, *lines: object) -> None:
    """Prints `value` under `--json`, and otherwise `lines`."""
    if as_json:
        print_json(value)
    else:
        results.print("\n".join(map(str, lines)))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Long lines are left whole, so that an address can be copied."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        results.print("  ".join(map(str.ljust, line, widths)).rstrip(), style=None if number else "bold")


def printable(text: str) -> str:
    """Text may quote a program or a file's name, which must not get to control the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def notify(label: str, message: str) -> None:
    messages.print(
        Text.assemble((f"{label}: ", "bold red" if label == "error" else "yellow"), printable(message))
    )


def warn(message: str) -> None:
    notify("warning", message)


def progress_bars() -> Progress:
    """Each task needs a `note` field. Without a terminal, nothing is drawn."""
    return Progress(
        TextColumn("{task.description:<10}", markup=False),
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        console=messages,
        disable=not messages.is_terminal,
    )
