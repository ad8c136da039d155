"""Reads a level program as data. The program is never run, so it can only hold literal kit calls."""

import contextlib
import re
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node

from towerforge.errors import InputError, ProgramError, quote
from towerforge.levels.level import Level
from towerforge.levels.statements import Draft
from towerforge.levels.syntax import line_of, literal, not_literal, parts_of, syntax_tree, text_of
from towerforge.limits import MAX_PROGRAM_BYTES

_DECLARATIONS = ("lexical_declaration", "variable_declaration")

_PRINTED = re.compile(
    r'import \{ Level \} from "towerforge/kit";\n\nconst level = new Level(\(.*\));\n'
    r"((?:level\.\w+\(.*\);\n)*+)export default level;\n"
)
_FIRST_PRINTED_LINE = 4
_LONGEST_CACHED_LINE = 256


class Call(NamedTuple):
    name: str
    arguments: tuple[object, ...]
    node: Node
    """The whole expression, with whatever it is called on."""


def parse_program(source: str) -> Level:
    """The level that `source` builds. Raises ProgramError, with the line, for any other text."""
    if error := too_large(source):
        raise error
    if printed := _PRINTED.fullmatch(source):
        # The general parser finds the same error, with its line.
        with contextlib.suppress(InputError):
            return _read_printed(*printed.groups())
    return read_calls(source)[0]


def read_calls(source: str) -> tuple[Level, list[Call]]:
    """The level and the calls that make it, in order. The first is `new Level`."""
    reader = _Reader()
    for statement in parts_of(syntax_tree(source)):
        reader.read(statement)
    if reader.draft is None:
        raise ProgramError("the program makes no level: it needs `const level = new Level(...)`")
    return reader.draft.finish(), reader.calls


def terrain_under_routes(source: str) -> tuple[str, ...]:
    """What `source` paints, including the cells that its routes turn into road."""
    first, *calls = read_calls(source)[1]
    draft = Draft(*first.arguments)
    for name, arguments, _ in calls:
        if name in draft.kit.terrain:
            draft.call(name, arguments)
    return draft.finish().terrain


def may_be_level(source: str) -> bool:
    """A cheap guess, for choosing a queue. It never changes a program's result."""
    return "new Level" in source


def too_large(source: str) -> ProgramError | None:
    """The error for a program over the size limit, or None."""
    if len(source.encode(errors="replace")) <= MAX_PROGRAM_BYTES:
        return None
    return ProgramError(f"the program is larger than the limit of {MAX_PROGRAM_BYTES:,} bytes", kind="limit")


def _read_printed(options: str, statements: str) -> Level:
    """Fast path for the printer's layout of one call a line. Levels share most lines, which are cached."""
    lines = [f"level.size{options};", *statements.split("\n")[:-1]]
    (_, size), *calls = (
        parse_call(line) if len(line) <= _LONGEST_CACHED_LINE else parse_call.__wrapped__(line)
        for line in lines
    )
    draft = Draft(*size)
    for line, (name, arguments) in enumerate(calls, _FIRST_PRINTED_LINE):
        draft.call(name, arguments, line)
    return draft.finish()


@lru_cache(maxsize=20_000)
def parse_call(line: str) -> tuple[str, tuple[object, ...]]:
    """The name and arguments of the line `level.name(...);`. The result is cached: do not change it."""
    statement = parts_of(syntax_tree(line))[0]
    (call,) = parts_of(statement)
    name = line[len("level.") : line.index("(")]
    if statement.text != line.encode(errors="replace") or call.type != "call_expression":
        raise not_literal(statement)
    function, *_, arguments = parts_of(call)
    if text_of(function) != f"level.{name}":
        raise not_literal(statement)
    return name, _arguments(arguments)


class _Reader:
    """Interprets top-level statements. A program makes one level, and may give it one name."""

    def __init__(self) -> None:
        self.draft: Draft | None = None
        self.calls: list[Call] = []
        self._name: bytes | None = None

    def read(self, statement: Node) -> None:
        match statement.type, parts_of(statement):
            case "expression_statement", [expression]:
                if expression.type != "string":
                    self._evaluate(expression)
            case "export_statement", [exported]:
                if exported.type in _DECLARATIONS:
                    self.read(exported)
                elif exported.type != "export_clause":
                    self._evaluate(exported)
            case kind, [declarator] if kind in _DECLARATIONS and self.draft is None:
                name, *value = parts_of(declarator)
                if name.type != "identifier" or not value:
                    raise not_literal(statement)
                self._evaluate(value[0])
                self._name = name.text
            case "import_statement", [_, module] if literal(module) == "towerforge/kit":
                pass
            case "empty_statement" | "hash_bang_line", _:
                pass
            case _:
                raise not_literal(statement)

    def _evaluate(self, expression: Node) -> None:
        """Applies `level.a(...).b(...)`, where `level` may also be `new Level(...)`."""
        calls = []
        while expression.type == "call_expression":
            function, *_, arguments = parts_of(expression)
            if function.type != "member_expression" or arguments.type != "arguments":
                raise not_literal(expression)
            subject, *_, method = parts_of(function)
            calls.append((method, arguments, expression))
            expression = subject

        current = expression
        try:
            draft = self._subject(expression)
            for current, arguments, node in reversed(calls):
                self.calls.append(call := Call(text_of(current), _arguments(arguments), node))
                draft.call(call.name, call.arguments, line_of(current))
        except ProgramError:
            raise
        except InputError as error:
            raise ProgramError(str(error), line_of(current)) from None

    def _subject(self, node: Node) -> Draft:
        if self.draft is not None and node.text == self._name:
            return self.draft
        if node.type == "new_expression" and self.draft is None:
            constructor, *arguments = parts_of(node)
            if constructor.text == b"Level":
                self.calls.append(Call("Level", _arguments(arguments[0]) if arguments else (), node))
                self.draft = Draft(*self.calls[0].arguments)
                return self.draft
        if node.type == "identifier":
            message = f"{quote(text_of(node))} is not a level made with `new Level(...)`"
            raise ProgramError(message, line_of(node), "unsupported")
        raise not_literal(node)


def _arguments(node: Node) -> tuple[object, ...]:
    return tuple(map(literal, parts_of(node)))
