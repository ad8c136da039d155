/**
 * A scene as binary glTF, in its present pose. three.js draws much that glTF forbids, such as colours above 1 and
 * normals of length 0, so the exporter is given a tidy copy.
 */

import * as THREE from "three";
import { instancesOf } from "./contents.js";
import { tidyGeometry } from "./tidy-geometry.js";

const unit = (/** @type {unknown} */ value) => Math.min(1, Math.max(0, Number(value) || 0));
const unitColor = (/** @type {THREE.Color} */ color) => new THREE.Color().fromArray(color.toArray().map(unit));

/**
 * @param {THREE.Object3D} scene
 * @param {THREE.PerspectiveCamera | THREE.OrthographicCamera} camera
 */
export async function toGlb(scene, camera) {
  const { GLTFExporter } = await import("three/addons/exporters/GLTFExporter.js");
  scene.updateMatrixWorld();
  const copy = new THREE.Scene();
  const root = new Copier().node(scene);
  const moved = !scene.matrix.equals(new THREE.Matrix4()) || !("isScene" in scene);
  for (const node of root && !moved ? [...root.children] : [root]) if (node) copy.add(node);
  scene.traverseVisible((object) => addLight(copy, object));
  addCamera(copy, camera);
  if (!copy.children.length) copy.add(new THREE.Group());
  return new Uint8Array(
    /** @type {ArrayBuffer} */ (await new GLTFExporter().parseAsync(copy, { binary: true, trs: true })),
  );
}

class Copier {
  /** @type {Map<string, any>} */
  #made = new Map();

  /**
   * Null if there is nothing in it to see.
   * @param {any} object
   * @returns {THREE.Object3D | null}
   */
  node(object) {
    if (!object.visible) return null;
    const own = this.#drawn(object.baked?.() ?? object);
    const children = object.children.map((/** @type {any} */ child) => this.node(child)).filter(Boolean);
    if (!own.length && !children.length) return null;
    const node =
      own.length === 1 && !object.isInstancedMesh ? /** @type {THREE.Object3D} */ (own.pop()) : new THREE.Group();
    for (const child of [...own, ...children]) node.add(child);
    // The exporter writes what it can of `userData` as the node's extras.
    Object.assign(node, { name: String(object.name), userData: Object(object.userData) });
    return place(node, object.matrix);
  }

  /**
   * @param {any} object
   * @returns {THREE.Object3D[]}
   */
  #drawn(object) {
    /** @type {any} */
    const Kind = [THREE.Mesh, THREE.LineSegments, THREE.LineLoop, THREE.Line, THREE.Points].find(
      (k) => object instanceof k,
    );
    if (!Kind || object.isBatchedMesh || object.geometry.isInstancedBufferGeometry) return [];
    const groups = Array.isArray(object.material) ? object.geometry.groups : [{ start: 0, count: Infinity }];
    const deformed = object.isSkinnedMesh || object.morphTargetInfluences;

    return groups.flatMap((/** @type {any} */ group) => {
      const source = Array.isArray(object.material) ? object.material[group.materialIndex] : object.material;
      if (!source?.visible) return [];
      const key = [
        deformed && object.id,
        Kind.name,
        object.geometry.id,
        group.start,
        group.count,
        source.vertexColors,
        source.flatShading,
      ];
      const geometry = this.#once(key, () => tidyGeometry(object, group, source));
      if (!geometry) return [];
      const textured = "uv" in geometry.attributes;
      return Array.from({ length: instancesOf(object) }, (_, instance) => {
        const tint = new THREE.Color();
        if (object.instanceColor) object.getColorAt(instance, tint);
        const material = this.#once([source.id, textured, tint.getHex()], () => tidyMaterial(source, tint, textured));
        const node = new Kind(geometry, material);
        return object.isInstancedMesh ? place(node, object.getMatrixAt(instance, new THREE.Matrix4())) : node;
      }).filter(Boolean);
    });
  }

  /**
   * @param {unknown[]} key
   * @param {() => any} make
   */
  #once(key, make) {
    if (!this.#made.has(String(key))) this.#made.set(String(key), make());
    return this.#made.get(String(key));
  }
}

/**
 * Null for a matrix that puts the node nowhere.
 * @param {THREE.Object3D} node
 * @param {THREE.Matrix4} matrix
 */
function place(node, matrix) {
  if (!matrix.elements.every(Number.isFinite) || matrix.getMaxScaleOnAxis() === 0) return null;
  matrix.decompose(node.position, node.quaternion, node.scale);
  node.quaternion.normalize();
  return node;
}

/**
 * @param {any} source
 * @param {THREE.Color} tint
 * @param {boolean} textured
 */
function tidyMaterial(source, tint, textured) {
  const lit = source.lights || "emissive" in source;
  /** @type {any} */
  const material = lit ? new THREE.MeshStandardMaterial() : new THREE.MeshBasicMaterial();
  Object.assign(material, {
    name: String(source.name),
    color: unitColor(source.color?.isColor ? tint.multiply(source.color) : tint),
    transparent: source.transparent,
    opacity: unit(source.opacity),
    alphaTest: unit(source.alphaTest),
    side: source.side === THREE.FrontSide ? THREE.FrontSide : THREE.DoubleSide,
  });
  if (source.emissive?.isColor) {
    material.emissive = unitColor(source.emissive.clone().multiplyScalar(source.emissiveIntensity));
    material.roughness = unit(source.roughness ?? (2 / (2 + (source.shininess ?? 0))) ** 0.25);
    material.metalness = unit(source.metalness);
  }
  for (const name of textured ? ["map", "emissiveMap", "normalMap"] : []) {
    if (name in material && isExportable(source[name])) material[name] = source[name];
  }
  return material;
}

/** @param {any} texture */
function isExportable(texture) {
  const image = texture?.image;
  if (!(image?.width > 0 && image.height > 0) || texture.channel !== 0 || texture.isCompressedTexture) return false;
  if (image.data) return texture.format === THREE.RGBAFormat && texture.type === THREE.UnsignedByteType;
  return [HTMLImageElement, HTMLCanvasElement, OffscreenCanvas, ImageBitmap].some((kind) => image instanceof kind);
}

/**
 * glTF has no ambient or hemisphere light, and its other lights shine along their own -Z.
 * @param {THREE.Scene} scene
 * @param {any} source
 */
function addLight(scene, source) {
  const Kind = [THREE.DirectionalLight, THREE.PointLight, THREE.SpotLight].find((kind) => source instanceof kind);
  if (!Kind || !(source.intensity >= 0 && Number.isFinite(source.intensity))) return;
  /** @type {any} */
  const light = new Kind(unitColor(source.color), source.intensity);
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
 * The lens is read from the projection, which alone holds the zoom and the picture's shape. A glTF camera is centred and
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
  if (!place(camera, source.matrixWorld)) return;
  if (!perspective)
    camera
      .translateX(-across * right)
      .translateY(-up * top)
      .translateZ(-near);
  scene.add(Object.assign(camera, { name: "camera" }));
}
