"""The action space, which follows from the kit.

A board is a table of choices, `[cell, head]`, with cells in reading order. The heads are the terrain,
the object, each attribute that the kit has, and the skin. An action is a new table, and its edits are the
entries that differ, so one step can edit every cell.
"""

import numpy as np
import torch
from numpy.typing import NDArray

from towerforge.levels import Edit, Level, Placement, PlaceObject, RemoveObject, SetTerrain
from towerforge.levels.kit import KIT
from towerforge.levels.level import NO_SKIN, SKIN

Choices = NDArray[np.int64]

TERRAIN, OBJECT = 0, 1
HEADS: dict[str, list[str]] = {
    "terrain": list(KIT.terrain),
    "object": ["", *KIT.objects],
    **{name: list(values) for name, values in KIT.attributes.items()},
    SKIN: [NO_SKIN, *KIT.skins],
}
"""Each head's options. The empty name is a cell with no object."""

MOST_OPTIONS = max(map(len, HEADS.values()))

OFFERED = torch.tensor(
    [[option < len(options) for option in range(MOST_OPTIONS)] for options in HEADS.values()]
)
"""`[head, option]`: False where a head has fewer options than the longest."""

_OPTIONS_OF = {
    name: (*kind.attributes, SKIN) if kind.wears_skins else kind.attributes
    for name, kind in KIT.objects.items()
}

APPLIES = torch.tensor(
    [
        [True, True, *(head in _OPTIONS_OF.get(kind, ()) for head in list(HEADS)[2:])]
        for kind in HEADS["object"]
    ]
)
"""`[object option, head]`: whether that head means anything on a cell with that object."""

_HEAD_INDEX = {name: index for index, name in enumerate(HEADS)}


def applicable(choices: torch.Tensor) -> torch.Tensor:
    """For `[..., head]`, a mask of the same shape. Choices outside it are always 0."""
    return APPLIES.to(choices.device)[choices[..., OBJECT]]


def choices_of(level: Level) -> Choices:
    columns, rows = level.size
    choices = np.zeros((columns * rows, len(HEADS)), np.int64)
    choices[:, TERRAIN] = [KIT.symbols.index(symbol) for row in level.terrain for symbol in row]
    for placement in level.objects:
        for head, option in (("object", placement.kind), *placement.attributes):
            choices[placement.z * columns + placement.x, _HEAD_INDEX[head]] = HEADS[head].index(option)
    return choices


def edits_for(before: Choices, after: Choices, columns: int) -> list[Edit]:
    changed = before != after
    edits: list[Edit] = [
        SetTerrain(cell % columns, cell // columns, HEADS["terrain"][after[cell, TERRAIN]])
        for cell in np.flatnonzero(changed[:, TERRAIN]).tolist()
    ]
    for cell in np.flatnonzero(changed[:, OBJECT:].any(axis=1)).tolist():
        z, x = divmod(cell, columns)
        if kind := HEADS["object"][after[cell, OBJECT]]:
            options = {name: HEADS[name][after[cell, _HEAD_INDEX[name]]] for name in _OPTIONS_OF[kind]}
            edits.append(PlaceObject(Placement(kind, x, z, options)))
        else:
            edits.append(RemoveObject(x, z))
    return edits
