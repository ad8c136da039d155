"""Compiles a caller's TypeScript and JSX with esbuild.

The code is hostile. It goes in through stdin and is never bundled, so it can name no file of this machine.
"""

import base64
import json
import math
import os
import re
import tempfile
from functools import cache

from towerforge.errors import ProgramError
from towerforge.javascript.brackets import unclosed_call_line
from towerforge.limits import KIB, MIB
from towerforge.programs import bundler
from towerforge.programs.dialects import is_meant_for_compiler, is_typescript, parses_as_javascript
from towerforge.programs.source_maps import on_source_lines

_SECONDS = 2.0
"""CPU time, so that a busy machine does not make a program fail."""
_MEMORY = 512 * MIB
_MAX_OUTPUT = 4 * MIB
_LIMITED = f'ulimit -d {_MEMORY // KIB} && ulimit -f {_MAX_OUTPUT // 512} && ulimit -t "$0" && exec "$@"'
_QUIET = ("--log-level=error", "--log-limit=1", "--log-style=visualstudio", "--tsconfig-raw={}")
_ON_ONE_LINE = (
    "--minify-whitespace",
    "--legal-comments=none",
    "--supported:template-literal=false",
    "--supported:decorators=false",
    "--sourcemap=inline",
    "--sources-content=false",
)
_MAP_START = "\n//# sourceMappingURL=data:application/json;base64,"
_FUNCTION_START = "async function snippet$(){"
_ERROR = re.compile(r"<stdin>\((\d+),\d+\): error \w+: (.*)")


class Compiler:
    """Compiles one program's files, which share a time limit."""

    def __init__(self) -> None:
        self._seconds_left = _SECONDS
        self._compiled = cache(self._compile)

    def javascript(self, text: str, tag: str, global_react: bool = False) -> str:
        """Code that a browser runs, on the same lines. JavaScript, even if broken, comes back as it is.

        With `global_react`, JSX calls `React.createElement`, as it does under Babel.
        """
        jsx = "--jsx=transform" if global_react else "--jsx=automatic"
        try:
            output = self._compiled(text, tag, jsx, *_ON_ONE_LINE)
        except ProgramError as error:
            if "Top-level return" not in error.message or text.startswith(_FUNCTION_START):
                raise
            # A snippet is a function's body, and so may both await and return.
            function = self.javascript(f"{_FUNCTION_START}{text}\n}}", tag, global_react)
            return function.replace(_FUNCTION_START, "", 1).removesuffix("}")
        if output is None:
            return text
        code, _, source_map = f"\n{output}".rpartition(_MAP_START)
        return on_source_lines(code.strip("\n"), json.loads(base64.b64decode(source_map))["mappings"])

    def without_types(self, text: str, tag: str) -> str:
        """Strips types, for comparing and not for running: JSX stays, and lines move."""
        output = self._compiled(text, tag, "--jsx=preserve")
        return text if output is None else output

    def _compile(self, text: str, tag: str, *flags: str) -> str | None:
        typescript = is_typescript(text, tag)
        if not typescript and parses_as_javascript(text):
            return None
        # The first would stay on a line of its own, and the second would have esbuild read that map.
        source = re.sub(r"\A(\s*)#!", r"\1//", text).replace("sourceMappingURL", "sourceMappingUrl")
        errors = {}
        # `<T>value` is an element under `tsx`, and a cast under `ts`.
        for loader in ("tsx", "ts") if typescript else ("js", "tsx", "ts"):
            try:
                output = self._run(source, f"--loader={loader}", *flags)
                return None if loader == "js" else output
            except ProgramError as error:
                if error.kind != "syntax":
                    raise
                errors[loader] = error
        if is_meant_for_compiler(text, tag):
            furthest = max(errors["tsx"], errors["ts"], key=lambda error: error.line)
            if line := unclosed_call_line(text, furthest.line):
                raise ProgramError("SyntaxError: ')' is missing", line, "syntax")
            raise furthest
        return None

    def _run(self, source: str, *flags: str) -> str:
        seconds = str(max(1, math.ceil(self._seconds_left)))
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as output:
            stdin.write(source.encode(errors="replace"))
            stdin.seek(0)
            # Unlike `subprocess`, this tells how much processor time the child used.
            process = os.posix_spawn(
                "/bin/sh",
                ["sh", "-c", _LIMITED, seconds, bundler.executable(), *_QUIET, *flags],
                {"GOMAXPROCS": "1"},
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, file.fileno(), number)
                    for number, file in enumerate((stdin, output, output))
                ],
            )
            _, status, usage = os.wait4(process, 0)
            output.seek(0)
            written = output.read(_MAX_OUTPUT).decode(errors="replace")
        self._seconds_left -= usage.ru_utime + usage.ru_stime
        if status and (error := _ERROR.match(written)):
            line = min(int(error[1]), source.rstrip().count("\n") + 1)
            raise ProgramError(f"SyntaxError: {error[2][:1000]}", line, "syntax")
        if self._seconds_left <= 0 or len(written) >= _MAX_OUTPUT or (status and _ran_out(status, written)):
            raise ProgramError("the code takes too much time or memory to compile", kind="limit")
        if status:
            raise bundler.BundlerError(written[:1000])
        return written


def _ran_out(status: int, written: str) -> bool:
    """The kernel ends a process that is out of time, and Go one that is out of memory or stack."""
    return os.WIFSIGNALED(status) or "fatal error: " in written or "pthread_create failed" in written
