"""A kit's own towers, enemies, waves, economy and building sites."""

import json
from collections import Counter
from dataclasses import replace

import pytest

from tests.support.kits import RULES, kit_in
from tests.support.services import ROOT
from towerforge import InputError
from towerforge.game import balance, generate, playtest, replay
from towerforge.javascript.v8 import new_engine
from towerforge.levels import (
    Wave,
    generate_level,
    level_from_json,
    level_to_json,
    parse_program,
    print_program,
)
from towerforge.levels.kit import KIT, KIT_FOLDER
from towerforge.levels.kit_extension import extended
from towerforge.levels.rules import rules_of
from towerforge.programs import bundler
from towerforge.tiled import export_tiled, read_tiled

pytestmark = pytest.mark.unit

ROAD = 'new Level({ size: [12, 6], kit: "own" }).route([[0, 2], [11, 2]])'


@pytest.fixture
def kit(tmp_path):
    return kit_in(tmp_path, **RULES)


def ending(statements):
    return replay(parse_program(ROAD + statements), [{"type": "start", "tick": 0}])


def test_a_level_has_its_kit_s_kinds_and_start_and_no_others(kit):
    level = parse_program(ROAD + '.tower("gun", [3, 3]).wave("bat")')
    assert (level.gold, level.lives, level.waves) == (5000, 9, (Wave("bat", 7, kit=kit),))
    assert parse_program(print_program(level)) == level_from_json(level_to_json(level)) == level
    assert [wave.kind for wave in parse_program(ROAD).played_waves] == ["rat", "bat", "ox"]
    assert {placed.kind for seed in range(9) for placed in generate_level(seed, kit=kit).objects} >= {"gun"}
    for statement, cause in (
        ('.tower("archer", [0, 0])', "gun, flak, glue"),
        ('.wave("grunt")', "rat, bat, ox"),
    ):
        with pytest.raises(InputError, match=cause):
            parse_program(ROAD + statement)
    with pytest.raises(InputError, match="unknown enemy 'grunt'"):
        replace(level, waves=(Wave("grunt"),))


def test_a_kit_that_names_no_new_kind_keeps_the_others(tmp_path):
    rules = kit_in(tmp_path, towers={"mage": {"damage": 5}}, waves=[{"kind": "swarm"}]).rules
    assert rules["towers"] == KIT.rules["towers"] | {"mage": KIT.rules["towers"]["mage"] | {"damage": 5}}
    assert (rules["enemies"], rules["waves"]) == (
        KIT.rules["enemies"],
        [{"kind": "swarm", "count": 24, "strength": 1}],
    )


@pytest.mark.parametrize(
    ("tower", "enemy", "kills"),
    [("gun", "rat", 1), ("gun", "bat", 0), ("flak", "bat", 1), ("flak", "rat", 0)],
)
def test_a_tower_hits_only_its_targets(kit, tower, enemy, kills):
    state = ending(f'.tower("{tower}", [5, 3]).wave("{enemy}", {{ count: 1 }})')
    assert (state["lives"], state["gold"]) == (8 + kills, 5000 + 60 * kills + 700)


def test_a_slow_lasts_as_long_as_its_tower_says(kit):
    free, slowed = (
        ending(f'{tower}.wave("rat", {{ count: 1 }})')["tick"] for tower in ("", '.tower("glue", [0, 3])')
    )
    assert slowed == pytest.approx(2 * free, abs=3)


def test_bots_go_by_numbers_and_build_against_what_is_coming(kit, tmp_path):
    def built(*enemies):
        level = parse_program(ROAD + "".join(f'.wave("{enemy}")' for enemy in enemies))
        return Counter(action.get("kind") for action in playtest(level).replay)

    assert (
        not built("rat")["flak"] and not built("bat")["gun"] and built("rat", "bat").keys() >= {"gun", "flak"}
    )
    before = playtest(parse_program(ROAD))
    renamed = (
        json.dumps(RULES)
        .replace('"gun"', '"mage"')
        .replace('"flak"', '"archer"')
        .replace('"rat"', '"knight"')
    )
    # A built-in name brings its own traits, unless they are given.
    changes = json.loads(renamed)
    changes["towers"]["mage"] |= {"slow": 0, "pierces": False}
    changes["enemies"]["knight"] |= {"armor": 0, "harm": 1, "gap": 1, "count": 10}
    kit_in(tmp_path, **changes)
    after = playtest(parse_program(ROAD))
    assert (after.difficulty, after.bots) == (before.difficulty, before.bots)


def test_with_building_sites_towers_stand_only_on_those(tmp_path):
    kit = kit_in(tmp_path, **RULES, building_sites=True)
    assert "no building site" in playtest(parse_program(ROAD)).reason
    with pytest.raises(InputError, match="is not allowed"):
        replay(
            parse_program(ROAD + ".site([3, 3])"),
            [{"type": "build", "kind": "gun", "x": 4, "z": 3, "tick": 0}],
        )
    repaired = balance(parse_program(ROAD), 0.5)
    assert "building sites" in repaired.changes[0]
    for made in (repaired, *generate(2, kit=kit)):
        result, sites = playtest(made.level), {o.cell for o in made.level.objects if o.kind == "site"}
        assert result.playable and abs(result.difficulty - 0.5) <= 0.05
        assert {(action["x"], action["z"]) for action in result.replay if "x" in action} <= sites


@pytest.mark.parametrize("suffix", [".tmj", ".tmx"])
def test_a_tiled_map_keeps_a_kit_s_own_objects_even_when_the_kit_grows(tmp_path, suffix):
    prop = {
        "statement": "prop",
        "parts": [{"shape": "box", "size": [1], "at": [0, 0, 0], "color": "#ffffff"}],
    }
    kit_in(tmp_path, **RULES, building_sites=True, objects={"well": prop})
    program = ROAD + '.tower("flak", [3, 3], { color: "blue" }).site([5, 3]).prop("well", [0, 0])'
    for name, data in export_tiled(parse_program(program), f"map{suffix}").items():
        (tmp_path / name).write_bytes(data)
    for objects in ({"well": prop}, {"barn": prop, "well": prop}):
        kit_in(tmp_path, **RULES, building_sites=True, objects=objects)
        assert read_tiled(tmp_path / f"map{suffix}").level == parse_program(program)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"towers": {"gun": {"cost": 5}}}, "towers.gun: a new kind needs damage, range, reload"),
        ({"towers": {"mage": {"cost": [5, 6]}}}, "towers.mage.damage is for 3 tiers, and its cost for 2"),
        (
            {"towers": {"mage": {"damage": [1, -1, 1]}}},
            "towers.mage.damage.1: must be greater than or equal to 0",
        ),
        ({"towers": {"archer": {"damage": 0}}}, "towers.archer does nothing"),
        ({"towers": {"archer": {"head": "a.glb"}}}, 'needs a "model"'),
        ({"towers": {"tree": RULES["towers"]["gun"]}, "economy": {"gold": 1000}}, "name of another object"),
        ({**RULES, "towers": {"gun": RULES["towers"]["gun"]}}, "enemies.bat cannot be hurt: it flies"),
        ({**RULES, "towers": {"glue": RULES["towers"]["glue"]}}, "enemies.rat cannot be hurt: it walks"),
        ({**RULES, "enemies": {"grunt": {"armor": 1}}}, "enemies.grunt cannot be hurt: its armor is 1"),
        (
            {**RULES, "economy": {"gold": 999}},
            "economy.gold is 999, and the cheapest tower with damage costs 1000",
        ),
        ({**RULES, "waves": [{"kind": "rats"}]}, r"waves.0: unknown enemy 'rats' \(did you mean 'rat'"),
        ({"enemies": {"grunt": {"armour": 0.5}}}, "enemies.grunt.armour: is not a field"),
        ({"objects": {"tree": {"model": "a.glb", "shadow": 1}}}, 'it takes only a "model"'),
        ({"by_theme": {"snow": {"a.glb": "b.glb"}}}, "no model of the kit has the file 'a.glb'"),
    ],
)
def test_rules_that_make_no_game_are_refused_with_the_reason(tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        kit_in(tmp_path, **changes)


@pytest.mark.parametrize(
    "own",
    [
        RULES,
        {"enemies": {"grunt": {"speed": 3}}},
        json.loads((ROOT / "examples/invasion/kit.json").read_text()),
    ],
)
def test_a_browser_merges_a_kit_as_python_does(own):
    own = {"name": "own", "extends": KIT.name, **own}
    with new_engine() as engine:
        engine.eval("class URL { href = '' }")
        for name in ("rules", "extension"):
            engine.eval(f"const {name} = {bundler.expression(KIT_FOLDER / f'{name}.js')}; null")
        theirs, ours = engine.call("rules.rulesOf", own), engine.call("rules.withTiers", rules_of(own))
        objects = engine.call("extension.extended", own)["objects"]
    assert theirs == ours and [list(theirs[table]) for table in ("towers", "enemies")] == [
        list(ours["towers"]),
        list(ours["enemies"]),
    ]
    built_in = json.loads((KIT_FOLDER / "tower-defense.json").read_text())
    assert list(objects.items()) == list(extended(own, built_in)["objects"].items())
