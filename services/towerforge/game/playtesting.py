"""Measures a level's playability and difficulty with bots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from towerforge.game import engine
from towerforge.levels import Level
from towerforge.levels.level import Cell

Action = Mapping[str, Any]
"""A `tick`, a `type` (`build`, `upgrade`, `sell` or `start`), and as needed `x`, `z` and a tower's `kind`."""

_BOUNDED_WORK = 500_000_000


@dataclass(frozen=True, kw_only=True)
class BotResult:
    name: str
    games: int
    wins: int
    lives_lost: float
    """The mean for one game."""


@dataclass(frozen=True, kw_only=True)
class Playtest:
    playable: bool
    """The roads connect, doing nothing loses, and a bot wins."""
    difficulty: float
    """The share of their lives that sixteen bots of rising skill lose. 1 if nothing can be played."""
    reason: str | None
    """Why it is not playable. It names `cell`, if there is one, and may end in advice."""
    cell: Cell | None
    """The cell that `reason` is about."""
    line: int
    """The line of the statement that put an object on `cell`, or 0."""
    bots: Sequence[BotResult]
    replay: Sequence[Action] | None = field(repr=False)
    """The best game, which for a playable level is a win. None if the level cannot be played at all."""
    deaths: Sequence[Sequence[int]] = field(repr=False)
    """`[z][x]`: how many enemies died on each cell, in all the bots' games."""
    leaks: Sequence[Sequence[int]] = field(repr=False)
    """`[z][x]`: how many of those that reached a base came by each cell."""
    unwalked: Sequence[Cell] = field(default=(), repr=False)
    """The road cells that no enemy comes by."""
    warnings: Sequence[str] = ()
    """Likely mistakes that do not keep the level from being played."""


def playtest(level: Level, *, bounded: bool = False) -> Playtest:
    """The same level always gives the same result.

    With `bounded`, one that would take more than a few seconds raises InputError, alike on every machine.
    """
    found, columns = engine.call("playtest", level, _BOUNDED_WORK if bounded else None), level.size[0]
    cell = found["place"] and (found["place"][0], found["place"][1])
    deaths, leaks = (
        [counts[z : z + columns] for z in range(0, len(counts), columns)]
        for counts in (found["deaths"], found["leaks"])
    )
    unwalked = [(x, z) for x, z in found["unwalked"]]
    return Playtest(
        playable=found["playable"],
        difficulty=round(float(found["difficulty"]), 4),
        reason=found["reason"],
        cell=cell,
        line=0 if found["bots"] else next((o.line for o in level.objects if o.cell == cell), 0),
        bots=[BotResult(**bot) for bot in found["bots"]],
        replay=found["replay"],
        deaths=deaths,
        leaks=leaks,
        unwalked=unwalked,
        warnings=_warnings(level, unwalked),
    )


def road_warnings(level: Level) -> list[str]:
    """The `warnings` of a playtest, without playing. A kit that has no game gives none."""
    return _warnings(level, engine.call("unwalked", level)) if level.kit.file.game else []


def replay(level: Level, actions: Sequence[Action]) -> dict[str, Any]:
    """The state in which the game ends: its `phase` (`won` or `lost`), `tick`, `lives`, `gold` and more.

    Raises InputError if the level cannot be played, or an action is not allowed when its tick comes.
    """
    return engine.call("replay", level, list(actions))


def _warnings(level: Level, unwalked: Sequence[Sequence[int]]) -> list[str]:
    if not unwalked:
        return []
    first = list(unwalked[0])
    cells = (
        f"{len(unwalked):,} road cells, such as {first}, are" if unwalked[1:] else f"the road cell {first} is"
    )
    advice = (
        "in a level with routes, enemies keep to those"
        if level.routes
        else "enemies take the shortest ways along road cells, and route([[x, z], ...]) in place of road() "
        "is walked whole"
    )
    return [f"{cells} never walked: {advice}"]
