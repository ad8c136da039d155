"""Makes many examples from one target and its best program, by changing both alike."""

import random

import numpy as np

from towerforge.meshes.mesh import Floats, Mesh
from towerforge.models.program import RED, STEPS, WIDTH, Program, size_tokens
from towerforge_trainer.tasks.model.camera import random_view


def reflected(mesh: Mesh, symmetry: int) -> Mesh:
    """As `Program.reflected`."""
    mirrored = mesh.triangles * np.array([1 - 2 * (symmetry & 1), 1, 1 - (symmetry & 2)], np.float32)
    return mesh._replace(triangles=np.ascontiguousarray(mirrored[..., ::-1]) if symmetry & 4 else mirrored)


def random_stretch(is_square: bool, rng: random.Random) -> Floats:
    """A factor for each axis. A program's parts are shares of its bounding box, so they need no change."""
    return np.array(
        [1, rng.lognormvariate(0, 0.25), rng.lognormvariate(0, 0.2 * (not is_square))], np.float32
    )


def varied(mesh: Mesh, program: Program, rng: random.Random) -> tuple[Mesh, Program]:
    """Turned or mirrored, stretched and recoloured, with a new view."""
    symmetry = rng.randrange(8)
    mesh, program = reflected(mesh, symmetry), program.reflected(symmetry)
    stretch = random_stretch(program.is_square, rng)
    channels = rng.sample(range(3), 3) if rng.random() < 0.6 else [0, 1, 2]
    contrast, brightness = rng.uniform(0.9, 2.4), rng.uniform(0.7, 1.05)

    def recolored(colors: np.typing.NDArray[np.integer], full: int) -> np.typing.NDArray[np.float64]:
        return np.rint(full * np.minimum(brightness * (colors[:, channels] / full) ** contrast, 1))

    mesh = Mesh(mesh.triangles * stretch, recolored(mesh.colors, 255).astype(np.uint8)).normalised()
    program.parts[:, RED:] = recolored(program.parts[:, RED:], STEPS)
    program.header[:WIDTH], program.header[WIDTH:] = random_view(rng), size_tokens(program.size * stretch)
    return mesh, program.largest_first()
