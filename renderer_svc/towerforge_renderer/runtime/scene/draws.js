/** Lists the draws of an object: one for each instance and each of its materials. */

import * as THREE from "three";
import { isDrawable } from "./drawables.js";

/**
 * One draw of an object: a range of its geometry, with a material and a tint, at a place in the world.
 * @typedef {object} Draw
 * @property {{ start: number, count: number }} range
 * @property {any} material
 * @property {THREE.Color} tint
 * @property {THREE.Matrix4} world
 */

/**
 * @param {any} object
 * @param {THREE.Matrix4} world
 * @param {THREE.Camera} camera
 * @returns {Draw[]}
 */
export function drawsOf(object, world, camera) {
  const { geometry, material } = object;
  if (!isDrawable(object) || geometry.isInstancedBufferGeometry || !object.layers.test(camera.layers)) return [];
  /** @type {(instance: number, tinted: unknown) => { world: THREE.Matrix4, tint: THREE.Color }} */
  const instanceAt = (instance, tinted) => {
    const [matrix, tint] = [new THREE.Matrix4(), new THREE.Color()];
    object.getMatrixAt(instance, matrix);
    if (tinted) object.getColorAt(instance, tint);
    return { world: matrix.premultiply(world), tint };
  };
  if (object.isBatchedMesh) {
    return [...(object._instanceInfo ?? [])].flatMap(({ active, visible, geometryIndex }, instance) =>
      active && visible
        ? { range: object.getGeometryRangeAt(geometryIndex), material, ...instanceAt(instance, object._colorsTexture) }
        : [],
    );
  }
  const instances = object.isInstancedMesh
    ? Array.from({ length: object.count }, (_, instance) => instanceAt(instance, object.instanceColor))
    : [{ world: object.isSprite ? facing(object, camera) : world, tint: new THREE.Color() }];
  const parts = Array.isArray(material)
    ? [...geometry.groups].map((range) => ({ range, material: material[range.materialIndex] }))
    : [{ range: { start: 0, count: Infinity }, material }];
  return parts.flatMap((part) => instances.map((instance) => ({ ...part, ...instance })));
}

/**
 * Where a sprite's square is, as this camera sees it.
 * @param {THREE.Sprite} sprite
 * @param {THREE.Camera} camera
 */
function facing({ matrixWorld, material, center }, camera) {
  const position = new THREE.Vector3().setFromMatrixPosition(matrixWorld);
  const scale = new THREE.Vector3().setFromMatrixScale(matrixWorld).setZ(1);
  if (!material.sizeAttenuation && "isPerspectiveCamera" in camera)
    scale.multiplyScalar(-position.clone().applyMatrix4(camera.matrixWorld.clone().invert()).z);
  return new THREE.Matrix4()
    .extractRotation(camera.matrixWorld)
    .setPosition(position)
    .multiply(new THREE.Matrix4().makeRotationZ(material.rotation))
    .scale(scale)
    .multiply(new THREE.Matrix4().makeTranslation(0.5 - center.x, 0.5 - center.y, 0));
}
