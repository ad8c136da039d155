"""The game's rules: towers, gold, actions, and how enemies walk."""

import math
from itertools import pairwise

import pytest

from tests.support.levels import CROSSING, board, lane
from towerforge import InputError
from towerforge.game import engine, playtest, replay
from towerforge.javascript.v8 import new_engine
from towerforge.levels import (
    Level,
    Placement,
    Route,
    Wave,
)
from towerforge.levels.level_json import level_to_data
from towerforge.programs import bundler

pytestmark = pytest.mark.unit


START = {"tick": 0, "type": "start"}


def do(what, x=5, z=2, **more):
    return {"tick": 0, "type": what, "x": x, "z": z, **more}


def toughest_beaten(kind, enemy, count):
    """The strength at which 400 gold of these towers first lets an enemy through."""
    towers = [Placement(kind, x, 2) for x in range(2, 2 + {"archer": 8, "cannon": 5, "mage": 5}[kind])]
    strengths = (step / 4 for step in range(1, 200))
    return next(
        s for s in strengths if replay(lane(*towers, waves=[Wave(enemy, count, s)]), [])["lives"] < 1000
    )


@pytest.mark.parametrize(
    ("enemy", "count", "best"), [("runner", 1, "archer"), ("swarm", 30, "cannon"), ("knight", 6, "mage")]
)
def test_each_tower_is_the_best_buy_against_something(enemy, count, best):
    beaten = {kind: toughest_beaten(kind, enemy, count) for kind in ("archer", "cannon", "mage")}
    assert all(beaten[best] > strength for kind, strength in beaten.items() if kind != best), beaten


def test_gold_is_spent_refunded_and_earned():
    crystal = Placement("crystal", 6, 1)
    built = [do("build", kind="archer"), do("upgrade")]
    assert replay(lane(), [*built, START])["gold"] == 1000 - 50 - 55 + 5 + 25
    assert replay(lane(crystal), [*built, START])["gold"] == 1000 - 50 - 55 + 5 + 25 + 20
    sold = replay(lane(crystal), [*built, do("sell"), START])
    assert (sold["gold"], sold["towers"], sold["lives"]) == (1000 - 105 + 73 + 25, [], 999)


def test_a_hill_adds_range():
    far = Placement("archer", 5, 0)
    weak = [Wave("grunt", 1, 0.1)]
    assert [replay(lane(far, verge=verge, waves=weak), [])["towers"][0]["kills"] for verge in ".^"] == [0, 1]


@pytest.mark.parametrize(
    "actions",
    [
        [do("build", z=3, kind="archer")],
        [do("build", x=12, kind="archer")],
        [do("build", kind="constructor")],
        [do("build", kind="mage"), do("build", x=6, kind="mage")],
        [do("upgrade")],
        [START, START],
    ],
    ids=["on the road", "off the board", "no such kind", "too dear", "nothing there", "wave under way"],
)
def test_a_replay_with_a_forbidden_action_is_refused(actions):
    with pytest.raises(InputError, match="is not allowed"):
        replay(lane(gold=100), actions)


def test_enemies_use_every_spawn_and_both_arms_of_a_fork():
    rows = ["..=.....", ".=====..", "==...===", ".=====..", "........", "........"]
    objects = [Placement("spawn", 0, 2), Placement("spawn", 2, 0), Placement("base", 7, 2)]
    leaks = playtest(Level(rows, objects, waves=[Wave("grunt", 40, 1000)], lives=1000)).leaks
    assert (leaks[2][0], leaks[0][2], leaks[2][7]) == (16 * 20, 16 * 20, 16 * 40)
    assert leaks[1][4] and leaks[3][4]


GRUNT_STEP = 0.12


@pytest.fixture(scope="module")
def watch():
    """Plays a level without building. Gives each enemy's places, tick by tick, and each shot's target."""
    javascript = new_engine()
    for name in ("Board", "Game"):
        module = bundler.expression(engine.GAME_FOLDER / f"rules/{name.lower()}.js")
        javascript.eval(f"const {{ {name} }} = {module}")
    javascript.eval("""function watch(level) {
        const [tracks, shots] = [new Map(), []];
        const game = new Game(new Board(level), { shot: (_, target) => shots.push(target) });
        for (; !game.over; game.step()) {
          for (const enemy of game.enemies) {
            tracks.set(enemy, [...(tracks.get(enemy) ?? []), [enemy.x, enemy.z]]);
          }
        }
        return [[...tracks.values()], shots.map((target) => [...tracks.keys()].indexOf(target))];
    }""")
    yield lambda level: javascript.call("watch", level_to_data(level))
    javascript.close()


def point_along(line, distance):
    for a, b in pairwise(line):
        if distance <= (span := math.dist(a, b)):
            return [p + (q - p) * distance / span for p, q in zip(a, b, strict=True)]
        distance -= span
    raise AssertionError("past the end")


@pytest.mark.parametrize(
    "route",
    [
        Route(CROSSING),
        Route([(-4, -2.5), (5.25, 6), (5.25, 1), (15, 14)], 2),
        Route([(2, 2), (9, 2), (9, 9), (2, 9), (2, 2)], smooth=True),
        Route([(0, 5), (9, 5), (3.05, 5)], smooth=True),
    ],
    ids=["crossing", "off the board", "lap", "there and back"],
)
def test_an_enemy_walks_the_whole_route_at_its_speed(watch, route):
    (track,), _ = watch(board(route, waves=[Wave("grunt", 1)]))
    assert len(track) == int(route.length / GRUNT_STEP)
    for tick, place in enumerate(track, 1):
        assert place == pytest.approx(point_along(route.walked, tick * GRUNT_STEP), abs=1e-9)


def test_enemies_take_the_routes_in_turn_across_waves(watch):
    level = board(*(Route([(0, z), (3, z)]) for z in (1, 5, 9)), waves=[Wave("grunt", 2)] * 2)
    assert [track[0][1] for track in watch(level)[0]] == [1, 5, 9, 1]


def test_a_tower_aims_at_the_enemy_with_the_least_way_left(watch):
    """The first enemy has walked further and is nearer to the base, but has a loop ahead."""
    routes = Route([(0, 5), (11, 5), (11, 0), (6, 0), (6, 5)]), Route([(0, 5), (6, 5)])
    level = board(*routes, objects=[Placement("archer", 2, 4)], waves=[Wave("grunt", 2, 100)])
    assert watch(level)[1][:5] == [0, 0, 1, 1, 1]
