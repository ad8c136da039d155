"""Writes a model's Three.js from a picture."""

import random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from towerforge import Client
from towerforge.meshes.mesh import lab_of
from towerforge_trainer.tasks.model.camera import Camera
from towerforge_trainer.tasks.model.language.meshing import mesh_of
from towerforge_trainer.tasks.model.language.printer import print_program
from towerforge_trainer.tasks.model.language.program import RED, Program, color_bytes
from towerforge_trainer.tasks.model.policy import ModelPolicy
from towerforge_trainer.tasks.model.search.answer import answer
from towerforge_trainer.tasks.model.search.comparison import staged

MIN_BUDGET, DEFAULT_BUDGET = 1, 192
# Parts whose colours are closer than this, in CIELAB, share a material.
_SAME_COLOR = 7


class Revision(NamedTuple):
    program: str
    part: str


class Written(NamedTuple):
    program: str
    view: str
    """The program, with the picture's camera."""
    similarity: float
    """Of its render to the picture, from 0 to 1."""
    renders: int
    parts: list[str]
    """The names of those that can be revised."""


def write_model(
    policy: ModelPolicy,
    picture: NDArray[np.uint8],
    client: Client,
    *,
    name: str,
    budget: int,
    seed: int,
    revision: Revision | None = None,
) -> Written:
    """`picture` is from `cut_out`."""
    best, renders = answer(policy, picture, client, budget, random.Random(seed))
    program = with_shared_colors(best.program.largest_first())
    view = staged(program, Camera.framing(mesh_of(program), program.header), name=name)
    return Written(print_program(program, name), view, best.similarity, renders, [])


def with_shared_colors(program: Program) -> Program:
    """A part takes the colour of an earlier one that is nearly the same."""
    parts, lab = program.parts.copy(), lab_of(color_bytes(program.parts))
    for index in range(len(parts)):
        first = (np.linalg.norm(lab - lab[index], axis=1) < _SAME_COLOR).argmax()
        parts[index, RED:], lab[index] = parts[first, RED:], lab[first]
    return program._replace(parts=parts)
