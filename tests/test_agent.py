import itertools
import math
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.support import strategies
from towerforge.levels import Level, apply_edits, generate_level
from towerforge.settings.training import Model, Training
from towerforge_trainer.copying import decisions
from towerforge_trainer.copying.actions import HEADS, OFFERED, choices_of, edits_for
from towerforge_trainer.copying.environment import Environment
from towerforge_trainer.copying.episode import Attempt, Episode
from towerforge_trainer.copying.observation import observe
from towerforge_trainer.copying.policy import Policy
from towerforge_trainer.learning import grpo, levels
from towerforge_trainer.runs.progress import Curve

CPU = torch.device("cpu")


@given(strategies.sizes.flatmap(lambda size: st.tuples(strategies.levels(size), strategies.levels(size))))
def test_one_action_can_reach_any_board(pair):
    before, after = pair
    reached = apply_edits(before, edits_for(choices_of(before), choices_of(after), before.size[0]))
    assert (reached.terrain, reached.objects) == (after.terrain, after.objects)


def noise(seed):
    return np.random.default_rng(seed).integers(0, 256, (48, 48, 3), np.uint8)


def episode(size=(8, 8), target=0, frame=1, code=0, reward=0.5):
    level = generate_level(code, size)
    started = Episode.begin(noise(target), Level.empty(size), noise(9))
    return started.then(Attempt(level, choices_of(level), noise(frame), reward))


@pytest.fixture(scope="module")
def policy():
    torch.manual_seed(0)
    return Policy(Model()).requires_grad_(False)


@pytest.mark.parametrize("change", [{"target": 5}, {"frame": 5}, {"code": 5}, {"reward": -0.5}])
def test_the_policy_sees_target_render_code_and_reward(policy, change):
    usual, changed = policy(observe([episode(), episode(**change)], CPU))
    assert (usual - changed).abs().max() > 1e-4


def test_boards_of_different_sizes_share_a_batch(policy):
    small, large = Episode.begin(noise(0), Level.empty((6, 7)), noise(1)), episode((20, 9))
    mixed = policy(observe([small, large], CPU))
    assert torch.allclose(mixed[0, :42].exp(), policy(observe([small], CPU))[0].exp(), atol=1e-5)
    assert torch.allclose(mixed[1].exp(), policy(observe([large], CPU))[0].exp(), atol=1e-5)


def test_sampling_likelihood_and_entropy_describe_one_distribution():
    generator = torch.Generator().manual_seed(0)
    log_probs = (
        torch.randn(1, 1, *OFFERED.shape, generator=generator).masked_fill(~OFFERED, -1e4).log_softmax(-1)
    )
    cell = torch.ones(1, 1, dtype=torch.bool)
    towers = [HEADS["object"].index(kind) for kind in ("cannon", "archer", "mage")]
    every = [
        a for a in itertools.product(*(range(len(o)) for o in HEADS.values())) if a[1] in towers or not a[2]
    ]
    odds = decisions.log_likelihood(log_probs, torch.tensor(every)[None, :, None], cell)[0].exp()
    assert odds.sum() == pytest.approx(1, abs=1e-5)
    assert decisions.entropy(log_probs, cell).item() == pytest.approx(
        -(odds * odds.log()).sum().item(), abs=1e-4
    )

    drawn = Counter(map(tuple, decisions.sample(log_probs, 20_000, generator)[0, :, 0].tolist()))
    assert set(drawn) <= set(every)
    assert [drawn[action] / 20_000 for action in every] == pytest.approx(odds.tolist(), abs=0.01)


def test_the_objective_is_its_formula():
    generator = torch.Generator().manual_seed(1)
    log_probs = (
        torch.randn(3, 5, *OFFERED.shape, generator=generator).masked_fill(~OFFERED, -1e4).log_softmax(-1)
    )
    actions, rewards = decisions.sample(log_probs, 4, generator), torch.rand(3, 4, generator=generator)
    total = 0
    for state, sample, cell, head in itertools.product(range(3), range(4), range(5), range(3)):
        advantage = (rewards[state, sample] - rewards[state].mean()) / (rewards[state].std() + 1e-3)
        if head < 2 or HEADS["object"][actions[state, sample, cell, 1]] in ("cannon", "archer", "mage"):
            total += advantage * log_probs[state, cell, head, actions[state, sample, cell, head]]
    loss, _ = grpo.objective(log_probs, torch.ones(3, 5, dtype=torch.bool), actions, rewards, entropy_bonus=0)
    assert loss.item() == pytest.approx(-total.item() / 12, abs=1e-4)


def test_rl_targets_reach_the_reward_as_pixels(client, monkeypatch):
    sent, streams = [], client._connection.streams
    environment = Environment(client, Level.empty(), 64)
    truth = generate_level(0)
    start = environment.begin(environment.photograph([truth])[0])

    def spy(method, requests):
        sent.extend(requests)
        return streams(method, sent)

    monkeypatch.setattr(client._connection, "streams", spy)
    actions = torch.tensor(np.stack([choices_of(truth), start.start.choices, choices_of(truth)]))[None]
    assert [a.reward for a in environment.try_actions([start], actions)[0]] == pytest.approx(
        [1, 0, 1], abs=1e-5
    )
    (request,) = sent
    assert (request.target.WhichOneof("content"), request.baseline.WhichOneof("content")) == (
        "picture",
        "picture",
    )
    assert len(request.candidates) == environment.renders == 2


def test_held_out_levels_are_never_trained_on():
    settings = Training()
    held_out = set(levels.held_out(settings))
    assert len(held_out) == 256
    assert not held_out & {*levels.labelled(settings), *levels.unlabelled(settings, range(5000))}


def test_a_curve_stays_short_and_keeps_its_means():
    curve = Curve()
    for step in range(1, 3009):
        curve.add({"step": step})
    points = curve.points("step")
    assert len(points) <= 100
    assert points[-1][0] == 3008
    assert all(math.isclose(mean, end - (curve.stride - 1) / 2) for end, mean in points)
