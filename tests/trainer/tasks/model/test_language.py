"""The grammar, and that a program's text draws the triangles that training takes it to."""

import itertools
import random

import numpy as np
import pytest
import torch
from scipy.spatial import KDTree

from towerforge.levels.kit import KIT
from towerforge.models.generator import random_program
from towerforge.models.meshing import mesh_of
from towerforge.models.printer import print_program
from towerforge.models.program import MAX_PARTS, REPEAT, REPEATS, Program, inverse_of
from towerforge.models.shapes import EXISTS, SHAPES
from towerforge.settings.training import ModelSettings
from towerforge_trainer.tasks.model.policy import ModelPolicy, Programs
from towerforge_trainer.tasks.model.revision.source import Source
from towerforge_trainer.tasks.model.rl.augmentation import reflected

HEADER = np.array([0, 0, 0, 40, 48, 40])
SOLIDS = np.argwhere(EXISTS)


def part(solid, repeat):
    return [*solid, repeat, 5, 41, 17 + 10 * (REPEATS[repeat][0] > 1), 31, 29, 47, 40, 20, 10]


def distance(one, other):
    """From the corners of one to those of the other, which may have more."""
    return KDTree(other.reshape(-1, 3)).query(one.reshape(-1, 3))[0].max()


def area(triangles):
    return np.linalg.norm(np.cross(*(triangles[:, 1:] - triangles[:, :1]).swapaxes(0, 1)), axis=1).sum()


@pytest.fixture(scope="module")
def untrained():
    torch.manual_seed(0)
    policy = ModelPolicy(ModelSettings(width=32, layers=1), KIT)
    with torch.no_grad():
        policy.part.readout.normal_(0, 0.2)
        return policy, policy.encoder(torch.rand(1, 64, 64, 8))


def test_every_solid_and_repeat_is_drawn_as_it_is_meshed(client):
    repeats = itertools.cycle(range(len(REPEATS)))
    programs = [Program(HEADER, np.array([part(solid, next(repeats))])) for solid in SOLIDS]
    renders = client.render(list(map(print_program, programs)), size=16, outputs=["mesh"])
    for program, render in zip(programs, renders, strict=True):
        expected = mesh_of(program)
        assert distance(render.mesh.triangles - (0, 0.5, 0), expected.triangles) < 0.004, program
        assert area(render.mesh.triangles) == pytest.approx(area(expected.triangles), rel=0.03), program
        assert (render.mesh.colors == expected.colors[0]).all()


def test_every_sample_of_an_untrained_policy_follows_the_grammar_and_draws(untrained, client):
    policy, seen = untrained
    (programs,) = policy.sample(seen, 48, torch.Generator().manual_seed(0))
    assert all(each.repaired().to_bytes() == each.to_bytes() for each in programs)
    texts = list(map(print_program, programs))
    for program, text, render in zip(programs, texts, client.render(texts, size=32), strict=True):
        assert np.ptp(render.pixels, axis=(0, 1)).any() and len(Source(text).parts) == len(program.parts)


@pytest.mark.unit
def test_a_prompt_is_continued_with_the_likelihoods_that_training_computes(untrained):
    policy, seen = untrained
    prompt = random_program(random.Random(0))
    (programs,) = policy.sample(seen, 300, torch.Generator().manual_seed(0), prompts=[prompt])
    assert all(each.to_bytes().startswith(prompt.to_bytes()) for each in programs)
    assert min(len(each.parts) for each in programs) == len(prompt.parts) + 1

    # The mean log-likelihood of a distribution's own samples is minus its entropy.
    log_likelihood, entropy = policy.likelihoods(seen, Programs.of([programs], policy.device))
    written = slice(len(prompt.to_bytes()) + 1, None)
    assert -log_likelihood[..., written].sum().item() == pytest.approx(
        entropy[..., written].sum().item(), rel=0.01
    )


@pytest.mark.unit
def test_generated_programs_can_be_written_by_the_policy(untrained):
    policy, seen = untrained
    programs = [random_program(random.Random(seed)) for seed in range(200)]
    assert policy.likelihoods(seen, Programs.of([programs], policy.device)).log_likelihood.min() > -100
    assert {shape for each in programs for shape in each.parts[:, 0]} == set(range(len(SHAPES)))


@pytest.mark.unit
@pytest.mark.parametrize("symmetry", range(8))
def test_a_reflected_program_has_the_reflected_mesh(symmetry):
    for seed in range(30):
        program = random_program(random.Random(seed))
        if all(REPEATS[repeat][2] == 1 for repeat in program.parts[:, REPEAT]):
            turned = program.reflected(symmetry)
            assert distance(mesh_of(turned).triangles, reflected(mesh_of(program), symmetry).triangles) < 1e-4
            assert turned.reflected(inverse_of(symmetry)).to_bytes() == program.to_bytes()


@pytest.mark.unit
def test_the_longest_program_is_under_10000_characters():
    def length(parts):
        return len(print_program(Program(HEADER, np.array(parts)), "n" * 100))

    options = (part(solid, repeat) for solid in SOLIDS for repeat in (3, 6, len(REPEATS) - 1))
    longest = max(options, key=lambda each: length([each]))
    assert length([[*longest[:-1], 3 * blue] for blue in range(MAX_PARTS)]) < 10_000
