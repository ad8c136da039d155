"""`towerforge playtest` and `towerforge balance`."""

import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from towerforge.cli.arguments import options
from towerforge.cli.terminal import output
from towerforge.errors import InputError
from towerforge.files.disk import FileSet, make_folder

if TYPE_CHECKING:
    from towerforge.game import Playtest

_REPLAY_FORMAT = 1


def playtest(
    *,
    level: options.LevelFile,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Gets heat-map.png and replay.json.")
    ] = None,
    shared: options.Shared,
) -> None:
    """Have bots play a level, and say whether it can be won and how hard it is."""
    from towerforge import game
    from towerforge.game.heat_map import heat_map
    from towerforge.media.pictures import encode_png

    with shared.level_reader() as reader:
        read = reader.read(level).level
    result = game.playtest(read)
    for warning in result.warnings:
        output.warn(f"{level}: {warning}")
    files = []
    if out and result.replay is not None:
        make_folder(out)
        files = [out / "heat-map.png", out / "replay.json"]
        with FileSet() as outputs:
            outputs.write(files[0], encode_png(heat_map(read, result)))
            outputs.write(files[1], json.dumps({"format": _REPLAY_FORMAT, "actions": result.replay}) + "\n")
    elif out:
        output.warn(f"no game could be played, so nothing in {out} is from this playtest")
    if shared.as_json:
        output.print_json(dataclasses.asdict(result))
        return
    output.results.print(
        f"playable, difficulty {result.difficulty:.2f}"
        if result.playable
        else f"not playable: {why_unplayable(result)}"
    )
    if result.bots:
        rows = (
            [bot.name, f"{bot.wins} of {bot.games}", f"{bot.lives_lost:.1f} of {read.lives}"]
            for bot in result.bots
        )
        output.print_table(["bots", "wins", "lives lost"], rows)
    for path in files:
        output.results.print(str(path))


def balance(
    *,
    level: options.LevelFile,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The balanced level: a .js, .json, .tmj or .tmx file.")
    ],
    difficulty: options.Difficulty = 0.5,
    shared: options.Shared,
) -> None:
    """Repair a level's roads, and set its waves and gold for a difficulty, changing as little as possible."""
    from towerforge import game
    from towerforge.cli.files import level_writer
    from towerforge.game.balancing import TOLERANCE

    if out.suffix.lower() not in level_writer.LEVEL_SUFFIXES:
        raise InputError(f"--out must end in .js, .json, .tmj or .tmx, and {out.name} does not")
    level_writer.refuse_to_overwrite(level, out, printed_too=False)
    with shared.level_reader() as reader:
        read = level_writer.with_free_backdrop_name(reader.read(level, with_waves=False), out)
    if read.level.backdrop and not read.assets:
        output.warn(f"{level}: its backdrop {read.level.backdrop} is missing")
    with output.messages.status("Bots are playing"):
        balanced = game.balance(read.level, difficulty)
    level_writer.write_files(out, level_writer.edited_files(balanced.level, read.assets, level, out), read)
    for warning in game.road_warnings(balanced.level):
        output.warn(f"{out}: {warning}")
    if abs(balanced.difficulty - difficulty) > TOLERANCE:
        output.warn(f"no playable version comes nearer to {difficulty:g} than {balanced.difficulty:.2f}")
    output.print_result(
        shared.as_json,
        {"output": str(out), "difficulty": balanced.difficulty, "changes": balanced.changes},
        *(balanced.changes or ["changed nothing"]),
        f"{out}: playable, difficulty {balanced.difficulty:.2f}",
    )


def why_unplayable(result: "Playtest") -> str:
    """Why a level is not playable, and where."""
    return f"line {result.line}: {result.reason}" if result.line else str(result.reason)
