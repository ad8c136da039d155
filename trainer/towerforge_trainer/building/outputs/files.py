"""Makes a built level's files: its sources, game page, renders and animation."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby

import numpy as np

from towerforge import Client
from towerforge.export import sources
from towerforge.game import playtest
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
from towerforge.media.pictures import Pixels, Shape, encode_gif, encode_png, resized, shape_of
from towerforge_trainer.building.outputs.comparison import PANEL_HEIGHT, side_by_side
from towerforge_trainer.building.playability import FinalLevel
from towerforge_trainer.building.prediction import Prediction
from towerforge_trainer.geometry.cameras import overhead
from towerforge_trainer.geometry.pose import Floats

_SIDE = 512
_ANIMATION_SIDE = 288
_MAX_FRAMES = 10
_FRAME_MILLISECONDS = 450
_SQUARE = (1, 1)


def source_files(finished: FinalLevel, program: str, assets: Mapping[str, bytes]) -> dict[str, bytes]:
    level = finished.level
    files = {"level.js": program.encode(), "level.json": level_to_json(level).encode(), **assets}
    if finished.difficulty is not None and (replay := playtest(level).replay) is not None:
        files["game.html"] = sources.game_page(
            "Tower defense", [sources.GameLevel(level, replay, assets)]
        ).encode()
    return files


def picture_files(
    client: Client,
    steps: list[Level],
    prediction: Prediction,
    picture: Pixels | None,
    routes: Sequence[Floats],
) -> dict[str, bytes]:
    """The last of `steps` is the finished level. `routes` are in fractions of the picture.

    A backdrop makes a render several times slower, so only two renders have it.
    """
    level, is_view = steps[-1], prediction.kind == "view"
    shape = shape_of(picture) if is_view and picture is not None else _SQUARE

    def draw(levels: Sequence[Level], size: Shape, backdrop: bool) -> list[Pixels]:
        assets = prediction.assets if backdrop else {}
        renders = client.render(levels, size=size, quality="fine", assets=assets, backdrop=backdrop)
        return [render.pixels for render in renders]

    def animation() -> bytes:
        size = _scaled_to(shape, _ANIMATION_SIDE)
        frames = [*draw(steps[:-1], size, backdrop=False), resized(last.result(), size)]
        return encode_gif(frames + frames[-1:] * 4, _FRAME_MILLISECONDS, samples=frames)

    def comparison() -> bytes:
        # From straight above and with no backdrop, the cells that were read are easy to compare with a map.
        plan = replace(level, camera=overhead(min(level.size)))
        plans = [] if is_view else draw([plan], _scaled_to(level.size, _SIDE), backdrop=False)
        shown = plans.pop() if picture is None else picture
        return encode_png(side_by_side(shown, routes, prediction.gaps, [*plans, last.result()]))

    with ThreadPoolExecutor(4) as pool:
        size, assets = _scaled_to(shape, _SIDE), prediction.assets
        main = pool.submit(client.render, [level], size=size, quality="fine", outputs=["glb"], assets=assets)
        if is_view:
            last = pool.submit(lambda: main.result()[0].pixels)
        else:
            steps = [replace(step, camera=Camera.fitting(level.size)) for step in steps]
            last = pool.submit(lambda: draw(steps[-1:], _scaled_to(shape, PANEL_HEIGHT), backdrop=True)[0])
        futures = {"edits.gif": pool.submit(animation), "comparison.png": pool.submit(comparison)}
        (render,) = main.result()
        files = {"render.png": render.png(), "level.glb": render.glb or b""}
        return files | {name: file.result() for name, file in futures.items()}


def animation_steps(steps: Sequence[Level], start: Level | None) -> list[Level]:
    """The levels that the animation shows: from `start` or the empty board, through `steps`."""
    frames = [*_intermediate_levels(start or steps[0].cleared(), steps[0]), *steps[1:]]
    frames = [level for level, _ in groupby(frames)]
    return [frames[round(n)] for n in np.unique(np.linspace(0, len(frames) - 1, _MAX_FRAMES).round())]


def _intermediate_levels(level: Level, goal: Level) -> Iterator[Level]:
    """Adds the routes, one terrain, or one statement's objects at a time, and the backdrop last."""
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


def _scaled_to(shape: Shape, side: int) -> Shape:
    width, height = (max(MIN_RENDER_SIDE, round(side * each / max(shape))) for each in shape)
    return width, height
