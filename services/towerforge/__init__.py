"""Towerforge's public Python surface: the names below, and those of `levels`, `game` and `integrations`."""

import importlib
from typing import TYPE_CHECKING

from towerforge.errors import (
    ConflictError,
    DeniedError,
    InputError,
    NotFoundError,
    ProgramError,
    TowerforgeError,
    UnavailableError,
)

if TYPE_CHECKING:
    from towerforge.client import (
        Array,
        AsyncClient,
        Client,
        Orbit,
        Pose,
        Render,
        RenderOptions,
        Score,
        ScoreOptions,
        Statistics,
        Swing,
        View,
        load_model,
    )

__all__ = [
    "Array",
    "AsyncClient",
    "Client",
    "ConflictError",
    "DeniedError",
    "InputError",
    "NotFoundError",
    "Orbit",
    "Pose",
    "ProgramError",
    "Render",
    "RenderOptions",
    "Score",
    "ScoreOptions",
    "Statistics",
    "Swing",
    "TowerforgeError",
    "UnavailableError",
    "View",
    "load_model",
]


def __getattr__(name: str) -> object:
    # The client brings gRPC and NumPy with it, which `towerforge --help` should not wait for.
    if name in __all__:
        return getattr(importlib.import_module("towerforge.client"), name)
    raise AttributeError(f"module 'towerforge' has no attribute {name!r}")
