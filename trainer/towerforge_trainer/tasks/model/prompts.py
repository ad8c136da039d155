"""What the policy is given when it revises: the parts that stay, and their render."""

import random
from typing import NamedTuple, Self

import numpy as np

from towerforge.meshes.mesh import Floats
from towerforge.models.meshing import mesh_of
from towerforge.models.program import Program
from towerforge_trainer.tasks.model.camera import Camera
from towerforge_trainer.tasks.model.pictures import Style, draw


class Prompt(NamedTuple):
    program: Program
    render: Floats

    @classmethod
    def of(cls, kept: Program, camera: Camera) -> Self:
        """`camera` frames the whole object, so the render lines up with the picture."""
        return cls(kept, draw(mesh_of(kept), camera, Style(), random.Random(0)).picture)


def split(program: Program, rng: random.Random) -> tuple[Program, Program]:
    """The parts to keep, and the one or two to write again. There must be two or more."""
    count, parts = len(program.parts), program.largest_first().parts
    is_removed = np.isin(range(count), rng.sample(range(count), min(rng.choice((1, 1, 2)), count - 1)))
    return program._replace(parts=parts[~is_removed]), program._replace(parts=parts[is_removed])


def revision_of(program: Program, rng: random.Random) -> Prompt:
    return Prompt.of(split(program, rng)[0], Camera.framing(mesh_of(program), program.header))
