"""The game's towers, trees and enemies. They have tilted and faceted parts that the grammar lacks."""

from functools import cache

from towerforge.levels.kit import KIT_FOLDER
from towerforge.programs import bundler

NAMES = [f"game model {number}" for number in range(41)]


def program_of(name: str) -> str:
    return f"export default {_catalogue()}.gameModel({NAMES.index(name)});"


@cache
def _catalogue() -> str:
    return bundler.expression(KIT_FOLDER.parent / "game/graphics/catalogue.js", three="THREE")
