"""The design task."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import strategies
from tests.support.services import towerforge
from tests.support.training import run_in, summary_of, train
from towerforge.game import playtest
from towerforge.game.roads import shape_of_level
from towerforge.levels import parse_program, print_program
from towerforge.settings import load_settings
from towerforge_trainer.tasks.design.questions import LevelDraft


@pytest.mark.unit
@settings(max_examples=30)
@given(strategies.sizes, st.integers())
def test_any_answers_give_a_program(size, seed):
    drafting, rng = LevelDraft(size, 0.5).level(), random.Random(seed)
    question = next(drafting)
    with pytest.raises(StopIteration) as finished:  # noqa: PT012
        while True:
            question = drafting.send(rng.choice([0, rng.randrange(len(question.options))]))
    level = finished.value.value
    assert parse_program(print_program(level)) == level
    assert level.size == size and level.waves and {"spawn", "base"} <= {o.kind for o in level.objects}


@pytest.mark.slow
def test_the_reward_teaches_design_and_generate_uses_it(stack, client, store, tmp_path):
    recipe = [
        "training.board=8x8",
        "training.rl.steps=14",
        "training.rl.group_size=8",
        "training.rl.learning_rate=0.02",
    ]
    design = load_settings("design")
    train(run_in(tmp_path / "run", *recipe, "training.evaluation.levels=32", base=design), client, store)
    before, after = (
        measures["playable_and_distinct"] for measures in summary_of(tmp_path / "run")["held_out"].values()
    )
    assert after > before + 0.25
    assert "The road is cut or blocked" in (tmp_path / "run/report.html").read_text()

    arguments = ["--count=3", "--grid=9x8", "--theme=snow", "--json", "--server", stack.address_of("reward")]
    result = towerforge("generate", "--model", tmp_path / "run", "--out", tmp_path / "out", *arguments)
    assert result.returncode == 0, result.stderr
    levels = [
        parse_program((tmp_path / "out" / row["name"] / "level.js").read_text())
        for row in json.loads(result.stdout)
    ]
    assert len(set(map(shape_of_level, levels))) == 3
    assert all((level.size, level.theme) == ((9, 8), "snow") for level in levels)
    assert all(found.playable and abs(found.difficulty - 0.5) < 0.1 for found in map(playtest, levels))
