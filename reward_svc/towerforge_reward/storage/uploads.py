"""Uploaded targets: one file for each, as it was sent, named by its SHA-256. Replicas share the folder."""

import contextlib
import hashlib
import re
import threading
import uuid
from pathlib import Path

from cachetools import LRUCache

from towerforge.errors import ConflictError, InputError, NotFoundError, quote
from towerforge.files.disk import write_atomically
from towerforge.levels.parser import too_large
from towerforge.limits import KIB, MIB
from towerforge.media import gltf, pictures
from towerforge.rpc import wire
from towerforge.rpc.wire import HASH
from towerforge.v1.picture_pb2 import ENCODING_RGB, Picture
from towerforge.v1.reward_pb2 import Source
from towerforge_reward.rendering.shapes import picture_in

_FORMAT = "v1"
_CACHE_BYTES = 32 * MIB
_BLOCK_BYTES = 4 * KIB


class Uploads:
    """All methods but `recent` do blocking I/O."""

    def __init__(self, folder: Path, budget_bytes: int) -> None:
        self._folder = folder / _FORMAT
        self._budget = budget_bytes
        self._used: int | None = None
        self._lock = threading.Lock()
        self._recent = LRUCache[str, Source](_CACHE_BYTES, lambda source: source.ByteSize() + KIB)
        self._recent_lock = threading.Lock()

    def put(self, source: Source) -> str:
        data = _file_for(source)
        digest = hashlib.sha256(data).hexdigest()
        kind = "program" if source.HasField("program") else "model" if source.HasField("model") else "picture"
        path = self._path(digest, kind)
        try:
            with self._lock:
                if not (path.is_file() and path.read_bytes() == data):
                    if not path.is_file():
                        self._reserve(len(data))
                    # Another replica may be writing the same target, and must not share our partial file.
                    write_atomically(own := path.with_name(f".{uuid.uuid4().hex}"), data)
                    own.replace(path)
        except OSError as error:
            raise ConflictError(f"cannot store the target under data_dir: {error.strerror}") from None
        return f"sha256:{digest}"

    def recent(self, name: str) -> Source | None:
        with self._recent_lock:
            return self._recent.get(name)

    def get(self, name: str) -> Source:
        if not re.fullmatch(HASH, name):
            raise InputError(f"a hash is 'sha256:' and 64 hexadecimal digits, not {quote(name)}")
        digest = name.partition(":")[2].lower()
        for kind in ("picture", "program", "model"):
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                data = self._path(digest, kind).read_bytes()
                if hashlib.sha256(data).hexdigest() != digest:
                    raise NotFoundError(f"the file of {name} is damaged; upload the target again")
                source = _source_of(kind, data)
                if self._recent.getsizeof(source) <= _CACHE_BYTES:
                    with self._recent_lock:
                        self._recent[name] = source
                return source
        raise NotFoundError(f"no target {name} has been uploaded")

    def _path(self, digest: str, kind: str) -> Path:
        return self._folder / digest[:2] / f"{digest}.{kind}"

    def _reserve(self, size: int) -> None:
        size = max(size, _BLOCK_BYTES)
        # Files are counted again before a refusal, since the operator may have removed some.
        if self._used is None or self._used + size > self._budget:
            self._used = sum(max(file.stat().st_size, _BLOCK_BYTES) for file in self._folder.glob("*/[!.]*"))
        if self._used + size > self._budget:
            raise ConflictError("the store of targets is full; raise reward.targets_mb, or remove some")
        self._used += size


def _source_of(kind: str, data: bytes) -> Source:
    if kind == "program":
        return Source(program=data.decode())
    return Source(model=data) if kind == "model" else Source(picture=Picture(data=data))


def _file_for(source: Source) -> bytes:
    if source.HasField("model"):
        gltf.self_contained(source.model)
        return source.model
    if source.HasField("program"):
        if error := too_large(source.program):
            raise error
        if not source.program.strip():
            raise InputError("the target is empty")
        return source.program.encode()
    pixels = wire.pixels_of(picture := picture_in(source))
    return pictures.encode_png(pixels) if picture.encoding == ENCODING_RGB else picture.data
