"""Routes of the board editor. Each edit patches the program, so that its comments stay."""

import asyncio
import json
from dataclasses import replace
from typing import Any

from fastapi import APIRouter
from pydantic import Field

from towerforge import game
from towerforge.errors import InputError, ProgramError
from towerforge.levels import Camera, Level, level_from_json, parse_program, patch_program, print_program
from towerforge.levels.level_json import level_to_data
from towerforge.levels.parser import terrain_under_routes
from towerforge.levels.patcher import patch_board
from towerforge_gateway.json_types import Body
from towerforge_gateway.routes.games import bots_pool
from towerforge_gateway.studio.routes.build import Program

router = APIRouter(prefix="/board")


class Board(Body):
    """As in a level.json, but `terrain` has what lies under the routes, to show again when they move."""

    size: tuple[int, int]
    terrain: list[str]
    routes: list[dict[str, Any]] = Field([])
    objects: list[dict[str, Any]]


class Edit(Program):
    board: Board


class Balance(Program):
    difficulty: float


class LevelData(Body):
    level: dict[str, Any]


@router.post("/read")
def read_board(request: Program) -> dict[str, Any]:
    """Refuses a program that is not literal."""
    return _answer(request.program)


@router.post("/edit")
def edit_board(request: Edit) -> dict[str, Any]:
    before = parse_program(request.program)
    level = _level_of(level_to_data(before) | request.board.model_dump())
    if level.size != before.size:
        old, new = (
            Camera.fitting(each.size, before.camera.azimuth, before.camera.elevation).distance
            for each in (before, level)
        )
        distance = min(500, max(2, round(before.camera.distance * new / old, 2)))
        level = replace(level, camera=replace(before.camera, distance=distance))
    return _answer(patch_board(request.program, level, tuple(request.board.terrain)))


@router.post("/balance")
async def balance_board(request: Balance) -> dict[str, Any]:
    def balance() -> dict[str, Any]:
        level = parse_program(request.program)
        # Refuses a level that would keep the bots busy for minutes.
        game.playtest(level, bounded=True)
        found = game.balance(level, request.difficulty)
        program = patch_program(request.program, found.level)
        return _answer(program) | {"difficulty": found.difficulty, "changes": found.changes}

    return await asyncio.get_running_loop().run_in_executor(bots_pool, balance)


@router.post("/print")
def print_board(request: LevelData) -> dict[str, Any]:
    """A literal program for a level that was made by running one."""
    return _answer(print_program(_level_of(request.level)))


def _answer(program: str) -> dict[str, Any]:
    data = level_to_data(parse_program(program)) | {"terrain": terrain_under_routes(program)}
    return {"program": program, "board": Board(**{k: v for k, v in data.items() if k in Board.model_fields})}


def _level_of(data: dict[str, Any]) -> Level:
    try:
        return level_from_json(json.dumps(data))
    except ProgramError as error:
        # Its line is not one of the program's.
        raise InputError(error.message) from None
