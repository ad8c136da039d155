"""Replaces, removes and adds calls in a program's text, and leaves every other character where it is."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from towerforge.levels.parser import Call
from towerforge.levels.syntax import key_of, parts_of, text_of

_Edit = tuple[int, int, str]
_REST_OF_LINE = re.compile(rb"[ \t]*((?:/\*(?:(?!\*/).)*\*/[ \t]*)*(?://.*)?)(?=\n|\Z)")


class Rewriter:
    """`calls` were read from `source`, whose lines end in `\\n`. New calls are given as `name(...)`."""

    def __init__(self, source: str, calls: Sequence[Call]) -> None:
        self._code, self._calls = source.encode(errors="replace"), calls
        self._replaced: dict[int, str | None] = {}
        self._added: defaultdict[int, list[str]] = defaultdict(list)
        self._size_edits: list[_Edit] = []

    def replace(self, index: int, calls: Sequence[str]) -> None:
        """Replaces the call, or removes it if `calls` is empty. Its comments stay."""
        self._replaced[index] = calls[0] if calls else None
        self._added[index][:0] = calls[1:]

    def add_after(self, index: int, calls: Sequence[str]) -> None:
        self._added[index] += calls

    def set_size(self, columns: int, rows: int) -> None:
        node, size = self._calls[0].node, f"size: [{columns}, {rows}]"
        _, *arguments = parts_of(node)
        if not arguments:
            self._size_edits = [(node.end_byte, node.end_byte, f"({{ {size} }})")]
        elif not (given := parts_of(arguments[0])):
            self._size_edits = [(at := arguments[0].start_byte + 1, at, f"{{ {size} }}")]
        elif values := [v for key, v in map(parts_of, parts_of(_bare(given[0]))) if key_of(key) == "size"]:
            sides = zip(parts_of(_bare(values[-1])), (columns, rows), strict=True)
            self._size_edits = [(old.start_byte, old.end_byte, str(new)) for old, new in sides]
        else:
            self._size_edits = [(at := _bare(given[0]).start_byte + 1, at, f" {size},")]

    def text(self) -> str:
        edits = self._size_edits + [edit for index in range(len(self._calls)) for edit in self._edits(index)]
        parts, done = [], 0
        for start, end, new in sorted(edits, key=lambda edit: edit[0]):
            parts += [self._code[done:start].decode(), new]
            done = max(done, end)
        return "".join(parts) + self._code[done:].decode()

    def _edits(self, index: int) -> Iterator[_Edit]:
        node, added = self._calls[index].node, self._added[index]
        statement, name = _own_statement(node)
        if index in self._replaced:
            new, function = self._replaced[index], parts_of(node)[0]
            if new is None and added:
                new, *added = added
            if new is not None:
                start, end = parts_of(function)[-1].start_byte, node.end_byte
            elif statement:
                start, end = statement.start_byte, _end_of(statement)
            else:
                start, end = _dot_of(function), node.end_byte
            comments = "".join(
                f"{comment}\n{self._indent(start)}" for comment in _comments(statement or node, start, end)
            )
            if new is not None:
                yield (at := statement.start_byte if statement else _dot_of(function)), at, comments
                yield start, end, new
            elif comments:
                yield start, end, comments.rstrip(" \t")
            else:
                yield *self._with_its_line(start, end), ""
        if added and statement:
            rest = _REST_OF_LINE.match(self._code, _end_of(statement))
            at, indent = rest.end() if rest else _end_of(statement), self._indent(statement.start_byte)
            yield at, at, "".join(f"\n{indent}{name}.{call};" for call in added)
        elif added:
            dot = _dot_of(parts_of(node)[0]) if index else node.start_byte
            lead = f"\n{self._indent(dot)}" if index and not self._before(dot).strip() else ""
            called = "()" if not index and len(parts_of(node)) == 1 else ""
            yield node.end_byte, node.end_byte, called + "".join(f"{lead}.{call}" for call in added)

    def _before(self, at: int) -> bytes:
        return self._code[self._code.rfind(b"\n", 0, at) + 1 : at]

    def _indent(self, at: int) -> str:
        line = self._before(at)
        return line[: len(line) - len(line.lstrip())].decode()

    def _with_its_line(self, start: int, end: int) -> tuple[int, int]:
        """Widens the range to its whole line if that would be left blank."""
        rest = _REST_OF_LINE.match(self._code, end)
        if self._before(start).strip() or not rest:
            return start, end
        return (start, rest.start(1)) if rest[1] else (start - len(self._before(start)), rest.end() + 1)


def _own_statement(node: Node) -> tuple[Node | None, str]:
    """`level.call(...);` or `const level = new Level(...);`, and the name. None for a link of a chain."""
    parent = node.parent
    assert parent is not None
    if parent.type == "variable_declarator" and parent.parent and node.type == "new_expression":
        declaration = parent.parent
        exported = declaration.parent and declaration.parent.type == "export_statement"
        return declaration.parent if exported else declaration, text_of(parts_of(parent)[0])
    if parent.type == "expression_statement" and node.type == "call_expression":
        subject = parts_of(parts_of(node)[0])[0]
        if subject.type == "identifier":
            return parent, text_of(subject)
    return None, ""


def _bare(node: Node) -> Node:
    return _bare(parts_of(node)[0]) if node.type == "parenthesized_expression" else node


def _dot_of(function: Node) -> int:
    return next(child.start_byte for child in function.children if child.type in (".", "optional_chain"))


def _end_of(node: Node) -> int:
    """Without a semicolon, a statement takes in the comments that follow it."""
    own = [child for child in node.children if not child.is_extra and child.end_byte > child.start_byte]
    return _end_of(own[-1]) if own else node.end_byte


def _comments(node: Node, start: int, end: int) -> Iterator[str]:
    for child in node.children:
        if child.end_byte > start and child.start_byte < end:
            yield from [text_of(child)] if child.is_extra else _comments(child, start, end)
