"""Reads a level program as data. The program is never run, so it can only hold literal kit calls."""

from tree_sitter import Node

from towerforge.errors import InputError, ProgramError, quote
from towerforge.levels.level import Level
from towerforge.levels.statements import Draft
from towerforge.levels.syntax import line_of, literal, not_literal, parts_of, syntax_tree, text_of
from towerforge.limits import MAX_PROGRAM_BYTES

_DECLARATIONS = ("lexical_declaration", "variable_declaration")

# Candidates for one target share nearly all their statements, and walking a statement's tree costs
# more than all the rest of parsing. Keys are short, and cached values are never changed.
_ARGUMENTS: dict[bytes, tuple[object, ...]] = {}
_MAX_CACHED = 20_000
_MAX_CACHED_BYTES = 256


def parse_program(source: str) -> Level:
    """The level that `source` builds. Raises ProgramError, with the line, for any other text."""
    if error := too_large(source):
        raise error
    reader = _Reader()
    for statement in parts_of(syntax_tree(source)):
        reader.read(statement)
    if reader.draft is None:
        raise ProgramError("the program makes no level: it needs `const level = new Level(...)`")
    return reader.draft.finish()


def may_be_level(source: str) -> bool:
    """A first guess, for choosing a queue. It never changes what a program gives."""
    return "new Level" in source


def too_large(source: str) -> ProgramError | None:
    """The error for a program past the limit of size, if it is."""
    if len(source.encode(errors="replace")) <= MAX_PROGRAM_BYTES:
        return None
    return ProgramError(f"the program is larger than the limit of {MAX_PROGRAM_BYTES:,} bytes", kind="limit")


class _Reader:
    """Follows top-level statements. A program makes one level, and may give it one name."""

    def __init__(self) -> None:
        self.draft: Draft | None = None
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
        """Carries out `level.a(...).b(...)`, where `level` may also be `new Level(...)`."""
        calls = []
        while expression.type == "call_expression":
            function, *_, arguments = parts_of(expression)
            if function.type != "member_expression" or arguments.type != "arguments":
                raise not_literal(expression)
            expression, *_, method = parts_of(function)
            calls.append((method, arguments))

        blamed = expression
        try:
            draft = self._subject(expression)
            for blamed, arguments in reversed(calls):
                draft.call(text_of(blamed), _arguments(arguments))
        except ProgramError:
            raise
        except InputError as error:
            raise ProgramError(str(error), line_of(blamed)) from None

    def _subject(self, node: Node) -> Draft:
        if self.draft is not None and node.text == self._name:
            return self.draft
        if node.type == "new_expression" and self.draft is None:
            constructor, *arguments = parts_of(node)
            if constructor.text == b"Level":
                self.draft = Draft(*(_arguments(arguments[0]) if arguments else ()))
                return self.draft
        if node.type == "identifier":
            message = f"{quote(text_of(node))} is not a level made with `new Level(...)`"
            raise ProgramError(message, line_of(node), "unsupported")
        raise not_literal(node)


def _arguments(node: Node) -> tuple[object, ...]:
    key = node.text or b""
    values = _ARGUMENTS.get(key)
    if values is None:
        values = tuple(map(literal, parts_of(node)))
        if len(key) <= _MAX_CACHED_BYTES:
            if len(_ARGUMENTS) >= _MAX_CACHED:
                _ARGUMENTS.clear()
            _ARGUMENTS[key] = values
    return values
