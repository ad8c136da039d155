"""A kit's models: their formats, sizes, stacks and tiles."""

import io
import re
import shutil

import numpy as np
import pytest
import trimesh

from tests.support.gltf import errors_in, textured_triangle
from tests.support.kits import kit_in, write_box
from tests.support.services import ROOT
from towerforge import InputError
from towerforge.export import rendered
from towerforge.levels import parse_program
from towerforge.media.pictures import decode

LEVEL = 'new Level({ size: [7, 7], kit: "own" })'
MODELS = ROOT / "tests/models"


def bounds_in(client, program):
    """Of each thing in the level's exported scene, by kind."""
    scene = trimesh.load(io.BytesIO(rendered.model(client, parse_program(program))), file_type="glb")
    found, parents = {}, scene.graph.transforms.parents
    for node in scene.graph.nodes_geometry:
        transform, geometry = scene.graph[node]
        while parents[node] != "level":
            node = parents[node]
        found.setdefault(node.split("_")[0], []).extend(
            trimesh.transform_points(scene.geometry[geometry].vertices, transform)
        )
    return {
        kind: np.array([np.min(points, axis=0), np.max(points, axis=0)]) for kind, points in found.items()
    }


def props(**models):
    return {name: {"statement": "prop", "model": model} for name, model in models.items()}


def test_models_keep_their_size_unless_it_is_not_in_cells_and_can_be_scaled_turned_and_stacked(
    client, tmp_path
):
    ball, plank = (
        write_box(tmp_path / "ball.glb", (0.2,) * 3),
        write_box(tmp_path / "plank.glb", (1, 0.1, 0.3)),
    )
    huge = write_box(tmp_path / "huge.glb", (200, 100, 50), at=(900, 40, 0))
    objects = props(ball=ball, huge=huge, turned={"file": plank, "turn": 90, "scale": 0.5, "at": [0, 1, 0]})
    towers = {"archer": {"model": [plank, ball], "head": ball}}
    kit_in(tmp_path, objects=objects | {"base": {"model": plank}}, towers=towers)
    placed = '.prop("ball", [3, 3]).prop("huge", [4, 3]).prop("turned", [2, 3])'
    placed += '.base([1, 1]).tower("archer", [3, 4])'
    bounds = bounds_in(client, LEVEL + placed)
    assert bounds["ball"] == pytest.approx(np.array([[-0.1, 0, -0.1], [0.1, 0.2, 0.1]]), abs=1e-3)
    assert bounds["huge"] == pytest.approx(np.array([[0.54, 0, -0.115], [1.46, 0.46, 0.115]]), abs=1e-3)
    assert bounds["turned"] == pytest.approx(np.array([[-1.075, 1, -0.25], [-0.925, 1.05, 0.25]]), abs=1e-3)
    assert (bounds["base"][1, 1], bounds["archer"][1, 1]) == pytest.approx((0.1, 0.5), abs=1e-3)

    kit_in(tmp_path, objects=objects, scale=0.004)
    assert np.ptp(bounds_in(client, LEVEL + '.prop("huge", [4, 3])')["huge"], axis=0) == pytest.approx(
        [0.8, 0.4, 0.2]
    )


def test_road_tiles_join_their_neighbours_in_a_theme_s_files_and_a_pack_s_scale(client, tmp_path):
    """Each tile is two units wide, and has a post at each side that it is open to."""
    openings = {"end": "s", "straight": "sn", "corner": "se", "split": "sew", "crossing": "snew"}
    sides = {"s": (0, 1), "n": (0, -1), "e": (1, 0), "w": (-1, 0)}
    for shape, open_to in openings.items():
        posts = [
            trimesh.creation.box((0.2, 9, 0.2)).apply_translation((0.6 * sides[s][0], 4.5, 0.6 * sides[s][1]))
            for s in open_to
        ]
        slab = trimesh.creation.box((2, 0.2, 2)).apply_translation((0, 0.1, 0))
        trimesh.util.concatenate([slab, *posts]).export(tmp_path / f"{shape}.glb")
    grass, snow = (
        write_box(tmp_path / f"{n}.glb", (2, 0.4, 2), color)
        for n, color in enumerate([(0, 255, 0), (0, 0, 255)])
    )
    tiles = {"ground": grass, "road": {shape: f"{shape}.glb" for shape in openings}}
    kit_in(tmp_path, tiles=tiles, by_theme={"snow": {grass: snow}})
    roads = ".road([[0, 1], [5, 1], [5, 5], [1, 5], [1, 0]]).road([[3, 1], [3, 6]]).road([[1, 3], [5, 3]])"
    level = parse_program(LEVEL + roads + '.theme("snow")')

    files = rendered.files_of(level) | {"scene.js": rendered.scene_module(level).encode()}
    (render,) = client.render(
        ['export default (await import("./scene.js")).default;'], size=32, outputs=["mesh"], assets=files
    )
    corners = render.mesh.triangles.reshape(-1, 3)
    tops = {
        tuple(each)
        for each in np.rint((corners[corners[:, 1] > 4][:, [0, 2]] + 3) / (1 / 3)).astype(int).tolist()
    }
    road = level.cells_of("=")
    assert tops == {
        (3 * x + dx, 3 * z + dz) for x, z in road for dx, dz in sides.values() if (x + dx, z + dz) in road
    }
    assert (
        set(files) == {snow, "scene.js", *tiles["road"].values()}
        and (render.mesh.colors == (0, 0, 255)).all(axis=1).any()
    )


def test_a_model_with_a_copy_of_each_face_is_lit_evenly(client, tmp_path):
    def picture(both_sides):
        slab = write_box(tmp_path / "slab.glb", (1, 0.2, 1), both_sides=both_sides)
        kit_in(tmp_path, objects=props(slab={"file": slab, "scale": 6}))
        return decode(rendered.picture(client, parse_program(LEVEL + '.prop("slab", [3, 3])'), (160, 120)))[
            45:65, 65:95
        ]

    plain, doubled = picture(False).astype(int), picture(True)
    assert np.abs(plain - doubled).max() <= 2 and np.ptp(plain, axis=(0, 1)).max() <= 2


def test_compressed_models_and_those_with_side_files_become_plain_ones(client, tmp_path):
    names = [f"{name}.glb" for name in ("plain", "draco", "meshopt")]
    for name in names:
        shutil.copy(MODELS / name, tmp_path)
    triangle = textured_triangle(tmp_path).name
    files = kit_in(tmp_path, objects=props(a=names[0], b=names[1], c=names[2], d=triangle)).bundle.files
    assert files[names[0]] == (MODELS / names[0]).read_bytes() and b"data:" in files[triangle]
    for name in names:
        (tmp_path / f"decoded-{name}").write_bytes(files[name])
        assert b"_compression" not in files[name]
    errors = errors_in([tmp_path / f"decoded-{name}" for name in names])
    # Draco rounds positions, and declares the bounds of the exact ones.
    assert all(re.search("_(MIN|MAX)_", error["code"]) for each in errors for error in each)
    ours, theirs = (
        client.render([read(name) for name in names], size=64)
        for read in (files.get, lambda name: (MODELS / name).read_bytes())
    )
    assert all(np.array_equal(a.pixels, b.pixels) for a, b in zip(ours, theirs, strict=True))


@pytest.mark.unit
@pytest.mark.parametrize("name", ["draco", "meshopt"])
def test_damaged_compressed_data_is_named(tmp_path, name):
    data = (MODELS / f"{name}.glb").read_bytes()
    start = 28 + int.from_bytes(data[12:16], "little")
    (tmp_path / "a.glb").write_bytes(data[:start] + bytes(len(data) - start))
    with pytest.raises(InputError, match=f"objects.a.model: a.glb: its .*{name}.* data is damaged"):
        kit_in(tmp_path, objects=props(a="a.glb"))
