"""The folder that a benchmark writes to."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from towerforge.bench import report, results, tables
from towerforge.bench.comparison import Comparison
from towerforge.errors import InputError
from towerforge.files.disk import FileSet, is_among, make_folder, write_atomically

REPORT = "report.html"

_RECORD = "bench.json"
_FORMAT = 1
_FILES = {REPORT: report.page, "summary.csv": tables.summary, "results.csv": tables.results}


def claim(out: Path, inputs: Iterable[Path]) -> None:
    """Refuses a folder in which something else's files would be replaced."""
    if is_among(out, inputs):
        raise InputError(f"{out} holds targets or answers; choose another --out")
    if not (out / _RECORD).exists():
        if taken := [out / name for name in (*_FILES, results.FOLDER) if (out / name).exists()]:
            raise InputError(f"{taken[0]} is not from `towerforge bench`; choose another --out")
        make_folder(out)
        write_atomically(out / _RECORD, json.dumps({"format": _FORMAT}) + "\n")


def answers_folder(out: Path, name: str) -> Path:
    """Where a model's or an agent's answers are saved."""
    return out / "answers" / (re.sub(r"[^\w.+-]+", "-", name).strip(".-")[-100:] or "model")


def write(out: Path, comparison: Comparison) -> None:
    with FileSet() as files:
        for name, content in _FILES.items():
            with files.open(out / name) as file:
                file.writelines(content(comparison))
