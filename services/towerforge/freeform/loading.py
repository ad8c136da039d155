"""Finds tasks by a folder's path or a frozen set's name."""

import os
from pathlib import Path

from towerforge.freeform import frozen
from towerforge.freeform.folder import TaskFolder
from towerforge.freeform.task import Tasks


def load_tasks(source: str | os.PathLike[str]) -> Tasks:
    """The frozen set `bench-v1`, or else the tasks in a folder, by name."""
    return frozen.tasks() if os.fspath(source) == frozen.NAME else TaskFolder(Path(source))
