"""Finds the parts in a program's text, and replaces one. Every other statement stays as it is."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from tree_sitter import Node

from towerforge.errors import InputError, unknown
from towerforge.files.text import with_newlines
from towerforge.levels.syntax import parts_of, syntax_tree, text_of

_OBJECT = re.compile(r"new\s+THREE\s*\.\s*(Mesh|Group|Object3D)\b")
_SUBJECT = re.compile(r"([\w$]+)\s*\.")
_LOOPS = ("for_statement", "for_in_statement", "while_statement", "do_statement")
_DECLARATIONS = ("lexical_declaration", "variable_declaration")
_IDENTIFIERS = ("identifier", "shorthand_property_identifier")
_BLANKS = re.compile(rb"[ \t]*(?://.*)?\n?")


class _Statement(NamedTuple):
    node: Node
    changes: set[str]
    """The variables that it declares, calls a method of, or assigns to a property of."""
    mentions: set[str]

    @classmethod
    def of(cls, node: Node) -> Self:
        nodes = list(_walk(node))
        mentions = {text_of(each) for each in nodes if each.type in _IDENTIFIERS}
        if name := _declared_by(node):
            return cls(node, {name}, mentions)
        local = {text_of(each.children[0]) for each in nodes if each.type == "variable_declarator"}
        subjects = (_SUBJECT.match(text_of(each)) for each in nodes if each.type == "expression_statement")
        changes = {subject[1] if subject else "" for subject in subjects} - local
        return cls(
            node, changes if node.type in ("expression_statement", *_LOOPS) else set(), mentions - local
        )


class Source:
    """A part is a mesh or a group that has a variable of its own, and is added to something."""

    def __init__(self, program: str) -> None:
        """Raises ProgramError if it does not parse."""
        self._code = with_newlines(program).encode(errors="replace")
        nodes = list(_walk(syntax_tree(program)))
        self.taken = {text_of(node) for node in nodes if node.type in _IDENTIFIERS}
        """Every name in it."""
        added = {
            text_of(argument)
            for node in nodes
            if node.type == "call_expression" and text_of(node.children[0]).endswith(".add")
            for argument in parts_of(node.children[-1])
        }
        self._parts = {
            name: node
            for node in nodes
            if (name := _declared_by(node)) in added
            and _OBJECT.match(text_of(parts_of(parts_of(node)[0])[-1]))
            and not any(above.type in (*_LOOPS, "arguments") for above in _ancestors(node))
        }

    @property
    def parts(self) -> list[str]:
        return list(self._parts)

    def replaced(self, part: str, blocks: Sequence[str]) -> str:
        """The part's variable becomes an empty group, which `blocks` of statements fill.

        What changed the part goes with it, and so do the materials and children that nothing else uses.
        """
        if part not in self._parts:
            raise InputError(f"{unknown('part', part, self.parts)}. A part is a mesh's or a group's variable")
        declaration = self._parts[part]
        assert declaration.parent
        dropped = _belonging_to(part, [_Statement.of(node) for node in parts_of(declaration.parent)])

        indent = " " * declaration.start_point[1]
        group = f'const {part} = new THREE.Group();\n{part}.name = "{part}";'
        text, done = b"", 0
        for node in (each.node for each in dropped):
            text += self._code[done : node.start_byte].rstrip(b" \t")
            if node == declaration:
                text += textwrap.indent("\n\n".join([group, *blocks]), indent).encode() + b"\n"
            rest = _BLANKS.match(self._code, node.end_byte)
            done = rest.end() if rest else node.end_byte
        return (text + self._code[done:]).decode()


def _belonging_to(part: str, statements: Sequence[_Statement]) -> list[_Statement]:
    declared, owners = {_declared_by(each.node) for each in statements}, {part}
    while True:
        own = [each for each in statements if each.changes and each.changes <= owners]
        used = {name for each in statements if each not in own for name in each.mentions - each.changes}
        used |= {
            name for each in statements if len(each.changes) > 1 and each not in own for name in each.changes
        }
        if not (orphans := (declared & {name for each in own for name in each.mentions}) - used - owners):
            return own
        owners |= orphans


def _declared_by(node: Node) -> str:
    """The name of its variable, if it declares just one."""
    is_single = node.type in _DECLARATIONS and len(parts_of(node)) == 1
    return text_of(parts_of(node)[0].children[0]) if is_single else ""


def _walk(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.named_children)


def _ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)
