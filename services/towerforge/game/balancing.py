"""Brings a level to a chosen difficulty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from towerforge.errors import InputError, TowerforgeError, quote
from towerforge.game import engine
from towerforge.game.drafts import gold_for
from towerforge.game.repairs import repaired
from towerforge.levels import Level, Wave
from towerforge.levels.rules import LIMITS
from towerforge.levels.waves import standard_waves

TOLERANCE = 0.05

# Of the kit's starting gold.
_GOLD_SHARES = (0.75, 1, 1.5, 2.25, 3.5)


@dataclass(frozen=True)
class Balanced:
    level: Level
    """Always playable."""
    difficulty: float
    changes: Sequence[str] = ()


def balance(level: Level, difficulty: float) -> Balanced:
    """Repairs the roads and scales the waves' strength. Changes gold or lives only if that is not enough.

    The result is the nearest that was found. Raises TowerforgeError if nothing makes the level playable.
    """
    check_difficulty(difficulty)
    repaired_level, changes = repaired(level)
    found = []
    for variant in _variants(repaired_level):
        if result := tuned(variant, difficulty, TOLERANCE):
            found.append(result)
            if abs(result.difficulty - difficulty) <= TOLERANCE:
                break
    if not found:
        raise TowerforgeError("no waves make this level playable: it needs ground for towers beside its road")
    best = min(found, key=lambda result: abs(result.difficulty - difficulty))
    return replace(best, changes=[*changes, *_differences(repaired_level, best.level)])


def tuned(level: Level, difficulty: float, tolerance: float) -> Balanced | None:
    """Scales the waves' strength until the difficulty is within `tolerance`. None if no scale is playable."""
    if (found := engine.call("tune", level, difficulty, tolerance)) is None:
        return None
    waves = tuple(Wave(**wave, kit=level.kit) for wave in found["waves"])
    return Balanced(replace(level, waves=waves), round(float(found["difficulty"]), 4))


def check_difficulty(difficulty: float) -> None:
    if not 0 <= difficulty <= 1:
        raise InputError(f"difficulty must be from 0 to 1, not {quote(difficulty)}")


def _variants(level: Level) -> Iterator[Level]:
    """The level with other gold, lives and waves, the smallest change first."""
    others = {gold_for(level.kit, share) for share in _GOLD_SHARES}
    amounts = [level.gold, *sorted(others - {level.gold}, key=lambda gold: abs(gold - level.gold))]
    yield from (replace(level, gold=gold) for gold in amounts)
    # A few enemies cannot take many lives, however strong they are.
    more = (*level.waves, *standard_waves(level.kit))[: LIMITS["waves"]]
    for lives in dict.fromkeys([level.lives, level.kit.rules["lives"]]):
        yield from (replace(level, waves=more, gold=gold, lives=lives) for gold in amounts)


def _differences(before: Level, after: Level) -> Iterator[str]:
    given = before.played_waves
    if added := len(after.waves) - len(given):
        yield f"added {added} waves"
    factors = sorted(new.strength / old.strength for old, new in zip(given, after.waves, strict=False))
    if set(factors) != {1}:
        # Rounding spreads the factors a little, and the limits of strength can spread them a lot.
        alike = factors[-1] <= 1.1 * factors[0]
        amount = f"{factors[len(factors) // 2]:.3g}" if alike else f"{factors[0]:.3g} to {factors[-1]:.3g}"
        yield f"made the {'waves' if before.waves else 'standard waves'} {amount} times as strong"
    for name in ("gold", "lives"):
        if getattr(before, name) != getattr(after, name):
            yield f"set {name} from {getattr(before, name)} to {getattr(after, name)}"
