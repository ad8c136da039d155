"""The `Level` value. Any grid is a level, even one with a tower in the water."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from towerforge.errors import InputError, quote, unknown
from towerforge.levels.camera import Camera
from towerforge.levels.kit import KIT
from towerforge.levels.waves import RULES, Wave, checked_amount
from towerforge.limits import MAX_BOARD_SIDE, MIN_BOARD_SIDE

Cell = tuple[int, int]
"""`(x, z)`: column and row, from the left and from the far edge."""

Pairs = tuple[tuple[str, str], ...]
"""A mapping that can be hashed; `dict(pairs)` gives it back."""

DEFAULT_THEME = next(iter(KIT.themes))

SKIN, NO_SKIN = "skin", "none"

_HEX_COLOR = re.compile(r"#(?:[0-9a-fA-F]{3}){1,2}")


@dataclass(frozen=True, slots=True, init=False)
class Placement:
    """An object on a cell: `Placement("cannon", 4, 4, {"color": "blue"})`."""

    kind: str
    x: int
    z: int
    attributes: Pairs
    """Every attribute of the kind, with defaults filled in; and `skin`, if it wears one."""
    line: int = field(compare=False, repr=False)
    """Where it stands in the text that it was read from, or 0."""

    def __init__(
        self, kind: str, x: int, z: int, attributes: Mapping[str, object] | Pairs = (), line: int = 0
    ) -> None:
        if not isinstance(kind, str) or kind not in KIT.objects:
            raise InputError(unknown("object kind", kind, KIT.objects))
        given, names = dict(attributes), KIT.objects[kind].attributes
        allowed = (*names, SKIN) if KIT.objects[kind].wears_skins else names
        for name in given:
            if name not in allowed:
                raise InputError(unknown(f"{kind} option", name, allowed))
        chosen = tuple((name, _attribute(name, given.get(name))) for name in names)
        object.__setattr__(self, "kind", kind)
        object.__setattr__(self, "line", line)
        object.__setattr__(self, "x", _coordinate(x))
        object.__setattr__(self, "z", _coordinate(z))
        object.__setattr__(self, "attributes", chosen + _skin(given.get(SKIN)))

    @property
    def cell(self) -> Cell:
        return self.x, self.z


@dataclass(frozen=True, slots=True, init=False)
class Level:
    """An immutable board. Levels that hold the same things are equal, however they were put together."""

    terrain: tuple[str, ...]
    """One string for each row, far row first: `.` ground, `=` road, `~` water, `^` hill."""
    objects: tuple[Placement, ...]
    """At most one on a cell, in reading order."""
    camera: Camera
    palette: Pairs
    """Every entry: the theme's, unless the level has its own."""
    theme: str
    waves: tuple[Wave, ...]
    """With none, the standard ones are played."""
    gold: int
    lives: int

    def __init__(
        self,
        terrain: Iterable[str],
        objects: Iterable[Placement] = (),
        camera: Camera | None = None,
        palette: Mapping[str, object] | Pairs = (),
        *,
        theme: str = DEFAULT_THEME,
        waves: Iterable[Wave] = (),
        gold: int = RULES["gold"],
        lives: int = RULES["lives"],
    ) -> None:
        object.__setattr__(self, "terrain", _checked_terrain(tuple(terrain)))
        object.__setattr__(self, "objects", _checked_objects(objects, self.size))
        object.__setattr__(self, "camera", camera or Camera.fitting(self.size))
        colors = {name: checked_color(name, color) for name, color in dict(palette).items()}
        object.__setattr__(self, "palette", tuple((palette_of(checked_theme(theme)) | colors).items()))
        object.__setattr__(self, "theme", theme)
        object.__setattr__(self, "waves", checked_waves(waves))
        object.__setattr__(self, "gold", checked_amount("gold", gold))
        object.__setattr__(self, "lives", checked_amount("lives", lives))

    @classmethod
    def empty(cls, size: tuple[int, int] = (12, 12)) -> Self:
        """Bare ground of `(columns, rows)`, under the default camera and palette."""
        columns, rows = checked_size(size)
        return cls([KIT.symbols[0] * columns] * rows)

    @property
    def size(self) -> tuple[int, int]:
        """`(columns, rows)`."""
        return len(self.terrain[0]), len(self.terrain)

    @property
    def played_waves(self) -> tuple[Wave, ...]:
        return self.waves or tuple(Wave(**wave) for wave in RULES["waves"])

    @property
    def skins(self) -> list[str]:
        """The names of those that its objects wear."""
        return sorted({value for placed in self.objects for name, value in placed.attributes if name == SKIN})

    def cleared(self) -> Self:
        """This level's empty board: the same size, camera and palette, with nothing on it."""
        return replace(self, terrain=self.empty(self.size).terrain, objects=())


def palette_of(theme: str) -> dict[str, str]:
    return {**KIT.palette, **KIT.themes[theme]}


def checked_theme(theme: object) -> str:
    if not isinstance(theme, str) or theme not in KIT.themes:
        raise InputError(unknown("theme", theme, KIT.themes))
    return theme


def checked_waves(waves: Iterable[Wave]) -> tuple[Wave, ...]:
    if len(waves := tuple(waves)) > RULES["limits"]["waves"]:
        raise InputError(f"a level takes at most {RULES['limits']['waves']} waves")
    return waves


def checked_size(size: object) -> tuple[int, int]:
    """`size` as `(columns, rows)`, or an InputError."""
    match size:
        case [int(columns), int(rows)] if all(MIN_BOARD_SIDE <= n <= MAX_BOARD_SIDE for n in (columns, rows)):
            return columns, rows
    raise InputError(
        f"size must be [columns, rows], each from {MIN_BOARD_SIDE} to {MAX_BOARD_SIDE}, not {quote(size)}"
    )


def checked_cell(cell: object, size: tuple[int, int]) -> Cell:
    """`cell` as `(x, z)` on a board of `size`, or an InputError."""
    if not isinstance(cell, tuple | list) or len(cell) != 2:
        raise InputError(f"a cell is written [x, z], not {quote(cell)}")
    x, z = _coordinate(cell[0]), _coordinate(cell[1])
    if not (0 <= x < size[0] and 0 <= z < size[1]):
        raise InputError(
            f"{quote([x, z])} is off the board, which runs from [0, 0] to [{size[0] - 1}, {size[1] - 1}]"
        )
    return x, z


def checked_color(name: str, color: object) -> str:
    """`color` as `#rrggbb` for the palette entry `name`, or an InputError."""
    if name not in KIT.palette:
        raise InputError(unknown("palette entry", name, KIT.palette))
    if not isinstance(color, str) or not _HEX_COLOR.fullmatch(color):
        raise InputError(f'the colour of {name} must be written like "#5a9440", not {quote(color)}')
    digits = color[1:].lower()
    return "#" + (digits if len(digits) == 6 else "".join(digit * 2 for digit in digits))


def _coordinate(value: object) -> int:
    if type(value) is not int:
        raise InputError(f"a cell's x and z are whole numbers, not {quote(value)}")
    return value


def _attribute(name: str, given: object) -> str:
    """The value's name, which may be given in any case, or as its colour."""
    for value, color in KIT.attributes[name].items():
        if given is None or (isinstance(given, str) and given.lower() in (value, color)):
            return value
    raise InputError(unknown(name, given, KIT.attributes[name]))


def _skin(given: object) -> Pairs:
    name = NO_SKIN if given is None else given.lower() if isinstance(given, str) else ""
    if name != NO_SKIN and name not in KIT.skins:
        raise InputError(unknown(SKIN, given, [NO_SKIN, *KIT.skins]))
    return () if name == NO_SKIN else ((SKIN, name),)


def _checked_terrain(rows: tuple[str, ...]) -> tuple[str, ...]:
    columns, _ = checked_size([len(rows[0]) if rows else 0, len(rows)])
    for z, row in enumerate(rows):
        if len(row) != columns:
            raise InputError(f"terrain row {z} has {len(row)} cells, and row 0 has {columns}")
        if stray := row.strip(KIT.symbols):
            raise InputError(f"terrain row {z}: {unknown('symbol', stray[0], KIT.symbols)}")
    return rows


def _checked_objects(objects: Iterable[Placement], size: tuple[int, int]) -> tuple[Placement, ...]:
    by_row: dict[tuple[int, int], Placement] = {}
    for placement in objects:
        x, z = checked_cell(placement.cell, size)
        if other := by_row.get((z, x)):
            raise InputError(f"[{x}, {z}] holds both a {other.kind} and a {placement.kind}")
        by_row[z, x] = placement
    return tuple(by_row[key] for key in sorted(by_row))
