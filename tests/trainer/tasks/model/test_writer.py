"""The shipped policy with its search, on models that it was not trained on."""

from statistics import fmean

import pytest
from PIL import Image

from towerforge_trainer.tasks.model.cutout import cut_out
from towerforge_trainer.tasks.model.rl import game_models
from towerforge_trainer.tasks.model.weights import SHIPPED, load_policy
from towerforge_trainer.tasks.model.writer import write_model

TARGETS = [game_models.NAMES[number] for number in (0, 13, 26, 27, 39)]


@pytest.fixture(scope="module")
def write(client):
    policy, renders = load_policy(), client.render(list(map(game_models.program_of, TARGETS)))
    cutouts = [cut_out(Image.fromarray(render.pixels)) for render in renders]
    return lambda index, budget, seed=0: write_model(
        policy, cutouts[index], client, name="model", budget=budget, seed=seed
    )


def test_answers_are_like_their_targets_and_search_makes_them_more_like_the_picture(write, client):
    first, searched = ([write(index, budget) for index in range(len(TARGETS))] for budget in (1, 24))
    groups = (
        ([each.program], game_models.program_of(name)) for each, name in zip(searched, TARGETS, strict=True)
    )
    terms = [score.terms for (score,) in client.score_groups(groups, preset="model")]
    assert (
        fmean(each["shape"] for each in terms) > 0.85 and fmean(each["surface_color"] for each in terms) < 15
    )
    assert fmean(each.similarity for each in searched) > fmean(each.similarity for each in first) + 0.02


@pytest.mark.parametrize("budget", [1, 2, 7])
def test_the_budget_is_spent_and_a_seed_repeats_its_answer(write, budget):
    written = write(0, budget)
    assert written.renders == budget and written == write(0, budget)
    assert (write(0, budget, seed=1).program == written.program) == (budget == 1)


@pytest.mark.unit
def test_the_shipped_policy_is_under_25_mb():
    assert 0 < sum(file.stat().st_size for file in SHIPPED.rglob("*.safetensors")) < 25e6
