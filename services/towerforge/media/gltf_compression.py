"""Decodes a model's Draco or meshopt data once, so that a game or a page needs no decoder."""

import base64
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from py_mini_racer import JSEvalException, MiniRacer

from towerforge.errors import InputError
from towerforge.javascript.v8 import new_engine
from towerforge.media import gltf

_DRACO = "KHR_draco_mesh_compression"
_MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
_LIBRARIES = Path(__file__).parent.parent / "vendor/three/examples/jsm/libs"
_UNSIGNED_INT = 5125
_SECONDS = 20
_MEMORY_BYTES = 2**30


def decompressed(glb: bytes) -> bytes:
    """A GLB that names no other file, with plain buffers. Raises InputError if its data is damaged."""
    document, binary = gltf.parsed(glb)
    if not (used := [name for name in (_DRACO, *_MESHOPT) if name in str(document.get("extensionsUsed"))]):
        return glb
    with (
        new_engine() as engine,
        suppress(JSEvalException, LookupError, TypeError, ValueError, AttributeError),
    ):
        engine.set_hard_memory_limit(_MEMORY_BYTES)
        engine.eval(Path(__file__).with_name("gltf_decoders.js").read_text(encoding="utf-8"))
        _Decoding(document, binary[8:], engine).decode(used)
        for field in ("extensionsUsed", "extensionsRequired"):
            if left := [name for name in document.pop(field, ()) if name not in used]:
                document[field] = left
        return gltf.glb_of(document, binary)
    raise InputError(f"its {used[0]} data is damaged; export the model again")


class _Decoding:
    """Changes the document in place."""

    def __init__(self, document: gltf.Json, binary: bytes, engine: MiniRacer) -> None:
        self._document, self._binary, self._engine = document, binary, engine

    def decode(self, extensions: list[str]) -> None:
        if set(extensions) & set(_MESHOPT):
            self._decode_meshopt()
        if _DRACO in extensions:
            self._decode_draco()

    def _decode_meshopt(self) -> None:
        source = (_LIBRARIES / "meshopt_decoder.module.js").read_text(encoding="utf-8")
        decode = self._decoder(
            re.sub(r"(?m)^export .*", "", source),
            "MeshoptDecoder.ready.then(() => MeshoptDecoder)",
            "decodeMeshopt",
        )
        for view in self._document["bufferViews"]:
            for name in view.get("extensions", {}).keys() & set(_MESHOPT):
                packed = view["extensions"].pop(name)
                view |= self._view_of(decode(self._data_of(packed), packed))
        for buffer in self._document["buffers"]:
            # It stood for the decoded data, and has none of its own.
            if any(buffer.get("extensions", {}).pop(name, None) for name in _MESHOPT):
                buffer |= {"byteLength": 1, "uri": "data:application/octet-stream;base64,AA=="}

    def _decode_draco(self) -> None:
        source = (_LIBRARIES / "draco/gltf/draco_decoder.js").read_text(encoding="utf-8")
        decode = self._decoder(source, "DracoDecoderModule()", "decodeDraco")
        views, accessors = self._document["bufferViews"], self._document["accessors"]

        def accessor_like(old: int, data: str, **fields: int) -> int:
            views.append(self._view_of(data))
            accessors.append(accessors[old] | {"bufferView": len(views) - 1, "byteOffset": 0, **fields})
            return len(accessors) - 1

        for primitive in (each for mesh in self._document["meshes"] for each in mesh["primitives"]):
            if packed := primitive.get("extensions", {}).pop(_DRACO, None):
                named = {name: primitive["attributes"][name] for name in packed["attributes"]}
                wanted = [
                    [packed["attributes"][name], accessors[old]["componentType"]]
                    for name, old in named.items()
                ]
                found = decode(self._data_of(views[packed["bufferView"]]), wanted)
                for (name, old), data in zip(named.items(), found["values"], strict=True):
                    primitive["attributes"][name] = accessor_like(old, data, count=found["points"])
                count = len(base64.b64decode(found["indices"])) // 4
                primitive["indices"] = accessor_like(
                    primitive["indices"], found["indices"], count=count, componentType=_UNSIGNED_INT
                )

    def _decoder(self, library: str, ready: str, function: str) -> Callable[..., Any]:
        promise: Any = self._engine.eval(
            f"{library};\n{ready}.then((module) => {{ globalThis.library = module; }})"
        )
        promise.get(timeout=_SECONDS)
        return lambda *arguments: self._engine.call(
            f"((...all) => {function}(library, ...all))", *arguments, timeout_sec=_SECONDS
        )

    def _data_of(self, view: gltf.Json) -> str:
        uri = self._document["buffers"][view["buffer"]].get("uri")
        content = base64.b64decode(uri.partition(",")[2]) if uri else self._binary
        return base64.b64encode(content[view.get("byteOffset", 0) :][: view["byteLength"]]).decode()

    def _view_of(self, data: str) -> gltf.Json:
        buffers, length = self._document["buffers"], len(base64.b64decode(data))
        buffers.append({"byteLength": length, "uri": f"data:application/octet-stream;base64,{data}"})
        return {"buffer": len(buffers) - 1, "byteOffset": 0, "byteLength": length}
