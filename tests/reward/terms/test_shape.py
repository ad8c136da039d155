"""The terms `shape` and `surface_color`, and 3D models as targets."""

import numpy as np
import pytest

from tests.support.cli import run_cli
from tests.support.services import metric, replica
from towerforge import InputError
from towerforge.settings.reward import Reward

PARTS = """const model = new THREE.Group();
const part = (geometry, options) => new THREE.Mesh(geometry, new THREE.MeshStandardMaterial(options));
"""
BOX = "new THREE.BoxGeometry(1, 1, 1)"
BALL = "new THREE.SphereGeometry(0.45)"


def program(*parts, more=""):
    return f"{PARTS}model.add({', '.join(parts)}); {more}\nexport default model;"


RED_BALL = f"part({BALL}, {{ color: 'red' }})"


@pytest.fixture(scope="module")
def ball(client):
    return client.render([program(RED_BALL)], size=16, outputs=["glb"])[0].glb


def test_position_and_scale_do_not_matter_and_colour_only_refines(client, ball):
    candidates = [
        ball,
        program(RED_BALL, more="model.position.set(5, -3, 2); model.scale.setScalar(8);"),
        program(f"part({BALL}, {{ color: 'blue' }})"),
        "nope(",
    ]
    same, moved, blue, broken = client.score(candidates, ball, preset="model")
    assert same.reward == 1 and moved.reward == pytest.approx(1, abs=1e-3) and broken.reward == -1
    perfect = {"shape": 1, "shape_chamfer": 0, "shape_normals": 1, "surface_color": 0}
    assert same.terms == pytest.approx(perfect, abs=1e-3) and same.shares.keys() == {"shape", "surface_color"}
    assert blue.reward == 0.75 and blue.terms["surface_color"] > 100
    assert not (same.backends or same.hidden_terms)


def test_interior_and_invisible_faces_earn_nothing(client, ball):
    box = f"part({BOX}, {{ color: 'red' }})"
    unseen = f"part({BALL}, {{ color: 'red', transparent: true, opacity: 0.1 }})"
    candidates = [
        program(box),
        program(box, RED_BALL),
        program(box, f"{unseen}.translateX(3)"),
        program(unseen),
    ]
    alone, with_interior, with_unseen, nothing = client.score(candidates, ball, preset="model")
    assert 0 < alone.terms["shape"] < 0.7 and alone.reward == pytest.approx(alone.terms["shape"], abs=1e-6)
    assert alone.terms == with_interior.terms == with_unseen.terms
    assert (nothing.reward, nothing.error) == (0, None)
    with pytest.raises(InputError, match="target: it has no visible surface"):
        client.score([ball], program(unseen), preset="model")


def test_a_mesh_of_very_many_layers_fails_alone(client, ball):
    layers = f"new THREE.InstancedMesh({BOX}, new THREE.MeshBasicMaterial(), 2000)"
    many, good = client.score([program(layers), ball], ball, preset="model")
    assert many.error.kind == "limit" and good.reward == 1


def test_a_picture_has_no_shape_and_a_model_no_syntax(client, ball):
    picture = np.zeros((32, 32, 3), np.uint8)
    for candidate, target, term, message in [
        (ball, picture, "shape", "a program or a 3D model as the target"),
        (picture, ball, "shape", "programs or 3D models as candidates"),
        (ball, ball, "quality", "not pictures or 3D models"),
        (ball, ball[:-8], "shape", "target: the model is cut off"),
    ]:
        with pytest.raises(InputError, match=message):
            client.score([candidate], target, terms=[term])


def test_an_uploaded_model_is_drawn_once_and_kept_small(stack, client, ball):
    target, reward = client.upload(ball), replica(stack, "reward")
    before = metric(reward, "towerforge_target_cache_lookups_total", result="miss")
    held = metric(reward, "towerforge_target_cache_bytes")
    for options in ({}, {"size": 96, "return_frames": True}):
        assert client.score([program(RED_BALL)], target, preset="model", **options)[0].reward == 1
    assert metric(reward, "towerforge_target_cache_lookups_total", result="miss") == before + 1
    assert metric(reward, "towerforge_target_cache_bytes") - held < Reward().cache_mb * 2**20 / 2000


def test_picture_terms_see_a_model_from_hidden_views_and_no_candidate_loads_it(client, ball):
    thief = """import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
    export default (await new GLTFLoader().loadAsync("model.glb")).scene;"""
    same, stolen = client.score([program(RED_BALL), thief], ball, terms=["ssim"], size=32)
    assert same.reward == pytest.approx(1, abs=0.01) and same.hidden_terms["ssim"] > 0.99
    assert stolen.error.kind == "runtime"


def test_the_command_scores_against_a_model(stack, ball, tmp_path):
    (tmp_path / "ball.glb").write_bytes(ball)
    (tmp_path / "ball.js").write_text(program(RED_BALL))
    options = "--preset", "model", "--server", stack.address_of("reward")
    shown = run_cli("score", "ball.js", "--target", "ball.glb", *options, cwd=tmp_path).stdout
    assert "reward 1.0000" in shown and "shape_chamfer" in shown
