"""The ratings, in one SQLite file that the gateway and commands share. It needs no service."""

import hashlib
import sqlite3
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from towerforge.feedback.rating import Question, Rating
from towerforge.files.database import transaction

FORMAT = 1

_SCHEMA = """
CREATE TABLE IF NOT EXISTS ratings (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    rater TEXT NOT NULL,
    question TEXT NOT NULL,
    undone INTEGER NOT NULL DEFAULT 0,
    rating TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS by_rater ON ratings (rater, undone, number, question);
"""


@dataclass
class Merged:
    """How many ratings were new, changed a stored one, brought back an undone one, or did nothing."""

    imported: int = 0
    corrected: int = 0
    restored: int = 0
    known: int = 0


class RatingStore:
    """A method that returns has reached the disk. Threads and processes may share the store."""

    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir / "ratings.sqlite"

    def add(self, ratings: Iterable[Rating]) -> int:
        """All or none. Returns how many were new: an id that is known, even if undone, stays as it is."""
        with self._opened() as database:
            return sum(_insert(database, rating) is None for rating in ratings)

    def merge(self, ratings: Iterable[Rating]) -> Merged:
        """All or none. A known id takes the fields that were given for it, and is no longer undone."""
        merged = Merged()
        with self._opened() as database:
            for rating in ratings:
                if (row := _insert(database, rating)) is None:
                    merged.imported += 1
                    continue
                undone, stored = row[0], Rating.model_validate_json(row[1])
                wanted = stored.model_copy(update=rating.model_dump(exclude={"id"}, exclude_unset=True))
                if undone:
                    merged.restored += 1
                elif wanted != stored:
                    merged.corrected += 1
                else:
                    merged.known += 1
                    continue
                database.execute(
                    "UPDATE ratings SET undone = 0, rating = ? WHERE id = ?",
                    [wanted.model_dump_json(), stored.id],
                )
        return merged

    def undo(self, rating_id: str) -> Rating | None:
        """Marks a rating undone. Its row stays, so that a retried request cannot bring it back."""
        with self._opened() as database:
            database.execute("UPDATE ratings SET undone = 1 WHERE id = ?", [rating_id])
            row = database.execute("SELECT rating FROM ratings WHERE id = ?", [rating_id]).fetchone()
        return Rating.model_validate_json(row[0]) if row else None

    def undone_note(self, rater: str, question: Question) -> str:
        """The note of the rater's last undone answer to the question, for when it is asked again."""
        query = "SELECT rating FROM ratings WHERE rater = ? AND undone = 1 AND question = ? ORDER BY number"
        rows = self._rows(query, rater, question.key)
        return Rating.model_validate_json(rows[-1][0]).note if rows else ""

    def all(self, most: int = -1) -> list[Rating]:
        """All ratings, oldest first, or only the latest `most`."""
        rows = self._rows("SELECT rating FROM ratings WHERE NOT undone ORDER BY number DESC LIMIT ?", most)
        return [Rating.model_validate_json(text) for (text,) in reversed(rows)]

    def count(self) -> int:
        return self._rows("SELECT count(*) FROM ratings WHERE NOT undone")[0][0]

    def answered_by(self, rater: str) -> list[tuple[str, str]]:
        """The id and the question's key of each of their ratings, from the oldest on."""
        return self._rows(
            "SELECT id, question FROM ratings WHERE rater = ? AND undone = 0 ORDER BY number", rater
        )

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._opened() as database:
            return database.execute(query, values).fetchall()

    def _opened(self) -> AbstractContextManager[sqlite3.Connection]:
        return transaction(self.path, _SCHEMA, FORMAT)


def _insert(database: sqlite3.Connection, rating: Rating) -> tuple[int, str] | None:
    """Returns the columns `undone` and `rating` if it is stored already.

    Two tables may both count from 1. So a known id with another rater or question gets a suffix.
    """
    row = (rating.id, rating.rater, rating.key)
    if database.execute(
        "INSERT OR IGNORE INTO ratings (id, rater, question, rating) VALUES (?, ?, ?, ?)",
        [*row, rating.model_dump_json()],
    ).rowcount:
        return None
    if known := database.execute(
        "SELECT undone, rating FROM ratings WHERE id = ? AND rater = ? AND question = ?", row
    ).fetchone():
        return known
    suffix = hashlib.sha256("\0".join(row).encode()).hexdigest()[:12]
    return _insert(database, rating.model_copy(update={"id": f"{rating.id[:180]}-{suffix}"}))
