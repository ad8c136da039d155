"""The public surface as one fact on each line. An addition adds lines, and a break takes one away.

Run as a module, it adds the present facts to the record. It never removes any.
"""

import importlib
import inspect
import subprocess
import typing

import typer

from tests.support.services import ROOT
from towerforge.cli.app import app
from towerforge.settings import Settings
from towerforge.settings.keys import KEYS
from towerforge_gateway.app import make_app

RECORD = ROOT / "tests/released/surface.txt"
PYTHON_MODULES = (
    "towerforge",
    "towerforge.game",
    "towerforge.integrations.gymnasium",
    "towerforge.integrations.trl",
    "towerforge.integrations.verl",
    "towerforge.levels",
    "towerforge_reward",
    "towerforge_trainer.extending",
)
_HTTP_BOUNDS = ("minimum", "maximum", "maxItems", "maxLength")
_KIT = """
import * as kit from "towerforge/kit";
new kit.Level(); // The first one adds a method for each statement.
for (const [name, value] of Object.entries(kit)) {
  const members = [value, value.prototype ?? {}].flatMap(Object.getOwnPropertyNames);
  const own = members.filter((member) => !["length", "name", "prototype", "constructor"].includes(member));
  console.log([name, ...own.map((member) => `${name}.${member}`)].join("\\n"));
}
"""


def facts():
    kit = subprocess.check_output(["node", "--input-type=module", "--eval", _KIT], cwd=ROOT, text=True)
    modules = map(importlib.import_module, PYTHON_MODULES)
    names = {f"{each.__name__}.{name}": getattr(each, name) for each in modules for name in each.__all__}
    kinds = {
        "command": command_facts("towerforge", typer.main.get_command(app)),
        "http": http_facts(make_app(Settings(), None, None).openapi()),
        "js": kit.split(),
        "python": (fact for name, value in names.items() for fact in python_facts(name, value)),
        "setting": KEYS,
    }
    return {f"{kind} {fact}" for kind, own in kinds.items() for fact in own}


def python_facts(name, value):
    yield name + " is async" * (inspect.iscoroutinefunction(value) or inspect.isasyncgenfunction(value))
    if inspect.isfunction(value) or inspect.ismethod(value):
        yield from _signature(name, value)
    elif inspect.isclass(value):
        ours = [base for base in value.__mro__ if base.__module__.startswith("towerforge")]
        members = {member for base in ours for member in (*vars(base), *inspect.get_annotations(base))}
        if {"__init__", "__new__"} & members:
            yield from _signature(name, value)
        if inspect.isabstract(value):
            yield f"{name} needs {', '.join(sorted(value.__abstractmethods__))} written"
        if issubclass(value, Exception):
            yield from (f"{name} is a {base.__name__}" for base in value.__mro__[1:-3])
        for member in members - {"model_config"}:
            if not member.startswith("_") or member in ("__call__", "__enter__", "__aenter__"):
                found = getattr(value, member, None)
                yield from python_facts(f"{name}.{member}", None if inspect.isclass(found) else found)


def _signature(name, function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name[0] != "_"]
    named = [each for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
    yield f"{name}() requires [{', '.join(each.name for each in named if each.default is each.empty)}]"
    for position, each in enumerate(parameters):
        if each.kind is each.VAR_KEYWORD and (unpacked := typing.get_args(each.annotation)):
            yield from (f"{name}() takes {key}" for key in unpacked[0].__annotations__)
        else:
            place = f" at {position}" if each.kind is each.POSITIONAL_OR_KEYWORD else ""
            plain = isinstance(each.default, int | float | str | None)
            yield f"{name}() takes {each.name}{place}" + f", by default {each.default!r}" * plain


def command_facts(name, command):
    yield f"{name} requires [{' '.join(each.opts[0] for each in command.params if each.required)}]"
    for position, each in enumerate(command.params):
        if each.param_type_name == "argument":
            yield f"{name} takes {'many arguments' if each.nargs < 0 else 'an argument'} at {position}"
        else:
            yield from (f"{name} {option}" + " VALUE" * (not each.is_flag) for option in each.opts)
        if typing.get_origin(kind := each.type_descriptor.annotation) is typing.Literal:
            yield from (f"{name} {each.opts[0]} may be {word}" for word in typing.get_args(kind))
    for word, inner in getattr(command, "commands", {}).items():
        yield from command_facts(f"{name} {word}", inner)


def http_facts(description):
    def shape(place, schema, sent):
        if "$ref" in schema:
            yield f"{place} is a {(name := schema['$ref'].rpartition('/')[2])}"
            yield from shape(name, description["components"]["schemas"][name], sent)
        for form in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
            yield from shape(place, form, sent)
        if "type" in schema:
            yield f"{place} may be {schema['type']}"
        yield from (f"{place} may be {word!r}" for word in schema.get("enum", ()))
        if sent:
            yield from (
                f"{place} has the {bound} {schema[bound]}" for bound in _HTTP_BOUNDS if bound in schema
            )
        if sent and "properties" in schema:
            yield f"{place} requires {sorted(schema.get('required', ()))}"
        inner = {f".{name}": each for name, each in schema.get("properties", {}).items()}
        inner |= {"[]": schema.get("items"), "{}": schema.get("additionalProperties")}
        for step, each in inner.items():
            yield from shape(place + step, each, sent) if isinstance(each, dict) else ()

    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            yield (route := f"{method.upper()} {path}")
            for part, body in {
                "request": operation.get("requestBody"),
                "reply": operation["responses"]["200"],
            }.items():
                schema = (body or {}).get("content", {}).get("application/json", {}).get("schema", {})
                yield from shape(f"{route}: the {part}", schema, part == "request")


def recorded():
    return set(RECORD.read_text().splitlines()) if RECORD.exists() else set()


if __name__ == "__main__":
    RECORD.write_text("".join(f"{fact}\n" for fact in sorted(recorded() | facts())))
