"""The solids that a part can be. Each is a three.js geometry in some orientation."""

import itertools
import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from towerforge.meshes.mesh import Floats

Profile = tuple[tuple[float, float], ...]
"""Radii and heights from 0 to 1, in the order that makes a lathe's faces point outwards."""


class Shape(NamedTuple):
    name: str
    geometry: Literal["Box", "Cylinder", "Cone", "Sphere", "Torus", "Lathe"]
    profile: Profile
    reversible: bool = False
    """Whether it is the same upside down."""


class Sides(NamedTuple):
    name: str
    number: int
    phase: float
    """The angle of the first corner, in multiples of π."""


class Direction(NamedTuple):
    name: str
    euler: tuple[float, float, float]
    """In multiples of π. It takes a geometry's +Y this way, and if that lies flat, its +Z upwards."""


def _solid(*outline: tuple[float, float]) -> Profile:
    return tuple(dict.fromkeys(((0, 0), *outline, (0, outline[-1][1]))))


def _tube(inner: float) -> Profile:
    return (inner, 0), (1, 0), (1, 1), (inner, 1), (inner, 0)


def _sphere(rings: int) -> Profile:
    return tuple(
        (math.sin(math.pi * i / rings), (1 - math.cos(math.pi * i / rings)) / 2) for i in range(rings + 1)
    )


SPHERE_RINGS, TORUS_SIDES = 6, 8
TORUS_TUBE = 0.2
"""The radius of a torus's tube, where its outer radius is 1."""
_TORUS = tuple(
    (1 - TORUS_TUBE * (1 - math.cos(angle)), (1 + math.sin(angle)) / 2)
    for angle in np.linspace(0, 2 * math.pi, TORUS_SIDES + 1)
)

SHAPES = (
    Shape("box", "Box", _solid((1, 0), (1, 1)), reversible=True),
    Shape("cylinder", "Cylinder", _solid((1, 0), (1, 1)), reversible=True),
    Shape("taper", "Cylinder", _solid((1, 0), (0.8, 1))),
    Shape("frustum", "Cylinder", _solid((1, 0), (0.6, 1))),
    Shape("funnel", "Cylinder", _solid((1, 0), (0.35, 1))),
    Shape("cone", "Cone", _solid((1, 0), (0, 1))),
    Shape("sphere", "Sphere", _sphere(SPHERE_RINGS), reversible=True),
    Shape("dome", "Lathe", _solid((1, 0), (0.87, 0.5), (0.5, 0.87), (0, 1))),
    Shape("torus", "Torus", _TORUS, reversible=True),
    Shape("tube", "Lathe", _tube(0.8), reversible=True),
    Shape("ring", "Lathe", _tube(0.55), reversible=True),
    Shape("bowl", "Lathe", _solid((0.6, 0), (1, 1), (0.88, 1), (0.55, 0.2))),
    Shape("barrel", "Lathe", _solid((0.75, 0), (1, 0.25), (1, 0.75), (0.75, 1)), reversible=True),
    Shape("crystal", "Lathe", _solid((0.55, 0), (1, 0.3), (0, 1))),
    Shape("bottle", "Lathe", _solid((1, 0), (1, 0.55), (0.35, 0.78), (0.35, 1))),
    Shape("spire", "Lathe", _solid((1, 0), (1, 0.65), (0, 1))),
    Shape("cup", "Lathe", _solid((1, 0), (1, 1), (0.82, 1), (0.82, 0.2))),
)
SIDES = (
    Sides("3", 3, 0),
    Sides("4", 4, 1 / 4),
    Sides("6z", 6, 0),
    Sides("6x", 6, 1 / 6),
    Sides("8", 8, 1 / 8),
    Sides("16", 16, 0),
)
DIRECTIONS = (
    Direction("up", (0, 0, 0)),
    Direction("down", (1, 0, 0)),
    Direction("+x", (-1 / 2, 0, -1 / 2)),
    Direction("-x", (-1 / 2, 0, 1 / 2)),
    Direction("+z", (-1 / 2, 0, 1)),
    Direction("-z", (-1 / 2, 0, 0)),
)
"""Opposites differ in the lowest bit of their index."""


class Templates(NamedTuple):
    """The triangles of every solid, fitted to the cube from 0 to 1."""

    triangles: Floats
    spans: NDArray[np.int32]
    """`[shape, sides, direction]`: its first triangle and the one past its last, or else 0 and 0."""


def rotation_of(euler: tuple[float, float, float]) -> NDArray[np.float64]:
    return Rotation.from_euler("XYZ", np.multiply(euler, math.pi)).as_matrix().round()


def revolved(shape: Shape, sides: Sides) -> NDArray[np.float64]:
    """The triangles that three.js makes for a radius and a height of 1, about the origin."""
    angles = math.pi * sides.phase + np.linspace(0, 2 * math.pi, sides.number + 1)[:, None]
    radii, heights = np.array(shape.profile).T
    grid = np.stack(
        np.broadcast_arrays(radii * np.sin(angles), heights - 0.5, radii * np.cos(angles)), axis=-1
    )
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    triangles = np.stack([a, b, d, c, d, b], axis=2).reshape(-1, 3, 3)
    edges = triangles[:, 1:] - triangles[:, :1]
    return triangles[np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1) > 1e-9]


def _exists(shape: Shape, sides: Sides, direction: Direction) -> bool:
    """No solid has two names."""
    if shape.reversible and direction.name not in ("up", "+x", "+z"):
        return False
    match shape.name, sides.number:
        case "box", number:
            return number == 4 and direction.name == "up"
        case "sphere", number:
            return number > 4 and direction.name == "up"
        case "torus", number:
            return number == 16
        case "cylinder", 3:
            # A gable roof.
            return direction.name != "up"
        case "cylinder", 4:
            return False
    return sides.number > 3


def _templates() -> Templates:
    solids, spans, count = [], np.zeros((len(SHAPES), len(SIDES), len(DIRECTIONS), 2), np.int32), 0
    rotations = [rotation_of(direction.euler) for direction in DIRECTIONS]
    for (i, shape), (j, sides) in itertools.product(enumerate(SHAPES), enumerate(SIDES)):
        upright = revolved(shape, sides)
        for k, direction in enumerate(DIRECTIONS):
            if _exists(shape, sides, direction):
                turned = upright @ rotations[k].T
                solids.append((turned - turned.min(axis=(0, 1))) / np.ptp(turned, axis=(0, 1)))
                spans[i, j, k] = count, count + len(turned)
                count += len(turned)
    return Templates(np.concatenate(solids).astype(np.float32), spans)


TEMPLATES = _templates()
EXISTS = TEMPLATES.spans[..., 1] > 0
"""`[shape, sides, direction]`."""
