"""Exports that are source code: the game as one page, and the scene as one module."""

import base64
import html
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from towerforge.game import engine
from towerforge.game.engine import GAME_FOLDER
from towerforge.game.playtesting import Action
from towerforge.levels import Level
from towerforge.levels.data import level_to_data, lines_of
from towerforge.levels.kit import KIT, KIT_FOLDER, THREE_FOLDER
from towerforge.linker import Linker, installed, without_comments

_MODULE = """// A level as plain Three.js. Render `scene` with `camera`, or add `board` to your own.
// Shadows need `renderer.shadowMap.enabled = true`.
import * as THREE from "three";

export const level = {level};

/** The cells that enemies walk, from each spawn to a base. */
export const routes = {routes};

const {{ Scenery, loadSkins }} = {scenery};

{loading}const scenery = new Scenery(level);
scenery.addTowers();
scenery.frame(globalThis.innerWidth / globalThis.innerHeight || 1);
Object.assign(scenery.board.userData, {{ routes }});

export const {{ scene, camera, board }} = scenery;
export default scenery;
"""


def game_page(level: Level, name: str, replay: Sequence[Action]) -> str:
    """One file that needs no network. `replay` is what the bot plays."""
    licence = (THREE_FOLDER / "LICENSE").read_text(encoding="utf-8")
    script = without_comments(Linker().expression(GAME_FOLDER / "player/main.js"))
    skins = {name: base64.b64encode(KIT.skins[name].read_bytes()).decode() for name in level.skins}
    script += f".start({_data(level, replay)}, {json.dumps(skins)})"
    parts = {
        "name": html.escape(name),
        "style": f"<style>\n{(GAME_FOLDER / 'player/page.css').read_text(encoding='utf-8')}</style>",
        "script": f"<script>/* Includes three.js.\n{licence}*/\n{script};</script>",
    }
    page = (GAME_FOLDER / "player/page.html").read_text(encoding="utf-8")
    return re.sub(r"\{\{(\w+)\}\}", lambda slot: parts[slot[1]], page)


def scene_module(level: Level) -> str:
    """An ES module that imports only "three". It loads `skin_files` from beside itself."""
    return _MODULE.format(
        level=lines_of(level_to_data(replace(level, waves=level.played_waves))),
        routes=json.dumps(engine.call("routes", level)),
        scenery=_on_global_three("looks/scenery.js"),
        loading="await loadSkins([level], import.meta.url);\n" if level.skins else "",
    )


def skin_files(level: Level) -> dict[Path, bytes]:
    """By relative path."""
    return {KIT.skins[name].relative_to(KIT_FOLDER): KIT.skins[name].read_bytes() for name in level.skins}


def film_program(level: Level, replay: Sequence[Action], ticks: Sequence[int], size: tuple[int, int]) -> str:
    """A page that shows the game at each of `ticks`, one below the other."""
    film = f"{_on_global_three('looks/film.js')}.film({_data(level, replay)}, {list(ticks)}, {list(size)})"
    return f'<!doctype html><body style="margin: 0"><script>{film}</script>'


def _on_global_three(module: str) -> str:
    def resolve(specifier: str) -> Path | str:
        return "THREE" if specifier == "three" else installed(specifier)

    return Linker(resolve).expression(GAME_FOLDER / module)


def _data(level: Level, replay: Sequence[Action]) -> str:
    return f"{json.dumps(level_to_data(level))}, {json.dumps(list(replay))}"
