"""Prints a program as plain Three.js."""

import json
import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from towerforge.models import names
from towerforge.models.program import (
    DIRECTION,
    LOW,
    RED,
    REPEAT,
    REPEATS,
    SHAPE,
    SIDES,
    STEPS,
    Y0,
    Program,
    color_bytes,
)
from towerforge.models.shapes import (
    DIRECTIONS,
    SHAPES,
    SPHERE_RINGS,
    TORUS_SIDES,
    TORUS_TUBE,
    Shape,
    Sides,
    revolved,
    rotation_of,
)
from towerforge.models.shapes import SIDES as SIDES_OPTIONS

Doubles = np.typing.NDArray[np.float64]

_MAX_NAME = 100
# Two faces in one plane would flicker, so the smaller part's stands out by this.
_LIFT = 0.002
# three.js lays a torus around Z, and all else around Y.
_TORUS_EULERS = {"up": (1 / 2, 0, 0), "+x": (0, 1 / 2, 0), "+z": (0, 0, 0)}


class _Pose(NamedTuple):
    euler: tuple[float, float, float]
    rotation: Doubles
    extent: Doubles
    """Of the geometry with a radius and a height of 1."""
    middle: Doubles


def print_program(program: Program, name: str = "model") -> str:
    """A module that exports the model. It stands on the origin, and its longest side is about 1."""
    head = f"const model = new THREE.Group();\nmodel.name = {json.dumps(name[:_MAX_NAME])};"
    blocks = print_parts(program, range(len(program.parts)), "model", {"model"})
    return "\n\n".join(['import * as THREE from "three";', head, *blocks, "export default model;\n"])


def print_parts(program: Program, chosen: Iterable[int], parent: str, taken: set[str]) -> list[str]:
    """Blocks of statements that add those parts to `parent`, from the ground up, with names not `taken`."""
    order, bounds = sorted(chosen, key=lambda index: program.parts[index, Y0]), bounds_of(program)
    colors = {index: color_bytes(program.parts[index]).tobytes() for index in order}
    materials = {
        color: names.unused(names.color_name(color), taken) for color in dict.fromkeys(colors.values())
    }
    declared = (
        f'const {name} = new THREE.MeshStandardMaterial({{ color: "#{color.hex()}", flatShading: true }});'
        for color, name in materials.items()
    )
    blocks = ["\n".join(declared)]
    for index in order:
        name = names.unused(names.part_name(program, index), taken)
        blocks.append("\n".join(_part(program, index, bounds[index], name, materials[colors[index]], parent)))
    return blocks


def number(value: float) -> str:
    return f"{round(value, 3) + 0.0:g}"


def bounds_of(program: Program) -> Doubles:
    """`[part, end, axis]`."""
    steps = np.stack([program.parts[:, LOW], program.parts[:, np.add(LOW, 1)]], axis=1)
    overlaps = ((steps[:, None, 0] < steps[None, :, 1]) & (steps[:, None, 1] > steps[None, :, 0])).all(axis=2)
    differs = (program.parts[:, None, RED:] != program.parts[None, :, RED:]).any(axis=2)
    covered = np.tril(overlaps & differs)[..., None, None] & (steps[:, None] == steps[None])
    return (steps / STEPS - (0.5, 0, 0.5)) * program.size + covered.sum(axis=1) * [[-_LIFT], [_LIFT]]


def _part(
    program: Program, index: int, bounds: Doubles, name: str, material: str, parent: str
) -> Iterator[str]:
    part = program.parts[index]
    shape, sides, pose = (
        SHAPES[part[SHAPE]],
        SIDES_OPTIONS[part[SIDES]],
        _pose(*part[[SHAPE, SIDES, DIRECTION]]),
    )
    stretch = (bounds[1] - bounds[0]) @ np.abs(pose.rotation) / pose.extent
    x, y, z = (bounds.mean(axis=0) - pose.rotation @ (pose.middle * stretch)).tolist()
    geometry, scale = _geometry(shape, sides, *stretch.tolist())
    along_x, along_z, around = REPEATS[part[REPEAT]]
    position, euler = [number(x), number(y), number(z)], [_angle(each) for each in pose.euler]

    loops, body = [], []
    for axis, variable, first, copies in ((0, "x", x, along_x), (2, "z", z, along_z)):
        if copies > 1:
            places = ", ".join(map(number, np.linspace(-first, first, copies).tolist()))
            loops.append(f"for (const {variable} of [{places}]) {{")
            position[axis] = variable
    if around > 1:
        loops.append(f"for (let i = 0; i < {around}; i++) {{")
        body.append(f"const angle = (i * 2 * Math.PI) / {around};")
        position[0], position[2] = f"{number(z)} * Math.sin(angle)", f"{number(z)} * Math.cos(angle)"
        euler = [euler[0], f"angle + {euler[1]}".removesuffix(" + 0"), euler[2], *['"YXZ"'] * any(pose.euler)]

    group = names.plural(name) if loops else parent
    body += [f"const {name} = new THREE.Mesh(new THREE.{geometry}, {material});", f'{name}.name = "{name}";']
    settings = ("position", position, "0"), ("rotation", euler, "0"), ("scale", [*map(number, scale)], "1")
    body += (
        f"{name}.{key}.set({', '.join(values)});" for key, values, usual in settings if set(values) != {usual}
    )
    if loops:
        yield f'const {group} = new THREE.Group();\n{group}.name = "{group}";'
    yield from ("  " * depth + loop for depth, loop in enumerate(loops))
    yield from ("  " * len(loops) + line for line in [*body, f"{group}.add({name});"])
    yield from ("  " * depth + "}" for depth in reversed(range(len(loops))))
    if loops:
        yield f"{parent}.add({group});"


def _geometry(shape: Shape, sides: Sides, x: float, y: float, z: float) -> tuple[str, tuple[float, ...]]:
    """Its constructor and its scale, from how far the geometry of radius and height 1 is stretched."""
    radius, height = max(x, z), _size(y)
    scale, start = (x / radius, 1.0, z / radius), f", {_angle(sides.phase)}" * bool(sides.phase)
    rest = f"{height}, {sides.number}{start and ', 1, false'}{start}"
    match shape.geometry:
        case "Box":
            arguments, scale = f"{_size(x * math.sqrt(2))}, {height}, {_size(z * math.sqrt(2))}", (1, 1, 1)
        case "Cylinder":
            arguments = f"{_size(radius * shape.profile[2][0])}, {_size(radius)}, {rest}"
        case "Cone":
            arguments = f"{_size(radius)}, {rest}"
        case "Sphere":
            # A sphere's first corner is a quarter turn behind that of the others.
            phase = (sides.phase + 1 / 2) % (2 / sides.number)
            turned = f", {_angle(phase)}" if 0.01 < phase < 2 / sides.number - 0.01 else ""
            arguments = f"{_size(radius)}, {sides.number}, {SPHERE_RINGS}{turned}"
            scale = x / radius, y / (2 * radius), z / radius
        case "Torus":
            radius = max(x, y)
            tube = radius * TORUS_TUBE
            arguments = f"{_size(radius - tube)}, {_size(tube)}, {TORUS_SIDES}, {sides.number}"
            scale = x / radius, y / radius, z / (2 * tube)
        case "Lathe":
            points = (
                f"new THREE.Vector2({number(r * radius)}, {number((h - 0.5) * y)})" for r, h in shape.profile
            )
            arguments = f"[{', '.join(points)}], {sides.number}{start}"
    return f"{shape.geometry}Geometry({arguments})", scale


@cache
def _pose(shape: int, sides: int, direction: int) -> _Pose:
    corners, euler = revolved(SHAPES[shape], SIDES_OPTIONS[sides]).reshape(-1, 3), DIRECTIONS[direction].euler
    if SHAPES[shape].geometry == "Torus":
        corners, euler = corners[:, [0, 2, 1]], _TORUS_EULERS[DIRECTIONS[direction].name]
    return _Pose(
        euler, rotation_of(euler), np.ptp(corners, axis=0), (corners.min(axis=0) + corners.max(axis=0)) / 2
    )


def _size(value: float) -> str:
    return number(max(value, 0.001))


@cache
def _angle(half_turns: float) -> str:
    """Every angle here is 0, or π over a whole number."""
    fraction = Fraction(half_turns).limit_denominator(16)
    return f"{'-' * (fraction < 0)}Math.PI / {fraction.denominator}".removesuffix(" / 1") if fraction else "0"
