"""Files that are dropped on the studio, and the backdrop that travels with a level."""

import base64
import io
import json
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.gateway import in_base64
from tests.support.services import eventually
from towerforge.levels import level_to_json, parse_program
from towerforge.media import pictures

PROGRAM = """import { Level } from "towerforge/kit";

const level = new Level({ size: [12, 8] });
level.backdrop("art/ground.png");
level.route([[-0.5, 2], [5.5, 2], [5.5, 5], [11.5, 5]], { width: 1.5, smooth: true });
export default level;
"""
GROUND = pictures.encode_png(np.full((64, 96, 3), (255, 0, 255), np.uint8))
WAYPOINTS = [(0, 32), (96, 32), (96, 96), (192, 96)]
TILE_SET = {"name": "t", "image": "ground.png", "imagewidth": 96, "imageheight": 64, "columns": 6}
TILE_SET |= {"tilewidth": 16, "tileheight": 16, "tilecount": 24, "type": "tileset"}
LINE = {"id": 1, "x": 0, "y": 0, "polyline": [{"x": x, "y": y} for x, y in WAYPOINTS]}
FOREIGN = {"width": 12, "height": 8, "tilewidth": 16, "tileheight": 16, "orientation": "orthogonal"} | {
    "tilesets": [{"firstgid": 1, "source": "../sets/t.json"}],
    "layers": [
        {"type": "tilelayer", "name": "ground", "width": 12, "height": 8, "data": [1] * 96},
        {"type": "objectgroup", "name": "waypoints", "objects": [LINE]},
    ],
}


def shows_ground(element):
    red, green, blue = pictures.decode(element.screenshot()).transpose(2, 0, 1)
    return ((red > 200) & (green < 60) & (blue > 200)).mean() > 0.1


def archive_of(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.fixture
def open_files(http):
    return lambda files: http.post(
        "/studio/api/open", json={"files": {name: in_base64(files[name]) for name in files}}
    ).json()


def test_the_level_among_a_built_folders_files_opens_with_only_its_backdrop(open_files):
    level = parse_program(PROGRAM)
    others = {"ground.png": GROUND, "render.png": GROUND, "game.html": b"<p>", "build.json": b"{}"}
    others["level.json"] = level_to_json(level).encode("utf-16")
    folder = {"level.js": PROGRAM.encode(), **others}
    packed = {f"out/{name}": data for name, data in folder.items()} | {"__MACOSX/out/._level.js": b"\0"}
    for files in (folder, others, {"out.ZIP": archive_of(packed)}):
        opened = open_files(files)
        assert (opened["name"], parse_program(opened["program"])) == ("level", level)
        assert opened["assets"] == {"ground.png": base64.b64encode(GROUND).decode()}


@pytest.mark.parametrize("kind", ["HEIF", "TIFF", "AVIF"])
def test_a_picture_that_browsers_cannot_show_comes_back_as_one_that_they_can(open_files, kind):
    Image.new("RGB", (96, 64), "teal").save(file := io.BytesIO(), kind)
    opened = open_files({"photo": file.getvalue()})
    assert base64.b64decode(opened["request"]["picture"]) == file.getvalue()
    preview = Image.open(io.BytesIO(base64.b64decode(opened["preview"].partition(",")[2])))
    assert (preview.format, preview.size) == ("JPEG", (96, 64))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.png": GROUND, "b.png": GROUND}, "open one at a time"),
        ({"t.tsx": b"<tileset/>", "a.png": GROUND}, "drop it together with its map"),
        ({"map.tmx": b"<map", "a.png": GROUND}, "map.tmx"),
        ({"a.zip": b"PK"}, "cannot be unpacked"),
        ({"a.zip": archive_of({})}, "must hold 1 to"),
        ({"a.zip": archive_of({"a.png": bytes(33 * 2**20)})}, "bytes at most"),
    ],
    ids=["two pictures", "a tile set", "a damaged map", "no archive", "an empty archive", "a large archive"],
)
def test_files_that_hold_no_one_level_are_refused(open_files, files, message):
    assert message in open_files(files)["error"]


@pytest.mark.slow
def test_a_backdrop_stays_with_its_level(visit):
    user = visit()
    user.upload_all({"mine.js": PROGRAM.encode(), "ground.png": GROUND})
    user.expect_text("Playable, at difficulty")
    user.page.reload()
    eventually(lambda: shows_ground(user.page.get_by_role("application", name="The level")))
    assert user.download_files("The source") == {"mine.js": PROGRAM.encode(), "art/ground.png": GROUND}
    assert base64.b64encode(GROUND) in user.download_files("One page that plays")["mine.html"]


@pytest.mark.slow
def test_a_backdrop_is_in_the_game_and_the_exports_and_is_asked_for_when_missing(visit):
    user = visit()
    user.upload("mine.js", PROGRAM.encode())
    user.expect_text("does not have the backdrop “art/ground.png”")
    user.check_layout("backdrop-missing")
    assert "backdrop" not in json.loads(user.download_files("Data")["mine.json"])
    user.upload("notes.png", b"no picture")
    user.expect_text("not a picture")
    user.upload("other name.png", GROUND)
    expect(user.button("Choose its picture")).to_have_count(0)
    user.page.reload()
    user.expect_text("Playable, at difficulty")

    user.editor.press("Control+End")
    user.page.keyboard.insert_text("level.water([0, 6], [3, 7]);")
    user.button("Score").click()
    expect(user.page.locator(".effects button:has(.hurts)")).to_contain_text(["level.water"])
    expect(user.page.locator(".effects button:has(.helps)")).to_contain_text(["level.route"])
    user.button("Play").click()
    eventually(lambda: shows_ground(user.page.locator("iframe")))
    assert user.download_files("Data")["art/ground.png"] == GROUND
    assert "art/ground.png" in user.download_files("Three.js scene")
    assert b"image/png" in user.download_files("3D model")["mine.glb"]
    user.check_layout("backdrop-downloads")

    level = user.download_level()
    for button in ("Tiled map in XML", "Tiled map in JSON"):
        name, packed = user.download(button)
        user.go("build")
        user.upload(name, packed)
        eventually(lambda: shows_ground(user.page.get_by_role("application", name="The level")))
        assert user.download_level() == level


@pytest.mark.slow
def test_another_games_tiled_map_plays_along_its_waypoints(visit):
    user = visit()
    files = {"map.json": json.dumps(FOREIGN).encode()}
    user.upload_all(files)
    user.expect_text("so the level gets plain ground")
    user.expect_text("Playable, at difficulty")
    user.check_layout("tiled-without-tiles")
    plain = user.download_level()
    assert np.allclose(plain.routes[0].points, np.array(WAYPOINTS) / 16 - 0.5) and plain.waves

    user.go("build")
    user.upload_all({"ground.png": GROUND, "t.json": json.dumps(TILE_SET).encode(), **files})
    eventually(lambda: shows_ground(user.page.get_by_role("application", name="The level")))
    assert user.download_level().routes == plain.routes
