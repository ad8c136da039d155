"""Exports that are source code: the game as one page, and the scene as one module."""

import base64
import hashlib
import html
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePath
from typing import NamedTuple

from towerforge.errors import InputError
from towerforge.game import engine
from towerforge.game.engine import GAME_FOLDER
from towerforge.game.playtesting import Action, Playtest
from towerforge.levels import Level
from towerforge.levels.kit import KIT, THREE_FOLDER
from towerforge.levels.level_json import format_level_data, level_to_data
from towerforge.media.assets import NO_ASSETS
from towerforge.media.backdrops import drawable_backdrop, find_backdrop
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


class GameLevel(NamedTuple):
    level: Level
    replay: Sequence[Action]
    """What the bot plays."""
    assets: Mapping[str, bytes] = NO_ASSETS.files
    title: str = ""
    """This and the difficulty are for the menu."""
    difficulty: float = 0


def game_page(name: str, levels: Sequence[GameLevel]) -> str:
    """One file that needs no network. With several levels, it has a menu."""
    licence = (THREE_FOLDER / "LICENSE").read_text(encoding="utf-8")
    entries, files = [], dict[str, bytes]()
    for level, replay, assets, title, difficulty in levels:
        if level.backdrop and len(levels) > 1:
            # Built levels all give theirs the same name.
            picture = find_backdrop(level.backdrop, assets)
            own = hashlib.sha256(picture).hexdigest()[:16] + PurePath(level.backdrop).suffix
            level, assets = replace(level, backdrop=own), {own: picture}
        files |= game_files_of(level, assets)
        data = level_to_data(level)
        key = hashlib.sha256(json.dumps(data).encode()).hexdigest()[:16]
        entries.append(
            {"title": title, "key": key, "level": data, "replay": replay, "difficulty": difficulty}
        )
    kits = [kit.description() for kit in dict.fromkeys(each.level.kit for each in levels)]
    script = f"{_player()}.start({', '.join(map(_in_html, (entries, kits, _in_base64(files))))})"
    parts = {
        "name": html.escape(name),
        "style": f"<style>\n{(GAME_FOLDER / 'player/page.css').read_text(encoding='utf-8')}</style>",
        "script": f"<script>/* Includes three.js.\n{licence}*/\n{script};</script>",
    }
    page = (GAME_FOLDER / "player/page.html").read_text(encoding="utf-8")
    return re.sub(r"\{\{(\w+)\}\}", lambda slot: parts[slot[1]], page)


def best_game(played: Playtest) -> Sequence[Action]:
    if played.replay is None:
        raise InputError(f"the level cannot be played: {played.reason}")
    return played.replay


def scene_module(level: Level) -> str:
    """An ES module that loads `files_of(level)` from beside itself, a GLB with three.js's own addon."""
    loading = ""
    if level.kit != KIT or level.backdrop or _kit_files_of(level):
        loading = f"addKit({json.dumps(level.kit.description())}, import.meta.url);\n"
        loading += "await loadAssets([level], {}, import.meta.url);\n"
    if _model_files_of(level):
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
    models = {
        name: level.kit.bundle.files[name]
        for name in sorted(level.kit.file.model_files(level.theme, ("towers.", "enemies.")))
    }
    return models | files_of(level, assets)


def _kit_files_of(level: Level) -> dict[str, bytes]:
    kit = level.kit
    names = {kit.skins[name] for name in level.skins} | _model_files_of(level)
    return {name: kit.bundle.files[name] for name in sorted(names)}


def _model_files_of(level: Level) -> set[str]:
    """Of its tiles and objects, and of the spawn and the base that stand at a route's ends."""
    kinds = {placed.kind for placed in level.objects} | ({"spawn", "base"} if level.routes else set())
    places = (
        place % kind for kind in kinds for place in ("objects.%s.", "towers.%s.model", "towers.%s.head")
    )
    return level.kit.file.model_files(level.theme, ("tiles.", *places))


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
