"""Fitting skins to datasets, programs and GLBs."""

import json
import math

import numpy as np
import pytest
import torch
import trimesh
from PIL import Image, ImageSequence

from tests.support.services import settings_with, towerforge
from tests.support.training import CPU
from towerforge import InputError
from towerforge.rpc.render_options import Pose
from towerforge.skins import datasets, evaluation, fitter, rendered_views
from towerforge.skins.views import View, Views
from towerforge_trainer.skins.fitting import fit

SIDE = 40
# Red above blue, with a ball at one side that is white from the front and black from behind.
THING = """
const add = (shape, look, x, y) => scene.add(new THREE.Mesh(shape, look).translateX(x).translateY(y));
add(new THREE.BoxGeometry(0.6, 0.6, 0.6), new THREE.MeshBasicMaterial({ color: "#0000ff" }), 0, 0.3);
add(new THREE.ConeGeometry(0.4, 0.7), new THREE.MeshBasicMaterial({ color: "#ff0000" }), 0, 0.95);
const grey = "0.5 + 0.45 * normalize(cameraPosition).z";
const fragmentShader = `void main() { gl_FragColor = vec4(vec3(${grey}), 1.0); }`;
add(new THREE.SphereGeometry(0.3), new THREE.ShaderMaterial({ fragmentShader }), 0.6, 0.3);
"""
Y_UP_TO_Z_UP = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
SHOW = 'import { Skin } from "towerforge/kit";\nscene.add((await Skin.load("a.skin")).mesh());\n'


@pytest.fixture(scope="module")
def views(client):
    return rendered_views.of_program(client, THING, {}, SIDE)


def rgba(view):
    straight = view.picture[..., :3] / np.maximum(view.picture[..., 3:], 1e-6)
    return np.rint(255 * np.dstack([straight.clip(0, 1), view.picture[..., 3]])).astype(np.uint8)


def write_blender(views, folder):
    for split, own in (("train", views.training), ("val", views.held_out)):
        (folder / split).mkdir(parents=True)
        frames = []
        for number, view in enumerate(own):
            Image.fromarray(rgba(view)).save(folder / split / f"r_{number}.png")
            frames.append(
                {
                    "file_path": f"./{split}/r_{number}",
                    "transform_matrix": (Y_UP_TO_Z_UP @ view.camera_to_world).tolist(),
                }
            )
        angle = 2 * math.atan(0.5 / own[0].lens[0])
        (folder / f"transforms_{split}.json").write_text(
            json.dumps({"camera_angle_x": angle, "frames": frames}, indent=2)
        )
    return folder


def write_nerfstudio(views, folder):
    """In a world of another scale and origin, with masks, and a list made for larger pictures."""
    folder.mkdir()
    frames = []
    for number, view in enumerate([*views.held_out, *views.training]):
        Image.fromarray(rgba(view)[..., :3]).save(folder / f"{number}.png")
        Image.fromarray(rgba(view)[..., 3]).save(folder / f"mask {number}.png")
        pose = Y_UP_TO_Z_UP @ view.camera_to_world
        pose[:3, 3] = 37 * pose[:3, 3] + (100, -20, 5)
        frames.append(
            {
                "file_path": f"{number}.png",
                "mask_path": f"mask {number}.png",
                "transform_matrix": pose.tolist(),
            }
        )
    lens = dict(
        zip(
            ("fl_x", "fl_y", "cx", "cy", "w", "h"),
            2 * SIDE * np.array([*views.training[0].lens, 1, 1]),
            strict=True,
        )
    )
    held_out = [frame["file_path"] for frame in frames[: len(views.held_out)]]
    (folder / "transforms.json").write_text(json.dumps({**lens, "frames": frames, "val_filenames": held_out}))
    return folder


def seen_from(client, skin, *places):
    cameras = [Pose(place, (0, 0.45, 0), 30) for place in places]
    return client.render([SHOW], size=48, assets={"a.skin": skin}, cameras=cameras)[0].views[1:]


@pytest.mark.parametrize(
    "device",
    ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)],
)
@pytest.mark.slow
def test_both_layouts_give_the_same_upright_skin_whose_colour_follows_the_view(
    views, client, stack, tmp_path, device
):
    quick = [
        "--resolution=24",
        "--steps=120",
        f"--set=trainer.device={device}",
        "--server",
        stack.address_of("reward"),
    ]
    result = towerforge(
        "skin", "fit", write_blender(views, tmp_path / "b"), "--out", tmp_path / "b.skin", "--json", *quick
    )
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["psnr"] > 26
    with Image.open(tmp_path / "b.skin.gif") as turntable:
        assert len({frame.tobytes() for frame in ImageSequence.Iterator(turntable)}) == 24

    other = datasets.read_dataset(write_nerfstudio(views, tmp_path / "n"), 128, pytest.fail)
    field = fit(other.training, 24, 120, torch.device(device), lambda *_: None)
    files = (tmp_path / "b.skin").read_bytes(), field.skin().encode()
    assert (
        evaluation.psnr(
            evaluation.redraw(client, files[1], field.grid.world_to_mesh(), other.held_out), other.held_out
        )
        > 26
    )
    (front, back), (same, _) = (
        [v.pixels.astype(int) for v in seen_from(client, file, (0, 0.6, 2.5), (0, 0.6, -2.5))]
        for file in files
    )
    assert np.abs(front - same).mean() < 2
    assert front[16, 18].tolist() == pytest.approx([255, 0, 0], abs=50)
    assert front[32, 18].tolist() == pytest.approx([0, 0, 255], abs=50)
    assert front[32, 33, 1] > 190 > 70 > back[32, 14, 1]


def test_a_short_fit_of_both_layouts_gives_the_same_upright_skin(views, client, tmp_path):
    fronts = []
    for write in (write_blender, write_nerfstudio):
        read = datasets.read_dataset(write(views, tmp_path / write.__name__), 128, pytest.fail)
        skin = fit(read.training, 16, 40, CPU, lambda *_: None).skin().encode()
        front, back = (
            view.pixels.astype(int) for view in seen_from(client, skin, (0, 0.6, 2.5), (0, 0.6, -2.5))
        )
        assert (front[16, 18].argmax(), front[32, 18].argmax()) == (0, 2), "red above blue"
        assert front[32, 33, 1] > back[32, 14, 1] + 30, "the ball is lighter from the front"
        fronts.append(front)
    assert np.abs(fronts[0] - fronts[1]).mean() < 2


def test_views_of_a_glb_are_rendered(client):
    box = trimesh.creation.box((1, 2, 1))
    taken = rendered_views.of_glb(client, trimesh.Scene(box).export(file_type="glb"), 32)
    assert (len(taken.training), len(taken.held_out)) == (40, 8)
    assert all(view.picture[16, 16, 3] == 1 and view.picture[0, 0, 3] == 0 for view in taken.training)
    field = fit(taken.training, 16, 1, CPU, lambda *_: None)
    assert field.grid.size[1] == 16 > field.grid.size[0]


def test_a_plain_background_stands_in_for_alpha(views, tmp_path):
    folder = write_blender(views, tmp_path)
    for file in folder.rglob("*.png"):
        with Image.open(file) as picture:
            Image.alpha_composite(Image.new("RGBA", picture.size, "#20c040"), picture).convert("RGB").save(
                file.with_suffix(".jpg"), quality=98, subsampling=0
            )
        file.unlink()
    for ours, truth in zip(
        datasets.read_dataset(folder, 128, pytest.fail).training, views.training, strict=True
    ):
        assert np.abs(ours.picture[..., 3] - truth.picture[..., 3]).mean() < 0.06


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data["frames"][1].pop("transform_matrix"), "frame 2: transform_matrix: field required"),
        (lambda data: data.pop("camera_angle_x"), 'needs "fl_x" or "camera_angle_x"'),
        (lambda data: data.update(frames=data["frames"][:3]), "leaves 3 frames"),
        (lambda data: data.update(camera_model="EQUIRECTANGULAR"), "undistort"),
        (
            lambda data: (f := data["frames"][0]).update(
                transform_matrix=np.transpose(f["transform_matrix"]).tolist()
            ),
            "row by row",
        ),
    ],
)
def test_a_bad_dataset_is_named(views, tmp_path, spoil, message):
    file = write_blender(views, tmp_path) / "transforms_train.json"
    spoil(data := json.loads(file.read_text()))
    file.write_text(json.dumps(data))
    with pytest.raises(InputError, match=message):
        datasets.read_dataset(tmp_path, 32, pytest.fail)


# Two balls on a table. `only` draws them white on black.
ON_A_TABLE = """
const random = () => Math.floor(256 * Math.random());
const noise = (side) => Object.assign(
  new THREE.DataTexture(Uint8Array.from({ length: 4 * side * side }, random), side, side),
  { needsUpdate: true, magFilter: THREE.LinearFilter });
const look = (side) => new THREE.MeshBasicMaterial(only ? {} : { map: noise(side) });
scene.background = new THREE.Color(0);
scene.add(new THREE.Mesh(new THREE.SphereGeometry(0.5), look(24)).translateY(0.4));
scene.add(new THREE.Mesh(new THREE.SphereGeometry(0.3), look(12)).translateY(1));
if (!only) scene.add(new THREE.Mesh(new THREE.PlaneGeometry(30, 30).rotateX(-Math.PI / 2), look(160)));
"""


@pytest.mark.slow
def test_an_object_is_told_from_the_table_that_it_stands_on(client):
    turns = np.linspace(0, 2 * math.pi, 28, endpoint=False)
    eyes = np.column_stack([3 * np.sin(turns), 2.4 + 0.3 * np.cos(5 * turns), 3 * np.cos(turns)])
    cameras = [Pose(tuple(eye), (0, 0.5, 0), 40) for eye in eyes.tolist()]
    photos, outlines = (
        [v.pixels / 255 for v in client.render([program], size=80, cameras=cameras)[0].views[1:]]
        for program in (f"const only = {only};{ON_A_TABLE}" for only in ("false", "true"))
    )
    taken = []
    for photo, eye in zip(photos, eyes, strict=True):
        back = (eye - (0, 0.5, 0)) / np.linalg.norm(eye - (0, 0.5, 0))
        right = np.cross((0, 1, 0), back) / np.hypot(back[0], back[2])
        pose = np.vstack([np.column_stack([right, np.cross(back, right), back, eye]), (0, 0, 0, 1)])
        lens = np.array([*[0.5 / math.tan(math.radians(20))] * 2, 0.5, 0.5])
        taken.append(View(np.dstack([photo, np.ones((80, 80))]).astype(np.float32), pose, lens))
    given = Views(taken[2:], taken[:2])
    found = fitter.isolate(settings_with(), given, lambda *_: None)
    assert given.have_surroundings and not found.have_surroundings
    for view, outline in zip([*found.held_out, *found.training], outlines, strict=True):
        ours, true = view.picture[..., 3] > 0.5, outline[..., 0] > 0.5
        assert (ours & true).sum() / (ours | true).sum() > 0.8
