/** The 3D view: drawing, orbiting, and which cell a click or a tap means. */

import * as THREE from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { Scenery } from "../looks/scenery.js";

/** A pointer that moves more pixels than this is orbiting, not choosing. */
const TAP_PIXELS = 8;

export class View {
  #renderer;
  #controls;
  #marker = outline(0.6, 0.7, 4, "#ffffff", 1);
  #reach = outline(0, 1, 64, "#ffffff", 0.16).add(outline(0.985, 1, 64, "#ffffff", 0.8));

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {import("../../kit/kit.js").LevelData} level
   * @param {(place: { x: number, z: number } | null) => void} onChoose
   */
  constructor(canvas, level, onChoose) {
    this.scenery = new Scenery(level);
    const { scene, camera } = this.scenery;
    scene.add(this.#marker, this.#reach);
    this.#renderer = new THREE.WebGLRenderer({ canvas, antialias: true });
    this.#renderer.shadowMap.enabled = true;
    this.#controls = Object.assign(new OrbitControls(camera, canvas), {
      maxPolarAngle: 1.35,
      minDistance: 6,
      maxDistance: 6 * Math.max(...level.size),
      maxTargetRadius: Math.max(...level.size) / 2,
    });
    addEventListener("resize", () => this.#resize());
    this.#resize();

    let down = { clientX: 0, clientY: 0 };
    canvas.addEventListener("pointerdown", (event) => (down = event));
    canvas.addEventListener("click", (event) => {
      if (Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) <= TAP_PIXELS)
        onChoose(this.#placeAt(event));
    });
  }

  draw() {
    this.#renderer.render(this.scenery.scene, this.scenery.camera);
  }

  /**
   * @param {{ x: number, z: number } | null} place
   * @param {number} range 0 shows none.
   */
  mark(place, range) {
    this.#marker.visible = place !== null;
    this.#reach.visible = place !== null && range > 0;
    if (!place) return;
    for (const mesh of [this.#marker, this.#reach])
      mesh.position.copy(this.scenery.pointAt(place.x, place.z)).y += 0.03;
    this.#reach.scale.setScalar(range || 1);
  }

  /**
   * Where a cell's middle is in the window.
   * @param {number} x
   * @param {number} z
   */
  pointOf(x, z) {
    const { left, top, width, height } = this.#renderer.domElement.getBoundingClientRect();
    const seen = this.scenery.pointAt(x, z).project(this.scenery.camera);
    return { x: left + (width * (1 + seen.x)) / 2, y: top + (height * (1 - seen.y)) / 2 };
  }

  /**
   * The ground decides, so that a tall tower never hides the cell behind it.
   * @param {MouseEvent} event
   */
  #placeAt({ clientX, clientY }) {
    const { left, top, width, height } = this.#renderer.domElement.getBoundingClientRect();
    const { board, camera, level } = this.scenery;
    const ray = new THREE.Raycaster();
    ray.setFromCamera(
      new THREE.Vector2((2 * (clientX - left)) / width - 1, 1 - (2 * (clientY - top)) / height),
      camera,
    );
    const [hit] = ray.intersectObject(board.children[0]);
    if (!hit) return null;
    const inside = hit.point.addScaledVector(ray.ray.direction, 0.05);
    const [x, z] = [inside.x, inside.z].map((at, axis) =>
      THREE.MathUtils.clamp(Math.floor(at + level.size[axis] / 2), 0, level.size[axis] - 1),
    );
    return { x, z };
  }

  #resize() {
    const { clientWidth, clientHeight } = this.#renderer.domElement;
    this.#renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
    this.#renderer.setSize(clientWidth, clientHeight, false);
    this.scenery.frame(clientWidth / Math.max(1, clientHeight));
    const { camera } = this.scenery;
    const sight = new THREE.Ray(camera.position, camera.getWorldDirection(new THREE.Vector3()));
    sight.intersectPlane(new THREE.Plane(camera.up.clone()), this.#controls.target);
    this.#controls.update();
  }
}

/**
 * A flat ring that shows through whatever stands before it.
 * @param {number} inner
 * @param {number} outer
 * @param {number} sides
 * @param {string} color
 * @param {number} opacity
 */
function outline(inner, outer, sides, color, opacity) {
  const geometry = new THREE.RingGeometry(inner, outer, sides, 1, Math.PI / 4).rotateX(-Math.PI / 2);
  return new THREE.Mesh(geometry, new THREE.MeshBasicMaterial({ color, opacity, transparent: true, depthTest: false }));
}
