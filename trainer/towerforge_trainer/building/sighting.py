"""What either kind of trained policy makes of a picture."""

from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image

from towerforge import Client
from towerforge.levels import Level
from towerforge.levels.generator import ROAD
from towerforge.pictures import Pixels
from towerforge.settings.training import Training
from towerforge_trainer.copying import search as copying
from towerforge_trainer.copying.policy import Policy
from towerforge_trainer.learning.referee import Referee
from towerforge_trainer.reading.example import Kind
from towerforge_trainer.reading.first_reading import read
from towerforge_trainer.reading.locating import aspect_of
from towerforge_trainer.reading.pose import Size
from towerforge_trainer.reading.reader import Reader
from towerforge_trainer.reading.search import search
from towerforge_trainer.reading.turning import turned

_SHORTEST_ROAD = 3
_MOST_STRETCH = 1.3
_LEAST_CONFIDENCE = 0.2


class Sighting(NamedTuple):
    steps: Sequence[Level]
    """The first reading, and each improvement on it."""
    kind: Kind
    confidence: float
    renders: int
    has_looks: bool = False
    """Whether camera and palette are those of a view."""
    warnings: Sequence[str] = ()


def by_reader(reader: Reader, client: Client, picture: Pixels, grid: Size | None, budget: int) -> Sighting:
    reading = read(reader, Image.fromarray(picture), grid)
    if not reading.is_level:
        return Sighting([reading.level()], Kind.OTHER, reading.value * reading.level_chance, 0)
    result = search(reader, client, reading, budget)
    steps = [turned(level, int(grid not in (None, level.size))) for _, level in result.history]
    is_level = len(result.level.cells_of(ROAD)) >= _SHORTEST_ROAD and result.confidence >= _LEAST_CONFIDENCE
    kind, warnings = reading.kind if is_level else Kind.OTHER, []
    if grid and kind in (Kind.MAP, Kind.SKETCH):
        aspect = aspect_of(reading.pose.corners)
        if not 1 / _MOST_STRETCH < aspect * grid[1] / grid[0] < _MOST_STRETCH:
            warnings.append(
                f"its board is {aspect:.2f} times as wide as high, and was stretched to {grid[0]} columns "
                f"and {grid[1]} rows"
            )
    return Sighting(steps, kind, result.confidence, result.renders, kind == Kind.VIEW, warnings)


def by_copier(
    policy: Policy, trained: Training, client: Client, picture: Pixels, grid: Size, budget: int
) -> Sighting:
    """It knows only the default camera and palette, and its confidence is the reward."""
    best, renders = copying.build(policy, trained, Referee(client), picture, grid, budget)
    if best.reward >= _LEAST_CONFIDENCE:
        return Sighting([best.level], Kind.VIEW, best.reward, renders)
    cause = (
        "the run's agent wrote nothing close to it; it reads only plain renders, and may need more training"
    )
    return Sighting([best.level], Kind.OTHER, max(0, best.reward), renders, warnings=[cause])
