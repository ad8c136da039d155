"""Random scenes: generated models on a ground, with lights and a camera."""

import colorsys
import math
import random
from typing import NamedTuple

from towerforge.models.descriptions import describe
from towerforge.models.generator import random_program_with
from towerforge.models.printer import print_parts
from towerforge.models.program import Program

_FIELD_OF_VIEW = 40
_LOOK_AT = "0, 0.2, 0"
_SUN = "3, 7, 5"
_INTENSITY = 1.8


class _Placed(NamedTuple):
    program: Program
    x: float
    z: float
    turn: float
    scale: float


class Scene(NamedTuple):
    background: str
    ground_color: str
    ground_side: float
    eye: str
    models: list[_Placed]

    def program(self) -> str:
        side, groups = self.ground_side, [f"model{number + 1}" for number in range(len(self.models))]
        blocks, taken = [], {"scene", "camera", "sun", "ground", *groups}
        for group, (program, x, z, turn, scale) in zip(groups, self.models, strict=True):
            blocks.append(
                f"const {group} = new THREE.Group();\n{group}.position.set({x}, 0, {z});\n"
                f"{group}.rotation.y = {turn};\n{group}.scale.setScalar({scale});\nscene.add({group});"
            )
            blocks += print_parts(program, range(len(program.parts)), group, taken)
        head = f"""\
import * as THREE from "three";

const scene = new THREE.Scene();
scene.background = new THREE.Color("{self.background}");

const camera = new THREE.PerspectiveCamera({_FIELD_OF_VIEW}, 1, 0.1, 100);
camera.position.set({self.eye});
camera.lookAt({_LOOK_AT});

const sun = new THREE.DirectionalLight("white", {_INTENSITY});
sun.position.set({_SUN});
scene.add(sun, new THREE.HemisphereLight("white", "gray", {_INTENSITY}));

const groundMaterial = new THREE.MeshStandardMaterial({{ color: "{self.ground_color}" }});
const ground = new THREE.Mesh(new THREE.BoxGeometry({side}, 0.2, {side}), groundMaterial);
ground.position.y = -0.1;
scene.add(ground);"""
        return "\n\n".join([head, *blocks]) + "\n"

    def description(self) -> str:
        head = (
            f"A scene on the background {self.background}. A camera at ({self.eye}) looks at ({_LOOK_AT}), "
            f"with a field of view of {_FIELD_OF_VIEW} degrees. A white sun at ({_SUN}) and a "
            f"white-over-gray hemisphere light both have the intensity {_INTENSITY}. The ground is a "
            f"{self.ground_color} box, {self.ground_side} by 0.2 by {self.ground_side}, "
            "whose top is at height 0."
        )
        models = (
            f"At ({x}, 0, {z}), scaled by {scale} and turned by {turn} radians about Y: {describe(program)}"
            for program, x, z, turn, scale in self.models
        )
        return "\n".join([head, *models])


def random_scene(rng: random.Random, objects: int, parts: range) -> Scene:
    """The models stand around a ring, so that none touches another and few are hidden."""
    radius, start = 0.5 + 0.18 * objects, rng.uniform(0, math.tau)
    models = []
    for place in range(objects):
        angle = start + math.tau * (place + rng.uniform(-0.08, 0.08)) / objects
        numbers = (
            radius * math.sin(angle),
            radius * math.cos(angle),
            rng.uniform(0, 3),
            rng.uniform(0.75, 1.1),
        )
        models.append(_Placed(random_program_with(rng, parts), *(round(each, 2) for each in numbers)))
    side = round(2 * radius + 1.4, 1)
    azimuth, elevation = math.radians(rng.uniform(10, 60)), math.radians(rng.uniform(25, 45))
    direction = math.sin(azimuth), math.tan(elevation), math.cos(azimuth)
    distance = side * rng.uniform(1.6, 1.9) * math.cos(elevation)
    eye = ", ".join(f"{distance * each:.1f}" for each in direction)
    background = _color(rng, lightness=rng.choice((0.12, 0.8, 0.9)))
    return Scene(background, _color(rng, lightness=rng.uniform(0.3, 0.55)), side, eye, models)


def _color(rng: random.Random, lightness: float) -> str:
    channels = colorsys.hls_to_rgb(rng.random(), lightness, rng.uniform(0.1, 0.4))
    return "#" + bytes(round(255 * channel) for channel in channels).hex()
