"""Makes what was read into the level that the user asked for."""

from collections.abc import Sequence
from typing import NamedTuple

from towerforge.errors import TowerforgeError
from towerforge.game import balance, playtest
from towerforge.game.repairs import repaired
from towerforge.levels import Level
from towerforge_trainer.building import merging
from towerforge_trainer.building.sighting import Sighting
from towerforge_trainer.copying.evaluation import faults_of
from towerforge_trainer.reading.example import Kind
from towerforge_trainer.reading.search import FROM_ABOVE
from towerforge_trainer.reading.turning import turned, turns_like

USUAL_DIFFICULTY = 0.5


class Finished(NamedTuple):
    level: Level
    changes: Sequence[str] = ()
    difficulty: float | None = None
    unplayable: str = ""


def readings(sighting: Sighting, start: Level | None) -> Sequence[Level]:
    """The sighting's steps, as edits of `start` if there is one. The last is the level as read."""
    if start is None:
        return sighting.steps
    return [start] if sighting.kind == Kind.OTHER else _merged(sighting, start)


def mended(read: Level, kind: Kind) -> Level:
    """The board that `finish` will give, long before it has found the waves."""
    return repaired(read)[0] if kind != Kind.OTHER and read.kit.file.game else read


def finish(read: Level, kind: Kind, difficulty: float | None) -> Finished:
    """Without a difficulty, a level that is playable stays as it is."""
    if kind == Kind.OTHER:
        return Finished(read, unplayable="the picture does not look like a level")
    if not read.kit.file.game:
        return Finished(read)
    if difficulty is None and mended(read, kind) == read and (played := playtest(read)).playable:
        return Finished(read, difficulty=played.difficulty)
    try:
        balanced = balance(read, USUAL_DIFFICULTY if difficulty is None else difficulty)
    except TowerforgeError as error:
        return Finished(*repaired(read), unplayable=str(error))
    return Finished(balanced.level, balanced.changes, balanced.difficulty)


def _merged(sighting: Sighting, start: Level) -> list[Level]:
    if sighting.kind != Kind.VIEW:
        return [merging.with_drawing(start, step) for step in sighting.steps]
    if not sighting.has_looks:
        return [merging.with_view(start, step) for step in sighting.steps]
    read = sighting.steps[-1]
    quarters = turns_like(read, start)
    # From above, the top is row 0 unless another side fits much better.
    if read.camera.elevation >= FROM_ABOVE and len(faults_of(read, start)) < 2 * len(
        faults_of(turned(read, quarters), start)
    ):
        quarters = 0
    steps = (turned(step, quarters) for step in sighting.steps)
    return [merging.with_looks(merging.with_view(start, step), step) for step in steps]
