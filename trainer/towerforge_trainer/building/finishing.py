"""Makes what was read into the level that the user asked for."""

from collections.abc import Sequence
from typing import NamedTuple

from towerforge.errors import TowerforgeError
from towerforge.game import balance, playtest
from towerforge.levels import Level
from towerforge_trainer.building import merging
from towerforge_trainer.building.sighting import Sighting
from towerforge_trainer.copying.evaluation import faults_of
from towerforge_trainer.reading.example import Kind
from towerforge_trainer.reading.search import FROM_ABOVE
from towerforge_trainer.reading.turning import turned, turns_like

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
        steps = _merged(sighting, start)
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
