"""Reads a folder of programs, 3D models and pictures as tasks."""

import os
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from towerforge import limits
from towerforge.errors import InputError, errors_prefixed
from towerforge.files.disk import read_bytes
from towerforge.files.text import decode_text
from towerforge.freeform.task import Task, digest_of
from towerforge.media import gltf, pictures

PROGRAM_SUFFIXES = (".js", ".mjs", ".jsx", ".ts", ".tsx", ".html", ".htm")

_TARGET_KINDS = PROGRAM_SUFFIXES, gltf.SUFFIXES, pictures.SUFFIXES
_MAX_NAME_BYTES = 200


class TaskFolder(Mapping[str, Task]):
    """Each stem is a task, whose file is read when it is looked up.

    Of files with one stem, the target is the program, else the model, else the picture, and `STEM.txt` is the
    description. A model's textures are not tasks. With `nested`, a name is the path with dashes for slashes.
    """

    def __init__(self, folder: Path, nested: bool = False) -> None:
        folders = {
            each: list(files_in(each)) for each in (_folders_in(folder, set()) if nested else [folder])
        }
        textures = _textures([file for files in folders.values() for file in files])
        self._files: dict[str, list[Path]] = {}
        self._descriptions: dict[str, list[Path]] = {}
        names: dict[str, str] = {}
        for inner, files in folders.items():
            for group in by_stem(file for file in files if file.resolve() not in textures).values():
                if targets := first_kind(group, _TARGET_KINDS):
                    name = name_of(*inner.relative_to(folder).parts, targets[0].stem)
                    self._files.setdefault(name := names.setdefault(key_of(name), name), []).extend(targets)
                    self._descriptions[name] = first_kind(group, [(".txt",)])
        if not self._files:
            is_split = (folder / "test").is_dir() and not nested
            raise InputError(
                f"{folder} holds no programs ({', '.join(PROGRAM_SUFFIXES)}), GLB or glTF models, or pictures"
                + f"; did you mean {folder / 'test'}?" * is_split
            )

    def __len__(self) -> int:
        return len(self._files)

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __contains__(self, name: object) -> bool:
        return name in self._files

    def __getitem__(self, name: str) -> Task:
        path, *others = self._files[name]
        if others:
            raise InputError(f"{path} and {others[0]} would be the same task; rename one")
        with errors_prefixed(path.name):
            target, description = read_source(path), ""
        for beside in self._descriptions[name][:1]:
            with errors_prefixed(beside.name):
                description = decode_text(read_bytes(beside, limits.MAX_TEXT_BYTES)).strip()
        return Task(name, target, description)


def read_source(path: Path) -> str | bytes:
    """A model as a GLB, a picture's content, or else the file's text."""
    if _suffix(path) in gltf.SUFFIXES:
        return gltf.read_model(path).glb
    if _suffix(path) in pictures.SUFFIXES:
        pictures.shape_of_file(data := read_bytes(path, limits.MAX_PICTURE_BYTES))
        return data
    return decode_text(read_bytes(path, limits.MAX_TEXT_BYTES))


def files_in(folder: Path) -> Iterator[Path]:
    return filter(Path.is_file, _entries(folder))


def by_stem(files: Iterable[Path]) -> dict[str, list[Path]]:
    groups: dict[str, list[Path]] = {}
    for file in files:
        groups.setdefault(key_of(name_of(file.stem)), []).append(file)
    return groups


def first_kind(files: Collection[Path], kinds: Iterable[Collection[str]]) -> list[Path]:
    """The files of the first group of suffixes that has any."""
    found = ([file for file in files if _suffix(file) in suffixes] for suffixes in kinds)
    return next(filter(None, found), [])


def name_of(*parts: str) -> str:
    """Text, which a file's name need not be, and short enough to name a file with any suffix."""
    name = os.fsencode("-".join(parts)).decode(errors="replace")
    if len(encoded := name.encode()) <= _MAX_NAME_BYTES:
        return name
    return f"{encoded[: _MAX_NAME_BYTES - 25].decode(errors='ignore')}-{digest_of(name)}"


def key_of(name: str) -> str:
    """Some file systems ignore case, or change how accents are encoded."""
    return unicodedata.normalize("NFC", name).casefold()


def _suffix(path: Path) -> str:
    return path.suffix.lower()


def _entries(folder: Path) -> list[Path]:
    """Sorted, and without the hidden ones."""
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"cannot read the folder {folder}: {error.strerror}") from None


def _folders_in(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """It and those inside it, but for installed packages and Towerforge's own datasets and benchmarks."""
    seen.add(folder.resolve())
    yield folder
    for inner in filter(Path.is_dir, _entries(folder)):
        is_output = any((inner / record).exists() for record in ("dataset.json", "bench.json"))
        if not (is_output or inner.name == "node_modules" or inner.resolve() in seen):
            yield from _folders_in(inner, seen)


def _textures(files: Collection[Path]) -> set[Path]:
    found: set[Path] = set()
    for model in first_kind(files, [gltf.SUFFIXES]) if first_kind(files, [pictures.SUFFIXES]) else ():
        # A damaged model is reported when its task is looked up.
        with suppress(InputError):
            found.update(map(Path.resolve, gltf.read_model(model).side_files))
    return found
