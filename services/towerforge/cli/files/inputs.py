"""The files that commands are given, and the names of those they write."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from towerforge import limits, tiled
from towerforge.errors import InputError, errors_prefixed
from towerforge.files.disk import read_bytes
from towerforge.files.text import decode_text
from towerforge.levels import level_from_json, print_program
from towerforge.media import gltf, pictures
from towerforge.media.assets import check_assets

_PICTURE_START = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF|BM....\0\0|II[*+]\0|MM\0[*+]|\0\0..ftyp", re.DOTALL
)


def read_program(path: Path) -> str:
    """The source in a program's file, or the program for a `level.json` or a Tiled map with waypoints."""
    if tiled.is_tiled_file(path):
        if (level := tiled.read_tiled(path).level) is None:
            raise InputError("the map has no waypoints; `towerforge build` reads its road from its tiles")
        return print_program(level)
    if is_model_file(path):
        raise InputError("this is a 3D model, not a program; `towerforge render` and `score` take one")
    data = read_bytes(path, limits.MAX_TEXT_BYTES)
    if _PICTURE_START.match(data):
        raise InputError("this is a picture, not a program; `towerforge build` turns one into the other")
    text = decode_text(data)
    return print_program(level_from_json(text)) if path.suffix.lower() == ".json" else text


def is_model_file(path: Path) -> bool:
    if path.suffix.lower() in gltf.SUFFIXES:
        return True
    # Reading the start of a pipe would use it up.
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(gltf.MAGIC)) == gltf.MAGIC
    return False


def read_assets(paths: Sequence[Path]) -> dict[str, bytes]:
    """A file goes by its name, and a folder's files by their paths inside it. Hidden ones are left out."""
    files: dict[str, bytes] = {}
    for path in paths:
        inside = (file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
        for file in inside:
            name = file.relative_to(path if path.is_dir() else path.parent)
            if file != path and any(part.startswith(".") for part in name.parts):
                continue
            with errors_prefixed(file):
                files[name.as_posix()] = read_bytes(file, limits.MAX_ASSET_BYTES)
            check_assets(files)
    return files


def read_picture(path: Path) -> bytes:
    data = read_bytes(path, limits.MAX_PICTURE_BYTES)
    pictures.decode(data)
    return data


def pictures_in(paths: Sequence[Path]) -> list[Path]:
    """Replaces each folder by the pictures directly inside it, by name. Hidden ones are left out."""
    found = []
    for path in paths:
        inside = (file for file in path.glob("[!.]*") if file.suffix.lower() in pictures.SUFFIXES)
        if not (files := sorted(inside) if path.is_dir() else [path]):
            raise InputError(f"{path}: the folder holds no pictures; {pictures.FORMAT_NAMES} can be read")
        found += files
    return found


def read_either(path: Path) -> str | bytes:
    """A picture, a model or a program, told apart by content and by suffix. Errors name the file."""
    if is_model_file(path):
        return gltf.load_model(path)
    with errors_prefixed(path):
        is_picture = _PICTURE_START.match(read_bytes(path, limits.MAX_PICTURE_BYTES))
        if is_picture or path.suffix.lower() in pictures.SUFFIXES:
            return read_picture(path)
        return read_program(path)


def distinct_stems(paths: Sequence[Path]) -> list[str]:
    """A name for each path's output. Equal stems get their folder's name in front, then a number."""
    stems = Counter(path.stem.casefold() for path in paths)
    taken = {stem for stem, count in stems.items() if count == 1}
    numbers: Counter[str] = Counter()
    names = []
    for path in paths:
        name = path.stem
        if stems[name.casefold()] > 1:
            name = base = f"{path.resolve().parent.name}-{path.stem}"
            while name.casefold() in taken:
                numbers[base] += 1
                name = f"{base}-{numbers[base] + 1}"
            taken.add(name.casefold())
        names.append(name)
    return names
