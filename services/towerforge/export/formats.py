"""Chooses the export format by the file's suffix."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import PurePath

from towerforge.client import Client
from towerforge.export import rendered, sources
from towerforge.game.playtesting import Playtest
from towerforge.levels import Level, level_to_json
from towerforge.media.assets import NO_ASSETS
from towerforge.media.backdrops import drawable_backdrop, find_backdrop
from towerforge.media.pictures import Shape
from towerforge.tiled import export_tiled

SUFFIXES = (".html", ".glb", ".tmj", ".tmx", ".js", ".json", ".png", ".gif")


def default_shape(suffix: str) -> Shape:
    return (480, 360) if suffix == ".gif" else (1280, 960)


def export(
    level: Level,
    name: str,
    shape: Shape,
    client: Callable[[], Client],
    playtest: Callable[[], Playtest],
    assets: Mapping[str, bytes] = NO_ASSETS.files,
) -> dict[str, bytes]:
    """The file `name`, and those that belong beside it. Only some formats need a client or a playtest.

    `assets` holds the level's backdrop, if it has one.
    """
    if level.backdrop:
        # Refused before a playtest or a renderer takes its time.
        drawable_backdrop(level.backdrop, assets)
    stem, suffix = PurePath(name).stem, PurePath(name).suffix.lower()
    match suffix:
        case ".html":
            only = sources.GameLevel(level, sources.best_game(playtest()), assets)
            return {name: sources.game_page(title_of(stem), [only]).encode()}
        case ".gif":
            actions = sources.best_game(playtest())
            return {name: rendered.replay_gif(client(), level, actions, shape, assets)}
        case ".png":
            return {name: rendered.picture(client(), level, shape, assets)}
        case ".glb":
            return {name: rendered.model(client(), level, assets)}
        case ".js":
            return _module_files(level, name, assets)
        case ".json":
            backdrop = {level.backdrop: find_backdrop(level.backdrop, assets)} if level.backdrop else {}
            return {name: level_to_json(level).encode(), **backdrop}
    return export_tiled(level, name, assets)


def title_of(stem: str) -> str:
    """A file's name can hold bytes that are no text."""
    return os.fsencode(stem).decode(errors="replace")


def _module_files(level: Level, name: str, assets: Mapping[str, bytes]) -> dict[str, bytes]:
    files = sources.files_of(level, assets)
    if level.backdrop and files[level.backdrop] != find_backdrop(level.backdrop, assets):
        # A converted copy must not take the place of the original.
        converted = f"{level.backdrop}.jpg"
        files[converted] = files.pop(level.backdrop)
        level = replace(level, backdrop=converted)
    return {name: sources.scene_module(level).encode(), **files}
