"""Merges a predicted level into an existing one, and keeps whatever the picture does not show."""

from dataclasses import replace

import numpy as np
from PIL import ImageColor

from towerforge.game.repairs import ENDS
from towerforge.levels import Level, Placement
from towerforge.levels.generator import GROUND, HILL, ROAD, WATER
from towerforge.levels.kit import KIT, Kit
from towerforge.levels.kit_file import SKIN
from towerforge_trainer.building.prediction import Prediction
from towerforge_trainer.building.routes.gaps import enemy_routes
from towerforge_trainer.geometry.polylines import (
    hausdorff_distance,
    resampled,
    within_frechet,
)
from towerforge_trainer.geometry.pose import Floats, Pose
from towerforge_trainer.tasks.level.evaluation import faults_of
from towerforge_trainer.tasks.level.reader.refinement.search import FROM_ABOVE
from towerforge_trainer.tasks.level.reader.rotation import best_rotation, rotated

_SAME_COLOR = 8
_SAME_VIEW = 0.01
_SAME_ROAD = 0.9
"""In cells, between two centre lines."""


def merge_into(start: Level, prediction: Prediction) -> Prediction:
    """The prediction with its steps as edits of `start`, rotated to match it."""
    if prediction.kind == "other":
        return prediction._replace(steps=[start])
    prediction = prediction._replace(steps=[_with_towers_of(start.kit, step) for step in prediction.steps])
    if prediction.kind != "view":
        predicted = prediction.steps[-1]
        same = _has_same_road(start, predicted, prediction.is_directed)
        merged = _merge_drawing(start, predicted, keeps_road=same)
        return prediction._replace(steps=[merged], gaps=() if same else prediction.gaps)
    if not prediction.has_appearance:
        return prediction._replace(steps=[_merge_view(start, step) for step in prediction.steps])
    quarters = _rotation_to(start, prediction.steps[-1])
    steps = (rotated(step, quarters) for step in prediction.steps)
    return prediction._replace(
        steps=[_merge_appearance(_merge_view(start, step), step) for step in steps],
        corners=np.roll(prediction.corners, -quarters, axis=0),
    )


def _with_towers_of(kit: Kit, predicted: Level) -> Level:
    """The readers know the built-in towers, which a kit may have replaced."""
    if all(placed.kind in kit.objects for placed in predicted.objects):
        return predicted
    first = kit.kinds_by_statement["tower"][0]
    objects = (
        o if o.kind in kit.objects else Placement(first, *o.cell, o.attributes, kit=kit)
        for o in predicted.objects
    )
    return replace(predicted, objects=tuple(objects), waves=(), kit=kit)


def _merge_view(start: Level, predicted: Level) -> Level:
    """A view shows every cell but not its skin, and shows routes only as road cells."""
    skins = {(o.kind, o.cell): value for o in start.objects for name, value in o.attributes if name == SKIN}
    objects = (
        Placement(o.kind, *o.cell, {**dict(o.attributes), SKIN: skins[o.kind, o.cell]}, kit=start.kit)
        if (o.kind, o.cell) in skins
        else o
        for o in predicted.objects
    )
    if predicted.routes or not (start.routes and _road_cells_match(start, predicted)):
        return replace(start, terrain=predicted.terrain, objects=tuple(objects), routes=predicted.routes)
    # The routes are known, and their ends only look like objects.
    ends = [placed for placed in start.objects if placed.kind in ENDS]
    beside = (o for o in objects if o.kind not in ENDS and o.cell not in start.cells_of(ROAD))
    return replace(start, terrain=_terrain(start, predicted, start, []), objects=(*beside, *ends))


def _merge_appearance(start: Level, predicted: Level) -> Level:
    """Takes the predicted camera and colours only where they differ visibly."""
    ours, theirs = (Pose.seen_by(level.camera, level.size, (1, 1)).corners for level in (start, predicted))
    if abs(ours - theirs).max() > _SAME_VIEW:
        start = replace(start, camera=predicted.camera)
    old, new = dict(start.palette), dict(predicted.palette)
    shown = ["sky", *(name for name, kind in KIT.terrain.items() if predicted.cells_of(kind.symbol))]
    changed = {name: new[name] for name in shown if _color_distance(old[name], new[name]) > _SAME_COLOR}
    if "ground" in changed and predicted.theme != start.theme:
        return replace(start, theme=predicted.theme, palette=predicted.palette)
    return replace(start, palette=tuple((old | changed).items()))


def _has_same_road(start: Level, predicted: Level, is_directed: bool) -> bool:
    """Whether the two roads coincide. With `is_directed`, they must also run the same way."""
    ours, theirs = _road_points(start), _road_points(predicted)
    if not (len(ours) and len(theirs)):
        return False
    reach = _SAME_ROAD * max([1, *(route.width / 2 for route in start.routes)])
    if hausdorff_distance(ours, theirs) > reach:
        return False
    walked = enemy_routes(start) if is_directed else []
    return not walked or all(
        any(within_frechet(line, other, 1.5 * reach) for other in walked) for line in enemy_routes(predicted)
    )


def _merge_drawing(start: Level, predicted: Level, keeps_road: bool) -> Level:
    """Keeps every kind of object or terrain that the drawing does not contain at all."""
    left_out = [symbol for symbol in (WATER, HILL) if not predicted.cells_of(symbol)]
    roads = start if keeps_road else predicted
    terrain = _terrain(start, predicted, roads, left_out)
    ends = {
        kind: np.array([line[at] for line in enemy_routes(predicted)]).reshape(-1, 2)
        for kind, at in zip(ENDS, (0, -1), strict=True)
    }

    def still_fits(placed: Placement) -> bool:
        under = terrain[placed.z][placed.x]
        if placed.kind not in ENDS:
            return under in (GROUND, HILL)
        at_an_end = (np.linalg.norm(ends[placed.kind] - placed.cell, axis=1) <= _SAME_ROAD).any()
        return keeps_road or (under == ROAD and bool(at_an_end))

    drawn = set(map(_drawn_kind, predicted.objects))
    before = {placed.cell: placed for placed in start.objects}
    objects = {cell: old for cell, old in before.items() if _drawn_kind(old) not in drawn and still_fits(old)}
    for placed in predicted.objects:
        old = before.get(placed.cell, placed)
        objects[placed.cell] = old if _drawn_kind(old) == _drawn_kind(placed) else placed
    return replace(start, terrain=terrain, objects=tuple(objects.values()), routes=roads.routes)


def _terrain(start: Level, predicted: Level, roads: Level, left_out: list[str]) -> tuple[str, ...]:
    """The predicted terrain with the road of `roads`. Symbols in `left_out` stay on predicted ground."""

    def symbol(old: str, new: str, road: str) -> str:
        if ROAD in (road, new):
            return road
        return old if old in left_out and new == GROUND else new

    rows = zip(start.terrain, predicted.terrain, roads.terrain, strict=True)
    return tuple("".join(map(symbol, *row)) for row in rows)


def _road_cells_match(start: Level, predicted: Level) -> bool:
    """Whether each road cell of either has one of the other on or beside it."""
    ours, theirs = (np.array(sorted(level.cells_of(ROAD)), float) for level in (start, predicted))
    return len(theirs) > 0 and hausdorff_distance(ours, theirs) < 1.5


def _road_points(level: Level) -> Floats:
    """On the board: along its routes, or else the centres of its road cells."""
    if not level.routes:
        return np.array(sorted(level.cells_of(ROAD)), float)
    points = np.concatenate([resampled(np.array(route.walked), 0.25) for route in level.routes])
    return points.clip(0, np.subtract(level.size, 1))


def _drawn_kind(placed: Placement) -> str:
    """All towers are drawn alike."""
    return "tower" if placed.kind in placed.kit.kinds_by_statement["tower"] else placed.kind


def _color_distance(one: str, other: str) -> int:
    return int(abs(np.subtract(ImageColor.getrgb(one), ImageColor.getrgb(other))).max())


def _rotation_to(start: Level, predicted: Level) -> int:
    """Quarter turns that align it with `start`. From above, 0 unless another fits much better."""
    quarters = best_rotation(predicted, start)
    errors = len(faults_of(predicted, start))
    rotated_errors = len(faults_of(rotated(predicted, quarters), start))
    return 0 if predicted.camera.elevation >= FROM_ABOVE and errors < 2 * rotated_errors else quarters
