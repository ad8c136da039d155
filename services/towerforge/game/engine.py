"""Runs the rules, which exist only in JavaScript, in embedded V8."""

import atexit
import contextlib
import queue
from functools import cache
from pathlib import Path
from typing import Any

from py_mini_racer import JSEvalException, MiniRacer

from towerforge.errors import InputError
from towerforge.javascript.v8 import new_engine
from towerforge.levels import Level
from towerforge.levels.level_json import level_to_data
from towerforge.programs import bundler

GAME_FOLDER = Path(__file__).resolve().parent

# An engine serves one call at a time and releases the GIL meanwhile, so threads use several cores.
_idle: queue.SimpleQueue[MiniRacer] = queue.SimpleQueue()


def call(function: str, level: Level, *arguments: object) -> Any:
    """Calls a function that `rules/playtest.js` exports."""
    check_game(level)
    try:
        engine = _idle.get_nowait()
    except queue.Empty:
        engine = new_engine()
        engine.eval(_rules())
    # After Ctrl-C the engine is still running, so only these two exits return it to the pool.
    try:
        result = engine.call(f"rules.{function}", level_to_data(level), level.kit.rules, *arguments)
    except JSEvalException as error:
        _idle.put(engine)
        if "RangeError: " not in str(error):
            raise
        raise InputError(str(error).partition("RangeError: ")[2].partition("\n")[0]) from None
    _idle.put(engine)
    return result


def check_game(level: Level) -> None:
    if not level.kit.file.game:
        raise InputError(f"the kit {level.kit.name} has no game, so its levels cannot be played")


@cache
def _rules() -> str:
    return f"const rules = {bundler.expression(GAME_FOLDER / 'rules/playtest.js')}; null"


@atexit.register
def _close() -> None:
    with contextlib.suppress(queue.Empty):
        while True:
            _idle.get_nowait().close()
