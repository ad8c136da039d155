"""Writes a built level's folder, so that no edit of the user's is lost."""

import hashlib
import itertools
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from towerforge.errors import InputError
from towerforge.files import write_atomically

FORMAT = 1
_RECORD = "build.json"
_SOURCES = ("level.js", "level.json")
_FILES = (*_SOURCES, "render.png", "comparison.png", "edits.gif", "level.glb", "game.html")


def write(
    folder: Path, files: Mapping[str, bytes], facts: Mapping[str, object], picture: Path, start: Path | None
) -> list[Path]:
    """A source that was edited since it was built, or is `start`, is set aside. Returns where."""
    present = {name: folder / name for name in _FILES if (folder / name).is_file()}
    if any(path.samefile(picture) for path in present.values()):
        raise InputError("the result would replace this picture; choose another --out")
    kept, built = [], _built_digests(folder)
    for path in (present[name] for name in _SOURCES if name in present):
        old = path.read_bytes()
        if old != files[path.name] and (_digest(old) not in built or (start and path.samefile(start))):
            names = (path.with_name(f"level.old-{number}{path.suffix}") for number in itertools.count(1))
            kept.append(path.rename(next(name for name in names if not name.exists())))
    for name in _FILES:
        if name in files:
            write_atomically(folder / name, files[name])
        else:
            (folder / name).unlink(missing_ok=True)
    record = {"format": FORMAT, **facts, "sha256": {name: _digest(files[name]) for name in _SOURCES}}
    write_atomically(folder / _RECORD, json.dumps(record, indent=2) + "\n")
    return kept


def _built_digests(folder: Path) -> list[str]:
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        return list(json.loads((folder / _RECORD).read_bytes())["sha256"].values())
    return []


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
