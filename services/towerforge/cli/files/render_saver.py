"""Saves each result of `towerforge render` as it comes, so that an interruption loses none."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import groupby
from pathlib import Path
from typing import Any

from towerforge.cli.files import render_files
from towerforge.cli.files.level_reader import ProgramFile
from towerforge.cli.terminal import output
from towerforge.cli.terminal.batch_report import BatchReport
from towerforge.client import Client, Render
from towerforge.files.disk import FileSet

_REQUESTS_AT_ONCE = 4


class RenderSaver:
    """Files are written in the order of finishing, and listed in the order of the programs."""

    def __init__(self, stems: Sequence[str], out: Path, report: BatchReport) -> None:
        self._stems = stems
        self._out = out
        self._batch = report
        self._unlisted: deque[int] = deque()
        self._reports: dict[int, Callable[[], None]] = {}
        self._listing = threading.Lock()

    def render_all(
        self,
        client: Client,
        read: Mapping[int, ProgramFile],
        assets: Mapping[str, bytes],
        options: Mapping[str, Any],
    ) -> None:
        """After Ctrl-C or a failure, it closes the client and still saves what has arrived."""
        self._unlisted.extend(read)
        running: set[Future[None]] = set()

        def save_all(stream: Iterator[tuple[int, Render]], indices: list[int]) -> None:
            for position, result in stream:
                self._save(indices[position], result)
                bars.advance(bar)

        def wait_for_one() -> None:
            for done in wait(running, return_when=FIRST_COMPLETED).done:
                running.remove(done)
                done.result()

        with output.progress_bars() as bars, ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            bar = bars.add_task("Rendering", total=len(read), note="")
            try:
                # A request's programs share its assets, and two levels may give different backdrops one name.
                for own, group in groupby(read, key=lambda index: read[index].assets):
                    indices = list(group)
                    sources = [read[index].source for index in indices]
                    for stream in client._render_streams(sources, assets={**own, **assets}, **options):
                        if len(running) == _REQUESTS_AT_ONCE:
                            wait_for_one()
                        running.add(pool.submit(save_all, stream, indices))
                while running:
                    wait_for_one()
            except BaseException:
                client.close()
                raise

    def _save(self, index: int, result: Render) -> None:
        with FileSet(reproducible=True) as changes:
            files = [] if result.error else render_files.write(changes, result, self._out, self._stems[index])
        names, fields = list(map(str, files)), render_files.json_fields(result)
        # The report may wait for earlier programs, so it must not hold on to the pixels.
        error, console = result.error, result.console

        def report() -> None:
            self._batch.show_console(index, console)
            if error:
                self._batch.fail(index, error, **fields)
            else:
                self._batch.succeed(index, "\n".join(names), output=names[0], files=names, **fields)

        with self._listing:
            self._reports[index] = report
            while self._unlisted and self._unlisted[0] in self._reports:
                self._reports.pop(self._unlisted.popleft())()
