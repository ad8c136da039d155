/** The lights and background for a model that brings none. */

import { Color, DirectionalLight, HemisphereLight } from "three";
import { drawables } from "./drawables.js";

/** @import { Object3D, Scene } from "three" */

const BACKGROUND = "#dfe3e8";
/** @type {WeakSet<Object3D>} */
const stageLights = new WeakSet();

/**
 * Whether it has no light, and a material that would be black for that reason.
 * @param {Scene} scene
 */
export function needsStage(scene) {
  if (scene.environment || scene.getObjectByProperty("isLight", true)) return false;
  return drawables(scene).some(({ material }) => [material].flat().some(needsLight));
}

/**
 * In linear light, a face shows all of its colour on top, 0.8 of it in front (+Z), 0.6 on the right and 0.4 behind.
 * @param {Scene} scene
 */
export function addStage(scene) {
  const sky = new HemisphereLight(0xffffff, new Color().setScalar(0.55), 0.55 * Math.PI);
  const sun = new DirectionalLight(0xffffff, 0.6 * Math.PI);
  sun.position.set(0.3, 0.75, 0.6);
  stageLights.add(sky).add(sun);
  scene.add(sky, sun);
  scene.background ??= new Color(BACKGROUND);
}

/** @param {Object3D} object */
export function isStageLight(object) {
  return stageLights.has(object);
}

/** @param {any} material */
function needsLight(material) {
  return material?.emissive?.getHex() === 0 && !material.envMap && !material.lightMap;
}
