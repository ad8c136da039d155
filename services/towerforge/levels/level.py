"""The `Level` value. Any grid is a level, even one with a tower in the water."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from towerforge.errors import InputError, quote, unknown
from towerforge.levels.camera import Camera
from towerforge.levels.checks import checked_name
from towerforge.levels.kit import KIT, Kit
from towerforge.levels.kit_file import NO_SKIN, SKIN
from towerforge.levels.route import Route, cells_under, checked_routes
from towerforge.levels.rules import LIMITS
from towerforge.levels.waves import Wave, checked_amount, standard_waves
from towerforge.limits import MAX_BOARD_SIDE, MIN_BOARD_SIDE

Cell = tuple[int, int]
"""`(x, z)`: column and row, from the left and from the far edge."""

Pairs = tuple[tuple[str, str], ...]
"""A mapping that can be hashed; `dict(pairs)` gives it back."""

Options = tuple[tuple[str, str | int], ...]
"""An object's attributes, as hashable pairs."""

_HEX_COLOR = re.compile(r"#(?:[0-9a-fA-F]{3}){1,2}")
# Safe as a path on every system, and in a URL. `kit/level.js` has the same.
_FILE_NAME = r"(?![. ])[A-Za-z0-9 _.()\u00c0-\u1fff\u3040-\ud7ff-]+"
_BACKDROP = re.compile(rf"(?=.{{,200}}\Z)(?:{_FILE_NAME}/)*{_FILE_NAME}\.(?ai:png|jpe?g|webp)")


@dataclass(frozen=True, slots=True, init=False)
class Placement:
    """An object on a cell: `Placement("cannon", 4, 4, {"color": "blue"})`."""

    kind: str
    x: int
    z: int
    attributes: Options
    """Every attribute of the kind, with defaults filled in; and `skin`, if it wears one."""
    line: int = field(compare=False, repr=False)
    """The line of the source that it was read from, or 0."""
    kit: Kit = field(compare=False, repr=False)

    def __init__(
        self,
        kind: str,
        x: int,
        z: int,
        attributes: Mapping[str, object] | Options = (),
        line: int = 0,
        *,
        kit: Kit = KIT,
    ) -> None:
        names = kit.objects[checked_name("object kind", kind, kit.objects)].options
        given = {
            checked_name(f"{kind} option", name, names): value for name, value in dict(attributes).items()
        }
        chosen = ((name, _option(name, given.get(name), kit)) for name in names)
        object.__setattr__(self, "kind", kind)
        object.__setattr__(self, "line", line)
        object.__setattr__(self, "kit", kit)
        object.__setattr__(self, "x", _coordinate(x))
        object.__setattr__(self, "z", _coordinate(z))
        object.__setattr__(self, "attributes", tuple(pair for pair in chosen if pair != (SKIN, NO_SKIN)))

    @property
    def cell(self) -> Cell:
        return self.x, self.z


class _Marking(NamedTuple):
    """A level's terrain, and the cells of it that its routes made road."""

    terrain: tuple[str, ...]
    cells: frozenset[Cell]


@dataclass(frozen=True, slots=True, init=False)
class Level:
    """An immutable board. Levels that hold the same things are equal, however they were put together."""

    terrain: tuple[str, ...]
    """One string for each row, far row first, of the kit's symbols, such as `.` ground and `=` road.

    The cells under the routes are always road.
    """
    objects: tuple[Placement, ...]
    """At most one on a cell, in reading order."""
    camera: Camera
    palette: Pairs
    """Every entry: the theme's, unless the level has its own."""
    theme: str
    waves: tuple[Wave, ...]
    """If empty, the standard waves are played."""
    gold: int
    lives: int
    kit: Kit
    routes: tuple[Route, ...]
    """If empty, enemies find paths along the road cells."""
    backdrop: str | None
    """The name of an asset: a picture that is stretched over the board, as its ground."""
    _marking: _Marking | None = field(compare=False, repr=False)
    """`dataclasses.replace` hands it on, so that a route which is moved or removed takes its road along."""

    def __init__(
        self,
        terrain: Iterable[str],
        objects: Iterable[Placement] = (),
        camera: Camera | None = None,
        palette: Mapping[str, object] | Pairs = (),
        *,
        theme: str | None = None,
        waves: Iterable[Wave] = (),
        gold: int | None = None,
        lives: int | None = None,
        kit: Kit = KIT,
        routes: Iterable[Route] = (),
        backdrop: str | None = None,
        _marking: _Marking | None = None,
    ) -> None:
        if _marking and terrain is _marking.terrain:
            terrain = painted(_marking.terrain, _marking.cells, kit.symbols[0])
        theme = next(iter(kit.themes)) if theme is None else checked_theme(theme, kit)
        object.__setattr__(self, "kit", kit)
        object.__setattr__(self, "terrain", _checked_terrain(tuple(terrain), kit))
        object.__setattr__(self, "routes", checked_routes(routes, self.size))
        object.__setattr__(self, "_marking", None)
        if self.routes:
            self._mark_routes()
        object.__setattr__(self, "backdrop", None if backdrop is None else checked_backdrop(backdrop, kit))
        object.__setattr__(self, "objects", _checked_objects(objects, self.size, kit))
        object.__setattr__(self, "camera", camera or Camera.fitting(self.size))
        colors = {name: checked_color(name, color, kit) for name, color in dict(palette).items()}
        object.__setattr__(self, "palette", tuple((palette_of(theme, kit) | colors).items()))
        object.__setattr__(self, "theme", theme)
        object.__setattr__(self, "waves", checked_waves(waves, kit))
        object.__setattr__(self, "gold", checked_amount("gold", kit.rules["gold"] if gold is None else gold))
        object.__setattr__(
            self, "lives", checked_amount("lives", kit.rules["lives"] if lives is None else lives)
        )
        if not kit.file.game and (self.waves or not self.has_standard_start):
            raise InputError(f"the kit {kit.name} has no game, and so no waves, gold or lives")

    def _mark_routes(self) -> None:
        check_takes_routes(self.kit)
        cells = frozenset[Cell]().union(*(cells_under(route, self.size) for route in self.routes))
        object.__setattr__(self, "terrain", painted(self.terrain, cells, self.kit.terrain["road"].symbol))
        object.__setattr__(self, "_marking", _Marking(self.terrain, cells))

    @classmethod
    def empty(cls, size: tuple[int, int] = (12, 12), *, kit: Kit = KIT) -> Self:
        """Bare ground of `(columns, rows)`, under the default camera and palette."""
        columns, rows = checked_size(size)
        return cls([kit.symbols[0] * columns] * rows, kit=kit)

    @property
    def size(self) -> tuple[int, int]:
        """`(columns, rows)`."""
        return len(self.terrain[0]), len(self.terrain)

    @property
    def route_cells(self) -> frozenset[Cell]:
        return self._marking.cells if self._marking else frozenset()

    @property
    def played_waves(self) -> tuple[Wave, ...]:
        return self.waves or standard_waves(self.kit)

    @property
    def has_standard_start(self) -> bool:
        return (self.gold, self.lives) == (self.kit.rules["gold"], self.kit.rules["lives"])

    @property
    def skins(self) -> list[str]:
        """The names of the skins that the objects use."""
        return sorted(
            {str(value) for placed in self.objects for name, value in placed.attributes if name == SKIN}
        )

    def cells_of(self, symbol: str) -> set[Cell]:
        return {(x, z) for z, row in enumerate(self.terrain) for x, at in enumerate(row) if at == symbol}

    def cleared(self) -> Self:
        """This level's empty board: the same size, camera and palette, with nothing on it."""
        bare = self.empty(self.size, kit=self.kit).terrain
        return replace(self, terrain=bare, objects=(), routes=(), backdrop=None)


def palette_of(theme: str, kit: Kit = KIT) -> dict[str, str]:
    return {name: color.lower() for name, color in (kit.palette | kit.themes[theme]).items()}


def custom_colors(level: Level) -> Pairs:
    """The palette entries that differ from the level's theme."""
    default = palette_of(level.theme, level.kit)
    return tuple((name, color) for name, color in level.palette if color != default[name])


def terrain_rows(grid: Mapping[Cell, str], size: tuple[int, int]) -> tuple[str, ...]:
    """`Level.terrain` from each cell's symbol."""
    return tuple("".join(grid[x, z] for x in range(size[0])) for z in range(size[1]))


def checked_theme(theme: object, kit: Kit = KIT) -> str:
    return checked_name("theme", theme, kit.themes)


def checked_waves(waves: Iterable[Wave], kit: Kit) -> tuple[Wave, ...]:
    if len(waves := tuple(waves)) > LIMITS["waves"]:
        raise InputError(f"a level takes at most {LIMITS['waves']} waves")
    for wave in waves:
        checked_name("enemy", wave.kind, kit.rules["enemies"])
    return waves


def check_takes_routes(kit: Kit) -> None:
    if not kit.file.game:
        raise InputError(f"the kit {kit.name} has no game, and so no routes")
    _check_not_redefined("route", kit)


def checked_backdrop(name: object, kit: Kit = KIT) -> str:
    _check_not_redefined("backdrop", kit)
    if not isinstance(name, str) or not _BACKDROP.fullmatch(name):
        raise InputError(
            'a backdrop is a PNG, JPEG or WebP file beside the level, named like "map.png" or "art/map-2.jpg"'
            f", not {quote(name)}"
        )
    return name


def checked_size(size: object) -> tuple[int, int]:
    match size:
        case [int(columns), int(rows)] if all(MIN_BOARD_SIDE <= n <= MAX_BOARD_SIDE for n in (columns, rows)):
            return columns, rows
    raise InputError(
        f"size must be [columns, rows], each from {MIN_BOARD_SIDE} to {MAX_BOARD_SIDE}, not {quote(size)}"
    )


def board_for(grid: tuple[int, int] | None, edited: Level | None) -> tuple[int, int] | None:
    """The size on which to build: that of the level to edit, if there is one."""
    if edited and grid not in (None, edited.size):
        raise InputError("the level to edit is {}x{}, so leave out the grid".format(*edited.size))
    return edited.size if edited else grid


def checked_cell(cell: object, size: tuple[int, int]) -> Cell:
    if not isinstance(cell, tuple | list) or len(cell) != 2:
        raise InputError(f"a cell is written [x, z], not {quote(cell)}")
    x, z = _coordinate(cell[0]), _coordinate(cell[1])
    if not (0 <= x < size[0] and 0 <= z < size[1]):
        raise InputError(
            f"{quote([x, z])} is off the board, which runs from [0, 0] to [{size[0] - 1}, {size[1] - 1}]"
        )
    return x, z


def checked_color(name: str, color: object, kit: Kit) -> str:
    """`color` as `#rrggbb` for the palette entry `name`, or an InputError."""
    checked_name("palette entry", name, kit.palette)
    if not isinstance(color, str) or not _HEX_COLOR.fullmatch(color):
        raise InputError(f'the colour of {name} must be written like "#5a9440", not {quote(color)}')
    digits = color[1:].lower()
    return "#" + (digits if len(digits) == 6 else "".join(digit * 2 for digit in digits))


def _check_not_redefined(statement: str, kit: Kit) -> None:
    if statement in kit.terrain or statement in kit.kinds_by_statement:
        raise InputError(
            f"the kit {kit.name} has its own statement {statement}, so a level can have no {statement}"
        )


def painted(terrain: tuple[str, ...], cells: Iterable[Cell], symbol: str) -> tuple[str, ...]:
    rows = [list(row) for row in terrain]
    for x, z in cells:
        rows[z][x] = symbol
    return tuple(map("".join, rows))


def _coordinate(value: object) -> int:
    if type(value) is not int:
        raise InputError(f"a cell's x and z are whole numbers, not {quote(value)}")
    return value


def _option(name: str, given: object, kit: Kit) -> str | int:
    """An attribute's value, given by its name in any case or by its colour."""
    values, colors = kit.file.values_of(name), kit.colors.get(name, {})
    for value in values:
        spellings = (value, colors.get(value, value).lower()) if isinstance(value, str) else (value,)
        if given is None or (
            type(given) is type(value) and (given.lower() if isinstance(given, str) else given) in spellings
        ):
            return value
    if isinstance(values[0], int):
        raise InputError(
            f"{name} must be a whole number from {values[0]} to {values[-1]}, not {quote(given)}"
        )
    raise InputError(unknown(name, given, map(str, values)))


def _checked_terrain(rows: tuple[str, ...], kit: Kit) -> tuple[str, ...]:
    columns, _ = checked_size([len(rows[0]) if rows else 0, len(rows)])
    for z, row in enumerate(rows):
        if len(row) != columns:
            raise InputError(f"terrain row {z} has {len(row)} cells, and row 0 has {columns}")
        if stray := row.strip(kit.symbols):
            raise InputError(f"terrain row {z}: {unknown('symbol', stray[0], kit.symbols)}")
    return rows


def _checked_objects(objects: Iterable[Placement], size: tuple[int, int], kit: Kit) -> tuple[Placement, ...]:
    by_row: dict[tuple[int, int], Placement] = {}
    for placement in objects:
        x, z = checked_cell(placement.cell, size)
        checked_name("object kind", placement.kind, kit.objects)
        if other := by_row.get((z, x)):
            raise InputError(f"[{x}, {z}] holds both a {other.kind} and a {placement.kind}")
        by_row[z, x] = placement
    return tuple(by_row[key] for key in sorted(by_row))
