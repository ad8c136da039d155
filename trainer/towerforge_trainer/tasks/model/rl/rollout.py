"""Plays a batch. An episode is one step: a group of samples for one picture, and mutations of the best."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from towerforge.meshes.mesh import Floats, Mesh
from towerforge.models.program import (
    PART_COLUMNS,
    WIDTH,
    Program,
    Tokens,
    inverse_of,
    size_tokens,
)
from towerforge.settings.training import RlSettings
from towerforge.v1.replay_pb2 import Episode
from towerforge_trainer.algorithms.experience import Assessment, Experience
from towerforge_trainer.algorithms.sampling import generator_from
from towerforge_trainer.tasks.model.camera import Camera, random_view
from towerforge_trainer.tasks.model.pictures import Style, draw, picture_of
from towerforge_trainer.tasks.model.policy import TEMPERATURE, ModelPolicy, Programs
from towerforge_trainer.tasks.model.prompts import Prompt, revision_of, split
from towerforge_trainer.tasks.model.rl.augmentation import random_stretch, reflected
from towerforge_trainer.tasks.model.rl.scoring import scores_of, step_of
from towerforge_trainer.tasks.model.rl.targets import PictureTarget, Target, Targets, origin_of
from towerforge_trainer.tasks.model.search import picture_fitting, shape_fitting
from towerforge_trainer.tasks.model.supervised import chosen_tokens, inputs_of
from towerforge_trainer.training.reward_client import Usage
from towerforge_trainer.training.task import Rollout, RolloutRequest

_MUTATION_ROUNDS = 10
# What a part takes from a sample's reward, so that programs stay short.
_PART_COST = 0.003


class State(NamedTuple):
    name: str
    target: Target
    picture: Floats
    prompt: Program | None = None
    """A model's header is known, so it is given here, and learned by imitation."""
    render: Floats | None = None
    """Of the prompt's parts, in a revision."""
    symmetry: int = 0
    """That the target was put through before its picture was drawn."""
    retried: Episode | None = None


@dataclass(eq=False, kw_only=True)
class ModelRollout(Rollout):
    inputs: Tensor
    programs: Programs


def play(
    policy: ModelPolicy, request: RolloutRequest, targets: Targets, settings: RlSettings
) -> ModelRollout:
    rng, usage = request.rng, Usage()
    states = _states(request, targets)
    shown = [*states[1:], states[0]] if settings.shuffle_targets else states
    inputs = inputs_of(
        [each.picture for each in shown],
        [each.render for each in states],
        policy.device,
    )
    seen, prompts = policy.encoder(inputs), [each.prompt for each in states]
    groups = policy.sample(seen, settings.group_size, generator_from(rng), TEMPERATURE, prompts)

    upright = [
        [_for_the_target(each, state) for each in group] for state, group in zip(states, groups, strict=True)
    ]
    scores = scores_of(
        zip(upright, (state.target for state in states), strict=True), request.reward_client, usage
    )
    rewards = torch.tensor([[score.reward for score in group] for group in scores], device=policy.device)
    best = [
        (group[index], float(own[index]))
        for group, own, index in zip(upright, rewards, rewards.argmax(dim=1).tolist(), strict=True)
    ]

    mutations = np.random.default_rng(rng.getrandbits(63))
    mutants = [_mutated(state, *own, mutations) for state, own in zip(states, best, strict=True)]
    rescored = scores_of(
        (([mutant], state.target) for mutant, state in zip(mutants, states, strict=True)),
        request.reward_client,
        usage,
    )
    episodes, events = [], Counter[str]()
    for number, state, own, mutant, (score,) in zip(
        request.numbers, states, best, mutants, rescored, strict=False
    ):
        events["mutations_kept"] += (is_better := score.reward > own[1])
        retries = state.retried.retries + 1 if state.retried else 0
        step = step_of(mutant, score.reward) if is_better else step_of(*own)
        episodes.append(
            Episode(format=1, number=number, origin=origin_of(state.name), best=step, retries=retries)
        )

    programs = Programs.of(groups, policy.device)
    played, shaped = assess(policy, seen, programs), rewards - _PART_COST * programs.lengths
    given = [len(prompt.to_bytes()) if prompt else 0 for prompt in prompts]
    mask = chosen_tokens(given, played.log_likelihood.shape[-1], policy.device).expand_as(
        played.log_likelihood
    )
    metrics = {
        "reward": rewards.mean().item(),
        "best_reward": fmean(episode.best.reward for episode in episodes),
        "diversity": fmean(len({each.to_bytes() for each in group}) / len(group) for group in groups),
    }
    return ModelRollout(
        experience=Experience(played, shaped, torch.zeros_like(rewards), [-1] * len(states), mask),
        metrics=metrics,
        usage=usage,
        failures=Counter(score.error.kind for group in scores for score in group if score.error),
        events=events,
        episodes=episodes,
        inputs=inputs,
        programs=programs,
    )


def assess(policy: ModelPolicy, seen: Tensor, programs: Programs) -> Assessment:
    log_likelihood, entropy = policy.likelihoods(seen, programs, TEMPERATURE)
    return Assessment(log_likelihood, entropy.sum(dim=-1).mean(dim=-1), policy.value(seen))


def _states(request: RolloutRequest, targets: Targets) -> Sequence[State]:
    """A target that cannot be read gives way to the next."""
    retries = {
        targets.name_of[each.origin]: each for each in request.retries if each.origin in targets.name_of
    }
    names = [*retries, *map(targets.for_episode, request.numbers[len(retries) :])]
    loaded = targets.load(names, request.reward_client.client) or targets.any(request.reward_client.client)
    return [_state(name, target, retries.get(name), request.rng) for name, target in loaded.items()]


def _state(name: str, target: Target, retried: Episode | None, rng: random.Random) -> State:
    """A retry revises the best program so far."""
    best = retried and Program.from_bytes(retried.best.tokens)
    best = best if best and len(best.parts) > 1 else None
    if isinstance(target, PictureTarget):
        prompt, render = revision_of(best, rng) if best else (None, None)
        return State(name, target, picture_of(target.cutout), prompt, render, retried=retried)
    mesh = reflected(target.mesh, symmetry := rng.randrange(8))
    width, _, depth = _size_of(mesh)
    mesh = mesh._replace(triangles=mesh.triangles * random_stretch(width == depth, rng)).normalised()
    header = np.concatenate([random_view(rng), _size_of(mesh)])
    camera = Camera.framing(mesh, header)
    prompt, render = Program(header, np.empty((0, PART_COLUMNS), np.int64)), None
    if best:
        kept = split(best.reflected(symmetry), rng)[0]
        prompt, render = Prompt.of(kept._replace(header=header).repaired(), camera)
    picture = draw(mesh, camera, Style.random(rng), rng).picture
    return State(name, target, picture, prompt, render, symmetry, retried)


def _for_the_target(program: Program, state: State) -> Program:
    """Undoes the turn and the stretch that a model was shown with."""
    if isinstance(state.target, PictureTarget):
        return program
    turned = program.reflected(inverse_of(state.symmetry))
    turned.header[WIDTH:] = _size_of(state.target.mesh)
    return turned.repaired()


def _size_of(mesh: Mesh) -> Tokens:
    low, high = mesh.bounds()
    return size_tokens(high - low)


def _mutated(state: State, program: Program, reward: float, rng: np.random.Generator) -> Program:
    """From the best sample, or from the best in replay if that is known to be better."""
    if state.retried and state.retried.best.reward > reward:
        program = Program.from_bytes(state.retried.best.tokens)
    if isinstance(state.target, PictureTarget):
        small = picture_of(state.target.cutout, picture_fitting.SIDE)
        fit = picture_fitting.fitted(
            picture_fitting.Fit(program), small, _MUTATION_ROUNDS, rng, program.header
        )
        return fit.program.largest_first()
    return shape_fitting.fitted(program, state.target.mesh, _MUTATION_ROUNDS, rng)
