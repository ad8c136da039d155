"""Plain Three.js in the data lane, against its twin: the same program in a sandbox."""

import random

import pytest

from benchmarks.programs import model, sandboxed, snippet
from tests.renderer.atlas.test_renderer import open_atlas
from tests.support.services import metric, replica
from towerforge import Orbit, Pose
from towerforge.programs.forms import looks_plain
from towerforge.rpc.render_options import RenderSpec, Swing

BOX = "const box = new THREE.Mesh(new THREE.BoxGeometry(), new THREE.MeshBasicMaterial()); scene.add(box);\n"
CAMERA = """scene.background = new THREE.Color("#ff00ff");
const camera = new THREE.PerspectiveCamera(31.5, 1, 0.1, 100);
camera.position.set(1.2, 1.4, 1.8);
camera.lookAt(0.01, 0.48, -0.02);"""
LANGUAGE = """Here it is:
```js
const scene = new THREE.Scene(), points = [], sizes = { wide: 2 ** -1, tall: -(2 ** 2) % 3 + 0x2 }
let lift = .5e0 /* no semicolons */
for (let i = 4; i >= 0; i--) points.push(new THREE.Vector2(i % 2 === 0 ? 0.2 : 0.4, 1 - i / 4))
const color = 'Tomato', paint = new THREE.MeshBasicMaterial({ color, side: THREE.DoubleSide, })
for (const [x, z] of [[-1, 0], [1, 0.5], [0, -1]]) {
  const vase = new THREE.Mesh(new THREE.LatheGeometry(points), paint)
  vase.name = "vase " + x
  if (x < 0 || z > 0 && x !== 1) vase.scale.y *= sizes.wide; else { lift += sizes.tall - 1 - 0.25 }
  vase.position.set(x, lift, points[points.length - 1].x + z)
  vase.rotateZ(THREE.MathUtils.degToRad(20)).position.x++
  scene.add(vase)
}
```"""
FUNCTIONS = """let made = 0
const jitter = size => (Math.random() - 0.5) * size
const paint = (hue, flat = hue > 0.5) =>
  new THREE.MeshLambertMaterial({ color: new THREE.Color().setHSL(hue, 1, 0.5), flatShading: flat });
function firstAbove(limit, values) {
  for (const value of values) for (let i = 0; i < 2; i++) { if (value * i > limit) return value }
  return
  1
}
function ball(x, size) {
  if (x > 2) return;
  size = size || 0.3
  const mesh = new THREE.Mesh(new THREE.SphereGeometry(size, 8, 6), paint(Math.random()))
  mesh.position.x = mesh.position.z = x + jitter(jitter(1))
  mesh.position.y = made += 0.25
  mesh.castShadow = true
  scene.add(mesh)
  return mesh
};
for (let x = -2; x < 5; x++) ball(x, firstAbove(x / 4, [0.2, 0.4]))
ball(0, 1, "unused").scale.set(4, 0.1, 4)
const floor = ball(0, 2), sun = new THREE.DirectionalLight("white", 3)
floor.position.y = -2; floor.receiveShadow = sun.castShadow = true
scene.add(sun); scene.fog = new THREE.FogExp2("teal", 0.05)"""
TEXTURED = """const canvas = Object.assign(document.createElement("canvas"), { width: 50, height: 30 });
const pen = canvas.getContext("2d"), fade = pen.createLinearGradient(0, 0, 50, 30);
fade.addColorStop(0, "orange"); fade.addColorStop(1, "navy");
pen.fillStyle = fade; pen.fillRect(0, 0, 50, 30); pen.fillStyle = "#0f08"; pen.fillText("Tower", 4, 12);
const map = new THREE.CanvasTexture(canvas), paint = new THREE.MeshStandardMaterial({ map, bumpMap: map });
scene.add(new THREE.Mesh(new THREE.BoxGeometry(), paint), new THREE.HemisphereLight("white", "red", 3));
"""
TEXTURE_CHANGES = [
    "",
    "map.colorSpace = THREE.SRGBColorSpace; map.wrapS = THREE.RepeatWrapping; map.repeat.set(9, 2);",
    "map.flipY = false; map.rotation = 1; map.center.x = 0.5; map.magFilter = THREE.NearestFilter;",
    "pen.clearRect(0, 0, 20, 20); pen.fillRect(5, 5, 30, 9); paint.transparent = true;",
    "paint.map = new THREE.Texture(canvas);",
]
SHAPES = """Box(1,0.5,0.7,2) Capsule(0.3,0.5) Circle(0.6,7) Cone(0.5,1,5,2,true) Cylinder(0,0.4,0)
Dodecahedron(0.5) Icosahedron(0.5,1) Lathe() Octahedron(0.5) Plane(2,2) Ring(0.2,0.6) Sphere(0.5,9,5,0,4)
Tetrahedron() Torus(0.5,0.1,5,9,Math.PI) TorusKnot(0.4,0.1,24,4)"""
MATERIALS = [
    "Standard({ roughness: 0.4, metalness: 0.3, emissive: 0x101030, color: 0x80c0ff })",
    "Lambert({ color: 'hsl(30, 80%, 50%)', side: THREE.BackSide })",
    "Phong({ shininess: 80, specular: 'white', color: new THREE.Color(0.1, 0.6, 0.2) })",
    "Basic({ color: 'gold', transparent: true, opacity: 0.6, side: THREE.DoubleSide })",
    "Basic({ wireframe: true, flatShading: true })",
]
LIGHTS = [
    "Ambient(0x404040)",
    "Hemisphere('white', 'gray')",
    "Directional()",
    "Point('red', 9)",
    "Spot(0xff, 30)",
]
CAMERAS = [
    "",
    "camera.position.set(1, 2, 5); camera.lookAt(new THREE.Vector3()); camera.fov = 40;",
    "const camera = new THREE.OrthographicCamera(-2, 2, 2, -2); camera.position.z = 5;",
]


def varied(seed, lights=LIGHTS):
    """Each shape once, in nested groups, with a copy in the same place so that the order of drawing shows."""
    chance = random.Random(seed)

    def point(low=-1.0):
        return ", ".join(f"{chance.uniform(low, 1.5):.3f}" for _ in range(3))

    lines = ["let parent = scene;", CAMERAS[seed % len(CAMERAS)]]
    lines += [
        f"{{ const light = new THREE.{light.replace('(', 'Light(', 1)}; "
        f"light.position.set({point(1)}); scene.add(light); }}"
        for light in lights
    ]
    for shape in chance.sample(SHAPES.split(), len(SHAPES.split())):
        one, other = (
            f"new THREE.Mesh{each.replace('(', 'Material(', 1)}" for each in chance.sample(MATERIALS, 2)
        )
        lines.append(f"""for (const paint of [{one}, {other}]) {{
          const mesh = new THREE.Mesh(new THREE.{shape.replace("(", "Geometry(", 1)}, paint);
          mesh.position.set({point()}); mesh.rotation.set({point()}, "ZXY"); mesh.scale.set({point()});
          mesh.visible = {str(chance.random() < 0.9).lower()}; parent.add(mesh);
        }}""")
        if chance.random() < 0.2:
            lines.append("{ const g = new THREE.Group(); g.rotation.y = 1; parent.add(g); parent = g; }")
    return "\n".join(lines)


NOT_PLAIN = [
    # Errors, which must keep the sandbox's message and line.
    "const box = 1;",
    "box = 1;",
    "{ box.name = 'a'; const box = 1; }",
    "for (const x of []) { let a = 1, a = 2; }",
    "for (const box of [box]) {}",
    "if (false) const a = 1;",
    "const a = -2 ** 2;",
    "const a = 1 const b = 2",
    "const a = 010;",
    "const a = box\n(1)",
    "const class = 1;",
    "// a comment\u2028 missing();",
    "/* never closed",
    "export default box; export default box;",
    "box.position = new THREE.Vector3();",
    "box.position.set(0 / 0, 0, 0);",
    "box.visible = false;",
    "return;",
    "function f(a) { const a = 1; }",
    "function f(a = b, b = 1) {} f();",
    "function f() { return late; } f(); const late = 1;",
    "f(); const f = () => 1;",
    "const f = a\n=> a;",
    "const f = () => 1; f = 2;",
    "const f = () => 1; const g = { f() };",
    "let a = 1, b = 1; a = b++; box.position.x = a;",
    "function f() { return f(); } f();",
    "function f() {} const g = f;",
    "{ function scene() {} }",
    "function camera() {}",
    # Ways to code, to prototypes and to what programs share.
    "box.constructor.constructor('scene.clear()');",
    "box['__proto__'].visible = false;",
    "[]['constructor'].name = 'a';",
    "THREE.Object3D.DEFAULT_UP.set(1, 0, 0);",
    "THREE.Color.NAMES.white = 0;",
    "Math.PI = 3;",
    "Math.constructor(1);",
    "new THREE.constructor();",
    "new THREE.Color('constructor');",
    "new THREE.MeshBasicMaterial({ precision: 'lowp' });",
    "box.onBeforeRender = box.add;",
    "box.material.map = box;",
    "fetch('a');",
    # Too much work.
    "for (let i = 0; true; i++) {}",
    "const a = [1]; for (const b of a) a.push(b);",
    "let a = 'a'; for (let i = 0; i < 99; i++) a += a;",
    "const group = new THREE.Group(); group.add(box); box.add(group);",
    "new THREE.SphereGeometry(1, 1e9);",
    "new THREE.BoxGeometry(1, 1, 1, 256, 256, 256);",
    "for (let i = 0; i < 999; i++) scene.add(new THREE.Group());",
    "for (let i = 0; i < 99; i++) scene.add(new THREE.PointLight());",
    "const g = new THREE.SphereGeometry(1, 99, 99); for (let i = 0; i < 99; i++) box.add(new THREE.Mesh(g));",
    "const zigzag = []; for (let i = 0; i < 256; i++) zigzag.push(new THREE.Vector2(i % 2 * 20, i / 100));"
    "const sun = new THREE.DirectionalLight(), shape = new THREE.LatheGeometry(zigzag, 3); scene.add(sun);"
    "for (let i = 0; i < 9; i++) { const m = new THREE.Mesh(shape); m.castShadow = sun.castShadow = true;"
    "scene.add(m); }",
    "function f0() {}" + "".join(f"function f{n + 1}() {{ f{n}(); f{n}(); }}" for n in range(60)) + "f60();",
    f"const a = {'(' * 9999}1{')' * 9999};",
]


def sandbox_runs(stack):
    return metric(replica(stack, "renderer"), "towerforge_program_seconds_count", form="snippet")


def check_twins(stack, client, programs, **options):
    before = sandbox_runs(stack)
    plain = client.render(programs, cache=False, **options)
    assert sandbox_runs(stack) == before
    run = client.render([*map(sandboxed_answer, programs)], cache=False, **options)
    assert sandbox_runs(stack) == before + len(programs)
    for program, ours, theirs in zip(programs, plain, run, strict=True):
        assert ours.error is None and ours.pixels.std() > 0, program
        ours._result.index = theirs._result.index
        assert ours._result.SerializeToString() == theirs._result.SerializeToString(), program
    return plain


def sandboxed_answer(program):
    return sandboxed(program.removesuffix("```"))


def test_plain_snippets_give_all_that_a_sandbox_gives(stack, client):
    programs = [model("a"), model("b") + CAMERA, LANGUAGE, FUNCTIONS, varied(1)]
    renders = check_twins(stack, client, programs, size=(96, 64), outputs=["mesh"])
    assert "'flatShading' is not a property" in renders[-1].console[0]
    check_twins(stack, client, programs[:3], size=64, quality="fine")


def test_the_warm_context_gives_the_views_and_depth_that_a_snippets_own_context_does(client):
    options = {"size": 48, "cameras": [Orbit(90), Swing(40)], "outputs": ["depth", "mesh"], "cache": False}
    programs = [model("g"), FUNCTIONS, *(TEXTURED + change for change in TEXTURE_CHANGES)]
    warm, own = (
        client.render([sandboxed(program + ending) for program in programs], **options)
        for ending in ("", "\n;renderer;")
    )
    for ours, theirs in zip(warm, own, strict=True):
        assert ours.error is None and ours._result.SerializeToString() == theirs._result.SerializeToString()


def test_scoring_by_shape_needs_no_sandbox(stack, client):
    before = sandbox_runs(stack)
    same, other = client.score([model("e"), model("f")], client.upload(model("e")), preset="model")
    assert same.reward == 1 > other.reward and sandbox_runs(stack) == before


def test_extra_views_are_a_sandboxs_too(stack, client):
    cameras = [Orbit(90), Pose((0, 1, 3)), Swing(40)]
    check_twins(
        stack,
        client,
        [model("c"), model("d") + CAMERA, FUNCTIONS],
        size=48,
        cameras=cameras,
        outputs=["mesh"],
        seed=7,
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{"size": 96}, {"size": 200}, {"size": 65, "quality": "draft", "time": 1}, {"cameras": [Orbit(10)]}],
)
def test_many_plain_snippets_give_all_that_a_sandbox_gives(stack, client, options):
    programs = [varied(seed, LIGHTS[seed % 4 :]) for seed in range(12)]
    programs += [each for each in map(snippet, map(str, range(16))) if looks_plain(each)]
    check_twins(stack, client, programs + [model(str(seed)) for seed in range(12)], **options)


@pytest.mark.slow
async def test_costly_snippets_are_drawn_a_few_at_a_time_and_a_dead_browser_hands_them_back():
    ball = "const g = new THREE.SphereGeometry(1, 200, 200);"
    balls = ball + "for (let i = 0; i < 3; i++) scene.add(new THREE.Mesh(g));"
    async with open_atlas() as atlas:
        assert all(await atlas.draw_snippets([balls] * 6, RenderSpec(16, 16))) and atlas.atlases >= 3
        await atlas._browser.close()
        assert await atlas.draw_snippets([BOX] * 2, RenderSpec(16, 16)) == [None] * 2
        assert all(await atlas.draw_snippets([BOX] * 2, RenderSpec(16, 16)))


async def test_all_else_is_handed_back_and_changes_no_later_picture():
    async with open_atlas() as atlas:
        sources = [BOX, *(BOX + code for code in NOT_PLAIN), BOX]
        first, *others, last = await atlas.draw_snippets(sources, RenderSpec(32, 32))
    assert [code for code, drawn in zip(NOT_PLAIN, others, strict=True) if drawn] == []
    assert first.drawing.colors[0].any() and (first.drawing.colors[0] == last.drawing.colors[0]).all()


def test_a_snippet_that_is_handed_back_gets_the_sandboxs_answer(client):
    programs = [BOX + "box.spin();", BOX + "box.layers.set(0);", BOX]
    assert all(map(looks_plain, programs))
    broken, run, plain = client.render(programs, size=32)
    assert (broken.error.kind, broken.error.line) == ("runtime", 2)
    assert (run.pixels == plain.pixels).all()
