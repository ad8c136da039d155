"""Finds a program for one picture: samples from the policy, then revises the best in ever fewer copies."""

import random
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from towerforge import Client
from towerforge.meshes.mesh import Floats
from towerforge.models.program import Program
from towerforge_trainer.algorithms.sampling import generator_from
from towerforge_trainer.tasks.model.pictures import picture_of
from towerforge_trainer.tasks.model.policy import TEMPERATURE, ModelPolicy
from towerforge_trainer.tasks.model.prompts import Prompt, revision_of
from towerforge_trainer.tasks.model.search import picture_fitting
from towerforge_trainer.tasks.model.search.comparison import Attempt, Comparison
from towerforge_trainer.tasks.model.search.consensus import Consensus
from towerforge_trainer.tasks.model.search.picture_fitting import Fit
from towerforge_trainer.tasks.model.supervised import inputs_of

_MOST_SAMPLES = 512
_FIRST_ROUNDS, _MOST_ROUNDS = 3, 256
"""Of mutations before each render. They double as the number of programs halves."""
_CONSENSUS_WEIGHT = 0.5
# Samples count towards the consensus by how like the picture they are, at this temperature.
_CONSENSUS_TEMPERATURE = 0.05
_ONE_REVISED_OF = 4


def answer(
    policy: ModelPolicy,
    cutout: NDArray[np.uint8],
    client: Client,
    budget: int,
    rng: random.Random,
    prompts: Sequence[Prompt] = (),
) -> tuple[Attempt, int]:
    """The best attempt, and how many programs were rendered: at most `budget`.

    A budget of 1 gives the policy's first choice. With `prompts`, which have equally many parts, the answer
    is one of them with further parts.
    """
    picture, comparison = picture_of(cutout), Comparison(cutout, client)
    count, fixed = min((budget + 1) // 2, _MOST_SAMPLES), len(prompts[0].program.parts) if prompts else 0
    programs = sampled(policy, picture, prompts[:count] or [None], count, rng, TEMPERATURE * (budget > 1))
    if budget == 1:
        return comparison.attempts(programs, fixed)[0], 1

    small, mutations = picture_of(cutout, picture_fitting.SIDE), np.random.default_rng(rng.getrandbits(63))
    likely = np.median([program.header for program in programs], axis=0).astype(np.int64)
    fits, rounds, consensus = list(map(Fit, programs)), _FIRST_ROUNDS, None
    ranked: list[tuple[float, Attempt, Fit]] = []
    while fits:
        fits = [picture_fitting.fitted(fit, small, rounds, mutations, likely, fixed) for fit in fits]
        attempts = comparison.attempts([fit.program for fit in fits], fixed)
        similarities = np.array([attempt.similarity for attempt in attempts])
        consensus = consensus or Consensus(
            [fit.program for fit in fits], np.exp(similarities / _CONSENSUS_TEMPERATURE)
        )
        scores = similarities + _CONSENSUS_WEIGHT * np.array(
            [consensus.agreement(fit.program) for fit in fits]
        )
        ranked = sorted([*ranked, *zip(scores, attempts, fits, strict=True)], key=lambda each: -each[0])

        count, rounds = min((len(fits) + 1) // 2, budget - comparison.renders), min(2 * rounds, _MOST_ROUNDS)
        fits = [fit for _, _, fit in ranked[:count]]
        if leaders := [
            fit for fit in fits[: count // _ONE_REVISED_OF] if len(fit.program.parts) > 1 and not fixed
        ]:
            revisions = [revision_of(fit.program, rng) for fit in leaders]
            revised = sampled(policy, picture, revisions, len(leaders), rng)
            fits[-len(leaders) :] = [
                fit._replace(program=own) for fit, own in zip(leaders, revised, strict=True)
            ]
    return ranked[0][1], comparison.renders


@torch.no_grad()
def sampled(
    policy: ModelPolicy,
    picture: Floats,
    prompts: Sequence[Prompt | None],
    count: int,
    rng: random.Random,
    temperature: float = TEMPERATURE,
) -> list[Program]:
    """Each prompt gets an equal share of `count`."""
    renders = [prompt and prompt.render for prompt in prompts]
    seen = policy.encoder(inputs_of([picture] * len(prompts), renders, policy.device))
    groups = policy.sample(
        seen,
        count // len(prompts),
        generator_from(rng),
        temperature,
        [prompt and prompt.program for prompt in prompts],
    )
    return [program for group in groups for program in group]
