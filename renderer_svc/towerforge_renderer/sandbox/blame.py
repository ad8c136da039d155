"""From a failure in the browser to an error that points into the user's source."""

import contextlib

from towerforge.errors import ProgramError
from towerforge.sources.answers import Code
from towerforge_renderer.sandbox.documents import FOLDER_URL
from towerforge_renderer.sandbox.library import ADDONS_URL
from towerforge_renderer.sandbox.reports import Report, level_of
from towerforge_renderer.sandbox.site import Site

_UNLOADED_MODULE = ("a module cannot be loaded", "Failed to fetch dynamically imported module")
_WHY = "programs have three.js and their request's assets, and no network"


def error_in(report: Report, code: Code, site: Site) -> ProgramError | None:
    if not (failure := report.error):
        return None
    if report.calls:
        # The kit refused a statement, and Python's message for that has more to offer.
        try:
            level_of(report)
        except ProgramError as error:
            return error
    scripts = [url for url, kind in site.refused.items() if kind == "Script"]
    if scripts and any(sign in failure.message for sign in _UNLOADED_MODULE):
        url, steps = scripts[-1], scripts[-1].split("/")
        line = _line_with(code, url, "/".join(steps[-2:]), steps[-1])
        return ProgramError(f"cannot load {_shown(url)}: {_WHY}", line, "unsupported")
    if failure.quote and failure.kind == "unsupported":
        line = _line_with(code, *(f"{mark}{failure.quote}{mark}" for mark in "'\"`"))
        return ProgramError(f"cannot load the module {failure.quote[:200]!r}: {_WHY}", line, "unsupported")
    line = _line_with(code, failure.quote or "") if failure.kind == "shader" else 0
    # Code that is cut off fails in what was put after it.
    last = max(text.rstrip().count("\n") + 1 for text in code.texts)
    if failure.kind == "syntax" and failure.line > last:
        return ProgramError("SyntaxError: the code ends too early", last, "syntax")
    message = failure.message.replace("Failed to execute 'append' on 'Element': ", "")
    return ProgramError(message, min(line or failure.line, last), failure.kind)


def refusals(site: Site) -> list[str]:
    """Lines for the console."""
    return [f"error: cannot load {_shown(url)}" for url in site.refused]


def _shown(url: str) -> str:
    return url.replace(ADDONS_URL, "three/addons/").removeprefix(FOLDER_URL)[:200]


def _line_with(code: Code, *candidates: str) -> int:
    for candidate in filter(None, candidates):
        for text in code.texts:
            with contextlib.suppress(ValueError):
                return text.count("\n", 0, text.index(candidate)) + 1
    return 0
