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
from towerforge.freeform.task import Task
from towerforge.media import gltf, pictures

PROGRAM_SUFFIXES = (".js", ".mjs", ".jsx", ".ts", ".tsx", ".html", ".htm")

_TARGET_KINDS = PROGRAM_SUFFIXES, gltf.SUFFIXES, pictures.SUFFIXES


class TaskFolder(Mapping[str, Task]):
    """Each stem is a task, whose file is read when it is looked up.

    Of files with one stem, the target is the program, else the model, else the picture, and `STEM.txt` is the
    description. A model's textures are not tasks. With `nested`, a name is the path from the folder with
    dashes for its slashes, and the folder `without` is left out.
    """

    def __init__(self, folder: Path, nested: bool = False, without: Path | None = None) -> None:
        files = list(files_in(folder, nested, without))
        textures = _textures(files) if any(_suffix(file) in pictures.SUFFIXES for file in files) else set()
        self._files: dict[str, list[Path]] = {}
        self._descriptions: dict[str, list[Path]] = {}
        for group in by_stem(folder, (file for file in files if file.resolve() not in textures)).values():
            if targets := first_kind(group, _TARGET_KINDS):
                self._files[name := name_of(folder, targets[0])] = targets
                self._descriptions[name] = first_kind(group, [(".txt",)])
        if not self._files:
            inner = (folder / "test").is_dir() and not nested
            raise InputError(
                f"{folder} holds no programs ({', '.join(PROGRAM_SUFFIXES)}), GLB or glTF models, or pictures"
                + f"; did you mean {folder / 'test'}?" * inner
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


def files_in(folder: Path, nested: bool = False, without: Path | None = None) -> Iterator[Path]:
    """Sorted. Hidden files and installed packages are left out."""
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"cannot read the folder {folder}: {error.strerror}") from None
    for path in entries:
        if path.is_file():
            yield path
        elif nested and path.is_dir() and not path.is_symlink() and path.name != "node_modules":
            yield from (
                () if without and path.resolve() == without.resolve() else files_in(path, True, without)
            )


def by_stem(folder: Path, files: Iterable[Path]) -> dict[str, list[Path]]:
    groups: dict[str, list[Path]] = {}
    for file in files:
        groups.setdefault(key_of(name_of(folder, file)), []).append(file)
    return groups


def first_kind(files: Collection[Path], kinds: Iterable[Collection[str]]) -> list[Path]:
    """The files of the first group of suffixes that has any."""
    found = ([file for file in files if _suffix(file) in suffixes] for suffixes in kinds)
    return next(filter(None, found), [])


def name_of(folder: Path, file: Path) -> str:
    # A file's name can hold bytes that are no text.
    return os.fsencode("-".join(file.relative_to(folder).with_suffix("").parts)).decode(errors="replace")


def key_of(name: str) -> str:
    """Some file systems ignore case, or change how accents are encoded."""
    return unicodedata.normalize("NFC", name).casefold()


def _suffix(path: Path) -> str:
    return path.suffix.lower()


def _textures(files: Iterable[Path]) -> set[Path]:
    found: set[Path] = set()
    for model in (file for file in files if _suffix(file) in gltf.SUFFIXES):
        # A damaged model is reported when its task is looked up.
        with suppress(InputError):
            found.update(map(Path.resolve, gltf.read_model(model).side_files))
    return found
