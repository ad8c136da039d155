"""Converts what a browser drew to a `RenderResult` message."""

from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from towerforge.media.pictures import Pixels, encode_gif
from towerforge.meshes.mesh import Mesh
from towerforge.rpc import wire
from towerforge.rpc.render_options import RenderSpec
from towerforge.v1 import renderer_pb2 as pb

_TURN_MILLISECONDS = 3000


@dataclass
class Drawing:
    """Images have the size of `RenderSpec.drawn`. Colours, depths, ids and cameras have one entry a view."""

    colors: list[Pixels]
    statistics: pb.Statistics
    depths: list[np.ndarray] = field(default_factory=list)
    ids: list[np.ndarray] = field(default_factory=list)
    cameras: list[pb.CameraMatrices] = field(default_factory=list)
    objects: list[pb.SceneObject] = field(default_factory=list)
    turntable: list[Pixels] = field(default_factory=list)
    glb: bytes | None = None
    mesh: Mesh | None = None


def result_of(drawing: Drawing, spec: RenderSpec) -> pb.RenderResult:
    result = pb.RenderResult(statistics=drawing.statistics, cameras=drawing.cameras, objects=drawing.objects)
    for view, color in enumerate(drawing.colors):
        picture = wire.picture_message(_full_size(color, spec), spec.png)
        result.outputs.add(name=wire.COLOR_OUTPUT, view=view, picture=picture)
    for name, images in (("depth", drawing.depths), ("ids", drawing.ids)):
        for view, values in enumerate(images):
            picture = wire.values_message(_full_size_values(values, spec))
            result.outputs.add(name=name, view=view, picture=picture)
    if frames := [_full_size(frame, spec) for frame in drawing.turntable]:
        gif = encode_gif(frames, _TURN_MILLISECONDS // len(frames), samples=frames)
        result.outputs.add(name="turntable", file=gif)
    if drawing.glb:
        result.outputs.add(name="glb", file=drawing.glb)
    if drawing.mesh is not None:
        result.outputs.add(name="mesh", file=wire.mesh_bytes(drawing.mesh))
    return result


def _full_size(pixels: Pixels, spec: RenderSpec) -> Pixels:
    if spec.quality != "draft":
        return pixels
    return np.asarray(Image.fromarray(pixels).resize((spec.width, spec.height), Image.Resampling.BILINEAR))


def _full_size_values(values: np.ndarray, spec: RenderSpec) -> np.ndarray:
    """Nearest-neighbour upscaling, since an interpolated depth or id means nothing."""
    if spec.quality != "draft":
        return values
    return values.repeat(2, axis=0).repeat(2, axis=1)[: spec.height, : spec.width]
