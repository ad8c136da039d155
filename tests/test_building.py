"""`towerforge build` with the shipped reader."""

import io
import json
from dataclasses import replace

import pytest
import skimage.data
from PIL import Image, ImageDraw

from tests.support.services import settings_with, towerforge
from towerforge import InputError
from towerforge.client.trainer import TrainerClient, build_data
from towerforge.game import playtest
from towerforge.levels import Camera, Placement, level_from_json, parse_program, print_program
from towerforge.pictures import encode_png
from towerforge_trainer.building.merging import with_drawing

MINE = """import { Level } from "towerforge/kit";

// The pass
const level = new Level({ size: [12, 8] });
level.theme("snow");
level.road([[0, 1], [4, 1], [4, 6], [11, 6]]); // keep it winding
level.tower("mage", [2, 3], { color: "purple", skin: "frost" });
level.tower("archer", [11, 3]);
level.prop("rock", [0, 7]);
level.hill([1, 5], [2, 5]);
level.spawn([0, 1]);
level.base([11, 6]);
level.wave("grunt", { count: 20, strength: 1.5 });
level.wave("runner", { count: 24, strength: 2 });
export default level;
"""


def sketch(gap=False):
    """The road of `MINE`, a lake and two towers, in a frame."""
    image = Image.new("RGB", (700, 500), "#fbf8f0")
    draw = ImageDraw.Draw(image)

    def at(*cells):
        return [(75 + 50 * x, 75 + 50 * z) for x, z in cells]

    draw.rectangle((50, 50, 650, 450), outline="#333", width=3)
    draw.line(at((-0.4, 1), (4, 1), (4, 6), (5.3 if gap else 8, 6)), "#333", 5, "curve")
    draw.line(at((7.7, 6), (11.4, 6)), "#333", 5)
    draw.rounded_rectangle(at((6.5, 0.5), (9.5, 2.5)), 20, "#5aa0e6")
    for middle in at((2, 3), (6, 4)):
        draw.circle(middle, 13, "#c22")
    image.save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


@pytest.fixture(scope="module")
def trainer(stack):
    with TrainerClient(stack.address_of("trainer"), settings_with()) as connected:
        yield connected


def test_a_sketch_becomes_a_game_and_a_photograph_is_said_not_to_be_one(stack, tmp_path):
    (tmp_path / "my pass.jpg").write_bytes(sketch(gap=True))
    (tmp_path / "cat.png").write_bytes(encode_png(skimage.data.chelsea()))
    common = (
        "--grid",
        "12x8",
        "--difficulty",
        "0.3",
        "--out",
        "out",
        "--set",
        f"trainer.address={stack.address_of('trainer')}",
    )
    result = towerforge("build", "my pass.jpg", "cat.png", "--json", *common, cwd=tmp_path)
    assert result.returncode == 2
    built, cat = json.loads(result.stdout)
    assert (built["kind"], cat["kind"], cat["playable"]) == ("sketch", "other", False)
    assert "cat.png: this does not look like a level" in result.stderr
    assert built["confidence"] > 0.7 > cat["confidence"]

    folder = tmp_path / "out/my pass"
    level = parse_program((folder / "level.js").read_text())
    assert level.cells_of("=") == parse_program(MINE).cells_of("=")
    assert level.cells_of("~") == {(x, z) for x in (7, 8, 9) for z in (1, 2)}
    assert {o.cell for o in level.objects if o.kind == "cannon"} == {(2, 3), (6, 4)}
    assert "laid road on [6, 6], [7, 6]" in built["changes"]
    played = playtest(level)
    assert played.playable
    assert played.difficulty == built["difficulty"] == pytest.approx(0.3, abs=0.05)
    assert level_from_json((folder / "level.json").read_text()) == level
    assert (folder / "level.glb").read_bytes()[:4] == b"glTF"
    assert (folder / "game.html").read_text().startswith("<!doctype html>")
    with Image.open(folder / "edits.gif") as film, Image.open(folder / "comparison.png") as comparison:
        assert film.n_frames >= 4
        assert comparison.width > 2 * comparison.height

    (folder / "level.js").write_text(MINE)
    (tmp_path / "out/cat/level.js").write_text(MINE)
    assert towerforge("build", "my pass.jpg", "cat.png", *common, cwd=tmp_path).returncode == 2
    assert {path.name: path.read_text() for path in folder.glob("*.old-*")} == {"level.old-1.js": MINE}
    assert (tmp_path / "out/cat/level.js").read_text() == MINE


def test_a_drawing_of_only_a_longer_road_keeps_the_rest_and_frees_the_base():
    mine = parse_program(MINE.replace("[11, 6]", "[8, 6]").replace("hill(", "water("))
    road = parse_program("new Level({ size: [12, 8] }).road([[0, 1], [4, 1], [4, 6], [11, 6]])")
    merged = with_drawing(mine, road)
    assert (merged.cells_of("="), merged.cells_of("~")) == (road.cells_of("="), mine.cells_of("~"))
    assert set(mine.objects) - set(merged.objects) == {Placement("base", 8, 6)}


def test_a_sketch_edits_a_level_and_leaves_what_it_does_not_show(trainer):
    built = trainer.build(sketch(), start=MINE)
    old, new = MINE.splitlines(), built.program.splitlines()
    assert [line for line in old if line not in new] == ['level.tower("archer", [11, 3]);']
    assert [line for line in new if line not in old] == [
        'level.tower("cannon", [6, 4], { color: "red" });',
        "level.water([7, 1], [9, 2]);",
    ]
    assert (build_data(built)["playable"], list(built.changes)) == (True, [])


def test_a_view_from_behind_edits_a_level_as_it_lies(trainer, client):
    mine = parse_program(MINE.replace(', skin: "frost"', ""))
    mine = replace(mine, camera=Camera(170, 50, 28))
    shown = replace(mine, objects=(*mine.objects, Placement("crystal", 8, 2)))
    (picture,) = client.render([shown], size=(400, 300), quality="fine")
    built = trainer.build(picture.png(), start=print_program(mine))
    assert sorted(built.program.splitlines()) == sorted(print_program(shown).splitlines())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 5000}, "at most 1,024"),
        ({"difficulty": 2}, "from 0 to 1"),
        ({"grid": (3, 9)}, "from 6 to 64"),
        ({"grid": (9, 9), "start": MINE}, "is 12x8"),
        ({"start": MINE.replace("[2, 3]", "[2, 1 + 2]")}, "line 7"),
    ],
)
def test_bad_options_are_refused(trainer, options, message):
    with pytest.raises(InputError, match=message):
        trainer.build(sketch(), **options)


@pytest.mark.parametrize("shape", [(1, 1), (2000, 3), (40, 40)])
def test_a_picture_with_nothing_in_it_is_no_level(trainer, shape):
    Image.new("RGB", shape, "white").save(file := io.BytesIO(), "PNG")
    assert build_data(trainer.build(file.getvalue()))["kind"] == "other"
