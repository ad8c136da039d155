"""`towerforge model`, with the shipped policy and a small budget."""

import io
import json
import shutil

import pytest
import trimesh
from PIL import Image

from tests.support.cli import run_cli
from tests.support.services import ROOT
from towerforge.media.glb import check_glb

TOWER = ROOT / "examples/tower.png"


@pytest.fixture
def model(stack, tmp_path):
    services = [
        "--server",
        stack.address_of("reward"),
        "--set",
        f"trainer.address={stack.address_of('trainer')}",
    ]
    return lambda *arguments, status=0: run_cli(
        "model", *arguments, "--budget=4", "--out=out", *services, cwd=tmp_path, status=status
    )


def test_each_good_picture_gets_a_folder_and_an_earlier_program_is_kept(model, tmp_path):
    name = 'a "tower" ${x}'
    for folder in ("good", "bad"):
        (tmp_path / folder).mkdir()
    shutil.copy(TOWER, picture := tmp_path / f"good/{name}.png")
    (tmp_path / "good/notes.txt").write_text("no picture")
    Image.new("RGB", (32, 32), "white").save(tmp_path / f"bad/{name}.png")
    (tmp_path / "bad/cut.png").write_bytes(TOWER.read_bytes()[:200])

    blank, cut, written = json.loads(model("bad", "good", "--json", status=2).stdout)
    assert "blank" in blank["error"] and "damaged" in cut["error"]
    assert 0 < written["similarity"] <= 1 and 1 <= written["renders"] <= 4
    (folder,) = (tmp_path / "out").iterdir()
    assert folder == tmp_path / written["output"] and folder.name == f"good-{name}"
    check_glb(glb := (folder / "model.glb").read_bytes())
    scene = trimesh.load(io.BytesIO(glb), file_type="glb")
    assert scene.extents.max() == pytest.approx(1, abs=0.1) and name in scene.graph.nodes
    with (
        Image.open(folder / "turntable.gif") as turntable,
        Image.open(folder / "comparison.png") as comparison,
    ):
        assert turntable.is_animated and comparison.width > 4 * comparison.height

    (source := folder / "model.js").write_text(edited := f"// Mine.\n{source.read_text()}")
    refused = model(picture, "--revise", source, "--part=moat", status=2)
    assert "moat" in refused.stderr and written["parts"][0] in refused.stderr
    shutil.move(folder, folder := tmp_path / "out" / name)
    again = model(picture, "--seed=1")
    assert "model.old-1.js" in again.stdout and (folder / "model.old-1.js").read_text() == edited


@pytest.mark.unit
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([TOWER, "--part=roof"], "--revise and --part go together"),
        ([TOWER, TOWER, "--revise=model.js", "--part=roof"], "takes one picture, not 2"),
        ([TOWER, "--revise=model.js", "--part=roof"], "model.js: cannot read the file"),
        ([TOWER, "--model=."], "not a trained run"),
        (["."], "holds no pictures"),
        (["comparison/comparison.png"], "would replace the picture"),
    ],
)
def test_a_bad_request_starts_no_service(tmp_path, arguments, message):
    (tmp_path / "comparison").mkdir()
    shutil.copy(TOWER, tmp_path / "comparison/comparison.png")
    assert message in run_cli("model", *arguments, "--out=.", cwd=tmp_path, status=2).stderr
