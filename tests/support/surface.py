"""The documented surface, one fact per line. An addition adds lines, and a break takes one away.

Run as a module, it adds to the record what the user docs now show. It never removes a line.
"""

import importlib
import inspect
import re
import subprocess
import typing

import typer

from tests.support.manual import USER_PAGES
from tests.support.services import ROOT
from towerforge.cli.app import app
from towerforge.settings import Settings
from towerforge.settings.keys import KEYS
from towerforge_gateway.app import make_app

RECORD = ROOT / "tests/released/surface.txt"
CLIENT_MODULES = (
    "towerforge",
    "towerforge.freeform",
    "towerforge.game",
    "towerforge.integrations.gymnasium",
    "towerforge.integrations.trl",
    "towerforge.integrations.verl",
    "towerforge.levels",
)
PLUGIN_MODULES = ("towerforge_reward", "towerforge_trainer.extending")
_KIT = """
import * as game from "towerforge/game";
import * as kit from "towerforge/kit";
new kit.Level(); // The first one adds a method for each statement.
for (const [name, value] of Object.entries({ ...kit, ...game })) {
  const members = [value, value.prototype ?? {}].flatMap(Object.getOwnPropertyNames);
  const own = members.filter((member) => !["length", "name", "prototype", "constructor"].includes(member));
  console.log([name, ...own.map((member) => `${name}.${member}`)].join("\\n"));
}
"""


def documented_code():
    """The examples, and the code in the user docs but for the generated table of settings."""
    pages = (page.read_text().partition("## Keys\n")[0] for page in USER_PAGES)
    code = [span for page in pages for span in re.findall(r"```.*?```|`[^`]+`", page, re.DOTALL)]
    examples = (file for file in (ROOT / "examples").rglob("*") if file.suffix in (".py", ".js", ".mjs"))
    return "\n".join([*code, *(file.read_text() for file in examples)])


def facts(code=None):
    """All facts about the product, or only those about the names that appear in `code`."""

    def shown(name):
        return code is None or re.search(
            rf"(?<![\w-]){re.escape(name)}" + r"(?![\w-])" * (name[-1] != "("), code
        )

    kit = subprocess.check_output(["node", "--input-type=module", "--eval", _KIT], cwd=ROOT, text=True)
    exports = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in map(importlib.import_module, CLIENT_MODULES + PLUGIN_MODULES)
        for name in module.__all__
        if module.__name__ in CLIENT_MODULES or shown(name)
    }
    kinds = {
        "command": command_facts("towerforge", typer.main.get_command(app), shown),
        "http": http_facts(make_app(Settings(), None).openapi(), shown),
        "js": (name for name in kit.split() if shown(name.rpartition(".")[2])),
        "python": (fact for name, value in exports.items() for fact in python_facts(name, value, shown)),
        "setting": (key for key in KEYS if shown(key)),
    }
    return {f"{kind} {fact}" for kind, own in kinds.items() for fact in own}


def python_facts(name, value, shown):
    yield name + " is async" * (inspect.iscoroutinefunction(value) or inspect.isasyncgenfunction(value))
    called = shown(f"{name.rpartition('.')[2]}(")
    if called and (inspect.isfunction(value) or inspect.ismethod(value)):
        yield from _signature_facts(name, value, shown)
    elif inspect.isclass(value):
        ours = [base for base in value.__mro__ if base.__module__.startswith("towerforge")]
        members = {member for base in ours for member in (*vars(base), *inspect.get_annotations(base))}
        if called and {"__init__", "__new__"} & members:
            yield from _signature_facts(name, value, shown)
        if inspect.isabstract(value):
            yield f"{name} needs {', '.join(sorted(value.__abstractmethods__))} written"
        if issubclass(value, Exception):
            yield from (f"{name} is a {base.__name__}" for base in value.__mro__[1:-3])
        for member in members:
            if member in ("__call__", "__enter__", "__aenter__") or (member[0] != "_" and shown(member)):
                found = getattr(value, member, None)
                yield from python_facts(f"{name}.{member}", None if inspect.isclass(found) else found, shown)


def _signature_facts(name, function, shown):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    named = [each for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
    yield f"{name}() requires {sum(each.default is each.empty for each in named)}"
    for position, each in enumerate(parameters):
        if each.kind is each.VAR_KEYWORD and (unpacked := typing.get_args(each.annotation)):
            yield from (f"{name}() takes {key}" for key in unpacked[0].__annotations__ if shown(key))
        elif each.default is not each.empty and shown(each.name):
            place = f" at {position}" if each.kind is each.POSITIONAL_OR_KEYWORD else ""
            plain = isinstance(each.default, int | float | str | None)
            yield f"{name}() takes {each.name}{place}" + f", by default {each.default!r}" * plain


def command_facts(name, command, shown):
    yield f"{name} requires [{' '.join(each.opts[0] for each in command.params if each.required)}]"
    for position, each in enumerate(command.params):
        if each.param_type_name == "argument":
            yield f"{name} takes {'many arguments' if each.nargs < 0 else 'an argument'} at {position}"
        else:
            yield from (
                f"{name} {option}" + " VALUE" * (not each.is_flag) for option in each.opts if shown(option)
            )
        if typing.get_origin(kind := each.type_descriptor.annotation) is typing.Literal:
            yield from (
                f"{name} {each.opts[0]} may be {word}" for word in typing.get_args(kind) if shown(word)
            )
    for word, inner in getattr(command, "commands", {}).items():
        yield from command_facts(f"{name} {word}", inner, shown)


def http_facts(description, shown):
    def fields(place, schema, sent):
        if "$ref" in schema:
            schema = description["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        if sent and "properties" in schema:
            yield f"{place} requires {sorted(schema.get('required', ()))}"
        for form in (*schema.get("anyOf", ()), *schema.get("oneOf", ()), schema.get("items")):
            yield from fields(place, form, sent) if form else ()
        for name, field in schema.get("properties", {}).items():
            if shown(name):
                yield f"{place}.{name}"
                yield from fields(f"{place}.{name}", field, sent)

    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            yield (route := f"{method.upper()} {path}")
            bodies = {"request": operation.get("requestBody", {}), "reply": operation["responses"]["200"]}
            for part, body in bodies.items():
                schema = body.get("content", {}).get("application/json", {}).get("schema", {})
                yield from fields(f"{route} {part}", schema, part == "request")


def recorded():
    return set(RECORD.read_text().splitlines()) if RECORD.exists() else set()


if __name__ == "__main__":
    RECORD.write_text("".join(f"{fact}\n" for fact in sorted(recorded() | facts(documented_code()))))
