/** Draws many levels or plain snippets into one atlas and reads it back at once. No caller's code runs in this page. */

import { WebGLRenderer } from "three";
import { loadAssets } from "towerforge/kit/assets.js";
import { skipBackdrops } from "towerforge/kit/backdrop.js";
import { keepKits } from "towerforge/kit/kit.js";
import { Stage } from "towerforge/kit/stage.js";
import { Column } from "./column.js";
import { drawPlain } from "./plain/drawing.js";

/** @import { LevelData } from "towerforge/kit/kit.js" */

// This browser must not decode untrusted pictures, so a level with its backdrop is drawn in a sandbox.
skipBackdrops();

/**
 * Anti-aliasing is fixed when a WebGL context is made, so each quality has its own.
 * @type {Map<boolean, { renderer: WebGLRenderer, column: Column, stage: Stage }>}
 */
const contexts = new Map();

/** @param {boolean} antialias */
function contextFor(antialias) {
  let context = contexts.get(antialias);
  if (!context) {
    const renderer = new WebGLRenderer({ canvas: new OffscreenCanvas(1, 1), antialias });
    context = { renderer, column: new Column(renderer), stage: new Stage() };
    contexts.set(antialias, context);
  }
  return context;
}

/** The name of the GPU or software rasteriser. */
export function device() {
  const gl = contextFor(false).renderer.getContext();
  return String(gl.getParameter(gl.getExtension("WEBGL_debug_renderer_info")?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER));
}

/**
 * The levels' pictures, and each one's draw calls and triangles.
 * @param {LevelData[]} levels
 * @param {number} width
 * @param {number} height
 * @param {boolean} antialias
 */
export function pixelsOf(levels, width, height, antialias) {
  const { renderer, column, stage } = contextFor(antialias);
  column.begin({ width, height }, levels.length);
  const counts = levels.map((level) => {
    const { scene, camera } = stage.show(level, width / height);
    renderer.render(scene, camera);
    column.push();
    const { calls, triangles } = renderer.info.render;
    return [calls, triangles];
  });
  return { rgb: column.read(), counts };
}

/**
 * @param {string} request JSON of `[{ spec, upload, kits }, ...levels]`.
 * @returns {Promise<string>} See `reply`. Its reports are `[draw calls, triangles]`.
 */
export async function drawLevels(request) {
  const [{ spec, upload, kits }, ...levels] = JSON.parse(request);
  keepKits(kits);
  await loadAssets(levels);
  const { rgb, counts } = pixelsOf(levels, spec.width, spec.height, spec.quality === "fine");
  return reply(counts, [rgb], upload);
}

/**
 * @param {string} request JSON of `[{ spec, upload }, ...sources]`.
 * @returns {Promise<string>} See `reply` and `drawPlain`.
 */
export async function drawSnippets(request) {
  const [{ spec, upload }, ...sources] = JSON.parse(request);
  const { reports, parts } = await drawPlain(sources, spec);
  return reply(reports, parts, upload);
}

/** Up to here, returning bytes as text costs less than a request does. */
const MAX_RETURNED_BYTES = 48 << 10;

/**
 * JSON of `{ reports, parts }`, with the parts in base64. Large ones are sent to the page's server instead.
 * @param {unknown[]} reports
 * @param {Uint8Array[]} parts
 * @param {string} upload A URL.
 */
async function reply(reports, parts, upload) {
  if (parts.reduce((sum, part) => sum + part.length, 0) <= MAX_RETURNED_BYTES) {
    return JSON.stringify({ reports, parts: parts.map((/** @type {any} */ part) => part.toBase64()) });
  }
  // Chromium would copy any other kind of body to Playwright, as base64.
  const response = await fetch(upload, { method: "PUT", body: new Blob(/** @type {BlobPart[]} */ (parts)) });
  if (!response.ok) throw new Error(`the pixels were refused with status ${response.status}`);
  return JSON.stringify({ reports, parts: [] });
}
