"""Writes a built level's folder, so that no edit of the user's is lost."""

import hashlib
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from towerforge.cli.files.level_writer import LEVEL_SUFFIXES
from towerforge.errors import InputError, quote
from towerforge.files.disk import FileSet, free_name, holds_other, is_among
from towerforge.files.text import searchable_text
from towerforge.levels.level import checked_backdrop

FORMAT = 1
_RECORD = "build.json"
_SOURCES = ("level.js", "level.json")
_FILES = (*_SOURCES, "render.png", "comparison.png", "edits.gif", "level.glb", "game.html")


def write(
    folder: Path,
    files: Mapping[str, bytes],
    assets: Mapping[str, bytes],
    summary: Mapping[str, object],
    read: Collection[Path],
    edited: Collection[Path],
) -> list[Path]:
    """Sets aside what the user changed or still needs, and returns where.

    `read` are the files that the level was built from, and `edited` those of the level that it edits.
    """
    if taken := [name for name in assets if name.lower() in _FILES]:
        raise InputError(f"the backdrop is named {quote(taken[0])}, as a file of the result is; rename it")
    replaced = [name for name, data in assets.items() if holds_other(folder / name, data)]
    if any(is_among(folder / name, read) for name in (*_FILES, *replaced)):
        raise InputError("the result would replace this picture; choose another --out")
    built = _built_digests(folder)

    def is_users(name: str) -> bool:
        path = folder / name
        return _digest(path.read_bytes()) not in built.values() or is_among(path, [*read, *edited])

    aside = [name for name in _SOURCES if holds_other(folder / name, files[name]) and is_users(name)]
    levels = [
        path
        for path in folder.glob("*")
        if path.suffix.lower() in LEVEL_SUFFIXES and path.is_file()
        if path.name in aside or path.name not in (*_SOURCES, _RECORD)
    ]

    def is_needed(backdrop: str) -> bool:
        """Whether the user, or a level that stays in the folder, needs this backdrop."""
        return is_users(backdrop) or any(backdrop in searchable_text(path.read_bytes()) for path in levels)

    aside += filter(is_needed, replaced)
    kept = {folder / name: free_name(folder / name) for name in aside}
    # A backdrop that was there already is the user's, unless an earlier build wrote it.
    own = [
        name
        for name in assets
        if name in aside
        or not (folder / name).is_file()
        or _digest((folder / name).read_bytes()) in built.values()
    ]
    record = {
        "format": FORMAT,
        **summary,
        "sha256": {name: _digest(files[name]) for name in (*_SOURCES, *own)},
    }

    with FileSet() as changes:
        for path, free in kept.items():
            changes.move(path, free)
        for name in built.keys() - {*_FILES, *assets}:
            with suppress(InputError):
                if (folder / checked_backdrop(name)).is_file() and not is_needed(name):
                    changes.remove(folder / name)
        for name in (*assets, *_FILES):
            if name in files:
                changes.write(folder / name, files[name])
            else:
                changes.remove(folder / name)
        changes.write(folder / _RECORD, json.dumps(record, indent=2) + "\n")
    return list(kept.values())


def _built_digests(folder: Path) -> dict[str, str]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return dict(json.loads((folder / _RECORD).read_bytes())["sha256"])
    return {}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
