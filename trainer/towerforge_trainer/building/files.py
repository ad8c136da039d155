"""The files that come with a built level."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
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
_FILM_SIDE = 320
_MOST_FRAMES = 12
_FRAME_MILLISECONDS = 450
_GAP = 8
_SQUARE = (1, 1)


def files_of(
    client: Client, finished: Finished, program: str, picture: Pixels, kind: Kind, start: Level | None
) -> dict[str, bytes]:
    level, film = finished.level, _film(finished, start)

    def drawn(levels: list[Level], shape: Shape, side: int) -> list[Pixels]:
        return [render.pixels for render in client.render(levels, size=_within(shape, side), quality="fine")]

    with ThreadPoolExecutor(2) as pool:
        model = pool.submit(client.render, [level], size=MIN_RENDER_SIDE, outputs=["glb"])
        game = pool.submit(_game, finished)
        if kind == Kind.VIEW:
            (render,) = panels = drawn([level], shape_of(picture), _SIDE)
            frames = drawn(film, shape_of(picture), _FILM_SIDE)
        else:
            # From straight above, a level is easy to compare with a drawing, and hard to imagine.
            tilted = [replace(step, camera=Camera.fitting(level.size)) for step in film]
            render, aslant = drawn([level, tilted[-1]], _SQUARE, _SIDE)
            panels = [*drawn([replace(level, camera=overhead(min(level.size)))], level.size, _SIDE), aslant]
            frames = drawn(tilted, _SQUARE, _FILM_SIDE)
        return {
            "level.js": program.encode(),
            "level.json": level_to_json(level).encode(),
            "render.png": encode_png(render),
            "comparison.png": encode_png(_side_by_side([picture, *panels])),
            "edits.gif": encode_gif(frames + frames[-1:] * 4, _FRAME_MILLISECONDS),
            "level.glb": model.result()[0].glb or b"",
            **game.result(),
        }


def _game(finished: Finished) -> dict[str, bytes]:
    replay = None if finished.difficulty is None else playtest(finished.level).replay
    return (
        {}
        if replay is None
        else {"game.html": sources.game_page(finished.level, "Tower defense", replay).encode()}
    )


def _film(finished: Finished, start: Level | None) -> list[Level]:
    first, *later = finished.steps
    frames = [*_gradually(start or first.cleared(), first), *later, finished.level]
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
    height = min(_SIDE, max(len(pictures[1]), _SIDE * 3 // 4))
    panels = [
        ImageOps.contain(Image.fromarray(p), (2 * _SIDE, height), Image.Resampling.LANCZOS) for p in pictures
    ]
    sheet, left = Image.new("RGB", (sum(panel.width + _GAP for panel in panels) - _GAP, height), "white"), 0
    for panel in panels:
        sheet.paste(panel, (left, (height - panel.height) // 2))
        left += panel.width + _GAP
    return np.asarray(sheet)
