"""Renders posed views of a Three.js program or a GLB, to fit a skin to."""

from collections.abc import Mapping

import numpy as np

from towerforge.client import Client
from towerforge.errors import InputError
from towerforge.levels.kit import KIT_FOLDER
from towerforge.media.glb import check_glb
from towerforge.rpc.render_options import Orbit
from towerforge.skins.views import View, Views, downscaled

_TRAINING, _HELD_OUT = 40, 8
_LOWEST, _HIGHEST = -10, 85
_GOLDEN_ANGLE = 137.50776
_AT_ONCE = 8
# Ids have hard edges, so a pixel's alpha comes from this many across it.
_SAMPLES = 4

_READER = ("glb-model.js", "specular-glossiness.js")
_GLB_PROGRAM = """import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { readModel } from "./glb-model.js";
const model = await readModel(await (await fetch("model.glb")).arrayBuffer(), new GLTFLoader());
const sun = new THREE.DirectionalLight("#fff4e0", 2);
sun.position.set(-3, 6, 2.5);
scene.add(model, sun, new THREE.AmbientLight("#e4edff", 1.5));
"""


def of_glb(client: Client, glb: bytes, side: int) -> Views:
    """Views of a GLB, read as a kit's model is and under the lights of the kit's stage."""
    check_glb(glb)
    reader = {name: (KIT_FOLDER / name).read_bytes() for name in _READER}
    return of_program(client, _GLB_PROGRAM, {"model.glb": glb, **reader}, side)


def of_program(client: Client, program: str, assets: Mapping[str, bytes], side: int) -> Views:
    """Views from a spiral of cameras over the upper hemisphere. Every sixth is held out."""
    count = _TRAINING + _HELD_OUT
    heights = np.linspace(np.sin(np.radians(_LOWEST)), np.sin(np.radians(_HIGHEST)), count)
    orbits = [
        Orbit(n * _GOLDEN_ANGLE % 360, np.degrees(np.arcsin(height)), fov=30)
        for n, height in enumerate(heights)
    ]
    views = []
    for start in range(0, count, _AT_ONCE):
        (render,) = client.render(
            [program],
            size=_SAMPLES * side,
            quality="fast",
            cameras=orbits[start : start + _AT_ONCE],
            outputs=["ids"],
            assets=assets,
            cache=False,
        )
        if render.error:
            raise InputError(str(render.error))
        for seen in render.views[1:]:
            assert seen.ids is not None and seen.camera_to_world is not None and seen.projection is not None
            picture = downscaled(seen.pixels, (seen.ids > 0) * np.uint8(255), side)
            views.append(
                View(picture, seen.camera_to_world, np.array([*seen.projection.diagonal()[:2], 1, 1]) / 2)
            )
    every = count // _HELD_OUT
    return Views(
        [view for n, view in enumerate(views) if n % every != every // 2], views[every // 2 :: every]
    )
