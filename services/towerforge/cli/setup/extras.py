"""Checks that the extra which a command needs is installed."""

import importlib.util

from towerforge.errors import TowerforgeError


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise TowerforgeError(f"this needs {module}: install Towerforge with its `{extra}` extra")
