"""Joins ES modules into one classic script.

A classic script can run before a page's own code, and V8 keeps its compiled form from frame to frame.
Modules become functions that run once, in order. So imports are copies rather than live bindings, and
cycles and top-level `await` are not possible. Neither three.js nor our own code needs those.
"""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from tree_sitter import Node

from towerforge.levels.kit import KIT_FOLDER, THREE_FOLDER
from towerforge.levels.syntax import literal, parts_of, syntax_tree, text_of

Resolver = Callable[[str], Path | str]
"""From a bare specifier to its file, or to an expression that gives its exports."""


_COMMENTS = re.compile(r"^[ \t]*(?:/\*\*.*?\*/|// [^\n`]*$)|^\t+", re.DOTALL | re.MULTILINE)


def installed(specifier: str) -> Path:
    """The file of "three", of one of its addons, or of a module of ours."""
    if specifier == "three":
        return THREE_FOLDER.resolve() / "build/three.module.js"
    if specifier.startswith("three/addons/"):
        return THREE_FOLDER.resolve() / "examples/jsm" / specifier.removeprefix("three/addons/")
    return KIT_FOLDER.resolve().parent / specifier.removeprefix("towerforge/")


def without_comments(script: str) -> str:
    """Drops those that have their lines to themselves, which are a third of three.js."""
    return _COMMENTS.sub("", script)


class Linker:
    def __init__(self, resolve: Resolver = installed) -> None:
        self._resolve = resolve
        self._names: dict[Path, str] = {}
        self._definitions: list[str] = []
        self.exports: dict[Path, list[str]] = {}

    def expression(self, entry: Path) -> str:
        """JavaScript that runs `entry` with all that it imports, and whose value holds its exports."""
        name = self._add(entry)
        return "(() => {\n'use strict';\n" + "\n".join(self._definitions) + f"\nreturn {name};\n}})()"

    def _add(self, path: Path) -> str:
        if path not in self._names:
            name = self._names[path] = f"module${len(self._names)}"
            source = path.read_text(encoding="utf-8")
            value = f"{{ default: {source} }}" if path.suffix == ".json" else self._function(path, source)
            self._definitions.append(f"const {name} = {value};")
        return self._names[path]

    def _function(self, path: Path, source: str) -> str:
        imports: list[str] = []
        body: list[str] = []
        exported: dict[str, str] = {}
        for statement in parts_of(syntax_tree(source)):
            if statement.type == "import_statement":
                imports += _bindings(statement, self._module(self._target(path, statement)))
            elif statement.type != "export_statement":
                body.append(text_of(statement))
            elif declaration := statement.child_by_field_name("declaration"):
                body.append(text_of(declaration))
                default = statement.children[1].type == "default"
                exported |= {"default" if default else name: name for name in _declared(declaration)}
            elif value := statement.child_by_field_name("value"):
                body.append(f"const default$ = {text_of(value)};")
                exported["default"] = "default$"
            elif statement.child_by_field_name("source"):
                target = self._target(path, statement)
                module = self._module(target)
                names = dict(_specifiers(statement)) or {name: name for name in self.exports[Path(target)]}
                exported |= {outer: f"{module}.{inner}" for outer, inner in names.items()}
            else:
                exported |= dict(_specifiers(statement))
        self.exports[path] = list(exported)
        fields = ", ".join(f"{json.dumps(outer)}: {inner}" for outer, inner in exported.items())
        code = "\n".join(text if text.endswith(";") else f"{text};" for text in [*imports, *body]).replace(
            "import.meta.url", "globalThis.document?.baseURI"
        )
        return f"(() => {{\n{code}\nreturn {{ {fields} }};\n}})()"

    def _target(self, importer: Path, statement: Node) -> Path | str:
        specifier = str(literal(_field(statement, "source")))
        return (importer.parent / specifier).resolve() if specifier[0] == "." else self._resolve(specifier)

    def _module(self, target: Path | str) -> str:
        return self._add(target) if isinstance(target, Path) else target


def _bindings(statement: Node, module: str) -> Iterator[str]:
    for clause in (part for part in parts_of(statement) if part.type == "import_clause"):
        for part in parts_of(clause):
            if part.type == "identifier":
                yield f"const {text_of(part)} = {module}.default"
            elif part.type == "namespace_import" and text_of(parts_of(part)[0]) != module:
                yield f"const {text_of(parts_of(part)[0])} = {module}"
        if fields := [new if new == old else f"{old}: {new}" for new, old in _specifiers(clause)]:
            yield f"const {{ {', '.join(fields)} }} = {module}"


def _specifiers(parent: Node) -> Iterator[tuple[str, str]]:
    """`{ a as b, c }` as `("b", "a")` and `("c", "c")`."""
    for braces in (part for part in parts_of(parent) if part.type in ("named_imports", "export_clause")):
        for specifier in parts_of(braces):
            words = text_of(specifier).split()
            yield words[-1], words[0]


def _declared(declaration: Node) -> list[str]:
    named = [part for part in parts_of(declaration) if part.type == "variable_declarator"] or [declaration]
    return [name for node in named for name in _bound(_field(node, "name"))]


def _bound(pattern: Node) -> list[str]:
    """The names in `a`, `[a, b = 1]` or `{ a, key: b }`."""
    if pattern.type in ("identifier", "shorthand_property_identifier_pattern"):
        return [text_of(pattern)]
    inner = pattern.children_by_field_name("left") or pattern.children_by_field_name("value")
    return [name for part in inner or parts_of(pattern) for name in _bound(part)]


def _field(node: Node, name: str) -> Node:
    (child,) = node.children_by_field_name(name)
    return child
