"""JavaScript as a tree-sitter syntax tree, and the literals in it. Nothing is ever run."""

import re
from functools import cache
from itertools import pairwise

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from towerforge.errors import ProgramError, quote
from towerforge.files.text import with_newlines
from towerforge.javascript.brackets import unclosed_call_line
from towerforge.limits import MAX_NESTING

_JAVASCRIPT = Language(tree_sitter_javascript.language())
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|(.))", re.DOTALL)
_CONTROL = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_KEYWORDS = {"true": True, "false": False, "null": None}


def lenient_tree(source: str) -> Node:
    """The root of `source`, with a node of its own for whatever does not parse."""
    code = with_newlines(source).encode(errors="replace")
    return Parser(_JAVASCRIPT).parse(code).root_node


def has_jsx(root: Node) -> bool:
    return bool(QueryCursor(_jsx_query()).captures(root))


def syntax_tree(source: str) -> Node:
    """The root of `source`. Raises ProgramError at the first syntax error."""
    root = lenient_tree(source)
    if root.has_error:
        error = _syntax_error(root)
        if line := unclosed_call_line(with_newlines(source), error.line):
            raise ProgramError("syntax error: ')' is missing", line, "syntax")
        raise error
    return root


def literal(node: Node, depth: int = 0) -> object:
    """The number, string, list or dict that `node` spells. Anything else is a ProgramError."""
    if depth > MAX_NESTING:
        raise ProgramError(f"values are nested more than {MAX_NESTING} deep", line_of(node), "limit")
    match node.type:
        case "number":
            return _number(node)
        case "array":
            if (",", ",") in pairwise(child.type for child in node.children if not child.is_extra):
                raise ProgramError("the list has two commas in a row", line_of(node))
            return [literal(item, depth + 1) for item in parts_of(node)]
        case "object":
            return dict(_entry(pair, depth + 1) for pair in parts_of(node))
        case "string" | "template_string" if all(p.type != "template_substitution" for p in node.children):
            return _ESCAPE.sub(_unescape, text_of(node)[1:-1])
        case "parenthesized_expression":
            return literal(parts_of(node)[0], depth + 1)
        case "unary_expression" if node.children[0].type in ("+", "-"):
            value = literal(parts_of(node)[0], depth + 1)
            if isinstance(value, int | float):
                return -value if node.children[0].type == "-" else value
        case keyword if keyword in _KEYWORDS:
            return _KEYWORDS[keyword]
    raise not_literal(node)


def not_literal(node: Node) -> ProgramError:
    """The error for code that would have to be run to know what it does."""
    return ProgramError(
        f"{quote(text_of(node))} would have to be run; only literal values and kit calls can be read",
        line_of(node),
        "unsupported",
    )


def parts_of(node: Node) -> list[Node]:
    """A node's children, without punctuation and comments."""
    return [child for child in node.named_children if not child.is_extra]


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def key_of(node: Node) -> str:
    return text_of(node) if node.type == "property_identifier" else str(literal(node))


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


@cache
def _jsx_query() -> Query:
    return Query(_JAVASCRIPT, "[(jsx_opening_element) (jsx_self_closing_element)] @element")


def _entry(pair: Node, depth: int) -> tuple[str, object]:
    if pair.type != "pair":
        raise not_literal(pair)
    key, value = parts_of(pair)
    return key_of(key), literal(value, depth)


def _number(node: Node) -> int | float:
    text = text_of(node)
    try:
        value = float(int(text, 0) if text[:2].lower() in ("0x", "0o", "0b") else text)
    except (ValueError, OverflowError):
        raise ProgramError(f"{quote(text)} is not a usable number", line_of(node)) from None
    return int(value) if value.is_integer() else value


def _unescape(match: re.Match[str]) -> str:
    byte, unit, character = match.groups()
    return _CONTROL.get(character, character) if character else chr(int(byte or unit, 16))


def _syntax_error(root: Node) -> ProgramError:
    node = root
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    if node.is_missing:
        return ProgramError(f"syntax error: {node.type!r} is missing", line_of(node), "syntax")
    # A node of unparsable text can begin with statements that are whole.
    whole = ("statement", "declaration", "comment")
    node = next((child for child in node.children if not child.type.endswith(whole)), node)
    near = text_of(root).split("\n")[node.start_point[0] - root.start_point[0]].strip()
    return ProgramError(f"syntax error in {quote(near)}", line_of(node), "syntax")
