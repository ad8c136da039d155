"""Exports that need a renderer: a picture, a GLB model, and a GIF of the bot's game."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from towerforge.client import Client
from towerforge.export.sources import files_of, game_files_of, replay_script, scene_module
from towerforge.game.playtesting import Action, replay
from towerforge.levels import Level
from towerforge.limits import MAX_RENDER_SIDE, MIB
from towerforge.media.assets import NO_ASSETS
from towerforge.media.backdrops import drawable_backdrop
from towerforge.media.pictures import Pixels, Shape, encode_gif

_MAX_FRAMES = 240
_MIN_TICKS_PER_FRAME = 3
_FRAME_MILLISECONDS = 80
_LAST_FRAME_REPEATS = 15
_PALETTE_FRAMES = 7
_STRIPS_AT_ONCE = 6
# A strip must be drawn well within a program's time.
_STRIP_FRAMES = 8
_STRIP_PIXELS = 2 * MIB
_STRIP_CELLS = 8 * 32 * 32
# A large level with the code that draws it is past a program's limit, so both are sent as an asset.
_SCRIPT = "towerforge-export.js"
# The renderer waits for a program's own `import()`, and so for the models that the module loads.
_SCENE = f'export default (await import("./{_SCRIPT}")).default;'
_STRIP = f"""<!doctype html><body style="margin: 0"><script src="{_SCRIPT}"></script>
<script type="importmap">{{"imports": {{"three": "/three.module.js", "three/addons/": "/addons/"}}}}</script>
<script type="module">import * as THREE from "three"; window.THREE = THREE;
drawFrames(%s, () => import("three/addons/loaders/GLTFLoader.js"))</script>"""


def picture(
    client: Client, level: Level, size: Shape, assets: Mapping[str, bytes] = NO_ASSETS.files
) -> bytes:
    files = files_of(level, assets) | {_SCRIPT: scene_module(level).encode()}
    return client.render([_SCENE], size=size, quality="fine", assets=files)[0].png()


def model(client: Client, level: Level, assets: Mapping[str, bytes] = NO_ASSETS.files) -> bytes:
    # The stage holds one mesh for each kind of thing, where the level's own output names each thing.
    program = _SCENE if level.kit.file.game else level
    files = files_of(level, assets) | {_SCRIPT: scene_module(level).encode()}
    glb = client.render([program], size=16, outputs=["glb"], assets=files)[0].glb
    assert glb is not None
    return glb


def replay_gif(
    client: Client,
    level: Level,
    actions: Sequence[Action],
    size: Shape,
    assets: Mapping[str, bytes] = NO_ASSETS.files,
) -> bytes:
    files = game_files_of(level, assets) | {_SCRIPT: replay_script(level, actions, size).encode()}
    if level.backdrop:
        # Every strip loads it anew.
        files[level.backdrop] = drawable_backdrop(level.backdrop, files, 2 * max(size))
    last = replay(level, actions)["tick"]
    stride = max(_MIN_TICKS_PER_FRAME, math.ceil(last / _MAX_FRAMES))
    bounds = (
        MAX_RENDER_SIDE // size[1],
        _STRIP_PIXELS // math.prod(size),
        _STRIP_CELLS // math.prod(level.size),
    )
    count = max(1, min(_STRIP_FRAMES, *bounds))

    def frames_at(ticks: Sequence[int]) -> Iterator[Pixels]:
        """Holds a few strips at a time: a whole game's frames would take gigabytes."""
        # Every strip has the same size.
        ticks = [*ticks, *[ticks[-1]] * (-len(ticks) % count)]
        programs = [_STRIP % ticks[start : start + count] for start in range(0, len(ticks), count)]
        for start in range(0, len(programs), _STRIPS_AT_ONCE):
            for strip in client.render(
                programs[start : start + _STRIPS_AT_ONCE],
                size=(size[0], size[1] * count),
                capture="window",
                cache=False,
                assets=files,
            ):
                yield from map(_captioned, np.split(strip.pixels, count), json.loads(strip.console[-1]))

    every = range(0, last + stride, stride)
    samples = list(frames_at(np.linspace(0, every[-1], _PALETTE_FRAMES, dtype=int).tolist()))
    frames = chain(frames_at(every), samples[-1:] * _LAST_FRAME_REPEATS)
    return encode_gif(frames, _FRAME_MILLISECONDS, samples)


def _captioned(pixels: Pixels, caption: str) -> Pixels:
    image = Image.fromarray(pixels)
    font = ImageFont.load_default(max(10, image.height // 24))
    ImageDraw.Draw(image).text((10, 8), caption, "white", font, stroke_width=2, stroke_fill="#20242c")
    return np.asarray(image)
