"""The kit that the settings name."""

from towerforge.levels.kit import KIT, Kit, load_kit
from towerforge.settings.schema import Settings


def kit_of(settings: Settings) -> Kit:
    """It is read anew, and programs can then name it."""
    return load_kit(settings.kit) if settings.kit else KIT
