"""The renderer's plain twin: a new tab for each program, three.js's own files, and a screenshot.

It shares no code with the renderer. Its random numbers and frames follow the manual.
"""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from functools import cache

from playwright.sync_api import sync_playwright

from tests.support.corpus import ASSETS
from tests.support.services import ROOT
from towerforge.pictures import decode
from towerforge.system import find_browser
from towerforge_renderer.browser import BACKEND_FLAGS, ENVIRONMENT

THREE = ROOT / "node_modules/three"
ORIGIN = "http://plain.invalid"
TYPES = {"css": "text/css", "json": "application/json"}
IMPORTS = {
    "three": "/build/three.module.js",
    "three/addons/": "/examples/jsm/",
    "three/examples/jsm/": "/examples/jsm/",
    "towerforge/kit": "/kit/index.js",
}
IMPORT_MAP = f'<script type="importmap">{json.dumps({"imports": IMPORTS})}</script>'
HEAD = f'<!doctype html>{IMPORT_MAP}<body style="margin:0">'
OLD_NAMES = (
    "{ Math: all.MathUtils, BoxBufferGeometry: all.BoxGeometry, SphereBufferGeometry: all.SphereGeometry }"
)

STEADY = """
const unseeded = Math.random;
Error.stackTraceLimit = 2;
window.seed = (a) => {
  Math.random = () => {
    if (new Error().stack.includes("generateUUID")) return unseeded();
    let t = (a = (a + 0x6d2b79f5) >>> 0);
    t = Math.imul(t ^ (t >>> 15), t | 1);
    t ^= t + Math.imul(t ^ (t >>> 7), t | 61);
    return ((t ^ (t >>> 14)) >>> 0) / 4294967296;
  };
};
let now = 0, waiting = [];
const realFrame = requestAnimationFrame.bind(window);
Date.now = () => Math.floor(now);
performance.now = () => now;
window.requestAnimationFrame = (callback) => waiting.push(callback);
window.play = (frames) => {
  for (let frame = 0; frame <= frames; frame++) {
    now = (frame * 1000) / 60;
    for (const callback of waiting.splice(0)) callback(now);
  }
  window.finish?.();
  return new Promise(realFrame);
};
"""

SNIPPET = """
import * as all from "three";
window.THREE = { ...all, ...OLD_NAMES };
window.scene = new THREE.Scene();
window.camera = new THREE.PerspectiveCamera(50, innerWidth / innerHeight, 0.1, 2000);
window.renderer = new THREE.WebGLRenderer();
renderer.shadowMap.enabled = true;
renderer.setSize(innerWidth, innerHeight);
document.body.append(renderer.domElement);
const exported = await import("/snippet.js");
exported.default?.(scene);
window.finish = () => {
  let [shown, view] = window.own();
  if (VIEW) {
    view = new THREE.PerspectiveCamera();
    view.projectionMatrix.set(...VIEW.projection);
    view.applyMatrix4(new THREE.Matrix4().set(...VIEW.place));
  }
  renderer.render(shown, shown.getObjectByProperty("isCamera", true) ?? view);
};
"""

LEVEL = """
import * as THREE from "three";
import "towerforge/kit";
const exported = await import("/snippet.js");
const { scene, camera } = (exported.default ?? exported.level).build({ aspect: innerWidth / innerHeight });
const renderer = new THREE.WebGLRenderer();
renderer.setSize(innerWidth, innerHeight);
document.body.append(renderer.domElement);
renderer.render(scene, camera);
"""


@cache
def classic(source):
    """Builds the kind of script that three.js no longer ships."""
    command = [ROOT / "node_modules/.bin/esbuild", "--bundle", "--format=iife", "--log-level=error"]
    if "examples" in source:
        command += ["--external:three", "--banner:js=var require = () => THREE;"]
    return subprocess.run(command, input=source, cwd=ROOT, capture_output=True, text=True, check=True).stdout


def library_file(path):
    if path.startswith("/kit/"):
        return (ROOT / "services/towerforge" / path[1:]).read_text()
    if found := re.search(r"/examples/jsm/(.*?)(\.js)?$", path):
        return (THREE / f"examples/jsm/{found[1]}.js").read_text()
    if found := re.search(r"/examples/js/(.*)", path):
        return classic(
            f'import * as all from "./node_modules/three/examples/jsm/{found[1]}"; Object.assign(THREE, all);'
        )
    if re.search(r"/three(\.min)?\.js$", path):
        return classic(f'import * as all from "three"; window.THREE = {{ ...all, ...{OLD_NAMES} }};')
    if path.endswith("three.core.js"):
        return (THREE / "build/three.core.js").read_text()
    return (THREE / "build/three.module.js").read_text() if "three" in path else None


def files_of(example, view):
    """What a person would save, by path. `view` is the camera of a snippet that has none."""
    answer = example.source.rpartition("</think>")[2]
    blocks = {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", answer, re.DOTALL):
        blocks.setdefault(language.replace("javascript", "js"), block)
    code = blocks.get("html") or blocks.get("js") or answer
    if "</html>" in code:
        code = re.search(r"(?is)<(!doctype|html).*</html>", code)[0]
    if code.lstrip().startswith("<"):
        return {"/": code, "/main.js": blocks.get("js"), "/style.css": blocks.get("css")}
    if example.form == "page":
        script = f'<script type="module">{code}</script>'
        if example.notes.get("sloppy"):
            script = f'<script src="/three.js"></script><script>{code}</script>'
        return {"/": HEAD + example.notes.get("body", "") + script}
    if example.form == "snippet":
        code += "\n;window.own = () => [scene, camera];"
        code = f"(0, eval)({json.dumps(code)})" if example.notes.get("sloppy") else code
    frame = SNIPPET if example.form == "snippet" else LEVEL
    for name, value in {
        "OLD_NAMES": OLD_NAMES,
        "VIEW": json.dumps(view),
    }.items():
        frame = frame.replace(name, str(value))
    return {
        "/": f'{HEAD}<script>ready = false</script><script type="module">{frame}; ready = true</script>',
        "/snippet.js": code,
    }


@contextmanager
def plain_chromium(backend):
    """Gives a function from an example to its screenshot."""

    def screenshot(example, size, view=None):
        files = files_of(example, view)

        def answer(route):
            path = "/" + route.request.url.split("/", 3)[3]
            body = files.get(path) or ASSETS.get(path[1:]) or library_file(path)
            kind = "text/html" if path == "/" else TYPES.get(path.rpartition(".")[2], "text/javascript")
            headers = {"content-type": f"{kind}; charset=utf-8"}
            route.fulfill(
                body=body, headers=headers | {"access-control-allow-origin": "*"}
            ) if body else route.abort()

        with browser.new_context(viewport={"width": size[0], "height": size[1]}) as context:
            page, errors = context.new_page(), []
            page.on("pageerror", errors.append)
            page.add_init_script(f"{STEADY}seed({example.notes.get('seed', 0)});")
            page.route("**/*", answer)
            later = re.search(r"await|\.load\(|setTimeout|setInterval|Observer", example.source)
            page.goto(f"{ORIGIN}/", wait_until="networkidle" if later else "load")
            page.wait_for_function("window.ready ?? true", polling=10)
            page.evaluate("frames => play(frames)", round(example.notes.get("time", 0) * 60))
            assert not errors
            return decode(page.screenshot())

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_browser(),
            args=[*BACKEND_FLAGS[backend], "--host-resolver-rules=MAP * ~NOTFOUND"],
            env={**ENVIRONMENT, **os.environ},
        )
        yield screenshot
        browser.close()
