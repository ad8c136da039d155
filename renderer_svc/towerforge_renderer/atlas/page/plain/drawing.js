/** Draws plain snippets, in WebGL contexts that keep their shaders from one to the next. */

import { toMesh } from "../../../runtime/outputs/mesh.js";
import { makeOutputs } from "../../../runtime/outputs/outputs.js";
import { defaultRenderer } from "../../../runtime/scene/default-renderer.js";
import { Column } from "../column.js";
import { LIMITS } from "./budget.js";
import { plainScene } from "./scene.js";
import { SharedBuffers } from "./shared-buffers.js";

/** @import { WebGLRenderer } from "three" */
/** @import { RenderSpec } from "../../../runtime/types.js" */
/** @typedef {{ renderer: WebGLRenderer, column: Column, buffers: SharedBuffers, shaders: Set<unknown> }} Context */

const MAX_SHADERS = 256;
const MAX_MILLISECONDS = 500;

/** @type {Map<boolean, Context>} */
const contexts = new Map();

/** @param {boolean} antialias */
function contextFor(antialias) {
  let context = contexts.get(antialias);
  if (!context || context.shaders.size > MAX_SHADERS) {
    context?.renderer.dispose();
    context?.renderer.forceContextLoss();
    const renderer = defaultRenderer(antialias);
    context = { renderer, column: new Column(renderer), buffers: new SharedBuffers(), shaders: new Set() };
    contexts.set(antialias, context);
  }
  return context;
}

/**
 * Draws the first snippets, and stops early if they are costly, so that no call comes near its deadline.
 * A report is null for a snippet that needs a sandbox. The parts are the others' pictures, and then their meshes.
 * @param {string[]} sources
 * @param {RenderSpec} spec
 */
export async function drawPlain(sources, spec) {
  const context = contextFor(spec.quality === "fine");
  context.column.begin(spec, sources.length * (1 + spec.cameras.length));
  const reports = [];
  const meshes = [];
  const start = performance.now();
  let [fragments, triangles] = [0, 0];
  for (const source of sources) {
    const plain = plainScene(source, spec);
    const drawn = plain && (await draw(plain, spec, context));
    reports.push(drawn?.report ?? null);
    if (drawn?.mesh) meshes.push(drawn.mesh);
    fragments += plain?.budget.used.fragments ?? 0;
    triangles += plain?.budget.used.drawnTriangles ?? 0;
    // The graphics process works behind this clock, so its share is counted.
    if (fragments > LIMITS.fragments || triangles > LIMITS.drawnTriangles) break;
    if (performance.now() - start > MAX_MILLISECONDS) break;
  }
  return { reports, parts: [context.column.read(), ...meshes] };
}

/**
 * @param {NonNullable<ReturnType<typeof plainScene>>} plain
 * @param {RenderSpec} spec
 * @param {Context} context
 */
async function draw(
  { scene, camera, framed, meshes, shadowLights, lines },
  spec,
  { renderer, column, buffers, shaders },
) {
  buffers.render(renderer, scene, camera, meshes);
  column.push();
  const { calls, triangles } = renderer.info.render;
  const recorder = { color: () => column.push(), geometry() {} };
  const views = { ...spec, outputs: [] };
  const { cameras = [] } = await makeOutputs({ renderer, scene, camera, framed }, views, recorder, () => {});
  const mesh = spec.outputs.includes("mesh") ? toMesh(scene, camera) : null;

  // three.js deletes a shader with its last material, unless it seems to have one more user.
  for (const program of renderer.info.programs ?? []) {
    if (!shaders.has(program)) program.usedTimes++;
    shaders.add(program);
  }
  for (const used of new Set(meshes.flatMap(({ geometry, material }) => [geometry, material]))) used.dispose();
  for (const light of shadowLights) /** @type {any} */ (light).dispose();
  const statistics = { draw_calls: calls, triangles, objects: meshes.length };
  return { report: { statistics, console: lines, cameras }, mesh };
}
