"""Edits a level towards what was read from a picture, and keeps whatever the picture does not speak of."""

from dataclasses import replace

import numpy as np
from PIL import ImageColor

from towerforge.levels import Level, Placement
from towerforge.levels.generator import GROUND, HILL, ROAD
from towerforge.levels.kit import KIT
from towerforge.levels.kit_file import SKIN
from towerforge_trainer.reading.example import Kind
from towerforge_trainer.reading.pose import Pose

_TOWERS = KIT.kinds_by_statement["tower"]
_ENDS = ("spawn", "base")
_SAME_COLOR = 8
_SAME_VIEW = 0.01


def merged(start: Level, read: Level, kind: Kind) -> Level:
    """`read` is already turned as `start` is."""
    return _with_view(start, read) if kind == Kind.VIEW else _with_drawing(start, read)


def _with_view(start: Level, read: Level) -> Level:
    """It shows all but skins and waves. Camera and colours change only if that can be seen."""
    before, objects = {placed.cell: placed for placed in start.objects}, []
    for placed in read.objects:
        old = before.get(placed.cell)
        skin = (
            {name: value for name, value in old.attributes if name == SKIN}
            if old and old.kind == placed.kind
            else {}
        )
        objects.append(Placement(placed.kind, *placed.cell, dict(placed.attributes) | skin, kit=start.kit))
    ours, theirs = (Pose.seen_by(level.camera, level.size, (1, 1)).corners for level in (start, read))
    shown = {name for name, kind in read.kit.terrain.items() if read.cells_of(kind.symbol)} | {"sky"}
    palette = tuple(
        (name, new if name in shown and _apart(old, new) > _SAME_COLOR else old)
        for (name, old), (_, new) in zip(start.palette, read.palette, strict=True)
    )
    camera = start.camera if abs(ours - theirs).max() < _SAME_VIEW else read.camera
    return replace(start, terrain=read.terrain, objects=tuple(objects), camera=camera, palette=palette)


def _with_drawing(start: Level, read: Level) -> Level:
    """A kind of thing that is not drawn anywhere is taken to be left out, and not to be gone."""
    terrain = read.terrain
    if not read.cells_of(HILL):
        terrain = tuple(
            "".join(HILL if (old, new) == (HILL, GROUND) else new for old, new in zip(*rows, strict=True))
            for rows in zip(start.terrain, read.terrain, strict=True)
        )
    drawn, before = (
        {placed.kind for placed in read.objects} | set(_TOWERS),
        {o.cell: o for o in start.objects},
    )
    objects = {
        o.cell: o
        for o in start.objects
        if o.kind not in drawn and terrain[o.z][o.x] in ((ROAD,) if o.kind in _ENDS else (GROUND, HILL))
    }
    for placed in read.objects:
        old = before.get(placed.cell)
        objects[placed.cell] = old if old and {old.kind, placed.kind} <= set(_TOWERS) else placed
    return replace(start, terrain=terrain, objects=tuple(objects.values()))


def _apart(one: str, other: str) -> int:
    return int(abs(np.subtract(ImageColor.getrgb(one), ImageColor.getrgb(other))).max())
