"""Converts a failure in the browser to a `ProgramError` with a line of the user's source."""

import contextlib
import re

from towerforge.errors import ProgramError
from towerforge.javascript.brackets import unclosed_call_line
from towerforge.programs.answers import Code
from towerforge_renderer.libraries.urls import MODULES
from towerforge_renderer.sandbox.documents import FOLDER_URL
from towerforge_renderer.sandbox.reports import Report, level_of
from towerforge_renderer.sandbox.virtual_server import VirtualServer

_UNLOADED_MODULE = ("a module cannot be loaded", "Failed to fetch dynamically imported module")
_NAMES_ITS_CAUSE = re.compile(
    r"R3F: (\w+) is not part of|(?:Could not load|Failure loading font) (\S*[^\s:])"
)


def error_in(report: Report, code: Code, server: VirtualServer) -> ProgramError | None:
    if not (failure := report.error):
        return None
    if report.calls:
        # The kit refused a statement, and Python's message for that is more helpful.
        try:
            level_of(report)
        except ProgramError as error:
            return error
    scripts = [url for url, request in server.failed.items() if request.kind == "Script"]
    if scripts and any(sign in failure.message for sign in _UNLOADED_MODULE):
        url, steps = min(scripts), min(scripts).split("/")
        line = _line_with(code, url, "/".join(steps[-2:]), steps[-1])
        return ProgramError(_failure_message(url, server), line, "unsupported")
    if failure.quote and failure.kind == "unsupported":
        line = _line_with(code, *(f"{mark}{failure.quote}{mark}" for mark in "'\"`"))
        if not server.document.rules.lenient:
            return ProgramError(f"{failure.message} No import map of the page names it.", line, "unsupported")
        message = f"cannot load the module {failure.quote[:200]!r}: the renderer does not have that package"
        return ProgramError(message, line, "unsupported")
    line = _line_with(code, failure.quote or "") if failure.kind == "shader" else 0
    line = line or failure.line or _line_named_in(failure.message, code)
    # Code that is cut off fails in what was put after it.
    last = max(text.rstrip().count("\n") + 1 for text in code.texts)
    if failure.kind == "syntax" and failure.line > last:
        return ProgramError("SyntaxError: the code ends too early", last, "syntax")
    if failure.kind == "syntax":
        for text in code.texts:
            if unclosed := unclosed_call_line(text.rstrip(), failure.line):
                return ProgramError("SyntaxError: ')' is missing", unclosed, "syntax")
    message = failure.message.replace("Failed to execute 'append' on 'Element': ", "")
    return ProgramError(message, min(line, last), failure.kind)


def failed_request_lines(server: VirtualServer) -> list[str]:
    """Lines for the console."""
    return [f"error: {_failure_message(url, server)}" for url in sorted(server.failed)]


def _failure_message(url: str, server: VirtualServer) -> str:
    shown = re.sub(rf"^{MODULES}/three@[\d.]+/examples/jsm/", "three/addons/", url)
    shown = shown.removeprefix(f"{MODULES}/").removeprefix(FOLDER_URL)
    return f"cannot load {shown[:200]}: {server.failed[url].reason}"


def _line_named_in(message: str, code: Code) -> int:
    """React throws these while no code of the program is running."""
    if not (found := _NAMES_ITS_CAUSE.search(message)):
        return 0
    element, address = found.groups("")
    return _line_with(code, element and f"<{element[0].lower()}{element[1:]}", address.rpartition("/")[2])


def _line_with(code: Code, *candidates: str) -> int:
    for candidate in filter(None, candidates):
        for text in code.texts:
            with contextlib.suppress(ValueError):
                return text.count("\n", 0, text.index(candidate)) + 1
    return 0
