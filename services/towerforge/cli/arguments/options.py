"""Options that several commands share. A dataclass here is a group of them, taken as one parameter.

The command line must start quickly, so slow modules are imported only by the functions that use them.
"""

import functools
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from towerforge.cli.terminal import output
from towerforge.errors import InputError, quote

if TYPE_CHECKING:
    from towerforge.cli.files.level_reader import LevelReader
    from towerforge.settings import Settings
    from towerforge.settings.loading import Resolved

_PANEL = "Settings"

Config = Annotated[
    Path | None, typer.Option("--config", help="A YAML file of settings.", rich_help_panel=_PANEL)
]
Json = Annotated[bool, typer.Option("--json", metavar="", help="Print one JSON value on standard output.")]
LevelFile = Annotated[Path, typer.Argument(metavar="LEVEL", help="A level.js, a level.json, or a Tiled map.")]
Difficulty = Annotated[
    float, typer.Option(metavar="0..1", help="The share of their lives that the bots should lose.")
]


@dataclass
class SettingSources:
    profile: Annotated[
        str | None,
        typer.Option(
            help="development, testing, production, design, reader, maps, adapt, model or model-supervised.",
            rich_help_panel=_PANEL,
        ),
    ] = None
    config: Config = None
    changes: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="One setting; may be repeated.", rich_help_panel=_PANEL
        ),
    ] = None

    def load(self) -> "Settings":
        from towerforge.settings import load_settings

        return load_settings(self.profile, self.config, self.changes or ())

    def for_stack(self) -> "Settings":
        """The settings of a whole stack, with the trainer."""
        from towerforge.settings import kits, unprefixed

        settings = unprefixed.for_trainer(output.warn, self.profile, self.config, self.changes or ()).settings
        kits.kit_of(settings)
        return settings


@dataclass
class Shared(SettingSources):
    """The options of every command that uses services."""

    server: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="A running stack's reward service.")
    ] = None
    as_json: Json = False

    def resolve(self, run: Path | None = None, same_weights: bool = False) -> "Resolved":
        """The settings of a command that does not train. Refuses those that could not take effect."""
        from towerforge.cli.setup.command_settings import for_command

        return for_command(self.profile, self.config, self.changes, self.server, run, same_weights)

    def level_reader(self) -> "LevelReader":
        from towerforge.cli.files.level_reader import LevelReader

        return LevelReader(self.resolve().settings)


@dataclass
class Drawing:
    quality: Annotated[
        Literal["auto", "draft", "fast", "fine"],
        typer.Option(
            help="fine is anti-aliased, and draft is drawn at half size; auto is fine above 128 px."
        ),
    ] = "auto"
    time: Annotated[float, typer.Option(metavar="SECONDS", help="When to take the picture.")] = 0
    seed: Annotated[int, typer.Option(metavar="N", help="Starts Math.random.")] = 0
    capture: Annotated[
        Literal["auto", "window", "canvas", "scene"], typer.Option(help="What a page's picture shows.")
    ] = "auto"
    assets: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="A file, or a folder of files, that programs may load."),
    ] = None

    def for_client(self) -> Any:
        """Keyword arguments for a render or a score. The assets are yet to be read, and are left out."""
        return {"quality": self.quality, "time": self.time, "seed": self.seed, "capture": self.capture}


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the fields of each dataclass parameter, and gives `command` the dataclass."""
    groups, parameters = dict[str, Any](), list[inspect.Parameter]()
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(groups[name]).parameters.values()
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    return run


def pair(option: str, text: str) -> tuple[int, int]:
    """`12x8` as `(12, 8)`, and `12` as `(12, 12)`."""
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*(?:[xX×,]\s*(\d{1,9})\s*)?", text)):
        raise InputError(f"{option} takes a number or two, like 12 or 16x12, not {quote(text)}")
    return int(match[1]), int(match[2] or match[1])


def number_or_range(option: str, text: str) -> tuple[float, float | None]:
    """`0.5` as `(0.5, None)`, and `0.2..0.8` as `(0.2, 0.8)`."""
    first, sign, last = text.partition("..")
    with suppress(ValueError):
        if "..." not in text:
            return float(first), float(last) if sign else None
    raise InputError(f"{option} takes a number like 0.5, or a range like 0.15..0.85, not {quote(text)}")
