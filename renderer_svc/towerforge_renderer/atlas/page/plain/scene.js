/** From a plain snippet's text to the scene and camera that a sandbox would draw. */

import { DoubleSide, Group, Mesh, Scene, setConsoleFunction } from "three";
import { Snippet } from "../../../runtime/forms/snippet.js";
import { randomOf } from "../../../runtime/realm/random.js";
import { drawables } from "../../../runtime/scene/drawables.js";
import { Budget } from "./budget.js";
import { interpret } from "./interpreter.js";
import { ensure } from "./tokens.js";

/** @import { RenderSpec } from "../../../runtime/types.js" */

/** A shadow map has 512 × 512 pixels, and only their depth is computed. */
const SHADOW_FRAGMENTS = (512 * 512) / 8;

/**
 * Null if the snippet needs a sandbox, as one that fails does. `lines` are those of its console.
 * @param {string} source
 * @param {RenderSpec} spec
 */
export function plainScene(source, spec) {
  const [snippet, budget] = [new Snippet(spec), new Budget()];
  /** @type {string[]} */
  const lines = [];
  setConsoleFunction((level, message, ...rest) => {
    ensure(level === "warn" && !rest.length);
    budget.spend("warnings");
    lines.push(`warn: ${message}`);
  });
  try {
    const { exported, variables } = interpret(source, snippet.globals, budget, randomOf(spec.seed));
    ensure(exported === undefined || [Group, Mesh, Scene].some((kind) => exported instanceof kind));
    snippet.useLocals(
      () => variables,
      () => null,
    );
    const { scene, camera, framed } = snippet.view(exported, null);
    ensure(camera);
    const meshes = drawables(scene);
    const shadowLights = scene.getObjectsByProperty("isLight", true).filter(({ castShadow }) => castShadow);
    spendOnDrawing(meshes, shadowLights.length, spec, budget);
    return { scene, camera, framed, meshes, shadowLights, lines, budget };
  } catch {
    return null;
  } finally {
    setConsoleFunction(/** @type {any} */ (null));
  }
}

/**
 * @param {any[]} meshes
 * @param {number} shadowMaps
 * @param {RenderSpec} spec
 * @param {Budget} budget
 */
function spendOnDrawing(meshes, shadowMaps, { width, height, cameras }, budget) {
  const shaders = new Set();
  for (const { geometry, material, castShadow } of meshes) {
    const { type, side, flatShading, transparent, wireframe } = material;
    const draws = (1 + cameras.length) * (transparent && side === DoubleSide ? 2 : 1);
    const shadowDraws = castShadow ? (1 + cameras.length) * shadowMaps : 0;
    // Drawing would compute it too, and three.js logs an error if it is NaN.
    if (!geometry.boundingSphere) geometry.computeBoundingSphere();
    budget.spend(
      "drawnTriangles",
      ((draws + shadowDraws) * (geometry.index ?? geometry.attributes.position).count) / 3,
    );
    budget.spend("fragments", geometry.userData.layers * (draws * width * height + shadowDraws * SHADOW_FRAGMENTS));
    shaders.add(`${type} ${side} ${flatShading} ${transparent} ${wireframe}`);
  }
  budget.spend("shaders", shaders.size);
}
