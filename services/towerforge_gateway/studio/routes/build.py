"""Routes of the Build page that build, preview and score a level."""

import itertools
from collections import Counter
from dataclasses import replace
from typing import Any

from fastapi import APIRouter

from towerforge.client.trainer import build_data
from towerforge.export import sources
from towerforge.levels import (
    Level,
    PlaceObject,
    RemoveObject,
    SetBackdrop,
    SetRoutes,
    SetTerrain,
    edits_between,
    parse_program,
)
from towerforge.levels.level_json import level_to_data
from towerforge.limits import MIN_RENDER_SIDE
from towerforge_gateway.json_types import Body, Error, File, data_url, encoded, encoded_all
from towerforge_gateway.routes.building import BuildRequest
from towerforge_gateway.studio.statement_effects import effects_of
from towerforge_gateway.upstream import Reward, Trainer

router = APIRouter()

_PREVIEW_SHAPE = (640, 480)


class Program(Body):
    program: str


class ScoreStatements(Program):
    target: str
    """A program to score against."""
    picture: File | None = None
    """Takes the place of `target`."""


@router.post("/build")
def build(request: BuildRequest, trainer: Trainer) -> dict[str, Any]:
    """Builds a level. Each step includes its scene data, so that the page can replay them by itself."""
    built = request.send_to(trainer)
    levels = list(map(parse_program, built.steps))
    captions = [
        "The level so far" if request.start else "An empty board",
        *itertools.starmap(_caption, itertools.pairwise(levels)),
    ]
    return build_data(built) | {
        "program": built.program,
        "as_read": built.as_read,
        "assets": encoded_all(built.assets),
        "board_picture": encoded(built.board_picture),
        "steps": [
            {"caption": caption, "program": program, "stage": _stage(level)}
            for caption, program, level in zip(captions, built.steps, levels, strict=True)
        ],
    }


@router.post("/preview")
async def preview(request: Program, reward: Reward) -> dict[str, Any]:
    """A renderer runs the program. The browser gets only a level's data, or else a picture."""
    (render,) = await reward.render([request.program], size=MIN_RENDER_SIDE, backdrop=False)
    if not render.error and render.level is None:
        (render,) = await reward.render([request.program], size=_PREVIEW_SHAPE, backdrop=False)
    if render.error:
        return {"error": Error.of(render.error)}
    return {"stage": _stage(level)} if (level := render.level) else {"picture": data_url(render.pixels)}


@router.post("/score-statements")
async def score_statements(request: ScoreStatements, reward: Reward) -> dict[str, Any]:
    score, effects = await effects_of(reward, request.program, request.picture or request.target)
    return {"reward": score.reward, "effects": [effect._asdict() for effect in effects]}


def _stage(level: Level) -> dict[str, Any]:
    """All that the browser needs to show a level, but for its backdrop, which the browser has."""
    files = sources.encoded_files_of(replace(level, backdrop=None))
    return {"level": level_to_data(level), "kit": level.kit.description(), "files": files}


def _caption(before: Level, after: Level) -> str:
    if before.size != after.size:
        return "Turned the board"
    done, backdrop = Counter[str](), []
    for edit in edits_between(before, after):
        match edit:
            case SetTerrain():
                done[edit.terrain] += 1
            case SetRoutes():
                done["route"] = len(edit.routes)
            case SetBackdrop():
                backdrop = ["backdrop" if edit.backdrop else "no backdrop"]
            case PlaceObject():
                done[after.kit.objects[edit.placement.kind].statement] += 1
            case RemoveObject():
                done["removed"] += 1
    parts = [*(f"{what} × {count}" for what, count in done.items()), *backdrop]
    return ", ".join(parts).capitalize() or "Camera and colours"
