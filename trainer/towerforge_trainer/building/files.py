"""The files that come with a built level."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
from PIL import Image, ImageOps

from towerforge import Client
from towerforge.game import playtest
from towerforge.game.export import sources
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
from towerforge_trainer.reading.cameras import overhead
from towerforge_trainer.reading.example import Kind

_SIDE = 512
_PANEL_HEIGHT = 384
_FILM_SIDE = 288
_MOST_FRAMES = 10
_FRAME_MILLISECONDS = 450
_GAP = 8
_SQUARE = (1, 1)


def exports_of(client: Client, finished: Finished, program: str) -> dict[str, bytes]:
    level = finished.level
    (model,) = client.render([level], size=MIN_RENDER_SIDE, outputs=["glb"])
    files = {
        "level.js": program.encode(),
        "level.json": level_to_json(level).encode(),
        "level.glb": model.glb or b"",
    }
    if finished.difficulty is not None and (replay := playtest(level).replay) is not None:
        files["game.html"] = sources.game_page(level, "Tower defense", replay).encode()
    return files


def pictures_of(client: Client, film: list[Level], picture: Pixels, kind: Kind) -> dict[str, bytes]:
    """The last of `film` is the finished board."""
    level = film[-1]

    def drawn(levels: list[Level], shape: Shape, side: int) -> list[Pixels]:
        return [render.pixels for render in client.render(levels, size=_within(shape, side), quality="fine")]

    if kind == Kind.VIEW:
        (render,) = panels = drawn([level], shape_of(picture), _SIDE)
        frames = drawn(film, shape_of(picture), _FILM_SIDE)
    else:
        # From straight above, a level is easy to compare with a drawing, and hard to imagine.
        tilted = [replace(step, camera=Camera.fitting(level.size)) for step in film]
        (render,), (aslant,) = drawn([level], _SQUARE, _SIDE), drawn(tilted[-1:], _SQUARE, _PANEL_HEIGHT)
        panels = [*drawn([replace(level, camera=overhead(min(level.size)))], level.size, _SIDE), aslant]
        frames = drawn(tilted, _SQUARE, _FILM_SIDE)
    return {
        "render.png": encode_png(render),
        "comparison.png": encode_png(_side_by_side([picture, *panels])),
        "edits.gif": encode_gif(frames, _FRAME_MILLISECONDS, last_milliseconds=5 * _FRAME_MILLISECONDS),
    }


def film_of(steps: Sequence[Level], start: Level | None) -> list[Level]:
    """From `start` or the empty board, through `steps`."""
    frames = [*_gradually(start or steps[0].cleared(), steps[0]), *steps[1:]]
    frames = [
        next(same) for _, same in groupby(frames, lambda f: (f.terrain, f.objects, f.palette, f.camera))
    ]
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
    height = _PANEL_HEIGHT
    panels = [
        ImageOps.contain(Image.fromarray(p), (2 * _SIDE, height), Image.Resampling.BICUBIC) for p in pictures
    ]
    sheet, left = Image.new("RGB", (sum(panel.width + _GAP for panel in panels) - _GAP, height), "white"), 0
    for panel in panels:
        sheet.paste(panel, (left, (height - panel.height) // 2))
        left += panel.width + _GAP
    return np.asarray(sheet)
