"""Inspects and edits JavaScript with regular expressions, without parsing it.

The text may be broken or hostile, so each pattern here takes time in proportion to its length.
"""

import re
from collections import Counter

from towerforge.javascript.brackets import NOT_CODE

_MODULE = re.compile(
    r"(?:^|[;}])[ \t]*+(?:import\b(?!\s*+\()|export\b)(?!\s*:)|\bimport\.meta\b", re.MULTILINE
)
_FUNCTION = re.compile(r"^(?:export |async )*+function ++([\w$]++)", re.MULTILINE)
_DYNAMIC_IMPORT = re.compile(r"(?<![\w$.])import(?=\s*+\((?![^()]{0,200}\)[ \t]*\{))")
_BACKDROP_CALL = r"\.\s*+backdrop\s*+\(\s*+(?:[\"'`][^\"'`\n]{1,200}+[\"'`]|[\w$.]{1,200}+)\s*+,?\s*+\)"
_BACKDROP = re.compile(
    rf"(?:^|(?<=[;{{}}]))[ \t]*+[\w$]++{_BACKDROP_CALL}[ \t]*+(?:;|$(?!\s*+\.))|{_BACKDROP_CALL}",
    re.MULTILINE,
)
# One is all that a level uses. With no bound, they would be a place to hide any amount of data.
_MAX_BACKDROP_CALLS = 4


def code_only(code: str) -> str:
    """`code` with spaces in place of its comments and strings."""
    return NOT_CODE.sub(lambda found: " " * len(found[0]), code)


def without_backdrop(code: str) -> str:
    """`code` as it would be written without `level.backdrop(...)`. It is for comparing, not for running."""
    return _BACKDROP.sub("", code, _MAX_BACKDROP_CALLS)


def is_module(code: str) -> bool:
    return bool(_MODULE.search(code_only(code)))


def uncalled_function(code: str) -> str | None:
    """The last function at the top level that nothing else in `code` names."""
    text = code_only(code)
    mentions = Counter(re.findall(r"[\w$]+", text))
    return next((name for name in reversed(_FUNCTION.findall(text)) if mentions[name] == 1), None)


def with_tracked_imports(code: str) -> str:
    """Lets the runtime wait for each `import()`."""
    if not _DYNAMIC_IMPORT.search(code):
        return code
    pieces, start = [], 0
    for found in _DYNAMIC_IMPORT.finditer(code_only(code)):
        pieces += [
            code[start : found.start()],
            "__towerforge.importing((url, options) => import(url, options))",
        ]
        start = found.end()
    return "".join(pieces) + code[start:]
