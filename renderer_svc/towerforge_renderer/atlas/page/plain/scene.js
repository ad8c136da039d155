/** From a plain snippet's text to the scene and camera that a sandbox would draw. */

import { DoubleSide, Group, Mesh, Scene, setConsoleFunction } from "three";
import { Snippet } from "../../../runtime/forms/snippet.js";
import { drawables } from "../../../runtime/scene/drawables.js";
import { Budget } from "./budget.js";
import { interpret } from "./interpreter.js";
import { ensure } from "./tokens.js";

/** @import { RenderSpec } from "../../../runtime/types.js" */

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
    const { exported, variables } = interpret(source, snippet.globals, budget);
    ensure(exported === undefined || [Group, Mesh, Scene].some((kind) => exported instanceof kind));
    snippet.useLocals(
      () => variables,
      () => null,
    );
    const { scene, camera, framed } = snippet.view(exported, null);
    ensure(camera);
    const meshes = drawables(scene);
    spendOnDrawing(meshes, spec, budget);
    return { scene, camera, framed, meshes, lines, budget };
  } catch {
    return null;
  } finally {
    setConsoleFunction(/** @type {any} */ (null));
  }
}

/**
 * @param {any[]} meshes
 * @param {RenderSpec} spec
 * @param {Budget} budget
 */
function spendOnDrawing(meshes, { width, height, cameras }, budget) {
  const shaders = new Set();
  for (const { geometry, material } of meshes) {
    const { type, side, flatShading, transparent, wireframe } = material;
    const draws = (1 + cameras.length) * (transparent && side === DoubleSide ? 2 : 1);
    // Drawing would compute it too, and three.js logs an error if it is NaN.
    if (!geometry.boundingSphere) geometry.computeBoundingSphere();
    budget.spend("drawnTriangles", (draws * (geometry.index ?? geometry.attributes.position).count) / 3);
    budget.spend("fragments", draws * geometry.userData.layers * width * height);
    shaders.add(`${type} ${side} ${flatShading} ${transparent} ${wireframe}`);
  }
  budget.spend("shaders", shaders.size);
}
