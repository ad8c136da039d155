"""Reading files as people save them, and writing files so that a crash never leaves half of one."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from towerforge.errors import InputError
from towerforge.limits import MIB

_LOG_BYTES = 8 * MIB
_FENCED = re.compile(r"(\s*)```[\w ]*(\n.*)```", re.DOTALL)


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


def decode_text(data: bytes) -> str:
    """Text in UTF-8, UTF-16 or Windows-1252, with its line ends as `\\n` and no byte-order mark.

    A Markdown fence around the whole text is dropped, and lines keep their numbers.
    """
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", errors="replace")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252", errors="replace")
    if "\0" in text:
        raise InputError("the file is not text")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return fenced[1] + fenced[2] if (fenced := _FENCED.fullmatch(text.rstrip())) else text


def append_line(path: Path, line: str) -> None:
    """To a log. A full one becomes `NAME.1`, in place of the one before."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and path.stat().st_size > _LOG_BYTES:
        path.replace(path.with_name(f"{path.name}.1"))
    with path.open("a", encoding="utf-8") as file:
        print(line, file=file)


def write_atomically(path: Path, content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that replaces `path` when done, so that readers and a crash see the old or the new content."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
