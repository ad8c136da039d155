"""Khronos' glTF validator."""

import json
import struct
import subprocess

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
