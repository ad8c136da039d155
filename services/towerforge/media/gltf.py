"""Reads GLB and glTF models, and embeds the buffers and textures that lie beside them."""

import base64
import json
import os
import posixpath
import re
import struct
from contextlib import suppress
from functools import reduce
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import unquote

from towerforge.errors import InputError, errors_prefixed, quote
from towerforge.files.disk import read_bytes
from towerforge.files.text import decode_text, parse_json
from towerforge.limits import MAX_MODEL_BYTES

SUFFIXES = (".glb", ".gltf")
MAGIC = b"glTF"

# The magic, the version and the file's length; then the first chunk's length and type.
_HEADER = struct.Struct("<4sIII4s")
_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*\{")
_TEXTURE_START = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|BM|RIFF....WEBP|....ftypavi|\xabKTX 20", re.DOTALL)
_ABSOLUTE = re.compile(r"/|[A-Za-z][\w+.-]*:")
_SHARED_FOLDERS = ("textures", "texture", "images")
_DAMAGED = "the model is damaged; export it again"
TOO_LARGE = f"with its textures, the model is larger than the limit of {MAX_MODEL_BYTES:,} bytes"

Json = dict[str, Any]


class ModelFile(NamedTuple):
    glb: bytes
    side_files: frozenset[Path]
    """Those that it embeds."""


def load_model(path: str | os.PathLike[str]) -> bytes:
    """A `.glb` or `.gltf` file as a GLB that holds all that it needs, to be rendered, scored or uploaded.

    Raises InputError if the model, or a buffer or texture that it names, cannot be read.
    """
    with errors_prefixed(path):
        return read_model(Path(path)).glb


def is_model(data: bytes) -> bool:
    """Whether a file that is a picture or a model is the latter."""
    return data.startswith(MAGIC) or bool(_JSON_START.match(data))


def read_model(path: Path) -> ModelFile:
    document, binary = parsed(read_bytes(path, MAX_MODEL_BYTES))
    files, size = set(), len(binary)
    for kind, entry in _external(document):
        with errors_prefixed(f"its {kind} {quote(entry['uri'])}"):
            files.add(file := _side_file(path.parent, entry["uri"], kind))
            content = read_bytes(file, MAX_MODEL_BYTES)
            if kind == "texture" and not _TEXTURE_START.match(content):
                raise InputError("this is not a picture that glTF can hold; save it as PNG or JPEG")
        entry["uri"] = f"data:application/octet-stream;base64,{base64.b64encode(content).decode()}"
        if (size := size + len(entry["uri"])) > MAX_MODEL_BYTES:
            raise InputError(TOO_LARGE)
    if len(glb := glb_of(document, binary)) > MAX_MODEL_BYTES:
        raise InputError(TOO_LARGE)
    return ModelFile(glb, frozenset(files))


def self_contained(data: bytes) -> bytes:
    """A GLB or glTF from a request, as a plain GLB. Raises InputError if it names another file."""
    if len(data) > MAX_MODEL_BYTES:
        raise InputError(TOO_LARGE)
    document, binary = parsed(data)
    for kind, entry in _external(document):
        raise InputError(
            f"the model needs the {kind} {quote(entry['uri'])}; read it with towerforge.load_model, "
            "or export it with everything embedded"
        )
    # Written anew, so that the browser reads exactly what was checked.
    return glb_of(document, binary)


def parsed(data: bytes) -> tuple[Json, bytes]:
    """The JSON, and the binary chunk with its header."""
    text, binary = data, b""
    if data.startswith(MAGIC):
        if len(data) < _HEADER.size:
            raise InputError(_DAMAGED)
        _, version, length, text_length, _ = _HEADER.unpack_from(data)
        if version == 1:
            raise InputError("this is glTF 1; export the model as glTF 2")
        if not _HEADER.size + text_length <= length <= len(data):
            raise InputError("the model is cut off or damaged; copy or export it again")
        text, rest = (
            data[_HEADER.size :][:text_length].rstrip(b"\0"),
            data[_HEADER.size + text_length : length],
        )
        binary = rest[: 8 + int.from_bytes(rest[:4], "little")] if rest[4:8] == b"BIN\0" else b""
    with errors_prefixed("not a GLB or glTF model"):
        document = parse_json(decode_text(text))
    if not (isinstance(document, dict) and isinstance(document.get("asset"), dict)):
        raise InputError('not a GLB or glTF model: it has no "asset"')
    if str(document["asset"].get("version")).startswith("1"):
        raise InputError("this is glTF 1; export the model as glTF 2")
    return document, binary


def _external(document: Json) -> list[tuple[str, Json]]:
    """The buffers and textures that are files of their own."""
    try:
        return [
            (kind, entry)
            for kind, field in (("buffer", "buffers"), ("texture", "images"))
            for entry in document.get(field, [])
            if not entry.get("uri", "data:").lower().startswith("data:")
        ]
    except (TypeError, AttributeError):
        raise InputError(_DAMAGED) from None


def glb_of(document: Json, binary: bytes) -> bytes:
    try:
        text = json.dumps(document, separators=(",", ":"), allow_nan=False).encode()
    except (ValueError, RecursionError):
        raise InputError(_DAMAGED) from None
    text += b" " * (-len(text) % 4)
    return _HEADER.pack(MAGIC, 2, _HEADER.size + len(text) + len(binary), len(text), b"JSON") + text + binary


def _side_file(folder: Path, uri: str, kind: str) -> Path:
    """A model from a stranger must not bring the user's other files into a request."""
    # Not every exporter percent-encodes.
    for name in (text.replace("\\", "/") for text in (unquote(uri), uri)):
        root, parts = folder.resolve(), PurePosixPath(posixpath.normpath(name)).parts
        # A name may be too long, or hold what no file's can.
        with suppress(OSError, UnicodeError):
            if kind == "texture" and parts[2:] and parts[0] == ".." and parts[1].lower() in _SHARED_FOLDERS:
                root, parts = _child(root.parent, parts[1]), parts[2:]
            if _ABSOLUTE.match(name) or any(part.startswith(".") for part in parts):
                raise InputError("only files in the model's folder are read; put it there, and export again")
            if (file := reduce(_child, parts, root)).is_file():
                if not file.resolve().is_relative_to(root):
                    raise InputError(
                        "this is a link that leads out of the model's folder; put the file there"
                    )
                return file
    raise InputError("there is no such file; keep it beside the model, as it was exported")


def _child(folder: Path, name: str) -> Path:
    """In any case of letters, as on the Windows or macOS where the model may have been made."""
    if (folder / name).exists():
        return folder / name
    alike = (file for file in folder.iterdir() if file.name.casefold() == name.casefold())
    return min(alike, default=folder / name)
