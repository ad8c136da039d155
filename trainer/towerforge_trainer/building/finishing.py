"""Makes what was read into the level that the user asked for."""

from collections.abc import Sequence
from typing import NamedTuple

from towerforge.errors import TowerforgeError
from towerforge.game import balance, playtest
from towerforge.levels import Level
from towerforge.levels.kit import KIT
from towerforge_trainer.building.merging import merged
from towerforge_trainer.building.sighting import Sighting
from towerforge_trainer.reading.evaluation import turns_like
from towerforge_trainer.reading.example import Kind
from towerforge_trainer.reading.pose import turned

_USUAL_DIFFICULTY = 0.5


class Finished(NamedTuple):
    steps: Sequence[Level]
    """Each reading. The last is the level as read."""
    level: Level
    changes: Sequence[str] = ()
    difficulty: float | None = None
    unplayable: str = ""


def finish(sighting: Sighting, start: Level | None, difficulty: float | None) -> Finished:
    steps = sighting.steps
    if sighting.kind == Kind.OTHER:
        return Finished(
            [start] if start else steps,
            start or steps[-1],
            unplayable="the picture does not look like a level",
        )
    if start:
        quarters = turns_like(steps[-1], start) if sighting.kind == Kind.VIEW and steps[-1].kit == KIT else 0
        steps = [merged(start, turned(step, quarters), sighting.kind) for step in steps]
    read = steps[-1]
    if not read.kit.file.game:
        return Finished(steps, read)
    if start and difficulty is None and (played := playtest(read)).playable:
        return Finished(steps, read, difficulty=played.difficulty)
    try:
        balanced = balance(read, _USUAL_DIFFICULTY if difficulty is None else difficulty)
    except TowerforgeError as error:
        return Finished(steps, read, unplayable=str(error))
    return Finished(steps, balanced.level, balanced.changes, balanced.difficulty)
