"""Writes a model's Three.js from a picture, or one part of a model anew."""

import random
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from towerforge import Client, Pose
from towerforge.errors import InputError
from towerforge.meshes.mesh import lab_of
from towerforge.models.meshing import mesh_of
from towerforge.models.printer import print_parts, print_program
from towerforge.models.program import RED, Program, color_bytes
from towerforge_trainer.tasks.model.camera import Camera
from towerforge_trainer.tasks.model.pictures import picture_of
from towerforge_trainer.tasks.model.policy import ModelPolicy
from towerforge_trainer.tasks.model.revision.context import Context
from towerforge_trainer.tasks.model.revision.source import Source
from towerforge_trainer.tasks.model.search.answer import answer, sampled

MIN_BUDGET, DEFAULT_BUDGET = 1, 128
# Parts whose colours are closer than this, in CIELAB, share a material.
_SAME_COLOR = 7
_PROMPTS = 8


class Revision(NamedTuple):
    program: str
    part: str


class Written(NamedTuple):
    program: str
    view: Pose
    """The picture's camera."""
    similarity: float
    """Of its render to the picture, from 0 to 1."""
    renders: int

    @property
    def parts(self) -> list[str]:
        """The names of those that can be revised."""
        return Source(self.program).parts


def write_model(
    policy: ModelPolicy, cutout: NDArray[np.uint8], client: Client, *, name: str, budget: int, seed: int
) -> Written:
    best, renders = answer(policy, cutout, client, budget, random.Random(seed))
    program = _with_shared_colors(best.program.largest_first())
    return Written(print_program(program, name), _view(program, np.zeros(3), 1), best.similarity, renders)


def revise_model(
    policy: ModelPolicy,
    cutout: NDArray[np.uint8],
    client: Client,
    revision: Revision,
    *,
    budget: int,
    seed: int,
) -> Written:
    """Raises ProgramError if the user's program fails."""
    rng, source, part = random.Random(seed), Source(revision.program), revision.part
    context = Context.of(source, revision.program, part, client)
    if not len(context.kept.triangles):
        raise InputError(f"{part} is the whole model; to write all of it anew, give only the picture")
    guesses = sampled(policy, picture_of(cutout), [None], _PROMPTS, rng)
    prompts = context.prompts([each.header for each in guesses], np.random.default_rng(rng.getrandbits(63)))
    best, renders = answer(policy, cutout, client, budget, rng, prompts)

    program = _with_shared_colors(best.program)
    new = range(len(prompts[0].program.parts), len(program.parts))
    blocks = [
        "\n".join(context.statements(program, part)),
        *print_parts(program, new, part, set(source.taken)),
    ]
    view = _view(program, *context.placement(program))
    return Written(source.replaced(part, list(filter(None, blocks))), view, best.similarity, renders)


def _view(program: Program, origin: ArrayLike, scale: float) -> Pose:
    middle = np.add(origin, (0, scale * program.size[1] / 2, 0))
    return Camera.framing(mesh_of(program), program.header).pose(middle, scale)


def _with_shared_colors(program: Program) -> Program:
    """A part takes the colour of an earlier one that is nearly the same."""
    parts, lab = program.parts.copy(), lab_of(color_bytes(program.parts))
    for index in range(len(parts)):
        first = (np.linalg.norm(lab - lab[index], axis=1) < _SAME_COLOR).argmax()
        parts[index, RED:], lab[index] = parts[first, RED:], lab[first]
    return program._replace(parts=parts)
