"""Sends pictures to a trainer, and writes and reports the models that it returns."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from towerforge.cli.files import inputs, model_folder
from towerforge.cli.terminal import output
from towerforge.cli.terminal.batch_report import BatchReport
from towerforge.client.trainer import TrainerClient, model_data
from towerforge.errors import InputError, errors_prefixed
from towerforge.files.disk import make_folder, read_bytes
from towerforge.limits import MAX_PICTURE_BYTES


class ModelWriter:
    def __init__(
        self,
        pictures: Sequence[Path],
        out: Path,
        run: str,
        budget: int | None,
        seed: int,
        revise: Path | None,
        part: str,
    ) -> None:
        """Refuses what it can before any service starts."""
        self._paths, self._out = inputs.pictures_in(pictures), out
        self._arguments: dict[str, Any] = {"run": run, "budget": budget, "seed": seed, "part": _text(part)}
        if bool(revise) != bool(part):
            raise InputError("--revise and --part go together: a model.js, and the name of one of its parts")
        if revise:
            if len(self._paths) > 1:
                raise InputError(f"--revise takes one picture, not {len(self._paths)}")
            with errors_prefixed(revise):
                self._arguments["revise"] = inputs.read_program(revise)

    def write_all(
        self, open_trainer: Callable[[], AbstractContextManager[TrainerClient]], as_json: bool
    ) -> None:
        report, readable = BatchReport(self._paths, as_json), []
        folders = [self._out / stem for stem in inputs.distinct_stems(self._paths)]
        for index, path in enumerate(self._paths):
            with report.catching(index):
                inputs.read_picture(path)
                model_folder.check(folders[index], self._paths)
                readable.append(index)

        if readable:
            make_folder(self._out)
            with open_trainer() as trainer, output.progress_bars() as bars:
                bar = bars.add_task("Writing", total=len(readable), note="")
                for index in readable:
                    with report.catching(index):
                        self._write(trainer, folders[index], report, index)
                    bars.advance(bar)
        report.finish()

    def _write(self, trainer: TrainerClient, folder: Path, report: BatchReport, index: int) -> None:
        path = self._paths[index]
        picture, name = read_bytes(path, MAX_PICTURE_BYTES), _text(path.stem)
        written = trainer.write_model(picture, name=name, files=True, **self._arguments)
        lines = [f"{folder}: similarity {written.similarity:.2f}, with the parts {', '.join(written.parts)}"]
        if kept := model_folder.write(folder, written.files):
            lines.append(f"kept the earlier file as {kept}")
        report.succeed(index, "\n  ".join(lines), output=str(folder), **model_data(written))
        if written.proxy:
            output.warn(f"{path}: {output.PROXY_WARNING}")


def _text(argument: str) -> str:
    """A command line can hold bytes that are no text, and a request cannot."""
    return os.fsencode(argument).decode(errors="replace")
