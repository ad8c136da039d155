"""Routes and backdrops as parts of a level, in Python and in JavaScript."""

import json
import math
import pickle
import random
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from scipy import ndimage

from tests.support import strategies
from tests.support.levels import CROSSING, board
from tests.support.services import ROOT
from towerforge import InputError, ProgramError, limits
from towerforge.javascript.v8 import new_engine
from towerforge.levels import (
    Builder,
    Level,
    Placement,
    Route,
    SetRoutes,
    SetTerrain,
    apply_edits,
    edits_between,
    level_from_json,
    level_to_json,
    load_kit,
    parse_program,
    patch_program,
    print_program,
)
from towerforge.levels.differences import rings_around_differences
from towerforge.levels.kit import KIT, KIT_FOLDER
from towerforge.programs import bundler

LINE = [[0, 0], [5, 0]]
SIZE = (14, 11)


@pytest.fixture(scope="module")
def javascript():
    """Gives the JSON value of an expression, in which the kit's `Level` and `walked` are known."""
    engine = new_engine()
    # three.js makes one as it loads, and bare V8 has none.
    engine.eval("globalThis.AbortController = class {}")
    engine.eval(f"const {{ Level }} = {bundler.expression(KIT_FOLDER / 'level.js')}")
    engine.eval(f"const {{ walked }} = {bundler.expression(KIT_FOLDER / 'route.js')}")
    yield lambda code: json.loads(
        engine.eval(f"try {{ JSON.stringify({code}) }} catch (error) {{ JSON.stringify(error.message) }}")
    )
    engine.close()


@pytest.mark.unit
def test_a_route_along_cell_centres_marks_the_cells_that_a_road_does():
    assert board(Route(CROSSING)).terrain == Builder((12, 12)).road(CROSSING).build().terrain
    assert Route(CROSSING).length == 20


@pytest.mark.unit
@pytest.mark.parametrize(
    ("z", "width", "rows"),
    [(4, 0.1, [4]), (4.5, 1, [4, 5]), (4.2, 1, [4]), (4.5, 2, [4, 5]), (4, 2, [3, 4, 5]), (4, 3, [3, 4, 5])],
)
def test_the_rows_under_a_straight_route(z, width, rows):
    assert board(Route([(-3, z), (20, z)], width)).cells_of("=") == {(x, z) for x in range(12) for z in rows}


@pytest.mark.unit
@given(strategies.routes(SIZE))
def test_the_road_has_no_gap_and_stays_near_its_route(route):
    margin = 16
    route = replace(route, points=np.add(route.points, margin))
    cells = np.array(sorted(board(route, size=(64, 64)).route_cells))
    road = np.zeros((64, 64), bool)
    road[*cells.T] = True
    assert ndimage.label(road)[1] == 1
    line = np.concatenate(
        [np.linspace(a, b, 2 + int(20 * math.dist(a, b))) for a, b in pairwise(route.walked)]
    )
    assert road[*line.round().astype(int).T].all()
    furthest = np.linalg.norm(cells[:, None] - line, axis=2).min(axis=1).max()
    assert furthest <= max(route.width / 2, math.sqrt(0.5)) + 0.03


@pytest.mark.unit
def test_a_smooth_route_passes_its_points_in_order_and_has_no_corner():
    lap = [(2, 2), (9, 2), (9.5, 8), (2, 9), (2, 2)]
    walked = Route(lap, smooth=True).walked
    assert [point for point in walked if point in lap] == lap
    headings = np.unwrap([math.atan2(b[1] - a[1], b[0] - a[0]) for a, b in pairwise([*walked, walked[1]])])
    assert abs(np.diff(headings)).max() < math.radians(12)


@pytest.mark.unit
@pytest.mark.parametrize("smooth", [False, True])
def test_repeated_points_are_kept_and_walked_once(smooth):
    route = Route([(0, 0), (0, 0), (4, 0), (4, 1e-200), (4, 4), (4, 4)], smooth=smooth)
    assert (len(route.points), route.walked) == (6, Route([(0, 0), (4, 0), (4, 4)], smooth=smooth).walked)


@pytest.mark.unit
def test_a_route_that_is_moved_or_removed_takes_its_road_along():
    yard = Builder((12, 12)).road([[0, 11], [3, 11]]).build()
    old, new = Route(CROSSING, 2), Route([(0, 5), (11, 8)])
    level = pickle.loads(pickle.dumps(replace(replace(yard, routes=[old]), gold=yard.gold)))
    assert replace(level, routes=()) == apply_edits(level, [SetRoutes(())]) == yard
    assert replace(level, routes=[new]) == replace(yard, routes=[new])
    assert edits_between(level, replace(level, routes=[new])) == [SetRoutes((new,))]
    assert replace(level, terrain=list(level.terrain), routes=()).cells_of("=") == level.cells_of("=")
    assert replace(level, backdrop="map.png").cleared() == yard.cleared()


@pytest.mark.unit
def test_a_route_stays_road_whatever_is_painted_after_it():
    level = Builder((12, 12)).route(LINE).water([2, 0], [3, 1]).build()
    assert level.terrain[:2] == ("======......", "..~~........")
    assert apply_edits(level, [SetTerrain(0, 0, "hill")]) == level


@pytest.mark.unit
def test_a_program_and_a_level_json_say_each_thing_once():
    level = replace(board(Route(CROSSING), Route([(-0.5, 7), (11, 7.25)], 2, True)), backdrop="map.png")
    assert print_program(level).split("\n")[5:-2] == [
        'level.backdrop("map.png");',
        f"level.route({CROSSING});",
        "level.route([[-0.5, 7], [11, 7.25]], { width: 2, smooth: true });",
    ]
    data = json.loads(level_to_json(level))
    assert (data["format"], data["backdrop"], data["terrain"][3]) == (1, "map.png", "========....")
    assert data["routes"] == [
        {"points": CROSSING, "width": 1},
        {"points": [[-0.5, 7], [11, 7.25]], "width": 2, "smooth": True},
    ]
    assert level_from_json(json.dumps(data | {"terrain": ["." * 12] * 12})) == level
    assert not json.loads(level_to_json(Level.empty())).keys() & {"routes", "backdrop"}


@pytest.mark.unit
def test_a_reversed_route_is_pointed_out():
    assert len(rings_around_differences(board(Route(LINE)), board(Route(LINE[::-1])))) == 2


@settings(max_examples=30)
@given(strategies.routed_levels(SIZE))
def test_javascript_gives_the_same_level_and_the_same_polylines(javascript, level):
    body = "\n".join(print_program(level).split("\n")[1:-2])
    data = javascript(f"(() => {{ {body} return level; }})()")
    assert (tuple(data["terrain"]), level_from_json(json.dumps(data))) == (level.terrain, level)
    lines = javascript(f"{json.dumps(data.get('routes', []))}.map(walked)")
    assert [tuple(map(tuple, line)) for line in lines] == [route.walked for route in level.routes]


ZIGZAG = [[0, 0], [0, 1]] * (limits.MAX_ROUTE_POINTS // 2)
FAR = limits.MAX_ROUTE_MARGIN + 0.5


@pytest.mark.unit
@pytest.mark.parametrize(
    ("calls", "message"),
    [
        ("route()", "write route([[x0, z0], [x1, z1], ...], { width: 1, smooth: false })"),
        ("route([0, 0], [5, 0])", "write route("),
        ("route('north')", "a route's points are written [[x0, z0], [x1, z1], ...], not "),
        ("route([])", "a route needs at least two different points"),
        ("route([[1, 1]])", "a route needs at least two different points"),
        ("route([[1, 1], [1, 1]], { smooth: true })", "a route needs at least two different points"),
        ("route([[1, 1], [1, 2, 3]])", "a route's point is written [x, z], with two finite numbers, not "),
        ("route([[1, 1], ['2', 3]])", "with two finite numbers"),
        ("route([[1, 1], [true, 3]])", "with two finite numbers"),
        ("route([[1, 1], [1e999, 3]])", "with two finite numbers"),
        (f"route({LINE}, {{ width: 0 }})", "a route's width must be a number from 0.1 to 16, not 0"),
        (f"route({LINE}, {{ width: 16.5 }})", "from 0.1 to 16, not 16.5"),
        (f"route({LINE}, {{ smooth: 1 }})", "a route's smooth must be true or false, not 1"),
        (f"route({LINE}, {{ wide: 1 }})", "unknown route option "),
        (
            f"route([[{-FAR}, 0], [0, 0]]).route([[0, 0], [0, {11.5 + FAR}]])",
            "[0, 44] is more than 32 cells off",
        ),
        (f"route({ZIGZAG}).route({LINE})", "a level's routes take at most 2,000 points in all"),
        (
            f"route({[[0, 0], [10, 0]] * 500}).route({LINE}).route([[0, 0], [6, 0]])",
            "at most 10,000 cells long",
        ),
        (".".join([f"route({LINE})"] * (limits.MAX_ROUTES + 1)), "a level takes at most 32 routes"),
        *(
            (f"backdrop({json.dumps(name)})", "a backdrop is a PNG, JPEG or WebP file beside the level")
            for name in (
                *("", 7, None, "map", "level.js", "a" * 197 + ".png", "a.png\n", 'a".png', "a.png?b.png"),
                *("../a.png", "a/../../b.png", "/a.png", "C:\\a.png", "https://a/b.png", "%2e%2e/a.png"),
            )
        ),
    ],
    ids=lambda value: value[:40],
)
def test_both_languages_refuse_a_bad_statement_in_the_same_words(javascript, calls, message):
    with pytest.raises(ProgramError) as refusal:
        parse_program(f"const level = new Level();\nlevel.{calls}")
    assert message in str(refusal.value) and refusal.value.line == 2
    assert message in javascript(f"new Level().{calls}")


@pytest.mark.unit
@pytest.mark.parametrize("bad", [math.nan, np.float32("inf"), 10**400, None])
def test_a_point_must_be_finite(bad):
    with pytest.raises(InputError, match="two finite numbers"):
        Route([(0, 0), (bad, 1)])


@pytest.mark.unit
@pytest.mark.parametrize(
    ("field", "message"),
    [
        ('"routes": [{ "width": 2 }]', 'each route needs "points"'),
        (f'"routes": [{{ "points": {LINE}, "widht": 2 }}]', "did you mean 'width'"),
        ('"routes": {}', '"routes" must be a list'),
        ('"backdrop": "/etc/map.png"', "beside the level"),
    ],
)
def test_a_bad_level_json_names_the_line_and_the_cause(field, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        level_from_json(level_to_json(Level.empty()).replace("{\n", f"{{\n{field},\n", 1))


def test_a_program_that_is_run_gives_its_routes(client):
    spiral = """const level = new Level();
        const points = [];
        for (let turn = 0; turn < 9; turn++) points.push([turn + 0.5, turn % 2 ? 2 : 8.25]);
        level.route(points, { width: 1.5, smooth: true });"""
    good, bad = client.render([spiral, spiral.replace("8.25", "0 / 0")], size=32)
    assert good.level == board(Route([(n + 0.5, 2 if n % 2 else 8.25) for n in range(9)], 1.5, True))
    assert bad.error.line == 4 and "two finite numbers" in str(bad.error)


@pytest.mark.unit
def test_a_kit_without_a_game_has_no_routes():
    city = load_kit(ROOT / "examples/city")
    with pytest.raises(InputError, match="line 1: the kit city has no game, and so no routes"):
        parse_program(f"new Level({{ kit: 'city' }}).route({LINE})")
    with pytest.raises(InputError, match="has no game, and so no routes"):
        replace(Level.empty(kit=city), routes=[Route(LINE)])


@pytest.mark.unit
def test_a_kit_keeps_its_own_statement_of_that_name(tmp_path):
    sign = KIT.description()["objects"]["rock"] | {"statement": "route"}
    description = {"format": 1, "name": "signs", "extends": KIT.name, "objects": {"sign": sign}}
    (tmp_path / "kit.json").write_text(json.dumps(description))
    level = Builder((6, 6), load_kit(tmp_path)).route("sign", (1, 2)).build()
    assert parse_program(print_program(level)).objects == (Placement("sign", 1, 2, kit=level.kit),)
    with pytest.raises(InputError, match="has its own statement route"):
        replace(level, routes=[Route(LINE)])


@pytest.mark.slow
def test_the_largest_board_with_an_object_on_every_cell_converts_without_loss():
    rng, side = random.Random(0), limits.MAX_BOARD_SIDE
    terrain = ["".join(rng.choices(KIT.symbols, k=side)) for _ in range(side)]
    objects = [Placement(rng.choice(list(KIT.objects)), x, z) for x in range(side) for z in range(side)]
    level = Level(terrain, objects, routes=[Route([(-1, 5), (40, 20.5), (side, side)], 3, True)])
    assert parse_program(print_program(level)) == level_from_json(level_to_json(level)) == level
    assert parse_program(patch_program(print_program(level.cleared()), level)) == level
