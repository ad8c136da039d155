"""Routes that store, list and open the studio's levels."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import AfterValidator, Field, StringConstraints

from towerforge.client.sources import from_base64
from towerforge.levels import Camera
from towerforge.limits import MAX_PROGRAM_BYTES, MIN_RENDER_SIDE
from towerforge.media.assets import find_asset
from towerforge.media.pictures import encode_jpeg
from towerforge_gateway.json_types import Body, Name, encoded
from towerforge_gateway.level_store import MAX_NAME
from towerforge_gateway.upstream import Context

router = APIRouter(prefix="/levels")

_THUMBNAIL_SHAPE = (400, 300)

_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_LevelName = Annotated[_Text, AfterValidator(lambda name: name[:MAX_NAME])]


class Project(Body):
    assets: dict[Name, str] = Field({})
    warnings: list[str] = Field([])
    request: dict[str, Any] | None = None
    preview: str | None = None
    build: dict[str, Any] | None = None


class Chosen(Body):
    id: Name


class Rename(Chosen):
    name: _LevelName


class Save(Rename):
    revision: int
    # Past what can be drawn, so that a program which has grown too large is not lost.
    program: str = Field(max_length=4 * MAX_PROGRAM_BYTES)
    project: Project | None = None


@router.get("")
def list_levels(context: Context) -> list[dict[str, Any]]:
    return [entry._asdict() for entry in context.levels.entries()]


@router.get("/open")
def open_level(id: Name, context: Context) -> dict[str, Any]:
    entry, program, project = context.levels.read(id)
    return entry._asdict() | {"program": program, "project": Project(**project)}


@router.post("/save")
def save_level(request: Save, context: Context) -> dict[str, Any]:
    project = request.project.model_dump() if request.project else None
    return context.levels.save(request.id, request.revision, request.name, request.program, project)._asdict()


@router.post("/rename")
def rename_level(request: Rename, context: Context) -> str:
    context.levels.rename(request.id, request.name)
    return request.name


@router.post("/delete")
def delete_level(request: Chosen, context: Context) -> None:
    context.levels.delete(request.id)


@router.get("/thumbnail")
def get_thumbnail(id: Name, context: Context) -> str | None:
    """A JPEG in base64, or null if the program does not draw."""
    if (picture := context.levels.thumbnail(id)) is None:
        entry, program, project = context.levels.read(id)
        picture = _drawn(context, program, Project(**project))
        context.levels.set_thumbnail(entry, picture)
    return encoded(picture) or None


def _drawn(context: Context, program: str, project: Project) -> bytes:
    (render,) = context.client.render([program], size=MIN_RENDER_SIDE, backdrop=False)
    if render.error:
        return b""
    assets = {name: from_base64(file) for name, file in project.assets.items()}
    if level := render.level:
        backdrop = level.backdrop if level.backdrop and find_asset(level.backdrop, assets) else None
        camera = Camera.fitting(level.size, azimuth=0, elevation=65)
        # The camera fits a square, and the thumbnail is wider.
        closer = max(0.78, min(1, level.size[1] / level.size[0]))
        level = replace(level, backdrop=backdrop, camera=replace(camera, distance=closer * camera.distance))
    (render,) = context.client.render([level or program], size=_THUMBNAIL_SHAPE, assets=assets)
    return b"" if render.error else encode_jpeg(render.pixels)
