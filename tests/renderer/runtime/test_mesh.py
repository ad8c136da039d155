"""The output `mesh`, and the stage for a model that brings no light."""

import numpy as np
import pytest

from tests.support.gltf import json_of

BOX = "new THREE.Mesh(new THREE.BoxGeometry(), new THREE.MeshStandardMaterial({ color: '#c08040' }))"
PLANE = """const plane = (options) =>
  new THREE.Mesh(new THREE.PlaneGeometry(), new THREE.MeshBasicMaterial(options));
"""


def mesh_of(client, program):
    (render,) = client.render([program], size=16, outputs=["mesh"])
    return render.mesh


def test_an_exported_object_without_light_gets_the_stage(client):
    programs = [
        f"export default {BOX};",
        f"scene.background = new THREE.Color('blue'); return {BOX};",
        f"scene.add({BOX});",
        f"scene.add(new THREE.AmbientLight('black')); return {BOX};",
    ]
    staged, on_blue, *unstaged = client.render(programs, size=64)
    top, front, side = (staged.pixels[at].astype(int) for at in [(17, 32), (36, 24), (36, 46)])
    assert np.abs(top - (0xC0, 0x80, 0x40)).max() <= 16
    assert top[0] > front[0] + 10 > side[0] + 20 > 150
    assert staged.pixels[0, 0].tolist() == [0xDF, 0xE3, 0xE8]
    assert on_blue.pixels[0, 0].tolist() == [0, 0, 255] and (on_blue.pixels[17, 32] == top).all()
    assert not any(render.pixels.any() for render in unstaged)


def test_the_stage_is_not_exported(client):
    (render,) = client.render([f"export default {BOX};"], size=16, outputs=["glb", "mesh"])
    assert "KHR_lights_punctual" not in json_of(render.glb).get("extensionsUsed", [])
    assert render.mesh.colors.tolist() == [[0xC0, 0x80, 0x40]] * 12


def test_triangles_are_in_world_space_and_face_outwards(client):
    mesh = mesh_of(
        client,
        """const boxes = new THREE.InstancedMesh(new THREE.BoxGeometry(), new THREE.MeshBasicMaterial(), 2);
        boxes.setMatrixAt(1, new THREE.Matrix4().makeTranslation(3, 0, 0));
        boxes.setColorAt(1, new THREE.Color("red"));
        boxes.position.y = 5;
        boxes.scale.z = -2;
        scene.add(boxes);""",
    )
    assert mesh.triangles.min((0, 1)).tolist() == [-0.5, 4.5, -1]
    assert mesh.triangles.max((0, 1)).tolist() == [3.5, 5.5, 1]
    assert np.linalg.det(mesh.triangles).sum() / 6 == pytest.approx(4)
    assert mesh.colors.tolist() == [[255, 255, 255]] * 12 + [[255, 0, 0]] * 12


def test_colours_are_the_product_of_material_vertices_and_texture_on_a_morphed_mesh(client):
    mesh = mesh_of(
        client,
        f"""{PLANE}
        const map = new THREE.DataTexture(new Uint8Array([200, 200, 100, 255, 9, 9, 9, 0]), 2, 1);
        Object.assign(map, {{ colorSpace: THREE.SRGBColorSpace, needsUpdate: true }});
        const half = plane({{ map, color: "cyan", vertexColors: true, transparent: true }});
        const each = (...values) => new THREE.Float32BufferAttribute(Array(4).fill(values).flat(), 3);
        half.geometry.setAttribute("color", each(1, 0, 1));
        half.geometry.morphAttributes.position = [each(0, 0, 4)];
        half.geometry.morphTargetsRelative = true;
        half.morphTargetInfluences = [0.5];
        scene.add(half);""",
    )
    assert mesh.colors.tolist() == [[0, 0, 100]] and (mesh.triangles[..., 2] == 2).all()


def test_a_skinned_mesh_is_in_its_pose(client):
    mesh = mesh_of(
        client,
        """const geometry = new THREE.PlaneGeometry(), bone = new THREE.Bone();
        geometry.setAttribute("skinIndex", new THREE.Uint16BufferAttribute(Array(16).fill(0), 4));
        geometry.setAttribute("skinWeight", new THREE.Float32BufferAttribute(Array(16).fill(0.25), 4));
        const skinned = new THREE.SkinnedMesh(geometry).add(bone);
        skinned.bind(new THREE.Skeleton([bone]));
        bone.position.z = 3;
        scene.add(skinned);""",
    )
    assert mesh.triangles[..., 2].tolist() == [[3, 3, 3]] * 2


def test_what_cannot_be_seen_is_left_out(client):
    mesh = mesh_of(
        client,
        f"""{PLANE}
        for (const options of [{{ visible: false }}, {{ colorWrite: false }}, {{ wireframe: true }}])
          scene.add(plane(options));
        scene.add(plane({{ transparent: true, opacity: 0.4 }}), plane({{ alphaTest: 0.9, opacity: 0.8 }}));
        scene.add(Object.assign(new THREE.Group().add(plane()), {{ visible: false }}));
        scene.add(new THREE.Points(new THREE.BoxGeometry()), plane().translateX(NaN));
        scene.add(plane()).children.at(-1).layers.set(1);""",
    )
    assert mesh.triangles.shape == (0, 3, 3) and mesh.colors.shape == (0, 3)


def test_a_level_has_a_mesh(client):
    (render,) = client.render(["new Level().hill([1, 1])"], size=16, outputs=["mesh"])
    assert len(render.mesh.triangles) > 100 and len(np.unique(render.mesh.colors, axis=0)) > 1


def test_too_many_triangles_are_refused(client):
    many = """const many = new THREE.InstancedMesh(new THREE.SphereGeometry(), undefined, 1100);
    scene.add(many); camera.position.z = -9;"""
    (render,) = client.render([many], size=16, outputs=["mesh"])
    assert render.error.kind == "limit" and "1,000,000 triangles" in render.error.message
