"""The schema of `kit.json`. `game_entries.py` has the game's part, and `kit/kit.js` the same types."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, Tag, ValidationError, model_validator

from towerforge.errors import InputError, quote, unknown
from towerforge.levels.game_entries import Economy, Enemy, StandardWave, Tiles, Tower
from towerforge.levels.kit_entries import NAME, Entry, File, Model, Name, Scale, Triple, files_of
from towerforge.limits import MAX_WEIGHT

FORMAT = 1
SKIN, NO_SKIN = "skin", "none"
SETTING_STATEMENTS = ("camera", "palette", "theme")
GAME_STATEMENTS = ("start", "wave")

# Besides the statements, these are taken in JavaScript, in generators, or in a language model's answers.
_RESERVED = (*SETTING_STATEMENTS, *GAME_STATEMENTS, "build", "constructor", "remove", "size", "then")
_MAX_VALUES = 32

_COLOR, _CODE = r"^#[0-9a-fA-F]{6}$", r"^[^:]+\.py:\w+$"
_KIT_NAME = r"^[a-z][a-z0-9-]{0,31}$"
_PATTERNS = {
    NAME: "a name has up to 32 lower-case letters, digits and underscores",
    _KIT_NAME: "a kit's name has up to 32 lower-case letters, digits and hyphens",
    _COLOR: 'a colour is written like "#5a9440"',
    _CODE: 'code is named like "file.py:name"',
}

_Color = Annotated[str, Field(pattern=_COLOR)]
_Span = Annotated[int, Field(ge=1, le=6)]
_Code = Annotated[str, Field(pattern=_CODE)]


class Part(Entry):
    shape: Literal["box", "cone", "cylinder", "icosahedron", "octahedron"]
    size: Annotated[list[Annotated[float, Field(ge=0, le=32)]], Field(min_length=1, max_length=4)]
    at: Triple
    color: str
    turn: Triple | None = None
    scale: Triple | None = None
    repeat: str | None = None
    lift: str | None = None


class Amount(Entry):
    """An attribute that is a whole number. Each unit of it is `step` cells high."""

    least: int = Field(alias="from", ge=0)
    most: int = Field(alias="to", le=_MAX_VALUES)
    step: Annotated[float, Field(gt=0, le=4)] = 1


def _attribute_tag(attribute: object) -> str:
    counts = isinstance(attribute, Amount) or (
        isinstance(attribute, dict) and {"from", "to"} & attribute.keys()
    )
    return "[amount]" if counts else "[colours]"


_Attribute = Annotated[
    Annotated[Amount, Tag("[amount]")] | Annotated[dict[Name, _Color], Tag("[colours]")],
    Discriminator(_attribute_tag),
]


class TerrainKind(Entry):
    symbol: Annotated[str, Field(pattern=r"^[!#-\[\]-~]$")]
    shape: Literal["area", "path"] = "area"
    """Whether its statement takes two corners or a list of points."""
    height: Annotated[float, Field(ge=-0.6, le=1)] = 0
    bank: _Color = "#7a5a3a"


class ObjectKind(Entry):
    statement: Name
    """The method that places it. A method named after the kind takes no kind argument."""
    attributes: tuple[str, ...] = ()
    span: tuple[_Span, _Span] = (1, 1)
    shadow: Annotated[float, Field(ge=0, le=6)] = 0
    parts: Annotated[list[Part], Field(max_length=64)] = []
    model: Model | None = None
    over_skin: Annotated[list[Part], Field(max_length=64)] | None = None

    @property
    def options(self) -> tuple[str, ...]:
        """The kind's attributes, and `skin` if it can have one."""
        return self.attributes if self.over_skin is None else (*self.attributes, SKIN)


class GameChanges(Entry):
    """The fields that only a kit which extends the built-in one can have."""

    towers: Annotated[dict[Name, Tower], Field(max_length=32)] | None = None
    enemies: Annotated[dict[Name, Enemy], Field(max_length=32)] | None = None
    waves: Annotated[list[StandardWave], Field(min_length=1, max_length=50)] | None = None
    economy: Economy | None = None
    building_sites: bool | None = None
    tiles: Tiles | None = None

    @classmethod
    def of(cls, data: object) -> Self:
        """Raises InputError that names the entry."""
        try:
            return cls.model_validate(data)
        except ValidationError as failure:
            error = failure.errors()[0]
            place = ".".join(str(part) for part in error["loc"] if "[" not in str(part))
            problem = "is not a field of a kit" if error["type"] == "extra_forbidden" else error["msg"]
            problem = problem.removeprefix("Value error, ").replace("Input should", "must")
            problem = _PATTERNS.get(error.get("ctx", {}).get("pattern", ""), problem)
            got = f"; got {quote(error['input'])}" if isinstance(error["input"], str | int | float) else ""
            raise InputError(f"{place}: {problem}{got}" if place else problem) from None


class KitFile(GameChanges):
    """Order matters: the first terrain covers an empty board, and a first theme or value is the default."""

    format: Literal[1]
    name: Annotated[str, Field(pattern=_KIT_NAME)]
    game: bool = False
    palette: dict[Name, _Color]
    themes: Annotated[dict[Name, dict[Name, _Color]], Field(min_length=1, max_length=32)] = {"plain": {}}
    terrain: Annotated[dict[Name, TerrainKind], Field(min_length=1, max_length=32)]
    attributes: Annotated[dict[Name, _Attribute], Field(max_length=16)] = {}
    skins: Annotated[dict[Name, File], Field(max_length=32)] = {}
    objects: Annotated[dict[Name, ObjectKind], Field(min_length=1, max_length=128)]
    scale: Scale | None = None
    """Cells for each unit of the models' lengths."""
    by_theme: dict[Name, dict[File, File]] | None = None
    """The model files that a theme shows in place of others."""
    generator: _Code | None = None
    terms: dict[_Code, Annotated[float, Field(ge=0, le=MAX_WEIGHT)]] = {}

    def values_of(self, option: str) -> list[str] | list[int]:
        if option == SKIN:
            return [NO_SKIN, *self.skins]
        values = self.attributes[option]
        return list(range(values.least, values.most + 1)) if isinstance(values, Amount) else list(values)

    def models(self) -> Iterator[tuple[str, Model | None]]:
        """Each with its place in the file, such as `towers.archer.model`."""
        yield from ((f"objects.{name}.model", kind.model) for name, kind in self.objects.items())
        yield from ((f"enemies.{name}.model", kind.model) for name, kind in (self.enemies or {}).items())
        for name, tower in (self.towers or {}).items():
            yield from (
                (f"towers.{name}.{field}", getattr(tower, field)) for field in ("model", "head", "shot")
            )
            yield from ((f"towers.{name}.upgraded", model) for model in tower.upgraded or ())
        for name, tile in self.tiles or ():
            yield from (
                ((f"tiles.road.{shape}", each) for shape, each in tile)
                if name == "road"
                else [(f"tiles.{name}", tile)]
            )

    def model_files(self, theme: str, places: tuple[str, ...]) -> set[str]:
        """Those that a level of that theme loads, for the models whose places begin so."""
        swaps = (self.by_theme or {}).get(theme, {})
        shown = (model for place, model in self.models() if place.startswith(places))
        return {swaps.get(file, file) for model in shown for file in files_of(model)}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if missing := [name for name in (*self.terrain, "sky") if name not in self.palette]:
            raise ValueError(f"palette needs a colour for {missing[0]}")
        if unknowns := [name for theme in self.themes.values() for name in theme if name not in self.palette]:
            raise ValueError(f"themes: {unknown('palette entry', unknowns[0], self.palette)}")
        if len({kind.symbol for kind in self.terrain.values()}) < len(self.terrain):
            raise ValueError("two kinds of terrain have the same symbol")
        for name in self.attributes:
            if name in (SKIN, "kind", "x", "z", "terrain", "object"):
                raise ValueError(f"an attribute cannot be called {name}")
            if not 1 <= len(self.values_of(name)) <= _MAX_VALUES + 1:
                raise ValueError(f"attributes.{name} needs 1 to {_MAX_VALUES} values")
        used = {file for _, model in self.models() for file in files_of(model)}
        for theme, swaps in (self.by_theme or {}).items():
            if theme not in self.themes:
                raise ValueError(f"by_theme: {unknown('theme', theme, self.themes)}")
            if unused := swaps.keys() - used:
                raise ValueError(f"by_theme.{theme}: no model of the kit has the file {quote(min(unused))}")
        if NO_SKIN in self.skins:
            raise ValueError(f"a skin cannot be called {NO_SKIN}")
        statements = [*self.terrain, *{kind.statement for kind in self.objects.values()}]
        if taken := [name for name in statements if name in _RESERVED or statements.count(name) > 1]:
            raise ValueError(f"the name {taken[0]} is already taken by another statement")
        for name, kind in self.objects.items():
            if problem := self._problem_of(name, kind):
                raise ValueError(f"objects.{name}: {problem}")
        return self

    def _problem_of(self, name: str, kind: ObjectKind) -> str:
        if not (kind.parts or kind.model):
            return 'it needs "parts" or a "model"'
        namesake = self.objects.get(kind.statement)
        if kind.statement != name and namesake and namesake.statement == kind.statement:
            return f"the statement {kind.statement} places that kind alone; choose another"
        if unknowns := [attribute for attribute in kind.attributes if attribute not in self.attributes]:
            return unknown("attribute", unknowns[0], self.attributes)
        amounts = [each for each in kind.attributes if isinstance(self.attributes[each], Amount)]
        colors = [each for each in kind.attributes if each not in amounts]
        for part in (*kind.parts, *(kind.over_skin or ())):
            if part.color not in colors and not re.fullmatch(_COLOR, part.color):
                return f'color must be like "#5a9440", or one of its attributes; got {quote(part.color)}'
            if unknowns := [each for each in (part.repeat, part.lift) if each and each not in amounts]:
                return unknown("numeric attribute", unknowns[0], amounts)
            if part.shape.endswith("hedron") and max(part.size[1:], default=0) > 3:
                return f"the detail of an {part.shape} is at most 3"
        return ""
