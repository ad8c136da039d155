"""The options and the result of `render`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypedDict, cast

import numpy as np
from numpy.typing import NDArray

from towerforge.errors import ProgramError
from towerforge.levels import Level, level_from_json
from towerforge.media import pictures
from towerforge.media.pictures import Pixels
from towerforge.meshes.mesh import Mesh
from towerforge.rpc import wire
from towerforge.rpc.enums import word_of
from towerforge.rpc.render_options import Capture, OutputKind, Quality, Viewpoint
from towerforge.v1 import renderer_pb2

Form = Literal["level", "snippet", "page", "model"]


class RenderOptions(TypedDict, total=False):
    size: int | tuple[int, int]
    """A side, or `(width, height)`. 256 by default."""
    quality: Quality
    seed: int
    """Starts the program's random numbers."""
    time: float
    """Seconds on the program's clock at which the picture is taken."""
    cameras: Sequence[Viewpoint]
    """Views besides the program's own."""
    outputs: Sequence[OutputKind]
    turntable_frames: int
    capture: Capture
    """What a page's picture shows."""
    assets: Mapping[str, bytes]
    """Files that the programs may load, by relative path or by URL. A level's backdrop is one of them."""
    backdrop: bool
    """False draws levels without their backdrops, as scoring does. `Render.level` still names its own."""
    cache: bool
    """False draws even what was drawn before."""


@dataclass(frozen=True)
class Statistics:
    """The work of the frame that the picture shows."""

    draw_calls: int
    triangles: int
    objects: int
    embedded_pixels: int = 0
    """In the pictures that the program decoded from its own data, and not from assets, in any frame."""


@dataclass(frozen=True, eq=False)
class View:
    """What one camera sees. Arrays are read-only, and None where they were not asked for."""

    pixels: Pixels
    depth: NDArray[np.float32] | None
    """`[height, width]`: distance along the camera's axis, and 0 where nothing is."""
    ids: NDArray[np.uint32] | None
    """`[height, width]`: keys of `Render.objects`, and 0 where nothing is."""
    camera_to_world: NDArray[np.float64] | None
    """`[4, 4]`. The camera looks along its -Z, with +Y up."""
    projection: NDArray[np.float64] | None
    """`[4, 4]`, from camera space to OpenGL's clip space."""


@dataclass(frozen=True, eq=False)
class Render:
    """A program's picture, or its `error`. Properties that need a picture raise that error."""

    _result: renderer_pb2.RenderResult = field(repr=False)

    @cached_property
    def error(self) -> ProgramError | None:
        return wire.error_of(self._result.error) if self._result.HasField("error") else None

    @property
    def form(self) -> Form | None:
        """The detected kind of program. None if it was rejected before parsing."""
        name = word_of(renderer_pb2.Form, self._result.form)
        return cast(Form, name) if name else None

    @property
    def console(self) -> list[str]:
        """What the program wrote to the console, and what it could not load."""
        return [*self._result.console, *self._result.error.console]

    @property
    def backend(self) -> str:
        return self._result.backend

    @property
    def three_release(self) -> str:
        """The three.js that ran the program, such as "r128". Empty if a page loaded none of ours."""
        return self._result.three_release

    @property
    def cached(self) -> bool:
        return self._result.cached

    @property
    def pixels(self) -> Pixels:
        """`[height, width, 3]` uint8, read-only."""
        return self.views[0].pixels

    def png(self) -> bytes:
        return pictures.encode_png(self.pixels)

    @cached_property
    def views(self) -> list[View]:
        """The program's own camera's, then one for each of `cameras`."""
        found = {(output.name, output.view): output.picture for output in self._drawn.outputs}
        cameras = self._drawn.cameras
        return [
            View(
                wire.pixels_of(picture),
                wire.values_of(found["depth", view], np.float32) if ("depth", view) in found else None,
                wire.values_of(found["ids", view], np.uint32) if ("ids", view) in found else None,
                np.reshape(cameras[view].camera_to_world, (4, 4)) if cameras else None,
                np.reshape(cameras[view].projection, (4, 4)) if cameras else None,
            )
            for (name, view), picture in sorted(found.items())
            if name == wire.COLOR_OUTPUT
        ]

    @property
    def objects(self) -> dict[int, str]:
        """The name of what each id stands for, if ids were asked for."""
        return {o.id + instance: o.name for o in self._drawn.objects for instance in range(o.count)}

    @property
    def statistics(self) -> Statistics:
        counted = self._drawn.statistics
        return Statistics(counted.draw_calls, counted.triangles, counted.objects, counted.embedded_pixels)

    @property
    def level(self) -> Level | None:
        """The level that a level program built."""
        if not self._drawn.level_json:
            return None
        level = level_from_json(self._drawn.level_json)
        placed = zip(level.objects, self._drawn.object_lines, strict=True)
        return replace(level, objects=tuple(replace(placement, line=line) for placement, line in placed))

    @property
    def turntable(self) -> bytes | None:
        """A GIF file's content, if it was asked for."""
        return self._file("turntable")

    @property
    def glb(self) -> bytes | None:
        """A binary glTF file's content, if it was asked for."""
        return self._file("glb")

    @property
    def mesh(self) -> Mesh | None:
        """The visible triangles in world space, with their unlit colours, if they were asked for."""
        return wire.mesh_of(data) if (data := self._file("mesh")) else None

    @property
    def _drawn(self) -> renderer_pb2.RenderResult:
        if self.error:
            raise self.error
        return self._result

    def _file(self, name: str) -> bytes | None:
        return next((output.file for output in self._drawn.outputs if output.name == name), None)
