"""Small free-form programs whose likeness to each other is known."""

import os


def solid(geometry="BoxGeometry(1, 2, 1)", color="red"):
    material = f'new THREE.MeshStandardMaterial({{ color: "{color}" }})'
    return f"export default new THREE.Mesh(new THREE.{geometry}, {material});\n"


def fenced(program):
    return f"Here it is:\n```js\n{program}```\n"


BOX, WIDER_BOX, BLUE_BALL = solid(), solid("BoxGeometry(1.3, 2, 1)"), solid("SphereGeometry()", "blue")
BROKEN = 'console.log("starting");\nscene.add(missing);\n'


def folder_of(path, files):
    """Writes text or bytes under each relative path."""
    path.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (file := path / os.fsdecode(name)).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
