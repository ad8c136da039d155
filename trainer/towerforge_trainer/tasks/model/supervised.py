"""Learning from pictures with their programs: generated ones, or the best that RL has found."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from towerforge.meshes.mesh import Floats, Mesh
from towerforge.models.generator import random_program
from towerforge.models.meshing import mesh_of
from towerforge.models.program import HEADER_COLUMNS, RED, WIDTH, Program
from towerforge_trainer.tasks.model.camera import Camera, random_view
from towerforge_trainer.tasks.model.pictures import POINTS_SIDE, Style, draw
from towerforge_trainer.tasks.model.policy import ModelPolicy, Programs
from towerforge_trainer.tasks.model.prompts import Prompt, split

_REVISION_SHARE = 0.15
_HEADER_WEIGHT, _COLOR_WEIGHT, _POINTS_WEIGHT = 3, 0.3, 100
# Parts come largest first, and the later ones matter less to the shape.
_WEIGHT_FALL = 0.1


class Example(NamedTuple):
    picture: Floats
    program: Program
    given: int = 0
    """In a revision, how many of the tokens are its prompt."""
    render: Floats | None = None
    """Of the prompt."""
    points: Floats | None = None
    """Where in the model each pixel is, if that is known."""


def generated_example(rng: random.Random) -> Example:
    program = random_program(rng)
    program.header[:WIDTH] = random_view(rng)
    return example_of(program, rng)


def example_of(program: Program, rng: random.Random, target: Mesh | None = None) -> Example:
    """With a picture of the target, or else of the program itself, from the program's view."""
    mesh = target or mesh_of(program)
    camera = Camera.framing(mesh, program.header)
    picture, points = draw(mesh, camera, Style.random(rng), rng)
    example = Example(picture, program, points=points)
    if len(program.parts) < 2 or rng.random() > _REVISION_SHARE:
        return example
    kept, removed = split(program, rng)
    revised = program._replace(parts=np.concatenate([kept.parts, removed.parts]))
    return example._replace(
        program=revised, given=len(kept.to_bytes()), render=Prompt.of(kept, camera).render
    )


def inputs_of(pictures: Sequence[Floats], renders: Sequence[Floats | None], device: torch.device) -> Tensor:
    """For the encoder."""
    pairs = zip(pictures, renders, strict=True)
    stacked = [
        np.dstack([picture, np.zeros_like(picture) if render is None else render])
        for picture, render in pairs
    ]
    return torch.from_numpy(np.stack(stacked)).to(device)


def chosen_tokens(given: Sequence[int], tokens: int, device: torch.device) -> Tensor:
    """`[picture, 1, token]`: False for the tokens that were given."""
    return torch.arange(tokens, device=device) >= torch.tensor(given, device=device)[:, None, None]


def loss_on(policy: ModelPolicy, examples: Sequence[Example]) -> Tensor:
    pictures, programs, given, renders, points = zip(*examples, strict=True)
    device = policy.device
    seen = policy.encoder(inputs_of(pictures, renders, device))
    batch = Programs.of([[program] for program in programs], device)
    log_likelihood = policy.likelihoods(seen, batch).log_likelihood

    by_part = (
        torch.ones(batch.parts.shape[2:]) / (1 + _WEIGHT_FALL * torch.arange(batch.parts.shape[2]))[:, None]
    )
    by_part[:, RED:] *= _COLOR_WEIGHT
    weights = torch.cat([torch.full((HEADER_COLUMNS,), _HEADER_WEIGHT), by_part.flatten()]).to(device)
    loss = -(log_likelihood * weights * chosen_tokens(given, len(weights), device)).sum(dim=-1).mean()

    unknown = np.full((POINTS_SIDE, POINTS_SIDE, 3), np.nan, np.float32)
    truth = torch.from_numpy(np.stack([unknown if each is None else each for each in points])).to(device)
    errors = (policy.encoder.points(seen) - truth.nan_to_num()).abs() * (known := ~truth.isnan())
    return loss + _POINTS_WEIGHT * errors.sum() / known.sum().clamp(min=1)
