"""The commands on Tiled maps, and how they carry a backdrop along without replacing a user's file."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from tests.support.services import ROOT
from tests.support.tiled_maps import CORNERS, ROAD, line, map_of, object_layer, png, sheet, tile_layer
from towerforge import InputError
from towerforge.cli.app import app
from towerforge.game import playtest
from towerforge.levels import Level, Route, level_from_json, parse_program, print_program
from towerforge.tiled import read_tiled

LEVEL = replace(Level.empty((10, 8)), routes=[Route(CORNERS)], backdrop="backdrop.png")
RELEASED = ROOT / "tests/released/0.1"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Another game's map, and two levels whose backdrops have one name."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "map.json").write_bytes(map_of(tile_layer(), object_layer("waypoints", line())))
    (tmp_path / "land.png").write_bytes(sheet())
    for color in ("red", "blue"):
        (tmp_path / color).mkdir()
        (tmp_path / color / "level.js").write_text(print_program(LEVEL))
        (tmp_path / color / "backdrop.png").write_bytes(png(Image.new("RGB", (20, 16), color)))
    return tmp_path


@pytest.fixture
def server(stack):
    return "--server", stack.address_of("reward")


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def has_color(path, color):
    return (
        np.abs(np.asarray(Image.open(path).convert("RGB")) - np.array(color)).max(axis=2) < 6
    ).mean() > 0.01


def test_another_game_s_map_plays_as_it_is_even_without_its_tile_set(folder):
    (folder / "land.png").unlink()
    result = run("playtest", "map.json", "--json")
    report = json.loads(result.stdout)
    assert report["playable"] and report["difficulty"] == pytest.approx(0.5, abs=0.05)
    assert "'land.png' is missing" in result.stderr


@pytest.mark.parametrize("out", ["a/b.js", "a/b.tmx"])
def test_balance_writes_a_map_s_level_with_its_backdrop(out, folder):
    run("balance", "map.json", "--out", out, "--difficulty", 0.2)
    level = parse_program((folder / out).read_text()) if out.endswith(".js") else read_tiled(out).level
    assert level.routes == (Route(CORNERS),) and playtest(level).difficulty == pytest.approx(0.2, abs=0.05)
    assert has_color(folder / "a" / level.backdrop, ROAD)


def test_without_waypoints_the_road_is_read_from_the_tiles(folder, stack):
    (folder / "tiles.tmj").write_bytes(map_of(tile_layer()))
    trainer = f"trainer.address={stack.address_of('trainer')}"
    assert "read from the tiles" in run("export", "tiles.tmj", "--out", "a.json", "--set", trainer).stderr
    level = level_from_json((folder / "a.json").read_text())
    (route,) = level.routes
    assert np.allclose(sorted([route.points[0], route.points[-1]]), [CORNERS[0], CORNERS[-1]], atol=1.1)
    assert route.length == pytest.approx(13, abs=2) and has_color(folder / level.backdrop, ROAD)


def test_a_backdrop_whose_name_is_taken_gets_another(folder):
    for color in ("red", "blue", "blue"):
        run("export", f"{color}/level.js", "--out", f"all/{color}.json")
    for color in ("red", "blue"):
        level = level_from_json((folder / f"all/{color}.json").read_text())
        assert (folder / "all" / level.backdrop).read_bytes() == (
            folder / color / "backdrop.png"
        ).read_bytes()
    assert len(contents(folder / "all")) == 4


def test_render_gives_each_level_its_own_backdrop(folder, server):
    assert (
        run(
            "render", "red/level.js", "blue/level.js", "map.json", "--out", "out", "--size", 96, *server
        ).exit_code
        == 0
    )
    for name, color in {"red-level": (255, 0, 0), "blue-level": (0, 0, 255), "map": ROAD}.items():
        assert has_color(folder / f"out/{name}.png", color)


def test_a_map_is_scored_as_its_level_or_else_as_its_picture(folder, server):
    (folder / "tiles.tmj").write_bytes(map_of(tile_layer()))
    Image.fromarray(read_tiled("tiles.tmj").picture).save("tiles.png")
    for pair in (("map.json", "red/level.js"), ("red/level.js", "map.json"), ("tiles.png", "tiles.tmj")):
        scored = run(
            "score", pair[0], "--target", pair[1], "--terms", "ssim", "--size", 64, "--json", *server
        )
        assert json.loads(scored.stdout)["reward"] == pytest.approx(1)


def test_an_unedited_export_is_replaced_with_its_pictures(folder):
    for name in ("level.tmj", "level.tileset.png"):
        shutil.copy(RELEASED / name, folder)
    for color in ("red", "blue"):
        run("export", f"{color}/level.js", "--out", "level.tmj")
    assert list(read_tiled("level.tmj").assets.values()) == [(folder / "blue/backdrop.png").read_bytes()]


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ("a.tmx", "would replace the Tiled map"),
        ("a.tileset.png", "already holds something else"),
        ("a.ground.jpg", "already holds something else"),
    ],
)
def test_an_edited_export_is_never_replaced(changed, message, folder):
    run("export", "red/level.js", "--out", "a.tmx")
    edited = (folder / "a.tmx").read_bytes().replace(b'value="200"', b'value="300"')
    (folder / changed).write_bytes(edited if changed == "a.tmx" else sheet())
    before = contents(folder)
    with pytest.raises(InputError, match=message):
        run("export", "blue/level.js", "--out", "a.tmx")
    assert contents(folder) == before


@pytest.mark.parametrize("command", ["export", "balance"])
def test_a_user_s_own_map_is_never_replaced(command, folder):
    before = contents(folder)
    with pytest.raises(InputError, match="would replace the Tiled map"):
        run(command, "red/level.js", "--out", "map.json")
    assert contents(folder) == before


def test_no_picture_replaces_one_that_the_level_uses(folder, server):
    (folder / "map.json").rename("land.tmj")
    before = contents(folder)
    with pytest.raises(InputError, match="which the level uses"):
        run("export", "red/level.js", "--out", "red/backdrop.png", "--size", 32, *server)
    assert "which a level or a model uses" in run("render", "land.tmj", "--out", ".", *server).stderr
    assert contents(folder) == before
