"""`towerforge export`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from towerforge.cli import options, output
from towerforge.cli.game import verdict
from towerforge.errors import InputError, unknown
from towerforge.files import write_atomically

if TYPE_CHECKING:
    from collections.abc import Sequence

    from towerforge.game.playtesting import Action
    from towerforge.levels import Level

_SUFFIXES = (".html", ".glb", ".tmj", ".js", ".png", ".gif")
_LARGEST_FILM_SIDE = 1024


def export(
    level: options.LevelFile,
    out: Annotated[
        Path,
        typer.Option(
            metavar="FILE",
            help=".html: the game. .glb: a model. .tmj: a Tiled map. .js: plain Three.js. .png: a picture. "
            ".gif: the bot's game.",
        ),
    ],
    size: Annotated[
        str | None,
        typer.Option(metavar="PIXELS", help="Of a PNG (1280x960) or a GIF (480x360).", show_default=False),
    ] = None,
    server: options.Server = None,
    as_json: options.Json = False,
    profile: options.Profile = None,
    config: options.Config = None,
    changes: options.Set = None,
) -> None:
    """Write a level as a game, a model, a map, source code or a picture."""
    from towerforge.cli.level_files import Workshop, refuse_to_overwrite
    from towerforge.game.engine import check_game
    from towerforge.game.export import rendered, sources, tiled
    from towerforge.look import Look
    from towerforge.pictures import encode_png

    if (suffix := out.suffix.lower()) not in _SUFFIXES:
        raise InputError(f"--out: {unknown('ending', suffix, _SUFFIXES)}")
    shape = options.pair("--size", size or ("480x360" if suffix == ".gif" else "1280x960"))
    Look(*shape).checked()
    if suffix == ".gif" and max(shape) > _LARGEST_FILM_SIDE:
        raise InputError(f"--size: a GIF may be {_LARGEST_FILM_SIDE:,} pixels a side")
    refuse_to_overwrite(level, out, printed_too=True)

    files: dict[Path, bytes | str] = {}
    with Workshop(options.resolve(profile, config, changes, server)) as workshop:
        read = workshop.read(level)
        match suffix:
            case ".html":
                title = os.fsencode(out.stem).decode(errors="replace")
                files[out] = sources.game_page(read, title, _best_game(read, level))
            case ".gif":
                actions = _best_game(read, level)
                files[out] = rendered.film(workshop.client, read, actions, shape)
            case ".png":
                files[out] = rendered.picture(workshop.client, read, shape)
            case ".glb":
                files[out] = rendered.model(workshop.client, read)
            case ".js":
                files[out] = sources.scene_module(read)
                for name, data in sources.files_of(read).items():
                    if (beside := out.parent / name).exists() and beside.read_bytes() != data:
                        raise InputError(
                            f"{beside} already holds something else; choose another --out, or move it"
                        )
                    files[beside] = data
            case _:
                check_game(read)
                image, sheet = out.with_name(f"{out.stem}.tileset.png"), tiled.tileset(read)
                files = {out: tiled.tiled_map(read, image.name, sheet), image: encode_png(sheet)}
    for path, content in files.items():
        write_atomically(path, content)
        if not as_json:
            output.results.print(str(path))
    if as_json:
        output.print_json({"output": str(out), "files": [str(path) for path in files]})


def _best_game(level: "Level", path: Path) -> "Sequence[Action]":
    from towerforge.game import playtest

    result = playtest(level)
    if result.replay is None:
        raise InputError(f"{path}: {verdict(result)} (`towerforge balance` mends that)")
    if not result.playable:
        output.complain(f"{path}: {verdict(result)}", "warning")
    return result.replay
