/** A GLB that turns until someone takes hold of it. Its lights are those that a renderer gives a model. */

import { useEffect, useRef, useState } from "preact/hooks";
import * as THREE from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { readModel } from "towerforge/kit/glb-model.js";
import { html } from "../html.js";
import { ErrorMessage } from "../loading.js";

const FOV = 30;
const TURNS_A_MINUTE = 8;
/** @type {Record<string, number>} In radians. */
const KEYS = { ArrowLeft: -0.2, ArrowRight: 0.2 };

/** @param {{ glb: ArrayBuffer }} props */
export function Turntable({ glb }) {
  const canvas = useRef(/** @type {any} */ (null));
  const [error, setError] = useState(/** @type {Error | undefined} */ (undefined));
  useEffect(() => {
    const control = new AbortController();
    readModel(glb, new GLTFLoader())
      .then((model) => control.signal.aborted || show(model, canvas.current, control.signal))
      .catch((cause) => setError(new Error(`the model cannot be shown, most likely for lack of WebGL 2: ${cause}`)));
    return () => control.abort();
  }, []);
  return error
    ? html`<${ErrorMessage} error=${error} />`
    : html`<canvas ref=${canvas} tabindex="0" role="application" aria-label="The model. Drag or use the arrow keys to turn it." />`;
}

/**
 * @param {THREE.Object3D} model
 * @param {HTMLCanvasElement} canvas
 * @param {AbortSignal} signal Ends it.
 */
function show(model, canvas, signal) {
  const renderer = new THREE.WebGLRenderer({ canvas, antialias: true, alpha: true });
  const sun = new THREE.DirectionalLight(0xffffff, 0.6 * Math.PI);
  sun.position.set(0.3, 0.75, 0.6);
  const sky = new THREE.HemisphereLight(0xffffff, new THREE.Color().setScalar(0.55), 0.55 * Math.PI);
  const scene = new THREE.Scene().add(model, sun, sky);

  const { center, radius } = new THREE.Box3().setFromObject(model).getBoundingSphere(new THREE.Sphere());
  const distance = radius / Math.sin(THREE.MathUtils.degToRad(FOV / 2));
  const camera = new THREE.PerspectiveCamera(FOV, 1, distance / 20, 5 * distance);
  camera.position.setFromSphericalCoords(distance, 1.15, 0.6).add(center);
  const controls = Object.assign(new OrbitControls(camera, canvas), {
    target: center,
    enablePan: false,
    minDistance: distance / 2,
    maxDistance: 2 * distance,
    autoRotate: !matchMedia("(prefers-reduced-motion)").matches,
    autoRotateSpeed: TURNS_A_MINUTE,
  });
  const draw = () => renderer.render(scene, camera);
  const stop = () => (controls.autoRotate = false);
  controls.addEventListener("change", draw);
  controls.addEventListener("start", stop);
  canvas.addEventListener("keydown", ({ key }) => {
    if (!KEYS[key]) return;
    stop();
    controls.rotateLeft(KEYS[key]);
  });

  const watcher = new ResizeObserver(() => {
    renderer.setDrawingBufferSize(canvas.clientWidth, canvas.clientWidth, Math.min(devicePixelRatio, 2));
    draw();
  });
  watcher.observe(canvas);
  const timer = new THREE.Timer();
  renderer.setAnimationLoop(() => controls.update(timer.update().getDelta()));
  signal.addEventListener("abort", () => {
    watcher.disconnect();
    controls.dispose();
    renderer.setAnimationLoop(null);
    renderer.forceContextLoss();
  });
}
