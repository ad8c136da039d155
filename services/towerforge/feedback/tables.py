"""Ratings as JSON Lines and as CSV."""

import csv
import hashlib
import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Literal, cast

from pydantic import ValidationError

from towerforge.errors import InputError, ProgramError, quote
from towerforge.feedback.rating import Rating
from towerforge.files.spreadsheets import csv_lines, unescaped
from towerforge.files.text import decode_text, parse_json
from towerforge.limits import MAX_PROGRAM_BYTES, MIB

FORMAT = 1
MAX_FILE_BYTES = 256 * MIB

Kind = Literal["jsonl", "csv"]
Row = tuple[str, Any]
"""A place in the file, such as `line 3`, and what begins there."""

_COLUMNS = ("format", "id", "rater", "time", "run", "choice", "stars", "note", "target", "first", "second")
_TEXTS = ("note", "target", "first", "second")
# It may come after a title, and has the one column that every rating needs.
_HEADER = re.compile(r'^(?:.*[,;\t])?[ "]*first[ "]*(?:[,;\t]|$)', re.IGNORECASE | re.MULTILINE)
_MAX_TITLE_CHARACTERS = 4096
_NOTHING = ("", "null", "none", "nan", "n/a", "na")


def write(ratings: Iterable[Rating], kind: Kind) -> bytes:
    dumps = ({"format": FORMAT} | rating.model_dump(mode="json") for rating in ratings)
    rows = ({column: dump[column] for column in _COLUMNS} for dump in dumps)
    if kind == "jsonl":
        return "".join(f"{json.dumps(row)}\n" for row in rows).encode()
    return b"".join(csv_lines(_COLUMNS, (row.values() for row in rows)))


def read(data: bytes) -> list[Rating]:
    """Reads either format, told by content. One bad row refuses the whole file, with its line."""
    text = decode_text(data)
    is_json = re.match(r"\s*(?:[\[{]|/[/*])", text)
    return [_rating(*row) for row in (_json_rows(text) if is_json else _csv_rows(text))]


def _json_rows(text: str) -> Iterator[Row]:
    """One list of objects, or JSON Lines."""
    if re.match(r"(?:\s|//.*)*+\[", text):
        yield from ((f"entry {number}", row) for number, row in enumerate(_list_in(text), 1))
        return
    for number, line in enumerate(text.split("\n"), 1):
        try:
            # In brackets, a line may also be empty or a comment, or end in a comma.
            rows = _list_in(f"[{line}\n]")
        except ProgramError as error:
            raise InputError(f"line {number}: {error.message}") from None
        yield from ((f"line {number}", row) for row in rows)


def _list_in(text: str) -> list[Any]:
    return cast(list[Any], parse_json(text))


def _csv_rows(text: str) -> Iterator[Row]:
    """Columns may be in any order, and separated by commas, semicolons or tabs."""
    heading = _HEADER.search(text, 0, _MAX_TITLE_CHARACTERS)
    if not heading and text.strip():
        raise InputError(f"line 1: the header needs the columns {', '.join(_COLUMNS[2:])}")
    start = heading.start() if heading else len(text)
    before, delimiter = text.count("\n", 0, start), max(",;\t", key=text[start:].partition("\n")[0].count)
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_PROGRAM_BYTES))
    reader = csv.reader(io.StringIO(text[start:]), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        header = [name.strip().lower() for name in next(reader, [])]
        line = before + reader.line_num + 1
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(f"line {line}: there are more cells than the header has")
            if any(map(str.strip, cells)):
                restored = (unescaped(cell) for cell in cells)
                yield f"line {line}", dict(zip(header, restored, strict=False))
            line = before + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {before + reader.line_num}: {error}") from None


def _rating(place: str, row: Any) -> Rating:
    if not isinstance(row, dict):
        raise InputError(f"{place}: a rating is an object, not {quote(row)}")
    tidied = {name: _tidy(name, row.get(name)) for name in _COLUMNS}
    fields = {name: value for name, value in tidied.items() if value is not None}
    if (found := fields.pop("format", FORMAT)) != FORMAT:
        raise InputError(f"{place}: it has format {quote(found)}, and this release reads format {FORMAT}")
    # Such an id makes a second import of the same file add nothing.
    derived = hashlib.sha256(ascii(sorted((k, str(v)) for k, v in fields.items())).encode()).hexdigest()
    # An empty note clears a stored one, which a table without that column leaves alone.
    if "note" in row:
        fields.setdefault("note", "")
    try:
        return Rating.model_validate({"id": f"import-{derived[:24]}", "rater": "imported"} | fields)
    except ValidationError as failure:
        error = failure.errors()[0]
        field = "".join(f"{part}: " for part in error["loc"])
        raise InputError(f"{place}: {field}{error['msg'].removeprefix('Value error, ')}") from None


def _tidy(name: str, value: Any) -> Any:
    if name in _TEXTS:
        return value or None
    if name in ("id", "rater", "run") and isinstance(value, int | str):
        return str(value).strip() or None
    if not isinstance(value, str):
        return value
    value = value.strip()
    if value.lower() in _NOTHING:
        return None
    with suppress(ValueError):
        return float(value.replace(",", ".")) if name in ("format", "stars") else value.lower()
    return value
