"""A picture with all that is to be read from it."""

from enum import IntEnum
from typing import NamedTuple

from PIL import Image

from towerforge.levels import Level
from towerforge_trainer.reading.pose import Pose


class Kind(IntEnum):
    VIEW = 0
    """Of a board in three dimensions."""
    MAP = 1
    """From above, painted or made of tiles."""
    SKETCH = 2
    OTHER = 3
    """Not of a level. Its example's level and pose mean nothing."""


class Example(NamedTuple):
    picture: Image.Image
    kind: Kind
    level: Level
    pose: Pose
