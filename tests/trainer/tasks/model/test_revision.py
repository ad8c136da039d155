"""Writing one part of a user's program anew."""

import numpy as np
import pytest
from PIL import Image

from towerforge.errors import InputError
from towerforge_trainer.tasks.model.cutout import cut_out
from towerforge_trainer.tasks.model.revision.source import Source
from towerforge_trainer.tasks.model.weights import load_policy
from towerforge_trainer.tasks.model.writer import Revision, revise_model

HUT = """\
import * as THREE from "three";

// My hut.
function hut() {
  const model = new THREE.Group();
  const stone = new THREE.MeshStandardMaterial({ color: "#b0b0b8" });
  const walls = new THREE.Mesh(new THREE.CylinderGeometry(2, 2, 4, 16), stone); // Keep these.
  walls.position.y = 2;
  const tiles = new THREE.MeshStandardMaterial({ color: "#c03020" });
  const roof = new THREE.Mesh(new THREE.ConeGeometry(2.6, 3, 16), tiles);
  roof.position.y = walls.position.y + 3.5; // On top.
  for (const x of [-0.1, 0.1]) {
    const nail = new THREE.Mesh(new THREE.BoxGeometry(0.1, 0.1, 0.1), stone);
    nail.position.x = x;
    roof.add(nail);
  }
  model.add(walls, roof);
  return model;
}
export default hut();
"""
WRONG_ROOF = HUT.replace("ConeGeometry(2.6, 3, 16)", "BoxGeometry(5.2, 3, 5.2)").replace("c03020", "2040c0")


@pytest.fixture(scope="module")
def revise(client):
    policy, (render,) = load_policy(), client.render([HUT])
    cutout = cut_out(Image.fromarray(render.pixels))
    return lambda *revision: revise_model(policy, cutout, client, Revision(*revision), budget=24, seed=0)


@pytest.mark.unit
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_part_goes_with_what_only_it_uses(newline):
    source = Source(HUT.replace("\n", newline))
    assert source.parts == ["walls", "roof"]
    before, after = HUT[: HUT.index("  const tiles")], HUT[HUT.index("  model.add") :]
    new = '  const roof = new THREE.Group();\n  roof.name = "roof";\n\n  fill(roof);\n'
    assert source.replaced("roof", ["fill(roof);"]) == before + new + after


@pytest.mark.unit
def test_a_revised_part_can_be_revised_again():
    child = "const red = new THREE.Material();\nconst top = new THREE.Mesh(shape, red);\nroof.add(top);"
    once = Source(Source(HUT).replaced("roof", [child]))
    assert once.parts == ["walls", "roof", "top"]
    assert once.replaced("roof", []).split() == Source(HUT).replaced("roof", []).split()


@pytest.mark.parametrize(
    "moved", ["", "model.scale.set(3, 3, 3); model.position.x = 7; model.rotation.y = Math.PI;"]
)
def test_the_new_part_is_like_the_picture_and_the_rest_stays(revise, client, moved):
    wrong = WRONG_ROOF.replace("return model;", f"{moved} return model;")
    revised = revise(wrong, "roof").program
    assert revised.startswith(HUT[: HUT.index("  const tiles")]) and "2040c0" not in revised
    before, after = client.score([wrong, revised], HUT, preset="model")
    assert before.terms["shape"] < 0.7 and after.terms["shape"] > 0.85
    assert after.terms["surface_color"] < 10 < before.terms["surface_color"]
    (render,) = client.render([revised], size=16, outputs=["mesh"])
    assert np.mean(render.mesh.bounds(), axis=0)[0] == pytest.approx(7 * bool(moved), abs=1)


@pytest.mark.parametrize(
    ("program", "part", "message"),
    [
        (HUT, "rooof", "did you mean 'roof'.*walls, roof"),
        (HUT.replace("model.add(walls, roof)", "model.add(roof)"), "roof", "roof is the whole model"),
        (HUT.replace("(walls, roof)", "(walls); new THREE.Group().add(roof)"), "roof", "does not show"),
        (HUT.replace("hut();", "new THREE.Group().add(hut(), hut());"), "roof", "several times"),
    ],
    ids=["unknown", "whole", "hidden", "repeated"],
)
def test_a_part_that_cannot_be_revised_is_refused(revise, program, part, message):
    with pytest.raises(InputError, match=message):
        revise(program, part)
