"""Edits a level towards what was read from a picture, and keeps whatever the picture does not speak of.

What was read must already be turned as the level is.
"""

from dataclasses import replace

import numpy as np
from PIL import ImageColor

from towerforge.game.repairs import ENDS
from towerforge.levels import Level, Placement
from towerforge.levels.generator import GROUND, HILL, ROAD, WATER, around
from towerforge.levels.kit import KIT
from towerforge.levels.kit_file import SKIN
from towerforge.levels.level import Cell
from towerforge_trainer.reading.pose import Pose

_SAME_COLOR = 8
_SAME_VIEW = 0.01


def with_view(start: Level, read: Level) -> Level:
    """A view shows every cell, but for its skin."""
    skins = {(o.kind, o.cell): value for o in start.objects for name, value in o.attributes if name == SKIN}
    objects = (
        Placement(o.kind, *o.cell, {**dict(o.attributes), SKIN: skins[o.kind, o.cell]}, kit=start.kit)
        if (o.kind, o.cell) in skins
        else o
        for o in read.objects
    )
    return replace(start, terrain=read.terrain, objects=tuple(objects))


def with_looks(start: Level, read: Level) -> Level:
    """Camera and colours change only if that can be seen."""
    ours, theirs = (Pose.seen_by(level.camera, level.size, (1, 1)).corners for level in (start, read))
    if abs(ours - theirs).max() > _SAME_VIEW:
        start = replace(start, camera=read.camera)
    old, new = dict(start.palette), dict(read.palette)
    shown = ["sky", *(name for name, kind in KIT.terrain.items() if read.cells_of(kind.symbol))]
    changed = {name: new[name] for name in shown if _apart(old[name], new[name]) > _SAME_COLOR}
    if "ground" in changed and read.theme != start.theme:
        return replace(start, theme=read.theme, palette=read.palette)
    return replace(start, palette=tuple((old | changed).items()))


def with_drawing(start: Level, read: Level) -> Level:
    """A kind of thing that is not drawn anywhere is taken to be left out, and not to be gone."""
    left_out = [symbol for symbol in (WATER, HILL) if not read.cells_of(symbol)]
    terrain = tuple(
        "".join(old if old in left_out and new == GROUND else new for old, new in zip(*rows, strict=True))
        for rows in zip(start.terrain, read.terrain, strict=True)
    )

    def still_fits(placed: Placement) -> bool:
        under = terrain[placed.z][placed.x]
        if placed.kind not in ENDS:
            return under in (GROUND, HILL)
        return under == ROAD and (_is_dead_end(read, placed.cell) or not _is_dead_end(start, placed.cell))

    drawn, before = set(map(_mark_of, read.objects)), {placed.cell: placed for placed in start.objects}
    objects = {cell: old for cell, old in before.items() if _mark_of(old) not in drawn and still_fits(old)}
    for placed in read.objects:
        old = before.get(placed.cell, placed)
        objects[placed.cell] = old if _mark_of(old) == _mark_of(placed) else placed
    return replace(start, terrain=terrain, objects=tuple(objects.values()))


def _mark_of(placed: Placement) -> str:
    """All towers are drawn alike."""
    return "tower" if placed.kind in KIT.kinds_by_statement["tower"] else placed.kind


def _is_dead_end(level: Level, cell: Cell) -> bool:
    return len(level.cells_of(ROAD).intersection(around(cell))) <= 1


def _apart(one: str, other: str) -> int:
    return int(abs(np.subtract(ImageColor.getrgb(one), ImageColor.getrgb(other))).max())
