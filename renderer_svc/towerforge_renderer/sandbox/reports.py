"""Validates and decodes what a sandbox returns. A program can forge parts of it."""

import re
from collections.abc import Collection
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field, JsonValue, ValidationError

from towerforge import limits
from towerforge.errors import InputError, ProgramError
from towerforge.levels import Level
from towerforge.levels.statements import Draft
from towerforge.media.pictures import Pixels
from towerforge.meshes.mesh import Mesh
from towerforge.rpc import wire
from towerforge.rpc.render_options import RenderSpec
from towerforge.v1 import renderer_pb2 as pb
from towerforge_renderer.results import Drawing
from towerforge_renderer.sandbox.embedded_pictures import embedded_pixels

Count = Annotated[int, Field(ge=0, lt=2**32)]
Matrix = Annotated[list[float], Field(min_length=16, max_length=16)]

_LONE_SURROGATE = re.compile(r"\\\\|(\\ud[89a-f][0-9a-f]{2})")


class _Failure(BaseModel):
    kind: Literal[
        "syntax",
        "unsupported",
        "limit",
        "runtime",
        "shader",
        "timeout",
        "memory",
        "context_lost",
        "dialog",
        "empty",
    ]
    message: str = Field(max_length=2000)
    line: Count
    quote: str | None = None


class _Call(BaseModel):
    name: str
    values: list[JsonValue]
    line: Count


class _Statistics(BaseModel):
    draw_calls: Count = 0
    triangles: Count = 0
    objects: Count = 0


class _Picture(BaseModel):
    pixels: int
    size: int


class _Camera(BaseModel):
    camera_to_world: Matrix
    projection: Matrix


class _Object(BaseModel):
    id: Count
    count: int = Field(ge=0, le=limits.MAX_TRIANGLES)
    name: str


class Layout(BaseModel):
    """The sizes of a page's window and of its canvas."""

    window: dict[str, float]
    canvas: dict[str, float]


class Report(BaseModel):
    """See `runtime/host/host.js`."""

    error: _Failure | None = None
    calls: list[_Call] = []
    window: bool = False
    wrong_shape: Layout | None = None
    covered: bool = False
    until: float | None = Field(default=None, ge=0)
    statistics: _Statistics = _Statistics()
    cameras: list[_Camera] = []
    objects: list[_Object] = []
    pictures: list[_Picture] = []
    """Those that the program used. Their files come before its images."""


def malformed() -> ProgramError:
    return ProgramError("the program breaks what the renderer needs to take its picture", kind="runtime")


def read_report(text: str) -> Report:
    try:
        # JavaScript's strings can hold a lone surrogate, which JSON.stringify writes as an escape.
        return Report.model_validate_json(
            _LONE_SURROGATE.sub(lambda found: "?" if found[1] else found[0], text)
        )
    except ValidationError:
        raise malformed() from None


def level_of(report: Report) -> Level:
    """Replays the recorded statements, by the rules and with the errors of a literal level."""
    if not report.calls:
        raise malformed()
    call = report.calls[0]
    try:
        draft = Draft(*call.values)
        for call in report.calls[1:]:
            draft.call(call.name, tuple(call.values), call.line)
        return draft.finish()
    except InputError as error:
        raise ProgramError(str(error), call.line) from None


def drawing_of(
    report: Report,
    data: bytes,
    spec: RenderSpec,
    window: Pixels | None = None,
    provided: Collection[bytes] = (),
) -> Drawing:
    """Cuts `data` into the images that `spec` asks for. `window` stands in for the first."""
    offset, used = 0, []
    for picture in report.pictures:
        used.append((data[offset : offset + picture.size], picture.pixels))
        offset += picture.size

    def image(dtype: type[np.generic], *channels: int) -> np.ndarray:
        nonlocal offset
        shape = spec.height, spec.width, *channels
        try:
            values = np.frombuffer(data, dtype, int(np.prod(shape)), offset)
        except ValueError:
            raise malformed() from None
        offset += values.nbytes
        return values.reshape(shape)

    views = 1 + len(spec.cameras)
    embedded = min(embedded_pixels(used, provided), 2**32 - 1)
    drawing = Drawing([], pb.Statistics(**dict(report.statistics), embedded_pixels=embedded))
    for view in range(views):
        drawing.colors.append(image(np.uint8, 3) if view or window is None else window)
        drawing.depths += [image(np.float32)] if "depth" in spec.outputs else []
        drawing.ids += [image(np.uint32)] if "ids" in spec.outputs else []
    if "turntable" in spec.outputs:
        drawing.turntable = [image(np.uint8, 3) for _ in range(spec.turntable_frames)]
    if "mesh" in spec.outputs:
        drawing.mesh = _mesh_of(data, offset)
        offset += 4 + drawing.mesh.triangles.nbytes + drawing.mesh.colors.nbytes
    if "glb" in spec.outputs:
        drawing.glb = data[offset:]
        if not drawing.glb.startswith(b"glTF"):
            raise malformed()
        if len(drawing.glb) > limits.MAX_GLB_BYTES:
            raise ProgramError(
                f"the GLB is larger than the limit of {limits.MAX_GLB_BYTES:,} bytes", kind="limit"
            )
    if spec.cameras or drawing.depths or drawing.ids:
        if len(report.cameras) != views:
            raise malformed()
        drawing.cameras = [pb.CameraMatrices(**dict(camera)) for camera in report.cameras]
    if sum(found.count for found in report.objects) > limits.MAX_TRIANGLES:
        raise malformed()
    drawing.objects = [pb.SceneObject(**dict(found)) for found in report.objects]
    return drawing


def _mesh_of(data: bytes, offset: int) -> Mesh:
    try:
        mesh = wire.mesh_of(data, offset)
    except ValueError:
        raise malformed() from None
    if len(mesh.triangles) > limits.MAX_MESH_TRIANGLES or not np.isfinite(mesh.triangles).all():
        raise malformed()
    return mesh
