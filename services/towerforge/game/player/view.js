/** The 3D view: drawing, orbiting, and which cell a click or a tap means. */

import * as THREE from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { Scenery } from "../graphics/scenery.js";
import { buildSitesOf } from "./build-sites.js";

/** A pointer that moves more pixels than this is orbiting, not choosing. */
const TAP_PIXELS = 8;

export class View {
  #renderer;
  #controls;
  #sites = new THREE.Group();
  #marker = flatRing(0.58, 0.7, 4, "#ffd45c", 1).add(flatRing(0.7, 0.75, 4, "#171c26", 1));
  #reach = flatRing(0, 1, 64, "#ffffff", 0.16).add(flatRing(0.98, 1, 64, "#171c26", 0.6));

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {import("../rules/board.js").Board} board
   * @param {(place: { x: number, z: number } | null) => void} onChoose
   */
  constructor(canvas, board, onChoose) {
    const { level } = board;
    this.scenery = new Scenery(level);
    const { scene, camera } = this.scenery;
    if (level.backdrop && !board.rules.building_sites) this.#sites = buildSitesOf(this.scenery, board);
    scene.add(this.#marker, this.#reach, this.#sites);
    this.#renderer = new THREE.WebGLRenderer({ canvas, antialias: true });
    this.#renderer.shadowMap.enabled = true;
    this.#controls = Object.assign(new OrbitControls(camera, canvas), {
      maxPolarAngle: 1.35,
      minDistance: 6,
      maxDistance: 6 * Math.max(...level.size),
      maxTargetRadius: Math.hypot(...level.size) / 2,
      zoomToCursor: true,
      screenSpacePanning: false,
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

  /** @param {boolean} building Whether a person is choosing where towers go. */
  draw(building) {
    this.#sites.visible = building;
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
   * A point in the window at which a click chooses a cell, unless something hides all of it.
   * @param {number} x
   * @param {number} z
   */
  pointOf(x, z) {
    const { left, top, width, height } = this.#renderer.domElement.getBoundingClientRect();
    const offsets = [0, -0.38, 0.38].flatMap((dz) => [0, -0.38, 0.38].map((dx) => new THREE.Vector3(dx, 0, dz)));
    const points = offsets.map((offset) => {
      const seen = offset.add(this.scenery.pointAt(x, z)).project(this.scenery.camera);
      return { x: Math.round(left + (width * (1 + seen.x)) / 2), y: Math.round(top + (height * (1 - seen.y)) / 2) };
    });
    return points.find((point) => {
      const place = this.#placeAt({ clientX: point.x, clientY: point.y });
      return place?.x === x && place.z === z;
    });
  }

  /**
   * Towers can be chosen by their models. Scenery and enemies cannot, so that they never get in the way.
   * @param {{ clientX: number, clientY: number }} point
   */
  #placeAt({ clientX, clientY }) {
    const { left, top, width, height } = this.#renderer.domElement.getBoundingClientRect();
    const { board, camera, level, rules } = this.scenery;
    const ray = new THREE.Raycaster();
    ray.setFromCamera(
      new THREE.Vector2((2 * (clientX - left)) / width - 1, 1 - (2 * (clientY - top)) / height),
      camera,
    );
    board.updateMatrixWorld();
    const [hit] = ray.intersectObjects(
      board.children.filter(({ name, userData }) => name === "terrain" || Object.hasOwn(rules.towers, userData.kind)),
    );
    if (!hit) return null;
    const tower = board.children.find((child) => child.getObjectById(hit.object.id));
    if (tower?.userData.kind) return { x: Number(tower.userData.x), z: Number(tower.userData.z) };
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
    const viewRay = new THREE.Ray(camera.position, camera.getWorldDirection(new THREE.Vector3()));
    viewRay.intersectPlane(new THREE.Plane(camera.up.clone()), this.#controls.target);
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
function flatRing(inner, outer, sides, color, opacity) {
  const geometry = new THREE.RingGeometry(inner, outer, sides, 1, Math.PI / 4).rotateX(-Math.PI / 2);
  return new THREE.Mesh(geometry, new THREE.MeshBasicMaterial({ color, opacity, transparent: true, depthTest: false }));
}
