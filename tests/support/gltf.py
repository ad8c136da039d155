"""Khronos' glTF validator, and a small model."""

import json
import struct
import subprocess

from PIL import Image

from tests.support.services import ROOT

SCRIPT = """
import { readFileSync } from "node:fs";
import { validateBytes } from "gltf-validator";
const validate = (file) => validateBytes(new Uint8Array(readFileSync(file)));
console.log(JSON.stringify(await Promise.all(process.argv.slice(1).map(validate))));
"""


def errors_in(files):
    """A list for each file. Having no vertices counts as an error."""
    command = ["node", "--input-type=module", "--eval", SCRIPT, *files]
    reports = json.loads(subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout)
    return [
        [message for message in report["issues"]["messages"] if message["severity"] == 0]
        + ["no vertices"] * (not report["info"]["totalVertexCount"])
        for report in reports
    ]


def json_of(glb):
    (length,) = struct.unpack_from("<I", glb, 12)
    return json.loads(glb[20 : 20 + length])


def textured_triangle(folder, texture="Textures/red.png", **changes):
    """Writes `triangle.gltf`, its buffer and `Textures/red.png`. It is metal, as glTF's materials are."""
    (folder / "Textures").mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (2, 2), (200, 30, 20)).save(folder / "Textures/red.png")
    (folder / "triangle.bin").write_bytes(struct.pack("<9f", 0, 0, 0, 1, 0, 0, 0, 1, 0))
    floats = {"bufferView": 0, "componentType": 5126, "count": 3}
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "name": "sail"}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "material": 0}]}],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        "textures": [{"source": 0}],
        "images": [{"uri": texture}],
        "accessors": [
            floats | {"type": "VEC3", "min": [0, 0, 0], "max": [1, 1, 0]},
            floats | {"type": "VEC2"},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
        "buffers": [{"uri": "triangle.bin", "byteLength": 36}],
    }
    (path := folder / "triangle.gltf").write_text(json.dumps(document | changes, indent=1))
    return path
