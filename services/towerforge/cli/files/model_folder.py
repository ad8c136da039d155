"""Writes a model's folder, so that no earlier program and no input is lost."""

from collections.abc import Collection, Mapping
from pathlib import Path

from towerforge.errors import InputError
from towerforge.files.disk import FileSet, free_name, holds_other, is_among

_SOURCE = "model.js"
_FILES = (_SOURCE, "model.glb", "comparison.png", "turntable.gif")


def check(folder: Path, pictures: Collection[Path]) -> None:
    if taken := [folder / name for name in _FILES if is_among(folder / name, pictures)]:
        raise InputError(f"the result would replace the picture {taken[0]}; choose another --out")


def write(folder: Path, files: Mapping[str, bytes]) -> Path | None:
    """Sets aside an earlier program that differs, and returns where."""
    kept = free_name(folder / _SOURCE) if holds_other(folder / _SOURCE, files[_SOURCE]) else None
    with FileSet() as changes:
        if kept:
            changes.move(folder / _SOURCE, kept)
        for name in _FILES:
            changes.write(folder / name, files[name])
    return kept
