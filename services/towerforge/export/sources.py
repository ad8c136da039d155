"""Exports that are source code: the game as one page, and the scene as one module."""

import base64
import html
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from towerforge.game import engine
from towerforge.game.engine import GAME_FOLDER
from towerforge.game.playtesting import Action
from towerforge.levels import Level
from towerforge.levels.kit import KIT, THREE_FOLDER
from towerforge.levels.level_json import format_level_data, level_to_data
from towerforge.media.assets import NO_ASSETS
from towerforge.media.backdrops import drawable_backdrop
from towerforge.programs import bundler

_GAME_MODULE = """// A level as plain Three.js. Render `scene` with `camera`, or add `board` to your own.
// Shadows need `renderer.shadowMap.enabled = true`.
import * as THREE from "three";

export const level = {level};

const {{ Scenery, addKit, loadAssets, walked }} = {code};

/** The lines that enemies walk, each a list of [x, z] from a spawn to a base. */
export const routes = {routes};

{loading}const scenery = new Scenery(level);
scenery.addTowers();
scenery.frame(globalThis.innerWidth / globalThis.innerHeight || 1);
Object.assign(scenery.board.userData, {{ routes }}, level.routes && {{ written_routes: level.routes }});

export const {{ scene, camera, board }} = scenery;
export default scenery;
"""

_PLAIN_MODULE = """// A level as plain Three.js. Render `scene` with `camera`, or add `board` to your own.
import * as THREE from "three";

export const level = {level};

const {{ Stage, addKit, loadAssets }} = {code};

{loading}const stage = new Stage().show(level, globalThis.innerWidth / globalThis.innerHeight || 1);

export const {{ scene, camera, board }} = stage;
export default stage;
"""


def game_page(
    level: Level, name: str, replay: Sequence[Action], assets: Mapping[str, bytes] = NO_ASSETS.files
) -> str:
    """One file that needs no network. `replay` is what the bot plays."""
    licence = (THREE_FOLDER / "LICENSE").read_text(encoding="utf-8")
    kit, files = _in_html(level.kit.description()), _in_html(_in_base64(game_files_of(level, assets)))
    script = f"{_player()}.start({_data(level, replay)}, {kit}, {files})"
    parts = {
        "name": html.escape(name),
        "style": f"<style>\n{(GAME_FOLDER / 'player/page.css').read_text(encoding='utf-8')}</style>",
        "script": f"<script>/* Includes three.js.\n{licence}*/\n{script};</script>",
    }
    page = (GAME_FOLDER / "player/page.html").read_text(encoding="utf-8")
    return re.sub(r"\{\{(\w+)\}\}", lambda slot: parts[slot[1]], page)


def scene_module(level: Level) -> str:
    """An ES module that loads `files_of(level)` from beside itself, a GLB with three.js's own addon."""
    loading = ""
    if level.kit != KIT or level.backdrop or _kit_files_of(level):
        loading = f"addKit({json.dumps(level.kit.description())}, import.meta.url);\n"
        loading += "await loadAssets([level], {}, import.meta.url);\n"
    if any(level.kit.file.model_of(placed.kind) for placed in level.objects):
        loading = f'// Its models need "three/addons/" in your import map or bundler too.\n{loading}'
    if not level.kit.file.game:
        code = on_global_three("../kit/scene-export.js")
        return _PLAIN_MODULE.format(level=format_level_data(level_to_data(level)), code=code, loading=loading)
    return _GAME_MODULE.format(
        level=format_level_data(level_to_data(replace(level, waves=level.played_waves))),
        routes="level.routes.map(walked)" if level.routes else json.dumps(engine.call("routes", level)),
        code=on_global_three("graphics/scenery.js"),
        loading=loading,
    )


def files_of(level: Level, assets: Mapping[str, bytes] = NO_ASSETS.files) -> dict[str, bytes]:
    """The files that drawing a level loads: skins and models by their kit paths, and the backdrop."""
    backdrop = {level.backdrop: drawable_backdrop(level.backdrop, assets)} if level.backdrop else {}
    return _kit_files_of(level) | backdrop


def game_files_of(level: Level, assets: Mapping[str, bytes] = NO_ASSETS.files) -> dict[str, bytes]:
    """`files_of`, and the models of the towers and enemies that a game can bring."""
    models = {unit.model: level.kit.bundle.files[unit.model] for unit in level.kit.file.units().values()}
    return models | files_of(level, assets)


def _kit_files_of(level: Level) -> dict[str, bytes]:
    kit = level.kit
    names = {kit.skins[name] for name in level.skins} | {kit.file.model_of(o.kind) for o in level.objects}
    return {name: kit.bundle.files[name] for name in sorted(filter(None, names))}


def encoded_files_of(level: Level, assets: Mapping[str, bytes] = NO_ASSETS.files) -> dict[str, str]:
    """`files_of` in base64, for a page that loads nothing."""
    return _in_base64(files_of(level, assets))


def _in_base64(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: base64.b64encode(data).decode() for name, data in files.items()}


def replay_script(level: Level, replay: Sequence[Action], size: tuple[int, int]) -> str:
    """Defines `drawFrames(ticks, importLoader)`, which shows the game at each tick, from `game_files_of`."""
    arguments = (
        f"{json.dumps(level.kit.description())}, {_data(level, replay)}, ticks, {list(size)}, importLoader"
    )
    module = on_global_three("graphics/replay-frames.js")
    return f"const drawFrames = (ticks, importLoader) => {module}.drawReplayFrames({arguments});"


@cache
def _player() -> str:
    return bundler.expression(GAME_FOLDER / "player/main.js", compact=True)


@cache
def on_global_three(module: str | Path) -> str:
    """The exports of a module, from the game's folder, as an expression that uses the global `THREE`."""
    late = {name: name for name in bundler.LATE_ADDONS}
    return bundler.expression(GAME_FOLDER / module, three="THREE", imports=late)


def _data(level: Level, replay: Sequence[Action]) -> str:
    return f"{json.dumps(level_to_data(level))}, {json.dumps(list(replay))}"


def _in_html(value: object) -> str:
    """JSON in which a file's name cannot end the script."""
    return json.dumps(value).replace("<", "\\u003c")
