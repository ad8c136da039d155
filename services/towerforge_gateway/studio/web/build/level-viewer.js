/** A level in three dimensions. Only data that a renderer has checked gets here, and never a program. */

import { useEffect, useRef, useState } from "preact/hooks";
import * as THREE from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { addKit, loadAssets, Scenery } from "towerforge/game/graphics/scenery.js";
import { Stage } from "towerforge/kit/stage.js";
import { html } from "../html.js";
import { ErrorMessage } from "../loading.js";

/** @import { StageData } from "./projects.js" */

/** @type {Record<string, [number, number, number]>} Changes of distance, tilt and turn. */
const KEYS = {
  ArrowLeft: [1, 0, -0.15],
  ArrowRight: [1, 0, 0.15],
  ArrowUp: [1, -0.1, 0],
  ArrowDown: [1, 0.1, 0],
  "+": [0.9, 0, 0],
  "-": [1.1, 0, 0],
};

class Viewer {
  #renderer;
  #camera = new THREE.PerspectiveCamera();
  #controls;
  #watcher = new ResizeObserver(() => this.#fit());
  /** @type {Scenery | Stage | undefined} */
  #shown;
  /** Once a person has moved the camera, it stays where they put it. */
  #moved = false;
  #frame = 0;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.#renderer = new THREE.WebGLRenderer({ canvas, antialias: true });
    this.#renderer.shadowMap.enabled = true;
    this.#controls = Object.assign(new OrbitControls(this.#camera, canvas), {
      maxPolarAngle: 1.4,
      minDistance: 5,
      maxDistance: 400,
    });
    this.#controls.addEventListener("start", () => (this.#moved = true));
    this.#controls.addEventListener("change", () => this.#draw());
    this.#watcher.observe(canvas);
  }

  /** @param {StageData} stage */
  show({ level, kit }) {
    this.#free();
    // A drawing's level looks straight down, from where it is hard to imagine.
    const tilted = {
      ...level,
      camera: level.camera.elevation > 80 ? { ...level.camera, azimuth: -12, elevation: 57 } : level.camera,
    };
    this.#shown = kit.game ? new Scenery(tilted, 1024) : new Stage().show(tilted, 1);
    if (this.#shown instanceof Scenery) this.#shown.addTowers();
    this.#fit();
  }

  /** @param {[number, number, number]} changes */
  nudge([zoom, tilt, turn]) {
    const { position } = this.#camera;
    const { radius, phi, theta } = new THREE.Spherical().setFromVector3(position.sub(this.#controls.target));
    position.setFromSphericalCoords(radius * zoom, Math.max(0.05, phi + tilt), theta + turn).add(this.#controls.target);
    this.#moved = true;
    this.#controls.update();
  }

  close() {
    cancelAnimationFrame(this.#frame);
    this.#watcher.disconnect();
    this.#controls.dispose();
    this.#renderer.forceContextLoss();
  }

  #fit() {
    const { clientWidth, clientHeight } = this.#renderer.domElement;
    if (!this.#shown || !clientHeight) return;
    const [camera, aspect] = [this.#camera, clientWidth / clientHeight];
    this.#renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
    this.#renderer.setSize(clientWidth, clientHeight, false);
    if (!this.#moved) {
      if (this.#shown instanceof Scenery) this.#shown.frame(aspect);
      const own = this.#shown.camera;
      Object.assign(camera, { fov: "fov" in own ? own.fov : 30, near: 1, far: 1000 }).position.copy(own.position);
      const ray = new THREE.Ray(own.position, own.getWorldDirection(new THREE.Vector3()));
      ray.intersectPlane(new THREE.Plane(camera.up.clone()), this.#controls.target);
    }
    camera.aspect = aspect;
    camera.updateProjectionMatrix();
    this.#controls.update();
    this.#draw();
  }

  #draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#shown && this.#renderer.render(this.#shown.scene, this.#camera));
  }

  #free() {
    const scene = this.#shown?.scene;
    if (scene?.background instanceof THREE.Texture) scene.background.dispose();
    scene?.traverse((object) => {
      if (object instanceof THREE.Mesh) object.geometry.dispose();
      if (object instanceof THREE.Light) object.dispose();
    });
  }
}

/** @param {{ stage: StageData }} props */
export function Orbit({ stage }) {
  const [canvas, viewer] = [useRef(/** @type {any} */ (null)), useRef(/** @type {Viewer | null} */ (null))];
  const [error, setError] = useState(/** @type {Error | undefined} */ (undefined));
  useEffect(() => () => viewer.current?.close(), []);
  useEffect(() => {
    let wanted = true;
    addKit(stage.kit, document.baseURI);
    loadAssets([stage.level], stage.files)
      .then(() => {
        if (!wanted) return;
        viewer.current ??= new Viewer(canvas.current);
        viewer.current.show(stage);
      })
      .catch((cause) => setError(new Error(`the level cannot be shown, most likely for lack of WebGL 2: ${cause}`)));
    return () => {
      wanted = false;
    };
  }, [stage]);

  const press = (/** @type {KeyboardEvent} */ event) => {
    if (!KEYS[event.key] || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    viewer.current?.nudge(KEYS[event.key]);
  };
  return error
    ? html`<${ErrorMessage} error=${error} />`
    : html`<canvas ref=${canvas} tabindex="0" role="application" onKeyDown=${press}
        aria-label="The level. Drag or use the arrow keys to orbit, and plus or minus to zoom." />`;
}
