"""The files that come with a built level."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from PIL import Image, ImageOps

from towerforge import Client
from towerforge.game import playtest
from towerforge.game.export import rendered, sources
from towerforge.levels import (
    Camera,
    Edit,
    Level,
    PlaceObject,
    SetTerrain,
    apply_edits,
    edits_between,
    level_to_json,
)
from towerforge.limits import MIN_RENDER_SIDE
from towerforge.pictures import Pixels, Shape, encode_gif, encode_png, shape_of
from towerforge_trainer.building.finishing import Finished
from towerforge_trainer.reading.example import Kind

_SIDE = 512
_FILM_SIDE = 320
_MOST_FRAMES = 12
_FRAME_MILLISECONDS = 450
_GAP = 8


def files_of(
    client: Client, finished: Finished, program: str, picture: Pixels, kind: Kind, start: Level | None
) -> dict[str, bytes]:
    level = finished.level
    shape = shape_of(picture) if kind == Kind.VIEW else (1, 1) if start else level.size
    with ThreadPoolExecutor(2) as pool:
        model = pool.submit(rendered.model, client, level)
        played = pool.submit(playtest, level) if finished.difficulty is not None else None
        # A drawing's camera looks straight down, which shows little of the level.
        tilted = [] if kind == Kind.VIEW or start else [replace(level, camera=Camera.fitting(level.size))]
        (render,) = client.render([level], size=_within(shape, _SIDE), quality="fine")
        beside = [other.pixels for other in client.render(tilted, size=_SIDE, quality="fine")]
        steps = [
            replace(step, camera=tilted[0].camera) if tilted else step for step in _film(finished, start)
        ]
        film = client.render(steps, size=_within((1, 1) if tilted else shape, _FILM_SIDE), quality="fine")
        files = {
            "level.js": program.encode(),
            "level.json": level_to_json(level).encode(),
            "render.png": render.png(),
            "comparison.png": encode_png(_side_by_side([picture, render.pixels, *beside])),
            "edits.gif": encode_gif([frame.pixels for frame in film + film[-1:] * 4], _FRAME_MILLISECONDS),
            "level.glb": model.result(),
        }
        if played and (replay := played.result().replay) is not None:
            files["game.html"] = sources.game_page(level, "Tower defense", replay).encode()
    return files


def _film(finished: Finished, start: Level | None) -> list[Level]:
    first, *later = finished.steps
    frames = [*_gradually(start or first.cleared(), first), *later, finished.level]
    frames = list({(f.terrain, f.objects, f.palette, f.camera): f for f in frames}.values())
    return [frames[round(n)] for n in np.unique(np.linspace(0, len(frames) - 1, _MOST_FRAMES).round())]


def _gradually(level: Level, goal: Level) -> Iterator[Level]:
    """One terrain, or one statement's objects, at a time."""
    yield level
    groups: dict[str, list[Edit]] = {}
    for edit in edits_between(level, goal):
        match edit:
            case SetTerrain():
                groups.setdefault(edit.terrain, []).append(edit)
            case PlaceObject():
                groups.setdefault(goal.kit.objects[edit.placement.kind].statement, []).append(edit)
            case _:
                groups.setdefault("", []).append(edit)
    for edits in groups.values():
        yield (level := apply_edits(level, edits))


def _within(shape: Shape, side: int) -> Shape:
    width, height = (max(MIN_RENDER_SIDE, round(side * each / max(shape))) for each in shape)
    return width, height


def _side_by_side(pictures: list[Pixels]) -> Pixels:
    height = min(_SIDE, max(len(pictures[1]), _SIDE * 3 // 4))
    panels = [
        ImageOps.contain(Image.fromarray(p), (2 * _SIDE, height), Image.Resampling.LANCZOS) for p in pictures
    ]
    sheet, left = Image.new("RGB", (sum(panel.width + _GAP for panel in panels) - _GAP, height), "white"), 0
    for panel in panels:
        sheet.paste(panel, (left, (height - panel.height) // 2))
        left += panel.width + _GAP
    return np.asarray(sheet)
