"""Finds tasks by a folder's path or a frozen set's name."""

import os
from pathlib import Path

from towerforge.freeform import frozen
from towerforge.freeform.folder import TaskFolder
from towerforge.freeform.task import Tasks


def load_tasks(source: str | os.PathLike[str]) -> Tasks:
    """The tasks in a folder, by name, or the frozen set `bench-v1` if no folder has that name."""
    is_frozen = os.fspath(source) == frozen.NAME and not Path(source).is_dir()
    return frozen.tasks() if is_frozen else TaskFolder(Path(source))
