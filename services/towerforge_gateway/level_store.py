"""The studio's levels, in one SQLite file."""

import itertools
import json
import secrets
import sqlite3
import time
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

from towerforge.errors import NotFoundError
from towerforge.files.database import transaction

FORMAT = 1
MAX_NAME = 100

Project = dict[str, Any]
"""What a level was built from, and its `assets`. `studio/web/build/projects.js` has the fields."""

# SQLite rewrites a whole row when it changes, so the large projects have a table of their own.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS levels (
    id TEXT PRIMARY KEY,
    revision INTEGER NOT NULL,
    name TEXT NOT NULL,
    saved REAL NOT NULL,
    program TEXT NOT NULL,
    thumbnail BLOB
);
CREATE TABLE IF NOT EXISTS projects (id TEXT PRIMARY KEY, project TEXT NOT NULL);
"""


class Entry(NamedTuple):
    id: str
    revision: int
    """Rises whenever the program changes."""
    name: str
    saved: float
    """Seconds since 1970."""


class LevelStore:
    """A method that returns has reached the disk."""

    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir / "levels.sqlite"

    def entries(self) -> list[Entry]:
        """The last one saved comes first."""
        with self._opened() as database:
            rows = database.execute("SELECT id, revision, name, saved FROM levels ORDER BY saved DESC")
            return list(itertools.starmap(Entry, rows))

    def read(self, level_id: str) -> tuple[Entry, str, Project]:
        """With its program and its project."""
        with self._opened() as database:
            row = database.execute(
                "SELECT id, revision, name, saved, program, project FROM levels JOIN projects USING (id) "
                "WHERE id = ?",
                [level_id],
            ).fetchone()
        if row is None:
            raise NotFoundError("there is no such level; it may have been deleted")
        return Entry(*row[:4]), row[4], json.loads(row[5])

    def save(self, level_id: str, revision: int, name: str, program: str, project: Project | None) -> Entry:
        """Stores an edit of `revision`. Without `project`, the level's own stays.

        An unknown id makes a new level, called `name` or that with a number. So does an edit of an earlier
        revision, which would otherwise overwrite the later ones.
        """
        with self._opened() as database:
            database.execute("BEGIN IMMEDIATE")
            query = "SELECT revision, name, program FROM levels WHERE id = ?"
            latest, own_name, stored = database.execute(query, [level_id]).fetchone() or (0, name, None)
            if latest and (latest == revision or stored == program):
                entry = Entry(level_id, latest + (stored != program), own_name, time.time())
            else:
                entry = Entry(secrets.token_hex(6), 1, _unused(database, own_name), time.time())
                copied = "coalesce((SELECT project FROM projects WHERE id = ?), '{}')"
                database.execute(f"INSERT INTO projects SELECT ?, {copied}", [entry.id, level_id])
            database.execute("REPLACE INTO levels VALUES (?, ?, ?, ?, ?, NULL)", [*entry, program])
            if project is not None:
                database.execute("REPLACE INTO projects VALUES (?, ?)", [entry.id, json.dumps(project)])
        return entry

    def rename(self, level_id: str, name: str) -> None:
        with self._opened() as database:
            if not database.execute("UPDATE levels SET name = ? WHERE id = ?", [name, level_id]).rowcount:
                raise NotFoundError("there is no such level; it may have been deleted")

    def delete(self, level_id: str) -> None:
        with self._opened() as database:
            database.execute("PRAGMA secure_delete = ON")
            database.execute("DELETE FROM levels WHERE id = ?", [level_id])
            database.execute("DELETE FROM projects WHERE id = ?", [level_id])

    def thumbnail(self, level_id: str) -> bytes | None:
        """None if there is none of the level as it was last saved."""
        with self._opened() as database:
            row = database.execute("SELECT thumbnail FROM levels WHERE id = ?", [level_id]).fetchone()
        return row[0] if row else None

    def set_thumbnail(self, entry: Entry, picture: bytes) -> None:
        """Does nothing if the level has been saved again since `entry`."""
        with self._opened() as database:
            query = "UPDATE levels SET thumbnail = ? WHERE id = ? AND saved = ?"
            database.execute(query, [picture, entry.id, entry.saved])

    def _opened(self) -> AbstractContextManager[sqlite3.Connection]:
        return transaction(self.path, _SCHEMA, FORMAT)


def _unused(database: sqlite3.Connection, name: str) -> str:
    taken = {each for (each,) in database.execute("SELECT name FROM levels")}
    numbered = (f"{name[: MAX_NAME - len(f' {number}')]} {number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)
