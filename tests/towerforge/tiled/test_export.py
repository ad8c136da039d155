"""Exported Tiled maps come back unchanged, and open in other programs."""

import os
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import pytiled_parser
import pytmx
from PIL import Image

from tests.support.levels import ASSETS, CURVE, ON_CELLS, ON_ROUTES, RELEASED
from towerforge import InputError
from towerforge.levels import Level, Placement, Route, generate_level, load_kit
from towerforge.tiled import export_tiled, parse_tiled, read_tiled

pytestmark = pytest.mark.unit


LONG_ROAD = Level(
    [("=" * 64, "." * 63 + "=", "=" * 64, "=" + "." * 63)[z % 4] for z in range(63)],
    [Placement("spawn", 0, 0), Placement("base", 0, 62)],
)
needs_tiled = pytest.mark.skipif(not shutil.which("tiled"), reason="needs Tiled")


def written(level, path):
    for name, content in export_tiled(level, path.name, ASSETS).items():
        (path.parent / name).parent.mkdir(exist_ok=True)
        (path.parent / name).write_bytes(content)
    return path


def run_tiled(*arguments, folder):
    environment = {**os.environ, "QT_QPA_PLATFORM": "offscreen", "HOME": str(folder)}
    subprocess.run(arguments, cwd=folder, env=environment, check=True, capture_output=True)


@pytest.mark.parametrize("name", ["a.tmj", "a <&> é.tmx"])
@pytest.mark.parametrize(
    "level",
    [
        ON_CELLS,
        ON_ROUTES,
        Level.empty((64, 6)),
        replace(ON_CELLS, waves=Level.empty().played_waves),
        replace(ON_CELLS, routes=[Route([(0, 1), (1, 1), (2, 1)])] * 2),
        LONG_ROAD,
        *(generate_level(seed) for seed in range(4)),
    ],
)
def test_an_export_comes_back_unchanged(level, name):
    files = export_tiled(level, name, ASSETS)
    read = parse_tiled(files[name], files)
    assert (read.level, read.assets, read.warnings) == (level, ASSETS if level.backdrop else {}, [])


def test_an_export_needs_no_other_file_but_its_backdrop():
    read = parse_tiled(export_tiled(ON_ROUTES, "a.tmx", ASSETS)["a.tmx"])
    assert read.level == replace(ON_ROUTES, backdrop=None)
    assert read.warnings == ["'a.ground.jpg' is missing, so the level gets plain ground"]


def test_a_kit_that_extends_the_game_comes_back():
    kit = load_kit(RELEASED / "kit")
    level = Level(
        ON_CELLS.terrain, [Placement("mage", 0, 0, {"skin": list(kit.skins)[-1]}, kit=kit)], kit=kit
    )
    assert parse_tiled(export_tiled(level, "a.tmx")["a.tmx"]).level == level


@pytest.mark.parametrize("name", ["a.tmj", "a.tmx"])
@pytest.mark.parametrize("level", [ON_CELLS, ON_ROUTES], ids=["cells", "routes"])
def test_pytiled_parser_opens_it(level, name, tmp_path):
    opened = pytiled_parser.parse_map(written(level, tmp_path / name))
    *_, terrain, lines, things = opened.layers
    assert tuple("".join(".=~^"[gid - 1] for gid in row) for row in terrain.data) == level.terrain
    assert [thing.name for thing in things.tiled_objects] == [placed.kind for placed in level.objects]
    assert len(lines.tiled_objects[0].points) == (len(CURVE.walked) if level.routes else 11)
    assert opened.properties["lives"] == level.lives


def test_pytmx_opens_it(tmp_path):
    opened = pytmx.TiledMap(str(written(ON_ROUTES, tmp_path / "a.tmx")))
    assert np.allclose(
        opened.get_object_by_name("route 1").points, (np.array(CURVE.walked) + 0.5) * 32, atol=0.01
    )
    assert opened.get_object_by_name("mage").properties["color"] == "purple"
    assert Image.open(tmp_path / opened.get_layer_by_name("backdrop").source).size == (384, 256)
    assert (
        opened.get_tile_properties_by_gid(opened.get_layer_by_name("terrain").data[7][0])["type"] == "water"
    )


@needs_tiled
@pytest.mark.parametrize(("name", "saved", "kind"), [("a.tmj", "b.tmx", "tmx"), ("a.tmx", "b.json", "json")])
def test_a_map_that_tiled_saved_again_is_the_same_level(name, saved, kind, tmp_path):
    for level in (ON_CELLS, ON_ROUTES):
        run_tiled("tiled", "--export-map", kind, written(level, tmp_path / name), saved, folder=tmp_path)
        assert read_tiled(tmp_path / saved).level == level


@needs_tiled
def test_tiled_shows_the_backdrop_and_the_curve(tmp_path):
    written(ON_ROUTES, tmp_path / "a.tmx")
    run_tiled("tmxrasterizer", "--hide-layer", "terrain", "a.tmx", "a.png", folder=tmp_path)
    drawn = np.asarray(Image.open(tmp_path / "a.png").convert("RGB")).astype(int)
    assert drawn.shape == (256, 384, 3) and np.abs(drawn[-1, -1] - (0, 0, 128)).max() <= 2
    x, y = ((np.array(CURVE.walked[20:-5]) + 0.5) * 32).astype(int).T
    assert (drawn[y, x, 0] > 40).all()


@pytest.mark.parametrize("backdrop", ["level.ground.jpg", "Level.tileset.png"])
def test_a_backdrop_is_not_replaced_by_one_of_the_maps_own_pictures(backdrop):
    level = replace(Level.empty(), backdrop=backdrop)
    with pytest.raises(InputError, match="give the map another name"):
        export_tiled(level, "level.tmx", {backdrop: b""})
