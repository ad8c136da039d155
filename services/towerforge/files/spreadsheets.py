"""CSV in which no cell's text can be taken for a formula."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator

# An apostrophe counts as a formula's start too, so that the one in front can always be taken off again.
_SIGN = r"[=+\-@\uff1d\uff0b\uff0d\uff20']"
# A spreadsheet that expects semicolons or tabs ignores our quotes, and so finds cells inside our cells.
_FORMULA = rf'\A{{0}}(?=\s*{_SIGN}|[\t\r])|(?<=[;\t\n]){{0}}(?=[ "]*{_SIGN})'
_UNESCAPED, _ESCAPED = re.compile(_FORMULA.format("")), re.compile(_FORMULA.format("'"))


def csv_lines(header: Iterable[str], rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    # Without the byte-order mark, Excel takes UTF-8 for the system's code page.
    yield "".encode("utf-8-sig")
    for row in itertools.chain([header], rows):
        cells = (_UNESCAPED.sub("'", cell) if isinstance(cell, str) else cell for cell in row)
        csv.writer(line := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
        yield line.getvalue().encode()


def unescaped(cell: str) -> str:
    """The text that `csv_lines` was given."""
    return _ESCAPED.sub("", cell)
