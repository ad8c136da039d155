"""Routes of the page Build."""

import io
import itertools
import zipfile
from collections import Counter
from pathlib import PurePath
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Response
from PIL import Image
from pydantic import Field

from towerforge import game, pictures
from towerforge.client.trainer import build_data
from towerforge.errors import InputError, unknown
from towerforge.files import decode_text
from towerforge.game.export import formats, sources
from towerforge.levels import Level, PlaceObject, RemoveObject, SetTerrain, edits_between, parse_program
from towerforge.levels.data import level_to_data
from towerforge.levels.parser import too_large
from towerforge.limits import MAX_PROGRAM_BYTES, MIN_RENDER_SIDE
from towerforge_gateway.routes.runs import BuildRequest
from towerforge_gateway.studio.backstage import Behind
from towerforge_gateway.studio.statements import effects_of
from towerforge_gateway.upstream import Reward, Trainer
from towerforge_gateway.values import Body, Error, Upload, data_url

router = APIRouter()

_KEPT_SIDE = 512
_PREVIEW_SHAPE = (640, 480)


class Program(Body):
    program: str


class Weighing(Program):
    target: str
    """A program, or a picture's data URL."""


class Export(Program):
    name: Annotated[str, Field(pattern=r"^[^/\\\x00-\x1f]{1,200}$")]


@router.post("/build")
def build(request: BuildRequest, trainer: Trainer) -> dict[str, Any]:
    """The picture comes back upright and small enough for the browser to keep."""
    built = request.send_to(trainer)
    picture = Image.fromarray(pictures.decode(request.picture))
    picture.thumbnail((_KEPT_SIDE, _KEPT_SIDE))
    levels = list(map(parse_program, built.steps))
    captions = [
        "The level so far" if request.start else "An empty board",
        *itertools.starmap(_caption, itertools.pairwise(levels)),
    ]
    return build_data(built) | {
        "program": built.program,
        "as_read": built.as_read,
        "picture": data_url(np.asarray(picture)),
        "steps": [
            {"caption": caption, "program": program, "stage": _stage(level)}
            for caption, program, level in zip(captions, built.steps, levels, strict=True)
        ],
    }


@router.post("/text")
def read_text(request: Upload) -> str:
    """A program's file, in whichever encoding it was saved."""
    if len(request.file) > 4 * MAX_PROGRAM_BYTES or too_large(text := decode_text(request.file)):
        raise InputError(f"the program is larger than the limit of {MAX_PROGRAM_BYTES:,} bytes")
    return text


@router.post("/preview")
async def preview(request: Program, reward: Reward) -> dict[str, Any]:
    """A renderer runs the program. The browser gets only a level's data, or else a picture."""
    (render,) = await reward.render([request.program], size=MIN_RENDER_SIDE)
    if not render.error and render.level is None:
        (render,) = await reward.render([request.program], size=_PREVIEW_SHAPE)
    if render.error:
        return {"error": Error.of(render.error)}
    return {"stage": _stage(level)} if (level := render.level) else {"picture": data_url(render.pixels)}


@router.post("/weigh")
async def weigh(request: Weighing, reward: Reward) -> dict[str, Any]:
    score, effects = await effects_of(reward, request.program, request.target)
    return {"reward": score.reward, "effects": [effect._asdict() for effect in effects]}


@router.post("/export")
def export(request: Export, behind: Behind) -> Response:
    """An export of several files comes as a ZIP archive."""
    if (suffix := PurePath(request.name).suffix) not in formats.SUFFIXES:
        raise InputError(unknown("ending", suffix, formats.SUFFIXES))
    (render,) = behind.client.render([request.program], size=MIN_RENDER_SIDE)
    if render.error or (level := render.level) is None:
        raise render.error or InputError(f"this is a {render.form}, not a level made with `new Level(...)`")
    shape = formats.usual_shape(suffix)
    files = formats.export(
        level, request.name, shape, lambda: behind.client, lambda: game.playtest(level, bounded=True)
    )
    if len(files) == 1:
        return Response(files[request.name], media_type="application/octet-stream")
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return Response(packed.getvalue(), media_type="application/zip")


def _stage(level: Level) -> dict[str, Any]:
    """All that the browser needs to show a level."""
    files = sources.encoded_files_of(level)
    return {"level": level_to_data(level), "kit": level.kit.description(), "files": files}


def _caption(before: Level, after: Level) -> str:
    if before.size != after.size:
        return "Turned the board"
    done = Counter[str]()
    for edit in edits_between(before, after):
        match edit:
            case SetTerrain():
                done[edit.terrain] += 1
            case PlaceObject():
                done[after.kit.objects[edit.placement.kind].statement] += 1
            case RemoveObject():
                done["removed"] += 1
    return ", ".join(f"{what} × {count}" for what, count in done.items()).capitalize() or "Camera and colours"
