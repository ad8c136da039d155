"""GLB files, written and read: each must show the picture of the scene that it stands for."""

import base64
import io
import json
import struct

import numpy as np
import pytest
import trimesh
from PIL import Image

from tests.support.gltf import errors_in, json_of
from towerforge.levels.kit import KIT_FOLDER

CELL, COLUMNS = 48, 6
SIZE = (CELL * COLUMNS, CELL * 3)
STAGE = """
const camera = new THREE.OrthographicCamera(-1, 11, 1, -5, 0.1, 20).translateZ(10);
const sun = new THREE.DirectionalLight("white", 2);
sun.position.set(1, 2, 3);
scene.background = new THREE.Color("#406080");
scene.add(camera, sun, new THREE.AmbientLight("white", 0.6));
"""
REDRAW = f"""import {{ GLTFLoader }} from "three/addons/loaders/GLTFLoader.js";
const model = (await new GLTFLoader().loadAsync("a.glb")).scene;
model.traverse((node) => node.isLight && (node.visible = false));
scene.add(model);
{STAGE}"""
PARTS = """
const lit = (options) => new THREE.MeshPhysicalMaterial({ color: "orange", roughness: 0.5, ...options });
const flat = (options) => new THREE.MeshBasicMaterial(options);
const box = (material = lit()) => new THREE.Mesh(new THREE.BoxGeometry().rotateX(0.4).rotateY(0.5), material);
const ball = (material) => new THREE.Mesh(new THREE.SphereGeometry(0.8), material);
const card = (material) => new THREE.Mesh(new THREE.PlaneGeometry(1.5, 1.5, 4, 4), material);
const group = (...children) => new THREE.Group().add(...children);
const shear = (x = 1) => new THREE.Matrix4().makeShear(0, 0, 0.7, 0, 0, 0).scale({ x, y: 1, z: 1 });
const at = (matrix, object) => Object.assign(object, { matrix, matrixAutoUpdate: false });
const scaled = (x, y, z, object) => at(new THREE.Matrix4().makeScale(x, y, z), object);
// three.js gets the normals of a sheared instance wrong, so these are shaded flat.
const instance = (matrix) => {
  const material = lit({ color: "white", flatShading: true });
  const mesh = new THREE.InstancedMesh(box().geometry, material, 1);
  mesh.setMatrixAt(0, matrix);
  mesh.setColorAt(0, new THREE.Color("lime"));
  return mesh;
};
const corner = (options, color = "white", rest = "black") => {
  const pen = new OffscreenCanvas(8, 8).getContext("2d");
  pen.fillStyle = rest; pen.fillRect(0, 0, 8, 8); pen.fillStyle = color; pen.fillRect(0, 0, 4, 5);
  return Object.assign(new THREE.CanvasTexture(pen.canvas), options);
};
const red = (options) => corner(options, "red", "lime");
const data = (values, options) => Object.assign(
  new THREE.DataTexture(new Uint8Array(values), 1, 2), { needsUpdate: true, ...options });
const slopes = [128, 230, 200, 255, 30, 128, 200, 255];
const two = (x, y) => new THREE.Vector2(x, y);
const tiled = { wrapS: THREE.RepeatWrapping, wrapT: THREE.MirroredRepeatWrapping, repeat: two(2, 3) };
const batch = () => {
  const mesh = new THREE.BatchedMesh(2, 24, 36, lit({ flatShading: true }));
  const shape = mesh.addGeometry(box().geometry);
  mesh.setVisibleAt(mesh.addInstance(shape), false);
  mesh.setMatrixAt(mesh.addInstance(shape), shear(0.5));
  return mesh;
};
"""
SHAPES = {
    "shear": "at(shear(), box())",
    "mirrored shear": "at(shear(-1), box())",
    "mirror": "scaled(-1, 1, 1, box())",
    "shear of a group": "at(shear(), group(group(box().translateX(0.2).rotateZ(1))))",
    "turn in a stretched group": "scaled(1.4, 0.5, 1, group(box().rotateZ(0.7)))",
    "sheared instance": "instance(shear())",
    "mirrored instance": "instance(new THREE.Matrix4().makeScale(-1, 1, 1))",
    "flattened group": "group(scaled(1.4, 0, 1, group(box(flat()).rotateZ(1)))).rotateX(0.6)",
    "batch": "batch()",
    "sprite": "group(new THREE.Sprite(new THREE.SpriteMaterial({ map: corner(), rotation: 1 }))).rotateY(1)",
    "wireframe": "box(flat({ wireframe: true }))",
    "shadow catcher": "card(new THREE.ShadowMaterial())",
    "back side": "ball(lit({ side: THREE.BackSide }))",
}
TEXTURES = {
    "alpha map": "card(flat({ color: 'red', alphaMap: corner(), transparent: true }))",
    "cut-out": "card(flat({ map: red(), alphaMap: corner({ flipY: false }), alphaTest: 0.5 }))",
    "alpha over tiles": "card(flat({ map: red(tiled), alphaMap: corner(), transparent: true }))",
    "blend, cut": "card(flat({ alphaMap: corner({}, '#ccc', '#555'), transparent: true, alphaTest: 0.5 }))",
    "turned texture": "card(flat({ map: corner({ ...tiled, rotation: 0.5, center: two(0.5, 0.5) }) }))",
    "linear texture": "card(flat({ map: corner({}, '#804020', '#204080') }))",
    "flipped data": "card(flat({ map: data([255, 0, 0, 255, 0, 99, 0, 255], { flipY: true }) }))",
}
SURFACES = {
    "normal map": "card(lit({ normalMap: data(slopes), normalScale: two(2, 2) }))",
    "metal map": "ball(lit({ metalness: 1, metalnessMap: corner(tiled), roughnessMap: corner({}, '#888') }))",
    "occlusion": "card(lit({ aoMap: corner() }))",
    "displacement": "card(lit({ displacementMap: corner(), displacementScale: 0.6 })).rotateX(-1)",
}
GLASS = {
    "glass": "group(ball(lit({ transmission: 1, roughness: 0, thickness: 1 })), box(flat()).translateZ(-2))",
}
FINISHES = {
    "clear coat": "ball(lit({ color: 'black', roughness: 1, clearcoat: 1, clearcoatRoughness: 0.5 }))",
    "sheen": "ball(lit({ color: 'black', sheen: 1, sheenColor: 'cyan', sheenRoughness: 0.6 }))",
    "iridescence": "ball(lit({ color: 'grey', metalness: 1, iridescence: 1, iridescenceIOR: 2 }))",
    "specular": "ball(lit({ color: 'black', ior: 2.3, specularColor: 'red' }))",
    "strong glow": "card(lit({ emissive: 'blue', emissiveIntensity: 9, emissiveMap: corner({}, '#111') }))",
}


def differences(first, second, names, tolerance):
    """For each cell that differs, its mean error in bytes."""
    errors = np.abs(first.astype(int) - second).reshape(-1, CELL, COLUMNS, CELL, 3).mean(axis=(1, 3, 4))
    return {
        name: round(error, 1) for name, error in zip(names, errors.flat, strict=False) if error > tolerance
    }


def in_cells(expressions):
    return f"""{PARTS}{STAGE}
    [{", ".join(expressions)}].forEach((object, cell) =>
      scene.add(group(object)
        .translateX(2 * (cell % {COLUMNS})).translateY(-2 * Math.floor(cell / {COLUMNS}))));"""


@pytest.mark.parametrize(
    "cases",
    [SHAPES, TEXTURES, *(pytest.param(c, marks=pytest.mark.slow) for c in (GLASS, SURFACES, FINISHES))],
    ids=["shapes", "textures", "glass", "surfaces", "finishes"],
)
def test_a_glb_shows_what_the_program_drew(client, tmp_path, cases):
    (own,) = client.render([in_cells(cases.values())], size=SIZE, quality="fast", outputs=["glb"])
    assert own.error is None
    (again,) = client.render([REDRAW], size=SIZE, quality="fast", assets={"a.glb": own.glb})
    Image.fromarray(np.hstack([own.pixels, again.pixels])).save(tmp_path / "both.png")
    # A merged texture is filtered after merging, which moves its edges by less than one of its pixels.
    assert differences(own.pixels, again.pixels, cases, 2 if cases is TEXTURES else 0.6) == {}
    (tmp_path / "a.glb").write_bytes(own.glb)
    assert errors_in([tmp_path / "a.glb"]) == [[]]


def test_another_reader_finds_the_sheared_and_the_flattened_box(client, tmp_path):
    program = """const add = (name) =>
      scene.add(Object.assign(new THREE.Mesh(new THREE.BoxGeometry()), { name }));
    const [leaning, flat] = (add("leaning"), add("flat")).children;
    leaning.matrixAutoUpdate = false;
    leaning.matrix.makeShear(0, 0, 1, 0, 0, 0);
    flat.scale.set(3, 0, 2);
    flat.material = new THREE.MeshPhysicalMaterial({ transmission: 7, ior: 0, sheen: NaN });"""
    (render,) = client.render([program], size=16, outputs=["glb"])
    leaning, flat = sorted(trimesh.load(io.BytesIO(render.glb), "glb").dump(), key=lambda m: m.extents[0])
    assert leaning.bounds.tolist() == [[-1, -0.5, -0.5], [1, 0.5, 0.5]]
    assert flat.bounds.tolist() == [[-1.5, 0, -1], [1.5, 0, 1]]
    extensions = json_of(render.glb)["materials"][1]["extensions"]
    assert extensions["KHR_materials_transmission"] == {"transmissionFactor": 1}
    assert {"leaning", "flat"} <= {node.get("name") for node in json_of(render.glb)["nodes"]}
    (tmp_path / "a.glb").write_bytes(render.glb)
    assert errors_in([tmp_path / "a.glb"]) == [[]]


def data_uri(data, kind="application/octet-stream"):
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def squares(nodes, materials, colors=()):
    """A GLB with a square for each material, and a texture for each colour. Accessor 2 has three places."""
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 0], [1, 1], [0, 1]])
    arrays = [np.pad(corners - 0.5, ((0, 0), (0, 1))), corners, np.array([[0, 0, 0], [2, 0, 0], [4, 0, 0]])]
    images = []
    for color in colors:
        Image.new("RGBA", (2, 2), color).save(file := io.BytesIO(), "png")
        images.append({"uri": data_uri(file.getvalue(), "image/png")})
    model = {
        "asset": {"version": "2.0"},
        "extensionsUsed": ["EXT_mesh_gpu_instancing", "KHR_materials_pbrSpecularGlossiness"],
        "scenes": [{"nodes": [n for n, node in enumerate(nodes) if "translation" in node]}],
        "nodes": nodes,
        "meshes": [
            {"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "material": n}]}
            for n in range(len(materials))
        ],
        "materials": materials,
        "images": images,
        "textures": [{"source": n} for n in range(len(images))],
        "buffers": [{"uri": data_uri(a.astype("<f4").tobytes()), "byteLength": 4 * a.size} for a in arrays],
        "bufferViews": [{"buffer": n, "byteLength": 4 * a.size} for n, a in enumerate(arrays)],
        "accessors": [
            {"bufferView": n, "componentType": 5126, "count": len(a), "type": f"VEC{a.shape[1]}"}
            | {"min": a.min(axis=0).tolist(), "max": a.max(axis=0).tolist()}
            for n, a in enumerate(arrays)
        ],
    }
    text = json.dumps(model).encode()
    text += b" " * (-len(text) % 4)
    return struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text


def test_a_model_keeps_its_instances_shear_and_specular_glossiness_colours(client):
    materials = [
        {"diffuseFactor": [1, 0, 0, 1]},
        {"diffuseTexture": {"index": 0}, "specularFactor": [0, 0, 0]},
        {"diffuseFactor": [0, 0, 0, 1], "specularFactor": [1, 1, 0]},
        {"diffuseTexture": {"index": 1}, "specularGlossinessTexture": {"index": 0}},
        {"diffuseTexture": {"index": 0}, "specularGlossinessTexture": {"index": 1}},
    ]
    instancing = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 2}}}
    nodes = [
        *({"mesh": n, "translation": [2 * n, 0, 0]} for n in range(5)),
        {"mesh": 0, "translation": [0, -2, 0], "extensions": instancing},
        {"translation": [0, -4, 0], "scale": [1.4, 0.5, 1], "children": [7]},
        {"mesh": 0, "rotation": [0, 0, np.sin(np.pi / 8), np.cos(np.pi / 8)]},
    ]
    extended = [{"extensions": {"KHR_materials_pbrSpecularGlossiness": m}} for m in materials]
    program = f"""import {{ GLTFLoader }} from "three/addons/loaders/GLTFLoader.js";
    import {{ readModel }} from "./glb-model.js";
    scene.add((await readModel(await (await fetch("a.glb")).arrayBuffer(), new GLTFLoader())).clone());
    {STAGE}"""
    assets = {"a.glb": squares(nodes, extended, ["lime", "black"])}
    assets |= {name: (KIT_FOLDER / name).read_bytes() for name in ("glb-model.js", "specular-glossiness.js")}
    (render,) = client.render([program], size=SIZE, assets=assets, outputs=["ids"])
    assert render.error is None
    lit = render.pixels[CELL // 2 :: CELL, CELL // 2 :: CELL] > 150
    red, green, yellow, none = [1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 0]
    assert lit[0, :5].tolist() == [red, green, yellow, green, green]
    assert lit[1, :4].tolist() == [red, red, red, none]
    rows, columns = np.nonzero(render.views[0].ids[2 * CELL :])
    assert np.array([np.ptp(columns), np.ptp(rows)]) * 2 / CELL == pytest.approx([1.98, 0.71], abs=0.2)
