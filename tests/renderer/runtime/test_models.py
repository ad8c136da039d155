"""GLB and glTF files as sources."""

import numpy as np
import pytest

from tests.support.cli import run_cli
from tests.support.gltf import textured_triangle
from tests.support.services import ROOT
from towerforge import Orbit, load_model

TOWER = """const model = new THREE.Group();
const grey = new THREE.MeshStandardMaterial({ color: "#8a8f9c", flatShading: true });
model.add(new THREE.Mesh(new THREE.CylinderGeometry(0.3, 0.4, 1, 6), grey));
model.add(new THREE.Mesh(new THREE.SphereGeometry(0.3), new THREE.MeshStandardMaterial({ color: "red" })));
model.children[1].position.y = 0.6;
export default model;"""


def test_a_program_and_its_glb_look_alike_even_if_that_has_lights(client):
    lit = TOWER.replace("export", "model.add(new THREE.DirectionalLight('blue', 9)); export")
    exported = client.render([TOWER, lit], size=48, outputs=["glb"])
    sources = [exported[0].glb, TOWER, exported[1].glb]
    first, program, second = client.render(sources, size=48, outputs=["mesh"])
    assert [render.form for render in (first, program, second)] == ["model", "snippet", "model"]
    for model in (first, second):
        assert np.abs(model.pixels.astype(int) - program.pixels).mean() < 0.1
        assert np.allclose(model.mesh.triangles, program.mesh.triangles, atol=1e-6)
        assert np.array_equal(model.mesh.colors, program.mesh.colors)


def test_textured_metal_has_its_colour_and_every_output(client, tmp_path):
    outputs = ["mesh", "ids", "glb", "turntable"]
    model = load_model(textured_triangle(tmp_path))
    (render,) = client.render([model], size=32, outputs=outputs, turntable_frames=2, cameras=[Orbit(0, 0)])
    front = render.views[1]
    assert render.mesh.colors.tolist() == [[200, 30, 20]] and render.objects == {1: "sail"}
    assert np.abs(front.pixels[front.ids == 1] - np.array([165, 35, 30])).max() < 15
    assert render.glb and render.turntable


def test_compressed_models_are_decoded(client):
    names = "plain", "draco", "meshopt", "etc1s", "uastc"
    models = [load_model(ROOT / f"tests/models/{name}.glb") for name in names]
    plain, *renders = client.render(models, size=32, outputs=["mesh"])
    for render in renders:
        assert np.abs(render.pixels.astype(int) - plain.pixels).mean() < 2
        assert render.mesh.colors.mean(0) == pytest.approx(plain.mesh.colors.mean(0), abs=4)


def test_a_bad_model_fails_alone(client, tmp_path):
    changes = [{"scenes": [{}]}, {"accessors": []}, {"texture": "data:image/png;base64,AAAA"}, {}]
    models = [load_model(textured_triangle(tmp_path, **change)) for change in changes]
    empty, damaged, untextured, good, unpacked = client.render(
        [*models, (tmp_path / "triangle.gltf").read_bytes()], size=16
    )
    assert empty.error.kind == "empty" and good.error is None
    assert damaged.error.kind == "invalid" and "cannot be read" in damaged.error.message
    assert "textures is damaged" in untextured.error.message
    assert "needs the buffer 'triangle.bin'" in unpacked.error.message


def test_a_material_s_name_stays_out_of_shaders(client, tmp_path):
    materials = [{"name": "a\n#error", "alphaMode": "MASK", "doubleSided": True}]
    (render,) = client.render([load_model(textured_triangle(tmp_path, materials=materials))], size=16)
    assert len(np.unique(render.pixels.reshape(-1, 3), axis=0)) > 1


def test_the_command_renders_a_model_and_replaces_none_of_its_files(stack, tmp_path):
    (tmp_path / "red.glb").write_bytes(load_model(path := textured_triangle(tmp_path)))
    path.rename(tmp_path / "red.gltf")
    options = "--size", "16", "--server", stack.address_of("reward"), "--outputs", "glb,mesh", "--out"
    run_cli("render", "red.gltf", *options, "out", cwd=tmp_path)
    assert np.load(tmp_path / "out/red.mesh.npz")["colors"].tolist() == [[200, 30, 20]]
    for source, out in [("red.gltf", "Textures"), ("red.glb", ".")]:
        assert "would replace" in run_cli("render", source, *options, out, cwd=tmp_path, status=2).stderr
