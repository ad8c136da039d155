"""Every export, by the ending of its file."""

import os
from collections.abc import Callable, Sequence
from pathlib import PurePath

from towerforge.client import Client
from towerforge.errors import InputError
from towerforge.game.engine import check_game
from towerforge.game.export import rendered, sources, tiled
from towerforge.game.playtesting import Action, Playtest
from towerforge.levels import Level, level_to_json
from towerforge.pictures import Shape, encode_png

SUFFIXES = (".html", ".glb", ".tmj", ".js", ".json", ".png", ".gif")


def usual_shape(suffix: str) -> Shape:
    return (480, 360) if suffix == ".gif" else (1280, 960)


def export(
    level: Level, name: str, shape: Shape, client: Callable[[], Client], playtest: Callable[[], Playtest]
) -> dict[str, bytes]:
    """The file `name`, and those that belong beside it. Only some formats need a client or a playtest."""
    stem, suffix = PurePath(name).stem, PurePath(name).suffix.lower()
    match suffix:
        case ".html":
            title = os.fsencode(stem).decode(errors="replace")
            return {name: sources.game_page(level, title, _best_game(playtest())).encode()}
        case ".gif":
            actions = _best_game(playtest())
            return {name: rendered.film(client(), level, actions, shape)}
        case ".png":
            return {name: rendered.picture(client(), level, shape)}
        case ".glb":
            return {name: rendered.model(client(), level)}
        case ".js":
            return {name: sources.scene_module(level).encode(), **sources.files_of(level)}
        case ".json":
            return {name: level_to_json(level).encode()}
    check_game(level)
    image, sheet = f"{stem}.tileset.png", tiled.tileset(level)
    return {name: tiled.tiled_map(level, image, sheet).encode(), image: encode_png(sheet)}


def _best_game(played: Playtest) -> Sequence[Action]:
    if played.replay is None:
        raise InputError(f"the level cannot be played: {played.reason}")
    return played.replay
