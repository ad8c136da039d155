"""The schema of what a kit can change about the game. A field that is left out keeps its value."""

from typing import Annotated, Literal, TypeVar

from pydantic import Discriminator, Field, Tag

from towerforge.levels.kit_entries import AnyPiece, Entry, Model, Name, shape_tag

T = TypeVar("T")

MAX_TIERS = 8

_ByTier = Annotated[
    Annotated[T, Tag("[one]")] | Annotated[list[T], Field(min_length=1, max_length=MAX_TIERS), Tag("[list]")],
    Discriminator(shape_tag),
]
_Gold = Annotated[int, Field(ge=0, le=100_000)]
_Points = Annotated[float, Field(ge=0, le=1e9)]
_Share = Annotated[float, Field(ge=0, le=1)]
# The game has ten ticks a second.
_Seconds = Annotated[float, Field(ge=0.1, le=600)]
_Count = Annotated[int, Field(ge=1, le=200)]


class Tower(Entry):
    cost: _ByTier[Annotated[int, Field(ge=1, le=100_000)]] | None = None
    damage: _ByTier[_Points] | None = None
    range: _ByTier[Annotated[float, Field(ge=1, le=64)]] | None = None
    reload: _ByTier[_Seconds] | None = None
    splash: _ByTier[Annotated[float, Field(ge=0, le=16)]] | None = None
    slow: _ByTier[Annotated[float, Field(ge=0, le=0.95)]] | None = None
    slow_seconds: _Seconds | None = None
    pierces: bool | None = None
    targets: Literal["all", "ground", "air"] | None = None
    model: Model | None = None
    upgraded: Annotated[list[Model], Field(max_length=MAX_TIERS - 1)] | None = None
    """The models of the second tier and those after it."""
    head: AnyPiece | None = None
    shot: AnyPiece | None = None


class Enemy(Entry):
    health: Annotated[float, Field(gt=0, le=1e9)] | None = None
    speed: Annotated[float, Field(ge=0.1, le=20)] | None = None
    armor: _Share | None = None
    flying: bool | None = None
    bounty: _Gold | None = None
    harm: Annotated[int, Field(ge=1, le=1000)] | None = None
    gap: _Seconds | None = None
    count: _Count | None = None
    model: Model | None = None


class StandardWave(Entry):
    kind: Name
    count: _Count | None = None
    strength: Annotated[float, Field(ge=0.01, le=1000)] | None = None


class Economy(Entry):
    gold: _Gold | None = None
    lives: Annotated[int, Field(ge=1, le=1000)] | None = None
    wave_income: _Gold | None = None
    resource_income: _Gold | None = None
    refund: _Share | None = None
    hill_range: Annotated[float, Field(ge=1, le=4)] | None = None
    first_break: _Seconds | None = None
    break_: _Seconds | None = Field(None, alias="break")


class RoadTiles(Entry):
    straight: AnyPiece
    corner: AnyPiece
    split: AnyPiece
    crossing: AnyPiece
    end: AnyPiece


class Tiles(Entry):
    ground: AnyPiece
    road: RoadTiles
    hill: AnyPiece | None = None
    water: AnyPiece | None = None
