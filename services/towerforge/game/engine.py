"""Runs the rules, which exist only in JavaScript, in embedded V8."""

import atexit
import contextlib
import queue
from functools import cache
from pathlib import Path
from typing import Any

from py_mini_racer import JSEvalException, MiniRacer

from towerforge.errors import InputError
from towerforge.levels import Level
from towerforge.levels.data import level_to_data
from towerforge.linker import Linker

GAME_FOLDER = Path(__file__).resolve().parent

# An engine serves one call at a time and holds no lock of Python's meanwhile, so threads use several cores.
_idle: queue.SimpleQueue[MiniRacer] = queue.SimpleQueue()


def call(function: str, level: Level, *arguments: object) -> Any:
    """One of the functions that `rules/playtest.js` exports."""
    try:
        engine = _idle.get_nowait()
    except queue.Empty:
        engine = MiniRacer()
        engine.eval(_rules())
    try:
        return engine.call(f"rules.{function}", level_to_data(level), *arguments)
    except JSEvalException as error:
        if "RangeError: " not in str(error):
            raise
        raise InputError(str(error).partition("RangeError: ")[2].partition("\n")[0]) from None
    finally:
        _idle.put(engine)


@cache
def _rules() -> str:
    return f"const rules = {Linker().expression(GAME_FOLDER / 'rules/playtest.js')}; null"


@atexit.register
def _close() -> None:
    with contextlib.suppress(queue.Empty):
        while True:
            _idle.get_nowait().close()
