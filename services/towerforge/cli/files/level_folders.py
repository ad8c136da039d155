"""Finds the levels of a campaign in a folder."""

import re
from pathlib import Path

from towerforge.errors import InputError
from towerforge.limits import MAX_GAME_LEVELS

_SUFFIXES = (".js", ".json", ".tmj", ".tmx")
_NOT_LEVELS = ("build.json", "kit.json", "package.json", "package-lock.json", "replay.json")


def levels_in(folder: Path) -> list[tuple[str, Path]]:
    """Each one's title and file, by name and with numbers in order.

    A level is a file there, or the `level.*` of a folder there. Of several with one stem, the program counts.
    """
    found: dict[str, Path] = {}
    for suffix in _SUFFIXES:
        for path in (*folder.glob("[!.]*"), *folder.glob("[!.]*/level.*")):
            is_set_aside = re.search(r"\.old-\d+$", path.stem)
            if (
                path.suffix.lower() == suffix
                and path.name not in _NOT_LEVELS
                and not is_set_aside
                and path.is_file()
            ):
                found.setdefault(path.stem if path.parent == folder else path.parent.name, path)
    if not 1 <= len(found) <= MAX_GAME_LEVELS:
        raise InputError(f"{folder} holds {len(found):,} levels, and a game takes 1 to {MAX_GAME_LEVELS}")
    return [(_title(name), found[name]) for name in sorted(found, key=_natural_order)]


def _natural_order(name: str) -> list[str | int]:
    return [
        int(part) if place % 2 else part.casefold() for place, part in enumerate(re.split(r"([0-9]+)", name))
    ]


def _title(name: str) -> str:
    """`Level 7` for `level-0007`."""
    words = re.sub(r"\b0+(?=\d)", "", re.sub(r"[-_]+", " ", name)).strip() or name
    return words[0].upper() + words[1:]
