"""Decodes the tiles of a tile layer."""

import base64
import sys
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from towerforge.errors import InputError, quote, unknown
from towerforge.tiled.document import Chunk, Layer, Map

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FLIPPED_ACROSS, FLIPPED_DOWN, FLIPPED_DIAGONALLY, TURNED_120 = (1 << bit for bit in (31, 30, 29, 28))
WITHOUT_FLIPS = TURNED_120 - 1

_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32


class Tiles(NamedTuple):
    """The cells of a layer that are not empty."""

    columns: NDArray[np.int64]
    rows: NDArray[np.int64]
    gids: NDArray[np.int64]


def chunks_of(layer: Layer, document: Map) -> list[Chunk]:
    """A finite layer is one chunk."""
    if layer.chunks or not layer.data:
        return layer.chunks
    width, height = layer.width or document.width, layer.height or document.height
    return [Chunk.model_construct(width=width, height=height, data=layer.data)]


def tiles_of(layer: Layer, document: Map) -> Tiles:
    parts = [np.empty((3, 0), np.int64)]
    for chunk in chunks_of(layer, document):
        try:
            gids = _gids(chunk, layer)
        except (ValueError, OverflowError, zlib.error, zstd.ZstdError) as error:
            raise InputError(f"the layer {quote(layer.name)} is damaged: {str(error)[:100]}") from None
        rows, columns = np.nonzero(gids & WITHOUT_FLIPS)
        parts.append(np.stack([columns + chunk.x, rows + chunk.y, gids[rows, columns]]))
    return Tiles(*np.concatenate(parts, axis=1))


def _gids(chunk: Chunk, layer: Layer) -> NDArray[np.uint32]:
    count = chunk.width * chunk.height
    if isinstance(chunk.data, list):
        gids = np.array(chunk.data, np.uint32)
    elif layer.encoding == "base64":
        # Room for one tile too many tells data that goes on from data that fits.
        gids = np.frombuffer(_decompressed(base64.b64decode(chunk.data), layer, 4 * count + 4), "<u4")
    else:
        gids = np.array([int(gid) for gid in chunk.data.replace(",", " ").split()], np.uint32)
    if len(gids) != count:
        amount = "more" if len(gids) > count else "fewer"
        raise InputError(f"it has {amount} tiles than its {chunk.width}x{chunk.height}")
    return gids.reshape(chunk.height, chunk.width)


def _decompressed(data: bytes, layer: Layer, most_bytes: int) -> bytes:
    match layer.compression:
        case "" | None:
            return data
        case "zlib" | "gzip":
            return zlib.decompressobj(_ZLIB_OR_GZIP).decompress(data, most_bytes)
        case "zstd":
            return zstd.ZstdDecompressor().decompress(data, most_bytes)
    raise InputError(unknown("compression", layer.compression, ["zlib", "gzip", "zstd"]))
