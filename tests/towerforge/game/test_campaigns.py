import itertools
import math

import pytest

from tests.support.cli import run_cli
from tests.support.kits import RULES, kit_in
from towerforge.game import campaign, playtest
from towerforge.game.roads import shape_of_level
from towerforge.levels.kit import KIT


@pytest.mark.unit
@pytest.mark.parametrize("own", [False, True])
def test_difficulty_rises_evenly_and_the_levels_grow(tmp_path, own):
    kit = kit_in(tmp_path, **RULES, building_sites=True) if own else KIT
    levels = [made.level for made in campaign(5, difficulties=(0.15, 0.85), kit=kit)]
    for number, result in enumerate(map(playtest, levels)):
        assert (
            result.playable
            and not result.warnings
            and abs(result.difficulty - (0.15 + 0.175 * number)) <= 0.05
        )
    for before, after in itertools.pairwise(levels):
        assert len(before.waves) < len(after.waves) and math.prod(before.size) < math.prod(after.size)
    first, last = levels[0], levels[-1]
    assert [len({wave.kind for wave in level.waves}) for level in (first, last)] == [
        2,
        len(kit.rules["enemies"]),
    ]
    assert len(first.routes) == 1 and len(last.routes) > len({route.points[0] for route in last.routes}) == 2
    assert all(route.smooth for route in last.routes) and len(set(map(shape_of_level, levels))) == 5


@pytest.mark.unit
def test_one_level_or_a_small_board_makes_a_campaign_too():
    assert abs(next(campaign(1, difficulties=(0.3, 0.9))).difficulty - 0.3) <= 0.05
    made = list(campaign(3, difficulties=(0.6, 0.2), size=(6, 6), theme="snow"))
    assert {(each.level.size, each.level.theme) for each in made} == {((6, 6), "snow")}
    assert [each.difficulty for each in made] == pytest.approx([0.6, 0.4, 0.2], abs=0.05)


@pytest.mark.unit
@pytest.mark.parametrize(
    ("text", "cause"),
    [("0.2..", "or a range"), ("0,5", "or a range"), ("0...8", "or a range"), ("0.2..8", "from 0 to 1")],
)
def test_a_bad_range_is_refused(tmp_path, text, cause):
    assert cause in run_cli("generate", "--difficulty", text, "--out", tmp_path, status=2).stderr
