"""Levels as games: whether they can be won, how hard they are, and new ones at a chosen difficulty."""

from towerforge.game.balancing import Balanced, balance
from towerforge.game.campaigns import campaign
from towerforge.game.generating import generate
from towerforge.game.playtesting import BotResult, Playtest, playtest, replay, road_warnings

__all__ = [
    "Balanced",
    "BotResult",
    "Playtest",
    "balance",
    "campaign",
    "generate",
    "playtest",
    "replay",
    "road_warnings",
]
