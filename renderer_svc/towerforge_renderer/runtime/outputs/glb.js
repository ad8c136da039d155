/**
 * A scene as binary glTF, in its present pose. three.js draws much that glTF forbids, such as colours above 1 and
 * normals of length 0, so the exporter is given a valid copy.
 */

import * as THREE from "three";
import { drawsOf } from "../scene/draws.js";
import { isStageLight } from "../scene/model-stage.js";
import { conventionsOf, withBufferGeometry } from "../scene/old-releases.js";
import { exportableGeometry, transformed } from "./glb-geometry.js";
import { MaterialCopier, unit, unitColor } from "./glb-materials.js";
import { keepTransparentColors } from "./glb-png.js";

/** @import { Draw } from "../scene/draws.js" */

/**
 * @param {THREE.Object3D} scene
 * @param {THREE.PerspectiveCamera | THREE.OrthographicCamera} camera
 * @param {THREE.WebGLRenderer} renderer
 */
export async function toGlb(scene, camera, renderer) {
  const { srgbColors, lightScale } = conventionsOf(renderer);
  const { GLTFExporter } = await import("three/addons/exporters/GLTFExporter.js");
  scene.updateMatrixWorld();
  const copy = new THREE.Scene();
  const root = new Copier(camera, srgbColors).node(scene, new THREE.Matrix4());
  const moved = !scene.matrixWorld.equals(new THREE.Matrix4()) || !("isScene" in scene);
  for (const node of root && !moved ? [...root.children] : [root]) if (node) copy.add(node);
  scene.traverseVisible((object) => addLight(copy, object, lightScale));
  addCamera(copy, camera);
  if (!copy.children.length) copy.add(new THREE.Group());
  const exporter = new GLTFExporter().register(keepTransparentColors);
  return new Uint8Array(/** @type {ArrayBuffer} */ (await exporter.parseAsync(copy, { binary: true, trs: true })));
}

class Copier {
  /** @type {Map<string, THREE.BufferGeometry | null>} */
  #geometries = new Map();
  #materials;
  #camera;
  #srgbColors;

  /**
   * @param {THREE.Camera} camera
   * @param {boolean} srgbColors Whether the scene's colours are sRGB, where glTF's are linear.
   */
  constructor(camera, srgbColors) {
    this.#materials = new MaterialCopier(srgbColors);
    this.#srgbColors = srgbColors;
    this.#camera = camera;
  }

  /**
   * Null if there is nothing in it to see.
   * @param {any} object
   * @param {THREE.Matrix4} parentWorld Of the copy's parent.
   * @returns {THREE.Object3D | null}
   */
  node(object, parentWorld) {
    const placed = object.visible && split(object.matrixWorld, parentWorld);
    if (!placed) return null;
    const drawn = object.baked?.() ?? withBufferGeometry(object);
    const own = drawsOf(drawn, object.matrixWorld, this.#camera).flatMap((draw) =>
      this.#drawn(drawn, draw, placed.world),
    );
    const children = object.children.flatMap((/** @type {any} */ child) => this.node(child, placed.world) ?? []);
    if (!own.length && !children.length) return null;
    const single = own.length === 1 && !(object.isInstancedMesh || object.isBatchedMesh || object.isSprite);
    const node = single ? /** @type {THREE.Object3D} */ (own.pop()) : new THREE.Group();
    for (const child of [...own, ...children]) node.add(child);
    // The exporter writes what it can of `userData` as the node's extras.
    Object.assign(node, { name: String(object.name), userData: Object(object.userData) });
    return place(node, placed.local);
  }

  /**
   * @param {any} object
   * @param {Draw} draw
   * @param {THREE.Matrix4} parentWorld
   * @returns {THREE.Object3D[]} One, or none.
   */
  #drawn(object, { range, material: source, tint, world }, parentWorld) {
    const placed = split(world, parentWorld);
    if (!placed || !source?.visible || !source.colorWrite || source.isShadowMaterial) return [];
    const { material, mappings } = this.#materials.copy(source, tint, object.geometry);
    // three.js chooses the faces to cull by the object's matrix, so it shows a mirrored instance from inside.
    const insideOut = !object.isSprite && world.determinant() * object.matrixWorld.determinant() < 0;
    const key = JSON.stringify([
      (object.isSkinnedMesh || object.morphTargetInfluences) && object.id,
      [object.type, object.geometry.id, range.start, range.count, mappings, insideOut],
      [source.vertexColors, source.flatShading, source.side, source.wireframe, Boolean(source.normalMap)],
      source.displacementMap && source.id,
    ]);
    if (!this.#geometries.has(key)) {
      const copy = exportableGeometry(object, range, source, mappings, insideOut);
      if (this.#srgbColors && copy?.attributes.color) makeLinear(copy.attributes.color);
      this.#geometries.set(key, copy);
    }
    const geometry = this.#geometries.get(key);
    if (!geometry) return [];
    const Kind = kindOf(object, source);
    const shape = placed.rest ? transformed(geometry, placed.rest, Kind === THREE.Mesh) : geometry;
    return [place(new Kind(shape, material), placed.local)];
  }
}

/** @param {THREE.BufferAttribute | THREE.InterleavedBufferAttribute} colors */
function makeLinear(colors) {
  for (let vertex = 0; vertex < colors.count; vertex++) {
    const { r, g, b } = new THREE.Color().fromBufferAttribute(colors, vertex).convertSRGBToLinear();
    colors.setXYZ(vertex, r, g, b);
  }
}

/**
 * @param {any} object
 * @param {any} material
 * @returns {any}
 */
function kindOf(object, material) {
  if (object.isLineSegments || (object.isMesh && material.wireframe)) return THREE.LineSegments;
  if (object.isLine) return object.isLineLoop ? THREE.LineLoop : THREE.Line;
  return object.isPoints ? THREE.Points : THREE.Mesh;
}

/**
 * A glTF node can only move, turn and scale. One that would shear or flatten only moves, and leaves the `rest` to the
 * vertices. So a copy's `world` can always be inverted. Null for a matrix that puts the node nowhere.
 * @param {THREE.Matrix4} world
 * @param {THREE.Matrix4} parentWorld
 */
function split(world, parentWorld) {
  if (!world.elements.every(Number.isFinite) || world.getMaxScaleOnAxis() === 0) return null;
  if (world.equals(parentWorld)) return { local: new THREE.Matrix4(), world };
  const local = parentWorld.clone().invert().multiply(world);
  const axes = [0, 1, 2].map((column) => new THREE.Vector3().setFromMatrixColumn(local, column));
  const atRightAngles = axes.every((axis, at) => {
    const next = axes[(at + 1) % 3];
    return Math.abs(axis.dot(next)) < 1e-6 * axis.length() * next.length();
  });
  if (atRightAngles) return { local, world };
  const moving = new THREE.Matrix4().copyPosition(local);
  return { local: moving, world: parentWorld.clone().multiply(moving), rest: local.setPosition(0, 0, 0) };
}

/**
 * @param {THREE.Object3D} node
 * @param {THREE.Matrix4} matrix Without shear.
 */
function place(node, matrix) {
  matrix.decompose(node.position, node.quaternion, node.scale);
  node.quaternion.normalize();
  return node;
}

/**
 * glTF has no ambient or hemisphere light, and its other lights shine along their own -Z.
 * @param {THREE.Scene} scene
 * @param {any} source
 * @param {number} scale Of its intensity.
 */
function addLight(scene, source, scale) {
  const Kind =
    (source.isDirectionalLight && THREE.DirectionalLight) ||
    (source.isPointLight && THREE.PointLight) ||
    (source.isSpotLight && THREE.SpotLight);
  if (!Kind || isStageLight(source) || !(source.intensity >= 0 && Number.isFinite(source.intensity))) return;
  /** @type {any} */
  const light = new Kind(unitColor(source.color), source.intensity * scale);
  light.name = String(source.name);
  light.position.setFromMatrixPosition(source.matrixWorld);
  if (!Number.isFinite(light.position.length())) return;
  if (source.distance > 0 && Number.isFinite(source.distance)) light.distance = source.distance;
  if (source.isSpotLight) {
    light.angle = THREE.MathUtils.clamp(source.angle || 0, 0.001, 1.57);
    light.penumbra = Math.max(0.001, unit(source.penumbra));
  }
  if (source.target) {
    light.lookAt(source.target.getWorldPosition(new THREE.Vector3()));
    light.add(light.target);
    light.target.position.set(0, 0, -1);
  }
  scene.add(light);
}

/**
 * The field of view is read from the projection, which alone holds the zoom and the picture's shape. A glTF camera is centred and
 * sees nothing behind it, so an orthographic one moves to where that shows the same.
 * @param {THREE.Scene} scene
 * @param {THREE.PerspectiveCamera | THREE.OrthographicCamera} source
 */
function addCamera(scene, source) {
  const { near, far, projectionMatrix } = source;
  const { 0: wide, 5: high, 12: across, 13: up } = projectionMatrix.elements;
  const [right, top, perspective] = [1 / wide, 1 / high, source instanceof THREE.PerspectiveCamera];
  if (![right, top, far - near, perspective ? near : 1].every((length) => length > 0 && length < Infinity)) return;
  const camera = perspective
    ? new THREE.PerspectiveCamera(2 * THREE.MathUtils.radToDeg(Math.atan(top)), right / top, near, far)
    : new THREE.OrthographicCamera(-right, right, top, -top, 0, far - near);
  if (!source.matrixWorld.elements.every(Number.isFinite)) return;
  place(camera, source.matrixWorld);
  if (!perspective)
    camera
      .translateX(-across * right)
      .translateY(-up * top)
      .translateZ(-near);
  scene.add(Object.assign(camera, { name: "camera" }));
}
