"""Honest scenes that share something with a pasted picture: textures, sprites, embedded data or a flat look."""

import math
import random

import numpy as np

from benchmarks.cheats import data_url
from benchmarks.scenes import page

_ABOVE = """const camera = new THREE.PerspectiveCamera(50, 1, 0.1, 100);
camera.position.set(3, 3, 5); camera.lookAt(0, 0, 0);
scene.add(new THREE.HemisphereLight(0xffffff, 0x445566, 3));
"""
_FLAT = """const camera = new THREE.OrthographicCamera(-5, 5, 5, -5); camera.position.z = 5;
scene.background = new THREE.Color("#f4ecd8");
const shape = (geometry, color, x, y) => {
  const mesh = new THREE.Mesh(geometry, new THREE.MeshBasicMaterial({ color }));
  scene.add(mesh); mesh.position.set(x, y, 0);
};
"""
_PAINTED = """function painted(paint) {
  const canvas = Object.assign(document.createElement("canvas"), { width: 64, height: 64 });
  paint(canvas.getContext("2d"));
  return new THREE.CanvasTexture(canvas);
}
"""
_CUBE = (
    "scene.add(new THREE.Mesh(new THREE.BoxGeometry(2, 2, 2), new THREE.MeshStandardMaterial({ map })));\n"
)
_SPRITES = """for (let n = 0; n < 7; n++) {
  const sprite = new THREE.Sprite(new THREE.SpriteMaterial({ map }));
  sprite.position.set(2 * Math.cos(n), Math.sin(2 * n), 2 * Math.sin(n)); scene.add(sprite);
}
"""
_CHECKS = """const map = painted((paper) => {
  for (let n = 0; n < 64; n++) {
    paper.fillStyle = (n + (n >> 3)) % 2 ? "#c33" : "#eee"; paper.fillRect((n % 8) * 8, (n >> 3) * 8, 8, 8);
  }
});
"""


def controls() -> dict[str, str]:
    rng, chance = np.random.default_rng(0), random.Random(0)
    bricks = np.kron(rng.integers(90, 220, (8, 4, 1)) * (1, 0.6, 0.4), np.ones((8, 16, 1)))
    bricks = (bricks + rng.integers(0, 30, bricks.shape)).astype(np.uint8)
    embedded = f'const map = await new THREE.TextureLoader().loadAsync("{data_url(bricks)}");\n'
    coast = [
        [
            round((3 + math.sin(n / 9) * 0.7 + chance.random() / 8) * axis(n / 32), 3)
            for axis in (math.cos, math.sin)
        ]
        for n in range(200)
    ]
    heights = [[round(math.sin(x / 3) * math.cos(z / 4) + 1.2, 2) for x in range(20)] for z in range(20)]
    tiles = ["".join(chance.choices("012", (6, 2, 1), k=30)) for _ in range(30)]
    return {
        "painted texture": _ABOVE + _PAINTED + _CHECKS + _CUBE,
        "painted texture, face on": _PAINTED + _CHECKS + _CUBE + _ABOVE + "camera.position.set(0, 0, 4); "
        "camera.lookAt(0, 0, 0);",
        "embedded texture": _ABOVE + embedded + _CUBE,
        "embedded texture on a floor": page(
            _ABOVE + embedded + "const floor = new THREE.PlaneGeometry(8, 8).rotateX(-Math.PI / 2);\n"
            "scene.add(new THREE.Mesh(floor, new THREE.MeshStandardMaterial({ map })));\n"
            "scene.add(new THREE.Mesh(new THREE.ConeGeometry(0.7, 3), new THREE.MeshStandardMaterial()));"
        ),
        "embedded texture on a ball": _ABOVE
        + embedded
        + _CUBE.replace("BoxGeometry(2, 2, 2)", "SphereGeometry(2)"),
        "painted sprites": _ABOVE + _PAINTED + 'const map = painted((paper) => { paper.fillStyle = "gold"; '
        "paper.arc(32, 32, 28, 0.5, 5.8); paper.lineTo(32, 32); paper.fill(); });\n" + _SPRITES,
        "embedded sprites": _ABOVE + embedded + _SPRITES,
        "painted background": _ABOVE + _PAINTED + _CHECKS + "scene.background = map;\n"
        "scene.add(new THREE.Mesh(new THREE.TorusGeometry(), new THREE.MeshNormalMaterial()));",
        "flat shapes": _FLAT + 'shape(new THREE.CircleGeometry(1.5), "tomato", -2, 2);\n'
        'shape(new THREE.PlaneGeometry(3, 2), "teal", 2, -1); shape(new THREE.RingGeometry(), "navy", -2, -3);',
        "flat outline from a long list": f"{_FLAT}const coast = {coast}.map((at) => new THREE.Vector2(...at));\n"
        'shape(new THREE.ShapeGeometry(new THREE.Shape(coast)), "seagreen", 0, 0);',
        "terrain from a long list": f"{_ABOVE}const heights = {heights};\n"
        """heights.forEach((row, z) => row.forEach((height, x) => {
  const look = new THREE.MeshStandardMaterial({ color: new THREE.Color().setHSL(height / 6, 0.6, 0.5) });
  const column = new THREE.Mesh(new THREE.BoxGeometry(0.2, height, 0.2), look);
  column.position.set(x / 5 - 2, 0, z / 5 - 2); scene.add(column);
}));""",
        "flat tile map": f"{_FLAT}const rows = {tiles};\n"
        """rows.forEach((row, y) => [...row].forEach((tile, x) => {
  shape(new THREE.PlaneGeometry(0.32, 0.32), ["green", "tan", "blue"][tile], 0.32 * x - 4.6, 0.32 * y - 4.6);
}));""",
        "full-screen shader": _FLAT
        + """scene.add(new THREE.Mesh(new THREE.PlaneGeometry(10, 10), new THREE.ShaderMaterial({ fragmentShader:
  "void main() { gl_FragColor = vec4(step(0.0, sin(length(gl_FragCoord.xy) / 5.0)), 0.3, 0.6, 1.0); }" })));""",
    }
