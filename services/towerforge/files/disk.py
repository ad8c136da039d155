"""Reading files within a limit, and writing them so that a failure leaves the old or the new."""

import errno
import io
import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, Self

from towerforge.errors import InputError
from towerforge.limits import MIB

_LOG_BYTES = 8 * MIB


def read_bytes(path: Path, limit: int) -> bytes:
    """A file's content. A missing or unreadable file, or one over `limit` bytes, is an InputError."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}") from error
    if len(data) > limit:
        raise InputError(f"the file is larger than the limit of {limit:,} bytes")
    return data


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {path}: {error.strerror}") from None


def is_among(path: Path, others: Iterable[Path]) -> bool:
    """Whether `path` is one of `others`, through any spelling or link."""
    return path.exists() and any(other.exists() and path.samefile(other) for other in others)


def holds_other(path: Path, content: bytes) -> bool:
    return path.is_file() and (path.stat().st_size != len(content) or path.read_bytes() != content)


def free_name(path: Path) -> Path:
    """Where an earlier file can be set aside."""
    names = (path.with_stem(f"{path.stem}.old-{number}") for number in itertools.count(1))
    return next(name for name in names if not name.exists())


def append_line(path: Path, line: str) -> None:
    """Appends to a log. A full log is rotated to `NAME.1`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and path.stat().st_size > _LOG_BYTES:
        path.replace(path.with_name(f"{path.name}.1"))
    with naming(path), path.open("a", encoding="utf-8") as file:
        print(line, file=file)


def write_atomically(path: Path, content: bytes | str) -> None:
    """Readers see the old content or the new, even after a crash."""
    with FileSet() as files:
        files.write(path, content)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Sets the file name of an OSError, since a failed write gives none."""
    try:
        yield
    except OSError as error:
        error.filename, error.filename2 = str(path), None
        raise


class FileSet:
    """Changes to files that are made together when the `with` block ends, or not at all if anything fails.

    New content waits in hidden files, so the disk needs room for the old and the new.
    """

    def __init__(self, reproducible: bool = False) -> None:
        """`reproducible` content is synced to the disk only where it replaces a file."""
        self._reproducible = reproducible
        self._moves: dict[Path, Path] = {}
        self._partials: dict[Path, Path | None] = {}
        self._new_folders: list[Path] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if not failure:
                self._commit()
        finally:
            for partial in filter(None, self._partials.values()):
                with suppress(OSError):
                    partial.unlink()
            # Only a failure leaves one empty.
            for folder in reversed(self._new_folders):
                with suppress(OSError):
                    folder.rmdir()

    def write(self, path: Path, content: bytes | str) -> None:
        with self.open(path) as file:
            file.write(content.encode() if isinstance(content, str) else content)

    @contextmanager
    def open(self, path: Path) -> Iterator[BinaryIO]:
        missing = list(itertools.takewhile(lambda folder: not folder.exists(), path.parents))
        self._new_folders += reversed(missing)
        self._partials[path] = partial = path.with_name(f".{path.name}.partial")
        with naming(path):
            if path.is_dir():
                raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
            if missing:
                path.parent.mkdir(parents=True, exist_ok=True)
            raw = _PartialFile(partial, path)
        with io.BufferedWriter(raw) as file:
            yield file
            with naming(path):
                file.flush()
                if not self._reproducible or path.exists():
                    os.fsync(file.fileno())

    def remove(self, path: Path) -> None:
        if path.is_file():
            self._partials[path] = None

    def move(self, path: Path, free: Path) -> None:
        """Happens before the other changes, so `path` may also get new content."""
        self._moves[path] = free

    def _commit(self) -> None:
        """Even a rename can fail on a full disk, so each is undone if a later one fails."""
        backups = []
        with ExitStack() as undoing:

            def rename(source: Path, target: Path) -> None:
                source.replace(target)
                undoing.callback(target.replace, source)

            for path, free in self._moves.items():
                rename(path, free)
            for number, (path, partial) in enumerate(self._partials.items(), 1):
                with naming(path):
                    # The last is replaced in one step, so a reader never misses a file that is written alone.
                    if partial and number == len(self._partials):
                        partial.replace(path)
                        break
                    if os.path.lexists(path):
                        backups.append(path.with_name(f".{path.name}.previous"))
                        rename(path, backups[-1])
                    if partial:
                        rename(partial, path)
            undoing.pop_all()
        for backup in backups:
            backup.unlink()


class _PartialFile(io.FileIO):
    """Its errors name the file that it is to become, also when a library writes several at once."""

    def __init__(self, partial: Path, path: Path) -> None:
        super().__init__(partial, "wb")
        self._path = path

    def write(self, data: Any) -> int:
        with naming(self._path):
            return super().write(data)
