"""SQLite files that threads and processes share."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from towerforge.errors import ConflictError, InputError, UnavailableError

_LOCK_SECONDS = 15


@contextmanager
def transaction(path: Path, schema: str, version: int) -> Iterator[sqlite3.Connection]:
    """What it writes is on disk when it ends. A new file gets `schema`, and a later `version` is refused.

    SQLite's default journal works on any file system, unlike its write-ahead log.
    """
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=_LOCK_SECONDS)) as database, database:
            database.execute("PRAGMA synchronous = EXTRA")
            (found,) = database.execute("PRAGMA user_version").fetchone()
            if found > version:
                raise InputError(f"{path} has format {found}, and this release reads format {version}")
            if not found:
                database.executescript(f"BEGIN IMMEDIATE; {schema} PRAGMA user_version = {version}; COMMIT;")
            yield database
    except (sqlite3.OperationalError, OSError) as error:
        raise UnavailableError(f"cannot use {path}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise ConflictError(f"{path} is damaged: {error}") from None
