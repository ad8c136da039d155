"""Writes free-form tasks: their pictures, a folder and tables for each side of the split."""

import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from towerforge.cli.dataset_writers import record
from towerforge.cli.terminal import output
from towerforge.client import Client
from towerforge.client.sources import data_url
from towerforge.errors import InputError
from towerforge.files.disk import FileSet, holds_other, make_folder, write_atomically
from towerforge.freeform import duplicates, prompts
from towerforge.freeform.task import Task, Tasks, category_of
from towerforge.integrations.dataset import tables
from towerforge.limits import MIN_RENDER_SIDE
from towerforge.media import pictures

_SIDES = "train", "test"
_AT_ONCE = 16


class FreeformWriter:
    """`options` are those that determine `tasks`, and go in the record."""

    def __init__(
        self, tasks: Tasks, out: Path, size: int, test_share: float, options: Mapping[str, Any]
    ) -> None:
        self._tasks, self._out, self._size, self._test_share = tasks, out, size, test_share
        self._options = {**options, "size": size, "test_share": test_share, "tasks": len(tasks)}
        self._signatures: dict[str, duplicates.Signature] = {}
        self.failures: dict[str, str] = {}
        make_folder(out)
        outputs = "pictures", "train", "test", "train-*", "test-*"
        self._recorded = record.recorded_count(out, self._options, outputs)
        if self._recorded is None:
            write_atomically(out / record.NAME, record.text_of(self._options, 0))

    def draw(self, client: Client) -> None:
        """Keeps the pictures that are there. A task that has none goes in `failures`."""

        def signature(name: str) -> duplicates.Signature | InputError:
            try:
                return self._signature(self._tasks[name], client)
            except InputError as error:
                return error

        pool = ThreadPoolExecutor(_AT_ONCE)
        with output.progress_bars() as bars:
            bar = bars.add_task("Drawing", total=len(self._tasks), note="")
            try:
                for name, found in zip(self._tasks, pool.map(signature, self._tasks), strict=True):
                    if isinstance(found, InputError):
                        self.failures[name] = str(found)
                        output.notify("error", f"{name}: {found}")
                    else:
                        self._signatures[name] = found
                    bars.advance(bar)
            finally:
                pool.shutdown(cancel_futures=True)

    def write(self, seed: int) -> dict[str, Any]:
        """Returns a summary."""
        if not self._signatures:
            raise InputError("no target can be drawn")
        if self._recorded and self._recorded != len(self._signatures):
            raise InputError(
                f"{self._out} has {self._recorded:,} tasks, and {len(self._signatures):,} can now be drawn, "
                "which would change its split; choose another --out"
            )
        groups = list(duplicates.groups_of(self._signatures))
        test = duplicates.held_out(groups, self._test_share, seed)
        sides = {side: [n for n in self._signatures if (n in test) == (side == "test")] for side in _SIDES}
        written = []
        with FileSet() as files:
            for side, names in sides.items():
                if names:
                    with_text = any(self._tasks[name].description for name in names)
                    samples = self._samples(files, side, names)
                    written += [
                        self._out / side,
                        *tables.write(files, self._out, samples, f"{side}-", with_text),
                    ]
            files.write(self._out / record.NAME, record.text_of(self._options, len(self._signatures)))
        return {
            "count": len(self._signatures),
            **{side: len(names) for side, names in sides.items()},
            "near_duplicates": [group for group in groups if len(group) > 1],
            "failures": self.failures,
            "files": list(map(str, written)),
        }

    def _picture(self, name: str) -> Path:
        return self._out / "pictures" / f"{name}.png"

    def _signature(self, task: Task, client: Client) -> duplicates.Signature:
        try:
            pixels = pictures.decode(self._picture(task.name).read_bytes())
        except (FileNotFoundError, InputError):
            pixels = task.picture(client, self._size, {})
            write_atomically(self._picture(task.name), pictures.encode_png(pixels))
        if isinstance(task.target, str):
            return duplicates.Signature.of(pixels, task.target)
        if task.is_picture:
            return duplicates.Signature.of(pixels, None)
        (render,) = client.render([task.target], size=MIN_RENDER_SIDE, outputs=["mesh"])
        return duplicates.Signature.of(pixels, None if render.error else render.mesh)

    def _samples(self, files: FileSet, side: str, names: Sequence[str]) -> Iterator[tables.Sample]:
        """Also writes each task's own files."""
        for number, task in enumerate(map(self._tasks.__getitem__, names)):
            for suffix, content in _files_of(task).items():
                path = self._out / side / f"{task.name}{suffix}"
                if holds_other(path, content):
                    raise InputError(
                        f"{path} is not what this command makes; move it away to have it written"
                    )
                if not path.exists():
                    files.write(path, content)
            yield tables.Sample(
                number,
                prompts.INSTRUCTIONS,
                task.description and prompts.text_request(task.description),
                prompts.PICTURE_REQUEST,
                self._picture(task.name),
                task.target if isinstance(task.target, str) else data_url(task.target),
                task.target.rstrip("\n") + "\n" if isinstance(task.target, str) else None,
                {"name": task.name, "category": category_of(task.name)},
            )


def _files_of(task: Task) -> dict[str, bytes]:
    """By suffix."""
    files = {".txt": f"{task.description}\n".encode()} if task.description else {}
    if isinstance(task.target, str):
        return files | {".html" if re.match(r"\s*<", task.target) else ".js": task.target.encode()}
    kind = pictures.media_type(task.target).removeprefix("image/") if task.is_picture else "glb"
    return files | {".jpg" if kind in ("jpeg", "mpo") else f".{kind}": task.target}
