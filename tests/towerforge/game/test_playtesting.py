"""Playtests: difficulty, reasons, warnings and heat maps."""

from dataclasses import replace
from itertools import pairwise

import pytest

from tests.support.levels import CROSSING, FOREST, RIVER, SOURCE, board
from towerforge import InputError
from towerforge.game import engine, playtest, replay, road_warnings
from towerforge.game.heat_map import heat_map
from towerforge.game.roads import shape_of_level
from towerforge.levels import (
    Builder,
    Level,
    Placement,
    Route,
    Wave,
    level_from_json,
    level_to_json,
    parse_program,
)


@pytest.mark.unit
def test_the_best_replay_wins_and_idling_loses():
    result = playtest(RIVER)
    assert result.playable and 0.1 < result.difficulty < 0.9
    assert (replay(RIVER, result.replay)["phase"], replay(RIVER, [])["phase"]) == ("won", "lost")
    assert result.bots[0].lives_lost > result.bots[-1].lives_lost
    assert result == playtest(RIVER)


def test_difficulty_rises_smoothly_with_strength():
    def scaled(factor):
        return replace(RIVER, waves=[Wave(w.kind, w.count, w.strength * factor) for w in RIVER.waves])

    curve = [playtest(scaled(0.5 * 1.1**step)).difficulty for step in range(20)]
    steps = [after - before for before, after in pairwise(curve)]
    assert curve[0] < 0.1 and curve[-1] > 0.95
    assert min(steps) > -0.05 and max(steps) < 0.3


@pytest.mark.unit
@pytest.mark.parametrize(
    ("old", "new", "reason", "place", "has_line"),
    [
        (
            "[8, 4]",
            "[7, 4]",
            "cannon at [7, 4] stands in the water; the nearest free ground is at [8, 4]",
            (7, 4),
            True,
        ),
        ("[0, 5]", "[1, 2]", "tree at [1, 2] stands on the road", (1, 2), True),
        (
            "base([4, 9])",
            "base([4, 10])",
            "base at [4, 10] is not on a road; the nearest free road is at [4, 9]",
            (4, 10),
            True,
        ),
        (
            "level.spawn([0, 2]);",
            "level.ground([5, 6]).spawn([0, 2]);",
            "ends short of a base, at [6, 6]",
            (6, 6),
            False,
        ),
        ("level.spawn([0, 2]);", "", "no spawn", None, False),
        ("export", "level.start({ lives: 1000 }); export", "won by doing nothing", None, False),
        (
            "strength: 4 ",
            "strength: 900 }).wave('knight', { strength: 900 ",
            "falls in wave 5, and most enemies get through at [4, 9]; weaken the waves, or add gold",
            (4, 9),
            False,
        ),
    ],
)
def test_an_unplayable_level_gets_the_reason_and_the_place(old, new, reason, place, has_line):
    source = SOURCE.replace(old, new)
    result = playtest(parse_program(source))
    assert (result.playable, result.cell) == (False, place)
    assert reason in result.reason
    assert (new in source.split("\n")[result.line - 1]) if has_line else result.line == 0


@pytest.mark.unit
def test_a_level_json_names_its_lines():
    text = level_to_json(RIVER)
    line = next(number for number, row in enumerate(text.split("\n"), 1) if '"x": 8, "z": 4' in row)
    assert playtest(level_from_json(text.replace('"x": 8, "z": 4', '"x": 7, "z": 4'))).line == line
    with pytest.raises(InputError, match=rf"line {line}: .*did you mean 'cannon'"):
        level_from_json(text.replace('"cannon", "x": 8', '"canon", "x": 8'))
    with pytest.raises(InputError, match=r"line \d+: .*did you mean 'knight'"):
        level_from_json(text.replace("knight", "night"))


@pytest.mark.unit
def test_a_route_along_a_road_plays_as_that_road():
    points = [[0, 2], [9, 2], [9, 6], [2, 6], [2, 9], [11, 9]]
    road = Builder((12, 12)).road(points).spawn(points[0]).base(points[-1]).build()
    assert playtest(board(Route(points))) == playtest(road)
    assert shape_of_level(board(Route(points, 3))) == shape_of_level(road) != shape_of_level(FOREST)


@pytest.mark.unit
def test_a_road_that_crosses_itself_is_cut_short_with_a_warning_and_a_route_is_not():
    road = Builder((12, 12)).road(CROSSING).spawn(CROSSING[0]).base(CROSSING[-1]).build()
    (short,), result = engine.call("routes", road), playtest(road)
    assert (len(short), len(result.unwalked), result.warnings) == (11, 9, road_warnings(road))
    assert "9 road cells, such as [4, 1], are never walked" in result.warnings[0]
    assert "route(" in result.warnings[0]
    routed = replace(road, routes=[Route(CROSSING)])
    assert engine.call("routes", routed) == [CROSSING]
    assert playtest(routed).warnings == road_warnings(routed) == []


@pytest.mark.unit
def test_spawns_bases_and_other_road_change_nothing_in_a_level_with_routes():
    plain = board(Route([(0, 0), (11, 0), (11, 4)]))
    marked = Builder((12, 12)).road([[0, 11], [2, 11]]).spawn([0, 11]).base([5, 9]).build()
    result = playtest(replace(marked, routes=plain.routes))
    assert result.unwalked == [(0, 11), (1, 11), (2, 11)]
    assert replace(result, unwalked=[], warnings=[]) == playtest(plain)


@pytest.mark.unit
def test_deaths_and_leaks_are_counted_on_the_board():
    routes = Route([(-9, 1), (20, 1)]), Route([(-9, 1), (5, 1), (5, 20)])
    tough = playtest(board(*routes, waves=[Wave("grunt", 4, 1000)]))
    assert (tough.leaks[1][0], tough.leaks[1][11], tough.leaks[11][5], tough.leaks[5][0]) == (64, 32, 32, 0)
    assert playtest(board(*routes, waves=[Wave("grunt", 40, 1000)])).cell == (11, 1)
    weak = playtest(board(*routes, objects=[Placement("archer", 0, 0)], waves=[Wave("grunt", 4, 0.1)]))
    assert weak.deaths[1][0] == 64


@pytest.mark.unit
def test_the_heat_map_shows_the_direction():
    forward, backward = (board(Route(points)) for points in (CROSSING, CROSSING[::-1]))
    result = playtest(forward)
    assert (heat_map(forward, result) != heat_map(backward, result)).any()


@pytest.mark.unit
def test_a_bounded_playtest_refuses_a_large_board_full_of_spawns():
    spawns = [Placement("spawn", x, z) for x in range(64) for z in range(1, 64)]
    with pytest.raises(InputError, match="too many spawns"):
        playtest(Level(["=" * 64] * 64, [Placement("base", 0, 0), *spawns]), bounded=True)
