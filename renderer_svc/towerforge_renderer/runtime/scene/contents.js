/** What there is to see in a scene. */

/** @import { Object3D } from "three" */

/**
 * Its visible meshes, lines, point clouds and sprites, in the order of the scene graph.
 * @param {Object3D} scene
 * @returns {any[]}
 */
export function drawables(scene) {
  /** @type {Object3D[]} */
  const found = [];
  scene.traverseVisible((/** @type {any} */ object) => {
    if (object.isMesh || object.isLine || object.isPoints || object.isSprite) found.push(object);
  });
  return found;
}

/**
 * @param {any} object
 * @returns {number}
 */
export function instancesOf(object) {
  return object.isInstancedMesh ? object.count : 1;
}
