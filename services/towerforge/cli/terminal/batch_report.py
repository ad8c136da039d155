"""The outcome of a command that works through several files, where one bad file stops no other."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from towerforge.cli.terminal.output import notify, print_json, printable, results
from towerforge.errors import InputError


class BatchReport:
    def __init__(self, paths: list[Path], as_json: bool) -> None:
        self._entries: list[dict[str, object]] = [{"input": str(path)} for path in paths]
        self._as_json = as_json

    def succeed(self, index: int, line: str, /, **fields: object) -> None:
        self._entries[index] |= fields
        if not self._as_json:
            # Rich would take as long for a line as the renderer for a level.
            print(printable(line), file=results.file, flush=True)

    def fail(self, index: int, error: InputError, **fields: object) -> None:
        self._entries[index] |= {"error": str(error), **fields}
        notify("error", f"{self._entries[index]['input']}: {error}")

    @contextmanager
    def catching(self, index: int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.fail(index, error)

    def show_console(self, index: int, lines: Iterable[str]) -> None:
        """Shows what a program logged. Under `--json`, that is a field of its entry."""
        for line in () if self._as_json else lines:
            notify("console", f"{self._entries[index]['input']}: {line}")

    def finish(self) -> None:
        if self._as_json:
            print_json(self._entries)
        if any("error" in entry for entry in self._entries):
            raise typer.Exit(InputError.exit_status)
