"""Programs to pictures."""

import asyncio
import contextlib
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Discriminator, Field, Tag

import towerforge
from towerforge import limits
from towerforge.client.renders import Form
from towerforge.errors import InputError
from towerforge.media import pictures
from towerforge.rpc.render_options import Capture, OutputKind, Quality, RenderSpec
from towerforge_gateway.json_types import Assets, Body, Encoded, Error, File, Seed, Time, encoded, level_data
from towerforge_gateway.upstream import Reward

router = APIRouter(tags=["rendering"])

_MAX_PIXELS = 16 * limits.MIB
_PIXELS_FOR_A_GLB = _MAX_PIXELS // 4
_large_replies = asyncio.Semaphore(2)

_Side = Annotated[int, Field(ge=limits.MIN_RENDER_SIDE, le=limits.MAX_RENDER_SIDE)]
_Point = tuple[float, float, float]
_Matrix = list[list[float]]


class Orbit(Body):
    """Looks at the middle of the scene. Angles are in degrees. Without a distance it shows everything."""

    azimuth: float
    elevation: float = 30
    distance: float | None = None
    fov: float = 40


class Pose(Body):
    position: _Point
    target: _Point = (0, 0, 0)
    fov: float = 40


class Model(Body):
    model: File
    """A GLB or glTF file with everything embedded."""


_Program = Annotated[
    Annotated[str, Tag("text")] | Annotated[Model, Tag("object")],
    Discriminator(lambda value: "text" if isinstance(value, str) else "object"),
]


class RenderRequest(Body):
    programs: list[_Program] = Field(
        max_length=limits.MAX_ITEMS_PER_REQUEST,
        examples=[["scene.add(new THREE.Mesh(new THREE.BoxGeometry()));"]],
    )
    """Levels, snippets or pages, bare or in a language model's whole answer. Or 3D models."""
    size: _Side | tuple[_Side, _Side] = 256
    """A side, or width and height."""
    quality: Quality = "auto"
    seed: Seed = 0
    time: Time = 0
    capture: Capture = "auto"
    cameras: list[Orbit | Pose] = Field([], max_length=limits.MAX_CAMERAS)
    """Views besides the program's own."""
    outputs: list[OutputKind] = Field([], max_length=5)
    turntable_frames: int = Field(36, ge=2, le=limits.MAX_TURNTABLE_FRAMES)
    assets: Assets = Field({}, max_length=limits.MAX_ASSETS)
    """Files that the programs may load. A level's backdrop is one of them."""
    backdrop: bool = True
    """False draws levels without their backdrops, as scoring does."""
    cache: bool = True


class View(Body):
    png: Encoded
    depth: Encoded | None
    """Little-endian float32, top row first."""
    ids: Encoded | None
    """Little-endian uint32, top row first."""
    camera_to_world: _Matrix | None
    projection: _Matrix | None


class Mesh(Body):
    triangles: Encoded
    """Little-endian float32: x, y and z of each triangle's three corners."""
    colors: Encoded
    """Three bytes of sRGB for each triangle."""


class Render(Body):
    error: Error | None
    form: Form | None
    console: list[str]
    backend: str
    three_release: str
    views: list[View] = Field(default_factory=list)
    """The program's own camera's, then one for each of `cameras`. Empty with an error."""
    objects: dict[int, str] = Field(default_factory=dict)
    """What each id stands for."""
    statistics: towerforge.Statistics | None = None
    level: dict[str, Any] | None = None
    """For a level, the content of its level.json."""
    turntable: Encoded | None = None
    """A GIF file."""
    glb: Encoded | None = None
    mesh: Mesh | None = None


class Renders(Body):
    renders: list[Render]


@router.post("/render")
async def render(request: RenderRequest, reward: Reward) -> Renders:
    """One result for each program, in order. A bad program is a result with an `error`."""
    options = {name: value for name, value in request if name != "programs"}
    options["cameras"] = tuple(
        (towerforge.Pose if isinstance(camera, Pose) else towerforge.Orbit)(**dict(camera))
        for camera in request.cameras
    )
    # The client would split a longer list, but the whole reply is held here.
    shape = (request.size, request.size) if isinstance(request.size, int) else request.size
    spec = RenderSpec(*shape, **{name: options[name] for name in ("cameras", "outputs", "turntable_frames")})
    has_geometry = "glb" in request.outputs or "mesh" in request.outputs
    pixels = len(request.programs) * max(spec.all_pixels, _PIXELS_FOR_A_GLB * has_geometry)
    if len(request.programs) > 1 and pixels > _MAX_PIXELS:
        raise InputError(
            f"one request gives at most {_MAX_PIXELS:,} pixels or 4 GLB files or meshes; send fewer programs"
        )
    async with _large_replies if pixels >= _PIXELS_FOR_A_GLB else contextlib.nullcontext():
        programs = [each if isinstance(each, str) else each.model for each in request.programs]
        renders = await reward.render(programs, **options)
        return await asyncio.to_thread(lambda: Renders(renders=list(map(_result, renders))))


def _result(render: towerforge.Render) -> Render:
    result = Render(
        error=Error.of(render.error),
        form=render.form,
        console=render.console,
        backend=render.backend,
        three_release=render.three_release,
    )
    if not render.error:
        result.views = list(map(_view, render.views))
        result.objects, result.statistics = render.objects, render.statistics
        result.level = level_data(level) if (level := render.level) else None
        result.turntable = encoded(render.turntable) if render.turntable else None
        result.glb = encoded(render.glb) if render.glb else None
        if (mesh := render.mesh) is not None:
            result.mesh = Mesh(
                triangles=encoded(mesh.triangles.tobytes()), colors=encoded(mesh.colors.tobytes())
            )
    return result


def _view(view: towerforge.View) -> View:
    depth, ids = (None if values is None else encoded(values.tobytes()) for values in (view.depth, view.ids))
    pose, projection = (
        None if rows is None else rows.tolist() for rows in (view.camera_to_world, view.projection)
    )
    png = encoded(pictures.encode_png(view.pixels))
    return View(png=png, depth=depth, ids=ids, camera_to_world=pose, projection=projection)
