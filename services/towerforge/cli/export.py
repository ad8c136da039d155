"""`towerforge export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from towerforge.cli.arguments import options
from towerforge.cli.game import why_unplayable
from towerforge.cli.terminal import output
from towerforge.errors import InputError, unknown

if TYPE_CHECKING:
    from towerforge.game import Playtest
    from towerforge.levels import Level

_LARGEST_FILM_SIDE = 1024


def export(
    *,
    level: Annotated[
        Path,
        typer.Argument(
            metavar="LEVEL",
            help="A level.js, a level.json or a Tiled map. For a game with a menu, a folder of them.",
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(
            metavar="FILE",
            help=".html: the game. .glb: a model. .tmj, .tmx: a Tiled map. .js: plain Three.js. "
            ".json: data. .png: a picture. .gif: the bot's game.",
        ),
    ],
    size: Annotated[
        str | None,
        typer.Option(metavar="PIXELS", help="Of a PNG (1280x960) or a GIF (480x360).", show_default=False),
    ] = None,
    shared: options.Shared,
) -> None:
    """Write a level as a game, a model, a map, source code or a picture."""
    from towerforge.cli.files import level_writer
    from towerforge.export import formats
    from towerforge.game import road_warnings
    from towerforge.rpc.render_options import RenderSpec

    if (suffix := out.suffix.lower()) not in formats.SUFFIXES:
        raise InputError(f"--out: {unknown('ending', suffix, formats.SUFFIXES)}")
    if size and suffix not in (".png", ".gif"):
        raise InputError(f"--size is for a .png or a .gif, not a {suffix}")
    shape = options.pair("--size", size) if size else formats.default_shape(suffix)
    RenderSpec(*shape).checked()
    if suffix == ".gif" and max(shape) > _LARGEST_FILM_SIDE:
        raise InputError(f"--size: a GIF may be {_LARGEST_FILM_SIDE:,} pixels a side")
    if level.is_dir():
        _export_campaign(level, out, shared)
        return
    level_writer.refuse_to_overwrite(level, out, printed_too=True)

    with shared.level_reader() as reader:
        read = level_writer.with_free_backdrop_name(reader.read(level), out)
        made = formats.export(
            read.level,
            out.name,
            shape,
            lambda: reader.client,
            lambda: _played(read.level, level),
            read.assets,
        )
    for warning in road_warnings(read.level):
        output.warn(f"{level}: {warning}")
    files = level_writer.write_files(out, made, read)
    output.print_result(shared.as_json, {"output": str(out), "files": list(map(str, files))}, *files)


def _export_campaign(folder: Path, out: Path, shared: options.Shared) -> None:
    from towerforge.cli.files.level_folders import levels_in
    from towerforge.export import formats, sources
    from towerforge.files.disk import write_atomically

    if out.suffix.lower() != ".html":
        raise InputError(f"{folder} is a folder, which can be exported only as a game: give --out NAME.html")
    found, levels = levels_in(folder), []
    with shared.level_reader() as reader, output.progress_bars() as bars:
        bar = bars.add_task("Playing", total=len(found), note="")
        for title, path in found:
            read = reader.read(path)
            played = _played(read.level, path)
            about = formats.title_of(title), played.difficulty
            levels.append(sources.GameLevel(read.level, sources.best_game(played), read.assets, *about))
            bars.advance(bar)
    write_atomically(out, sources.game_page(formats.title_of(out.stem), levels))
    summary = {"output": str(out), "files": [str(out)], "levels": [str(path) for _, path in found]}
    output.print_result(shared.as_json, summary, out)


def _played(level: "Level", path: Path) -> "Playtest":
    from towerforge.game import playtest

    result = playtest(level)
    if result.replay is None:
        raise InputError(f"{path}: {why_unplayable(result)} (`towerforge balance` repairs that)")
    if not result.playable:
        output.warn(f"{path}: {why_unplayable(result)}")
    return result
