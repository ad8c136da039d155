"""Converts pictures, meshes, errors and render results to and from protobuf messages."""

from collections.abc import Iterable, Iterator
from typing import TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from towerforge import limits
from towerforge.errors import ErrorKind, InputError, ProgramError
from towerforge.media import pictures
from towerforge.media.pictures import Pixels, Shape
from towerforge.meshes.mesh import Mesh
from towerforge.rpc.enums import number_of, word_of
from towerforge.v1 import renderer_pb2
from towerforge.v1.picture_pb2 import ENCODING_PNG, ENCODING_RGB, Encoding, Picture
from towerforge.v1.renderer_pb2 import Output, RenderResult

COLOR_OUTPUT = "color"
HASH = r"sha256:[0-9a-fA-F]{64}"
# Well under the 4 MiB that gRPC clients accept by default.
CHUNK_BYTES = limits.MIB

Value = TypeVar("Value", np.float32, np.uint32)


def check_score_size(size: int) -> None:
    if not limits.MIN_SCORE_SIDE <= size <= limits.MAX_SCORE_SIDE:
        raise InputError(
            f"size must be from {limits.MIN_SCORE_SIDE} to {limits.MAX_SCORE_SIDE} pixels, not {size}"
        )


def check_request_size(count: int, pixels_each: int) -> None:
    if count > limits.MAX_ITEMS_PER_REQUEST or count * pixels_each > limits.MAX_PIXELS_PER_REQUEST:
        raise InputError(
            f"one request takes at most {limits.MAX_ITEMS_PER_REQUEST:,} items and "
            f"{limits.MAX_PIXELS_PER_REQUEST:,} pixels, not {count:,} of {pixels_each:,} pixels each"
        )


def picture_message(pixels: Pixels, png: bool = False) -> Picture:
    data, encoding = (pictures.encode_png(pixels), ENCODING_PNG) if png else (pixels.tobytes(), ENCODING_RGB)
    return Picture(data=data, encoding=encoding, width=pixels.shape[1], height=pixels.shape[0])


def pixels_of(picture: Picture) -> Pixels:
    """Read-only pixels. Raises InputError if the picture cannot be read."""
    data = picture.data
    if picture.encoding != ENCODING_RGB:
        return pictures.decode(data)
    if not data or len(data) != picture.width * picture.height * 3:
        raise InputError(f"{len(data):,} bytes are not {picture.width}×{picture.height} RGB pixels")
    return np.frombuffer(data, np.uint8).reshape(picture.height, picture.width, 3)


def image_message(image: Image.Image) -> Picture:
    """Raw RGB, or PNG for an image with transparency."""
    if not image.has_transparency_data:
        return picture_message(pictures.from_image(image))
    rgba = np.asarray(pictures.upright_in_srgb(image).convert("RGBA"))
    return Picture(data=pictures.encode_png(rgba))


def shape_of(picture: Picture) -> Shape:
    """The shape of `pixels_of(picture)`, without decoding it."""
    if picture.encoding == ENCODING_RGB:
        return pictures.shape_of(pixels_of(picture))
    return pictures.shape_of_file(picture.data)


def values_message(values: NDArray[Value]) -> Picture:
    """`[height, width]` of depths or ids."""
    encoding = number_of(Encoding, values.dtype.name)
    return Picture(data=values.tobytes(), encoding=encoding, width=values.shape[1], height=values.shape[0])


def values_of(picture: Picture, dtype: type[Value]) -> NDArray[Value]:
    return np.frombuffer(picture.data, dtype).reshape(picture.height, picture.width)


def mesh_bytes(mesh: Mesh) -> bytes:
    return len(mesh.triangles).to_bytes(4, "little") + mesh.triangles.tobytes() + mesh.colors.tobytes()


def mesh_of(data: bytes, offset: int = 0) -> Mesh:
    """The read-only mesh that starts at `offset`. Raises ValueError if `data` ends before it does."""
    count = int(np.frombuffer(data, np.uint32, 1, offset)[0])
    triangles = np.frombuffer(data, np.float32, 9 * count, offset + 4)
    colors = np.frombuffer(data, np.uint8, 3 * count, offset + 4 + triangles.nbytes)
    return Mesh(triangles.reshape(count, 3, 3), colors.reshape(count, 3))


def error_message(error: ProgramError) -> renderer_pb2.ProgramError:
    kind = number_of(renderer_pb2.ErrorKind, error.kind)
    return renderer_pb2.ProgramError(kind=kind, message=error.message, line=error.line, console=error.console)


def error_of(message: renderer_pb2.ProgramError) -> ProgramError:
    kind = cast(ErrorKind, word_of(renderer_pb2.ErrorKind, message.kind) or "invalid")
    return ProgramError(message.message, message.line, kind, message.console)


def error_result(error: ProgramError) -> RenderResult:
    return RenderResult(error=error_message(error), three_release=error.three_release)


def chunked(results: Iterable[RenderResult]) -> Iterator[list[RenderResult]]:
    """Results in lists that each fit one message, with large ones cut into pieces."""
    chunk: list[RenderResult] = []
    size = 0
    for result in results:
        for piece, length in _pieces(result):
            if chunk and size + length > CHUNK_BYTES:
                yield chunk
                chunk, size = [], 0
            chunk.append(piece)
            size += length
    if chunk:
        yield chunk


def joined(pieces: Iterable[RenderResult]) -> Iterator[RenderResult]:
    """Reassembles the results that `chunked` split."""
    outputs: dict[tuple[str, int], list[Output]] = {}
    for piece in pieces:
        if piece.continues:
            for output in piece.outputs:
                outputs.setdefault((output.name, output.view), []).append(output)
        else:
            piece.outputs.extend(
                _output_like(parts[0], b"".join(map(_data, parts))) for parts in outputs.values()
            )
            outputs = {}
            yield piece


def _pieces(result: RenderResult) -> Iterator[tuple[RenderResult, int]]:
    if (length := result.ByteSize()) <= CHUNK_BYTES:
        yield result, length
        return
    for output in result.outputs:
        data = _data(output)
        for start in range(0, len(data), CHUNK_BYTES):
            part = data[start : start + CHUNK_BYTES]
            piece = RenderResult(index=result.index, outputs=[_output_like(output, part)], continues=True)
            yield piece, len(part)
    rest = {field.name: value for field, value in result.ListFields() if field.name != "outputs"}
    last = RenderResult(**rest)
    yield last, last.ByteSize()


def _data(output: Output) -> bytes:
    return output.file or output.picture.data


def _output_like(like: Output, data: bytes) -> Output:
    if like.HasField("file"):
        return Output(name=like.name, view=like.view, file=data)
    whole = like.picture
    picture = Picture(data=data, encoding=whole.encoding, width=whole.width, height=whole.height)
    return Output(name=like.name, view=like.view, picture=picture)
