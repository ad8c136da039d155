"""Levels as games."""

import asyncio
import dataclasses
import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from fastapi import APIRouter
from pydantic import Field

from towerforge import game
from towerforge.errors import InputError
from towerforge.levels import level_from_json
from towerforge.limits import MIN_RENDER_SIDE
from towerforge.processes.system import usable_cores
from towerforge_gateway.json_types import Body
from towerforge_gateway.upstream import Reward

router = APIRouter(tags=["games"])

bots_pool = ThreadPoolExecutor(usable_cores(), "playtest")


class PlaytestRequest(Body):
    level: str | dict[str, Any] = Field(
        examples=["new Level().road([[0, 5], [11, 5]]).spawn([0, 5]).base([11, 5])"]
    )
    """A level program, or the content of a level.json."""


class Playtest(Body):
    playable: bool
    """The roads connect, doing nothing loses, and a bot wins."""
    difficulty: float
    """From 0 to 1."""
    reason: str | None
    """Why it is not playable."""
    cell: tuple[int, int] | None
    line: int
    """Of the statement that put an object on `cell`, or 0."""
    bots: list[game.BotResult]
    replay: list[dict[str, Any]] | None
    """The best game: for a playable level, the proof."""
    deaths: list[list[int]]
    """By row and column: how many enemies died there."""
    leaks: list[list[int]]
    """By row and column: how many of those that reached a base came by."""
    unwalked: list[tuple[int, int]]
    """The road cells that no enemy comes by."""
    warnings: list[str]


@router.post("/playtest")
async def playtest(request: PlaytestRequest, reward: Reward) -> Playtest:
    """Has bots play a level. One that is not playable is a result, with the reason."""
    if isinstance(request.level, dict):
        level = await asyncio.to_thread(lambda: level_from_json(json.dumps(request.level)))
    else:
        (render,) = await reward.render([request.level], size=MIN_RENDER_SIDE, backdrop=False)
        if render.level is None:
            raise InputError(f"this is a {render.form}, not a level made with `new Level(...)`")
        level = render.level
    result = await asyncio.get_running_loop().run_in_executor(
        bots_pool, lambda: game.playtest(level, bounded=True)
    )
    return Playtest(**dataclasses.asdict(result))
