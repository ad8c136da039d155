"""Edits reach a person's program without disturbing the rest of it."""

import random
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import strategies
from tests.support.services import ROOT
from towerforge import InputError
from towerforge.levels import (
    Level,
    Placement,
    PlaceObject,
    RemoveObject,
    Route,
    SetBackdrop,
    SetColor,
    SetRoutes,
    SetTerrain,
    SetWaves,
    Wave,
    apply_edits,
    load_kit,
    parse_program,
    patch_program,
    print_program,
)

MINE = """// Frontière, by me
import { Level } from 'towerforge/kit'

const map = new Level({size: [8, 8]})
  map.road([[0, 1], // from the west
    [5, 1], [5, 7]])
  map.water([0,5],[1,6]) /* the pond */
  map.tower('mage', [4, 2]); // strong
  map.prop('tree', [7, 0])
  map.wave('grunt')
export default map
"""


def patched(source, *edits):
    wanted = apply_edits(parse_program(source), edits)
    result = patch_program(source, wanted)
    assert parse_program(result) == wanted
    return result


@pytest.mark.unit
@pytest.mark.parametrize(
    ("edit", "old", "new"),
    [
        (RemoveObject(7, 0), "  map.prop('tree', [7, 0])\n", ""),
        (RemoveObject(4, 2), "map.tower('mage', [4, 2]); ", ""),
        (PlaceObject(Placement("rock", 7, 0)), "prop('tree', [7, 0])", 'prop("rock", [7, 0])'),
        (
            PlaceObject(Placement("archer", 0, 0)),
            "// strong",
            '// strong\n  map.tower("archer", [0, 0], { color: "red" });',
        ),
        (SetTerrain(7, 7, "hill"), "/* the pond */", "/* the pond */\n  map.hill([7, 7]);"),
        (SetColor("sky", "#000000"), "[8, 8]})", '[8, 8]})\nmap.palette({ sky: "#000000" });'),
        (SetWaves((Wave("grunt", 3, 2),)), "wave('grunt')", 'wave("grunt", { count: 3, strength: 2 })'),
        (
            SetTerrain(5, 7, "ground"),
            "map.road([[0, 1], // from the west\n    [5, 1], [5, 7]])",
            "// from the west\n  map.road([[0, 1], [5, 1], [5, 6]])",
        ),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_edit_changes_only_its_own_statement(edit, old, new, line_end):
    assert patched(MINE.replace("\n", line_end), edit) == MINE.replace(old, new).replace("\n", line_end)


@pytest.mark.unit
def test_the_same_level_changes_nothing():
    assert patched(MINE) == MINE


@pytest.mark.unit
def test_another_kit_is_refused():
    with pytest.raises(InputError, match="same kit"):
        patch_program(MINE, Level.empty((8, 8), kit=load_kit(ROOT / "examples/city")))


def typed(level, rng):
    """The level's calls, chained or not, on shared lines or not, with comments wherever they may stand."""
    calls = re.findall(r"level\.(.*);", print_program(level))
    text = "const l = new Level({ size: [7, 6] })"
    for number, call in enumerate(calls):
        note = rng.choice(("", "", f" /* é{number} */", f" // é{number}\n", f" /* é{number}\n*/"))
        lead = rng.choice((f";{note}\nl.", f";{note} l.", f"{note}\n\t.", f".{note}", f"{note}\nl."))
        text += lead + call.replace(",", rng.choice((",", f", // è{number}\n")), 1)
    return text + rng.choice(("", ";", " // end", "\nexport default l"))


@settings(max_examples=30)
@given(
    strategies.routed_levels((7, 6)),
    st.sampled_from([(7, 6), (6, 8)]).flatmap(strategies.routed_levels),
    st.integers(),
)
def test_any_level_is_reached_and_no_comment_is_lost(before, after, seed):
    rng = random.Random(seed)
    source = typed(before, rng)
    for wanted in (
        after,
        replace(before, objects=before.objects[::2], waves=after.waves),
        Level.empty((6, 6)),
    ):
        result = patch_program(source, wanted)
        assert parse_program(result) == wanted
        assert sorted(re.findall(r"[éè]\d+", result)) == sorted(re.findall(r"[éè]\d+", source))


@pytest.mark.unit
@pytest.mark.parametrize(
    "source", ["export default new Level", "new Level();", "export let a = new Level().hill([0, 0])"]
)
def test_a_level_with_no_statement_of_its_own_is_chained_to(source):
    assert "water([1, 1])" in patched(source, SetTerrain(1, 1, "water"), SetTerrain(0, 0, "ground"))


@pytest.mark.unit
@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("new Level", "new Level({ size: [7, 9] })"),
        ("new Level(/* c */)", "new Level({ size: [7, 9] }/* c */)"),
        ('new Level({ kit: "tower-defense" })', 'new Level({ size: [7, 9], kit: "tower-defense" })'),
        ("new Level(({'size': ([6, /* c */ 0xc])}))", "new Level(({'size': ([7, /* c */ 9])}))"),
        ("new Level().hill([9, 9]).ground([9, 9])", "new Level({ size: [7, 9] })"),
    ],
)
def test_a_new_size_is_written_where_the_old_one_was(source, wanted):
    assert patch_program(source, Level.empty((7, 9))) == wanted


ROUTED = """const map = new Level({ size: [8, 8] })
map.water([3, 0], [4, 7]) // the river
map.route([[0, 1], [7, 1]]) // north
map.route([[0, 6], [7, 6]]) // south
"""
NORTH, SOUTH = parse_program(ROUTED).routes
MIDDLE, MIDDLE_LINE = Route([(0, 3.5), (7, 3.5)], 2), "map.route([[0, 3.5], [7, 3.5]], { width: 2 });\n"


@pytest.mark.unit
@pytest.mark.parametrize(
    ("edit", "old", "new"),
    [
        (SetRoutes((MIDDLE, NORTH, SOUTH)), "river\n", f"river\n{MIDDLE_LINE}"),
        (SetRoutes((NORTH, MIDDLE, SOUTH)), "north\n", f"north\n{MIDDLE_LINE}"),
        (SetRoutes((NORTH, replace(SOUTH, smooth=True))), "[7, 6]])", "[7, 6]], { smooth: true })"),
        (SetBackdrop("map.png"), "8] })\n", '8] })\nmap.backdrop("map.png");\n'),
    ],
)
def test_a_route_changes_only_its_own_statement_and_leaves_the_river_under_it(edit, old, new):
    assert patched(ROUTED, edit) == ROUTED.replace(old, new)


@pytest.mark.unit
def test_a_moved_object_keeps_its_line():
    moved = patched(MINE, RemoveObject(4, 2), PlaceObject(Placement("mage", 4, 3)))
    assert moved == MINE.replace("tower('mage', [4, 2])", 'tower("mage", [4, 3], { color: "red" })')
