"""`towerforge generate`."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from towerforge.cli.arguments import options
from towerforge.cli.terminal import output
from towerforge.errors import InputError, TowerforgeError
from towerforge.files.disk import FileSet, make_folder

if TYPE_CHECKING:
    from towerforge.game.balancing import Balanced
    from towerforge.levels import Level
    from towerforge.settings import Settings

_DESIGNED_AT_ONCE = 32
_PER_SHEET = 100
_THUMBNAIL = 192


def generate(
    *,
    out: Annotated[
        Path,
        typer.Option(metavar="DIR", help="Gets a folder for each level, levels.csv and a contact sheet."),
    ],
    count: Annotated[int, typer.Option(metavar="N", help="How many levels.")] = 12,
    seed: Annotated[int, typer.Option(metavar="S", help="The same seed gives the same levels.")] = 0,
    difficulty: Annotated[
        str,
        typer.Option(
            metavar="D[..D]",
            help="The share of their lives that the bots should lose. 0.15..0.85 makes a campaign.",
        ),
    ] = "0.5",
    grid: Annotated[
        str | None,
        typer.Option(
            "--grid",
            metavar="CELLS",
            help="A side, or COLUMNSxROWS. Default: 12x12, or in a campaign growing.",
        ),
    ] = None,
    theme: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="meadow, desert, snow or volcano. Unset: a mix.", show_default=False
        ),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="A run of the design task, which then writes the levels."),
    ] = None,
    shared: options.Shared,
) -> None:
    """Make playable levels at a difficulty, or a campaign that gets harder, no two with the same road."""
    from towerforge.game import campaign, generating, overview
    from towerforge.levels import generate_level, level_to_json, print_program
    from towerforge.settings.kits import kit_of

    settings = shared.resolve(model).settings
    board, theme = options.pair("--grid", grid or "12x12"), theme and theme.lower()
    first, last = options.number_or_range("--difficulty", difficulty)
    if (kit := kit_of(settings)).file.generator or not kit.file.game:
        if model or theme:
            raise InputError(f"the kit {kit.name} makes its own levels, so --model and --theme do not apply")
        generating.check_request(count, 0)
        drawn = (generate_level(f"{seed}/{number}", board, kit=kit) for number in range(count))
        generated = ((level, overview.contents(level)) for level in drawn)
    else:
        if last is not None:
            if model:
                raise InputError("--model writes levels of one difficulty, not a campaign")
            size = board if grid else None
            made = campaign(count, seed, difficulties=(first, last), size=size, theme=theme, kit=kit)
        elif model:
            made = _designed(settings, model, count, seed, first, board, theme)
        else:
            made = generating.generate(count, seed, difficulty=first, size=board, theme=theme, kit=kit)
        generated = ((each.level, overview.statistics(each)) for each in made)
    make_folder(out)
    rows, captioned = {}, []
    shortfall = None
    with FileSet() as files:
        with output.progress_bars() as bars:
            bar = bars.add_task("Generating", total=count, note="")
            try:
                for number, (level, statistics) in enumerate(generated, 1):
                    name = f"level-{number:04}"
                    _write_new(files, out / name / "level.js", print_program(level))
                    _write_new(files, out / name / "level.json", level_to_json(level))
                    rows[name] = statistics
                    measured = f"   {statistics['difficulty']:.2f}" if "difficulty" in statistics else ""
                    captioned.append((name + measured, level))
                    bars.advance(bar)
            except TowerforgeError as error:
                # The levels that were found before the roads ran out still get their overview.
                if isinstance(error, InputError) or not rows:
                    raise
                shortfall, count = error, len(rows)
        files.write(out / "levels.csv", overview.table(rows))
        sheets = _write_sheets(files, settings, out, captioned)
    if (out / f"level-{count + 1:04}").exists():
        output.warn(f"{out} holds more levels from before, which levels.csv does not list")
    entries = [{"name": name, "output": str(out / name), **row} for name, row in rows.items()]
    levels = "levels" if kit.file.generator else "playable levels"
    output.print_result(
        shared.as_json, entries, f"{count:,} {levels} in {out}", out / "levels.csv", sheets[0]
    )
    if shortfall:
        raise shortfall


def _designed(
    settings: "Settings",
    model: Path,
    count: int,
    seed: int,
    difficulty: float,
    size: tuple[int, int],
    theme: str | None,
) -> Iterator["Balanced"]:
    from towerforge.cli.setup import services
    from towerforge.game import drafts, generating
    from towerforge.levels import parse_program
    from towerforge.levels.kit import KIT
    from towerforge.levels.level import checked_size, checked_theme
    from towerforge.settings.kits import kit_of

    generating.check_request(count, difficulty)
    kit = kit_of(settings)
    if kit.rules["building_sites"] or any(
        kit.rules[kinds].keys() != KIT.rules[kinds].keys() for kinds in ("towers", "enemies")
    ):
        raise InputError(
            f"--model knows only the built-in towers and enemies, and the kit {kit.name} has its own"
        )
    name, size = services.run_name(model), checked_size(size)
    appearance: dict[str, Any] = {"theme": checked_theme(theme), "palette": ()} if theme else {}
    with services.trainer_of(settings, model) as trainer:
        batches = (
            trainer.design(name, _DESIGNED_AT_ONCE, f"{seed}/{n}", difficulty, size)
            for n in itertools.count()
        )
        written = (
            replace(parse_program(program), **appearance, kit=kit) for batch in batches for program in batch
        )
        yield from generating.select(map(drafts.furnished, written), count, difficulty)


def _write_new(files: FileSet, path: Path, text: str) -> None:
    """The same command may be run again, but a level that someone has edited is never replaced."""
    if not path.exists():
        files.write(path, text)
    elif path.read_bytes() != text.encode():
        raise InputError(f"{path} already holds another level; choose another --out, or remove it")


def _write_sheets(
    files: FileSet, settings: "Settings", out: Path, captioned: list[tuple[str, "Level"]]
) -> list[Path]:
    from towerforge.cli.setup import services
    from towerforge.game import overview
    from towerforge.media.pictures import encode_png

    sheets = []
    with services.client_for(settings, ["renderer"]) as client:
        for number, start in enumerate(range(0, len(captioned), _PER_SHEET)):
            part = dict(captioned[start : start + _PER_SHEET])
            renders = client.render([*part.values()], size=_THUMBNAIL, cache=False)
            drawn = {caption: render.pixels for caption, render in zip(part, renders, strict=True)}
            sheets.append(out / f"contact-sheet{f'-{number + 1}' if number else ''}.png")
            files.write(sheets[-1], encode_png(overview.contact_sheet(drawn)))
    return sheets
