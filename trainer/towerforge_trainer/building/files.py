"""The files that come with a built level."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from towerforge import Client
from towerforge.game import playtest
from towerforge.game.export import sources
from towerforge.levels import (
    Camera,
    Edit,
    Level,
    PlaceObject,
    SetBackdrop,
    SetRoutes,
    SetTerrain,
    apply_edits,
    edits_between,
    level_to_json,
)
from towerforge.limits import MIN_RENDER_SIDE
from towerforge.pictures import Pixels, Shape, encode_gif, encode_png, shape_of
from towerforge_trainer.building.comparison import PANEL_HEIGHT, side_by_side
from towerforge_trainer.building.finishing import Finished
from towerforge_trainer.building.sighting import Sighting
from towerforge_trainer.reading.cameras import overhead
from towerforge_trainer.reading.pose import Floats

_SIDE = 512
_FILM_SIDE = 288
_MOST_FRAMES = 10
_FRAME_MILLISECONDS = 450
_SQUARE = (1, 1)


def sources_of(finished: Finished, program: str, assets: Mapping[str, bytes]) -> dict[str, bytes]:
    level = finished.level
    files = {"level.js": program.encode(), "level.json": level_to_json(level).encode(), **assets}
    if finished.difficulty is not None and (replay := playtest(level).replay) is not None:
        files["game.html"] = sources.game_page(level, "Tower defense", replay, assets).encode()
    return files


def pictures_of(
    client: Client, film: list[Level], sighting: Sighting, picture: Pixels | None, routes: Sequence[Floats]
) -> dict[str, bytes]:
    """The last of `film` is the finished board. `routes` are in fractions of the picture."""
    level, assets = film[-1], sighting.assets

    def drawn(levels: list[Level], shape: Shape, side: int) -> list[Pixels]:
        renders = client.render(levels, size=_within(shape, side), quality="fine", assets=assets)
        return [render.pixels for render in renders]

    if sighting.kind == "view" and picture is not None:
        (render,) = panels = drawn([level], shape_of(picture), _SIDE)
        frames = drawn(film, shape_of(picture), _FILM_SIDE)
    else:
        # From straight above, a level is easy to compare with a drawing, and hard to imagine.
        tilted = [replace(step, camera=Camera.fitting(level.size)) for step in film]
        (render,), (aslant,) = drawn([level], _SQUARE, _SIDE), drawn(tilted[-1:], _SQUARE, PANEL_HEIGHT)
        panels = [*drawn([replace(level, camera=overhead(min(level.size)))], level.size, _SIDE), aslant]
        frames = drawn(tilted, _SQUARE, _FILM_SIDE)
    shown = panels.pop(0) if picture is None else picture
    (model,) = client.render([level], size=MIN_RENDER_SIDE, outputs=["glb"], assets=assets)
    return {
        "render.png": encode_png(render),
        "comparison.png": encode_png(side_by_side(shown, routes, sighting.gaps, panels)),
        "edits.gif": encode_gif(frames, _FRAME_MILLISECONDS, last_milliseconds=5 * _FRAME_MILLISECONDS),
        "level.glb": model.glb or b"",
    }


def film_of(steps: Sequence[Level], start: Level | None) -> list[Level]:
    """From `start` or the empty board, through `steps`."""
    frames = [*_gradually(start or steps[0].cleared(), steps[0]), *steps[1:]]
    frames = [level for level, _ in groupby(frames)]
    return [frames[round(n)] for n in np.unique(np.linspace(0, len(frames) - 1, _MOST_FRAMES).round())]


def _gradually(level: Level, goal: Level) -> Iterator[Level]:
    """The routes, one terrain, or one statement's objects at a time, and the backdrop last."""
    yield level
    groups: dict[str, list[Edit]] = {}
    last: list[Edit] = []
    for edit in edits_between(level, goal):
        match edit:
            case SetTerrain():
                groups.setdefault(edit.terrain, []).append(edit)
            case PlaceObject():
                groups.setdefault(goal.kit.objects[edit.placement.kind].statement, []).append(edit)
            case SetRoutes():
                groups.setdefault("road", []).append(edit)
            case SetBackdrop():
                last.append(edit)
            case _:
                groups.setdefault("", []).append(edit)
    for edits in (*groups.values(), last):
        yield (level := apply_edits(level, edits))


def _within(shape: Shape, side: int) -> Shape:
    width, height = (max(MIN_RENDER_SIDE, round(side * each / max(shape))) for each in shape)
    return width, height
