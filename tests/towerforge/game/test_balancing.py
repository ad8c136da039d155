"""Repairing and balancing levels."""

import random
from dataclasses import replace

import pytest

from tests.support.levels import CROSSING, FOREST, RIVER, board, lane
from towerforge import TowerforgeError
from towerforge.game import balance, playtest, replay
from towerforge.levels import (
    Level,
    Placement,
    Route,
    SetTerrain,
    apply_edits,
    edits_between,
    generate_level,
)


@pytest.mark.unit
def test_balance_changes_only_what_it_must():
    assert balance(RIVER, playtest(RIVER).difficulty).level == RIVER
    balanced = balance(apply_edits(RIVER, [SetTerrain(5, 6, "water")]), 0.8)
    assert [type(edit).__name__ for edit in edits_between(RIVER, balanced.level)] == ["SetWaves"]
    assert [(w.kind, w.count) for w in balanced.level.waves] == [(w.kind, w.count) for w in RIVER.waves]
    assert balanced.changes[0] == "laid road on [5, 6]"
    assert playtest(balanced.level).difficulty == balanced.difficulty == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize("seed", range(8))
def test_balance_makes_a_damaged_board_playable(seed):
    rng, level = random.Random(seed), generate_level(seed, (8 + seed, 12))
    damage = [
        SetTerrain(rng.randrange(8), rng.randrange(12), rng.choice(["water", "road", "ground"]))
        for _ in range(20)
    ]
    level = (
        Level.empty()
        if seed == 0
        else apply_edits(replace(level, objects=rng.sample(level.objects, 4)), damage)
    )
    result = playtest(balance(level, 0.5).level)
    assert result.playable
    assert result.difficulty == pytest.approx(0.5, abs=0.1)


@pytest.mark.unit
def test_a_road_with_a_spawn_at_each_end_gets_a_base_in_place_of_one():
    spawns = [Placement("spawn", 0, 1), Placement("spawn", 7, 1)]
    balanced = balance(Level(["........", "========", *["........"] * 4], spawns), 0.5)
    assert balanced.changes[0] == "made the spawn at [7, 1] a base"
    assert [placed.kind for placed in balanced.level.objects] == ["spawn", "base"]


def test_a_board_with_nowhere_to_build_cannot_be_balanced():
    with pytest.raises(TowerforgeError, match="ground for towers"):
        balance(lane(verge="~", waves=()), 0.5)


@pytest.mark.unit
def test_balance_moves_what_stands_on_a_route_and_never_the_route():
    level = board(Route(CROSSING), objects=[Placement("tree", 7, 2), Placement("base", 4, 10)])
    assert "stands on the road" in playtest(level).reason
    balanced = balance(level, 0.5)
    assert balanced.changes[0].startswith("moved the tree from [7, 2]")
    assert (balanced.level.routes, balanced.level.terrain) == (level.routes, level.terrain)
    assert [placed.kind for placed in balanced.level.objects] == ["tree", "base"]
    assert balanced.level.objects[1] == level.objects[1]


@pytest.mark.parametrize(
    "level",
    [
        FOREST,
        *(
            board(Route([(-1, 3), (14, 3), (14, 10), (24, 10)], width), size=(24, 14))
            for width in (2, 3, 4, 8)
        ),
        board(
            *(Route([(-1, z), (30, z + 9), (45, 30), (64, 30)], 3, True) for z in (5, 25, 45)), size=(64, 64)
        ),
    ],
    ids=["example", "2 wide", "3 wide", "4 wide", "8 wide", "largest"],
)
@pytest.mark.parametrize("difficulty", [0.2, 0.7])
def test_wide_roads_and_large_boards_are_balanced_by_their_waves_alone(level, difficulty):
    balanced = balance(level, difficulty).level
    result = playtest(balanced)
    assert result.playable and result.difficulty == pytest.approx(difficulty, abs=0.05)
    assert replay(balanced, result.replay)["phase"] == "won"
    assert replace(balanced, waves=()) == level and balanced.waves[0].strength > 0.2
