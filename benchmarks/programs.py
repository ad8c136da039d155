"""Distinct snippets and pages, of the kind that code models write."""

import random

_SHAPES = (
    "BoxGeometry({0}, {1}, {0})",
    "SphereGeometry({0}, 24, 16)",
    "ConeGeometry({0}, {1}, 12)",
    "CylinderGeometry({0}, {0}, {1}, 16)",
    "TorusGeometry({0}, 0.15, 12, 24)",
    "IcosahedronGeometry({0})",
)
_MATERIALS = ("Standard", "Standard", "Standard", "Phong", "Lambert", "Basic")

_TEXTURE = """
const paint = Object.assign(document.createElement("canvas"), {{ width: 64, height: 64 }}).getContext("2d");
for (let i = 0; i < 64; i++) {{
  paint.fillStyle = (i + (i >> 3)) % 2 ? "{0}" : "white";
  paint.fillRect((i % 8) * 8, (i >> 3) * 8, 8, 8);
}}
ground.material.map = new THREE.CanvasTexture(paint.canvas);"""

_SHADER = """
add(new THREE.SphereGeometry(1.2), new THREE.ShaderMaterial({{
  vertexShader: `varying vec3 n;
    void main() {{ n = normal; gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0); }}`,
  fragmentShader: "varying vec3 n; void main() {{ gl_FragColor = vec4(abs(sin(n * {0:.4f})), 1.0); }}",
}}), 0, 3, 0);"""

_PAGE = """<!DOCTYPE html>
<html><head><style>body {{ margin: 0; overflow: hidden; }}</style>
<script type="importmap">
{{ "imports": {{ "three": "/three/build/three.module.js", "three/addons/": "/three/examples/jsm/" }} }}
</script></head><body><script type="module">
import * as THREE from "three";
{imports}
const scene = new THREE.Scene();
const camera = new THREE.PerspectiveCamera(50, innerWidth / innerHeight, 0.1, 2000);
const renderer = new THREE.WebGLRenderer({{ antialias: {antialias} }});
renderer.setSize(innerWidth, innerHeight);
renderer.shadowMap.enabled = true;
document.body.append(renderer.domElement);
{snippet}
{ending}
renderer.render(scene, camera);
</script></body></html>"""


def snippet(seed: str) -> str:
    """10 to 40 meshes. 30% have shadows, 30% fog, 15% a canvas texture, 10% a brand-new shader."""
    chance = random.Random(seed)

    def color() -> str:
        return f"#{chance.randrange(1 << 24):06x}"

    def number(low: float, high: float) -> float:
        return round(chance.uniform(low, high), 2)

    kinds = chance.sample(_MATERIALS, 2)
    lines = [
        f'scene.background = new THREE.Color("{color()}");',
        "const sun = new THREE.DirectionalLight(0xffffff, 2);",
        f"sun.position.set({number(-5, 5)}, 8, 4);",
        f"sun.castShadow = {str(chance.random() < 0.3).lower()};",
        "scene.add(sun, new THREE.AmbientLight(0xffffff, 0.6));",
        "function add(geometry, material, x, y, z) {",
        "  const mesh = new THREE.Mesh(geometry, material);",
        "  mesh.position.set(x, y, z);",
        "  mesh.castShadow = mesh.receiveShadow = true;",
        "  scene.add(mesh);",
        "  return mesh;",
        "}",
        "const ground = add(new THREE.BoxGeometry(12, 0.2, 12), new THREE.MeshStandardMaterial(), 0, 0, 0);",
        f"camera.position.set({number(-8, 8)}, 8, 12);",
        "camera.lookAt(0, 0, 0);",
    ]
    for _ in range(chance.randint(10, 40)):
        shape = chance.choice(_SHAPES).format(number(0.3, 0.8), number(0.5, 2))
        material = f'Mesh{chance.choice(kinds)}Material({{ color: "{color()}" }})'
        lines.append(f"add(new THREE.{shape}, new THREE.{material}, {number(-5, 5)}, 1, {number(-5, 5)});")
    extras = {
        0.3: f'scene.fog = new THREE.Fog("{color()}", 10, 40);',
        0.15: _TEXTURE.format(color()),
        0.1: _SHADER.format(chance.uniform(1, 9)),
    }
    return "\n".join(lines + [code for share, code in extras.items() if chance.random() < share])


def model(seed: str) -> str:
    """Plain Three.js, as the `model` task writes it: 8 parts, about 15 meshes and 2,500 characters."""
    chance = random.Random(seed)

    def numbers(count: int, low: float = 0.05, high: float = 0.3) -> str:
        return ", ".join(f"{chance.uniform(low, high):.2f}" for _ in range(count))

    lines = ['import * as THREE from "three";', "const model = new THREE.Group();"]
    for number in range(3):
        options = f'color: "#{chance.randrange(1 << 24):06x}", flatShading: true'
        lines.append(f"const paint{number} = new THREE.MeshStandardMaterial({{ {options} }});")
    for number in range(8):
        profile = ", ".join(f"new THREE.Vector2({numbers(1)}, {y})" for y in (-0.1, 0, 0.1))
        shapes = [
            *[f"BoxGeometry({numbers(3)})"] * 3,
            *[f"CylinderGeometry({numbers(3)}, 8, 1, false, Math.PI / 8)"] * 2,
            f"ConeGeometry({numbers(2)}, 6)",
            f"SphereGeometry({numbers(1)}, 12, 8)",
            f"TorusGeometry({numbers(1)}, 0.03, 6, 12)",
            f"LatheGeometry([{profile}], 16)",
        ]
        name, repeated = f"part{number}", number < 2
        place = f"0.35 * Math.sin(i), {numbers(1, 0, 1)}, 0.35 * Math.cos(i)"
        part = [
            f"const {name} = new THREE.Mesh(new THREE.{chance.choice(shapes)}, paint{number % 3});",
            f'{name}.name = "{name}";',
            f"{name}.position.set({place if repeated else numbers(3, -0.3, 0.6)});",
            f"{name}.rotation.set(0, {numbers(1, 0, 3)}, 0);",
            f"model.add({name});",
        ]
        lines += [f"for (let i = 0; i < {chance.randint(3, 6)}; i++) {{", *part, "}"] if repeated else part
    return "\n".join([*lines, "export default model;\n"])


def sandboxed(source: str) -> str:
    """The same program, with a statement that does nothing and that the data lane does not know."""
    return f"{source}\n;(() => {{}})();"


def page(seed: str) -> str:
    """A snippet's scene with an anti-aliased renderer of its own, and orbit controls."""
    controls = 'import { OrbitControls } from "three/addons/controls/OrbitControls.js";'
    ending = "new OrbitControls(camera, renderer.domElement).update();"
    return _PAGE.format(imports=controls, antialias="true", snippet=snippet(seed), ending=ending)


def page_around(code: str) -> str:
    """The least page that shows a snippet as the renderer does."""
    return _PAGE.format(imports="", antialias="false", snippet=code, ending="")
