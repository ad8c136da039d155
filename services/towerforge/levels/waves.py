"""Waves of enemies, and the limits on waves, gold and lives."""

from dataclasses import dataclass
from typing import Any

from towerforge.levels.checks import checked_name, checked_number
from towerforge.levels.kit import KIT, Kit
from towerforge.levels.rules import LIMITS


@dataclass(frozen=True, slots=True, init=False)
class Wave:
    """`count` enemies of one kind, each with `strength` times that kind's health."""

    kind: str
    count: int
    strength: float

    def __init__(self, kind: str, count: int | None = None, strength: float = 1, *, kit: Kit = KIT) -> None:
        enemies = kit.rules["enemies"]
        object.__setattr__(self, "kind", checked_name("enemy", kind, enemies))
        count = enemies[kind]["count"] if count is None else count
        object.__setattr__(self, "count", checked_amount("count", count))
        object.__setattr__(self, "strength", checked_amount("strength", strength))


def standard_waves(kit: Kit) -> tuple[Wave, ...]:
    return tuple(Wave(**wave, kit=kit) for wave in kit.rules["waves"])


def checked_amount(name: str, value: object) -> Any:
    low, high = LIMITS[name]
    return checked_number(name, value, low, high, whole=isinstance(low, int))
