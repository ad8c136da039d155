/** From pixels as WebGL stores them to the images that Python takes: of the picture's size, with the top row first. */

import { paintBackground } from "../page/background.js";
import { hasShape } from "../page/layout.js";
import { context2d, uprightRgb } from "../pixels.js";

/** @import { RenderSpec, Pixels, Report, Size } from "../types.js" */

/**
 * Each view's colour, depth and ids in turn, then the turntable, the mesh and the GLB. Null if the images are not those
 * that `spec` asks for.
 * @param {{ colors: Pixels[], geometries: Pixels[] }} images
 * @param {Report} report From a program's frame, and so possibly anything.
 * @param {RenderSpec} spec
 * @param {boolean} windowTaken Whether Python has the first picture.
 */
export async function outputBuffers({ colors, geometries }, report, spec, windowTaken) {
  const wants = (/** @type {RenderSpec["outputs"][number]} */ output) => spec.outputs.includes(output);
  const [views, sceneOnly] = [1 + spec.cameras.length, spec.capture === "scene"];
  const frames = wants("turntable") ? spec.turntable_frames : 0;
  const wanted = [...(windowTaken ? [null] : []), ...colors.slice(report.redrawn && !sceneOnly ? 1 : 0)];
  if (wanted.length !== views + frames || geometries.length !== (wants("depth") || wants("ids") ? views : 0))
    return null;
  if (geometries.some(({ width, height }) => width !== spec.width || height !== spec.height)) return null;

  const shown = sceneOnly ? sizeIn(report.shown) : null;
  const layers = shown && Array.isArray(report.background) ? report.background : null;
  /** @type {Map<string, Uint8ClampedArray>} */
  const backgrounds = new Map();
  const parts = [];
  for (const [view, color] of wanted.entries()) {
    const shape = (view === 0 && shown) || color || spec;
    if (color && shown && layers && !isOpaque(color)) {
      const key = `${color.width} ${color.height}`;
      const background = backgrounds.get(key) ?? (await paintBackground(layers, shown, color));
      backgrounds.set(key, background);
      composite(color, background);
    }
    if (color) parts.push(fitted(color, shape, spec));
    if (view >= geometries.length) continue;
    const { depth, ids } = split(geometries[view], placeOf(shape, spec));
    parts.push(...(wants("depth") ? [depth] : []), ...(wants("ids") ? [ids] : []));
  }
  const files = [wants("mesh") && report.mesh, wants("glb") && report.glb];
  return [...parts, ...files.filter((file) => file instanceof Uint8Array)];
}

/**
 * @param {any} value
 * @returns {Size | null}
 */
export function sizeIn(value) {
  const { width, height } = Object(value);
  return [width, height].every((side) => typeof side === "number" && side >= 1 && side < 1e6)
    ? { width, height }
    : null;
}

/**
 * Where a canvas lies when it is scaled to fit the picture, and centred.
 * @param {Size} shape
 * @param {Size} picture
 */
function placeOf(shape, picture) {
  const scale = Math.min(picture.width / shape.width, picture.height / shape.height);
  const { width, height } = hasShape(shape, picture)
    ? picture
    : { width: shape.width * scale, height: shape.height * scale };
  return { left: (picture.width - width) / 2, top: (picture.height - height) / 2, width, height };
}

/**
 * RGB, with black around a canvas of another shape.
 * @param {Pixels} color
 * @param {Size} shape
 * @param {Size} picture
 */
function fitted(color, shape, picture) {
  const rgba = new Uint8ClampedArray(color.buffer);
  if (color.width === picture.width && color.height === picture.height && hasShape(shape, picture)) {
    return uprightRgb(rgba, picture);
  }
  const [source, target] = [context2d(color, false), context2d(picture, false)];
  if (rgba.length) {
    for (let alpha = 3; alpha < rgba.length; alpha += 4) rgba[alpha] = 255;
    source.putImageData(new ImageData(rgba, color.width), 0, 0);
    const { left, top, width, height } = placeOf(shape, picture);
    target.imageSmoothingQuality = "high";
    target.drawImage(source.canvas, left, top, width, height);
  }
  return uprightRgb(target.getImageData(0, 0, picture.width, picture.height).data, picture);
}

/** @param {Pixels} color */
function isOpaque({ buffer }) {
  const rgba = new Uint8Array(buffer);
  for (let alpha = 3; alpha < rgba.length; alpha += 4) if (rgba[alpha] < 255) return false;
  return true;
}

/**
 * Composites `color`, which has premultiplied alpha, over a background in place.
 * @param {Pixels} color
 * @param {Uint8ClampedArray} background With the top row first.
 */
function composite({ buffer, width, height }, background) {
  const rgba = new Uint8ClampedArray(buffer);
  for (let row = height - 1, to = 0; row >= 0; row--) {
    for (let from = row * width * 4, end = to + width * 4; to < end; from += 4, to += 4) {
      const through = 1 - rgba[to + 3] / 255;
      for (let channel = 0; channel < 3; channel++) rgba[to + channel] += through * background[from + channel];
    }
  }
}

/**
 * The bytes of depth and of ids, both 0 outside the canvas.
 * @param {Pixels} geometry
 * @param {ReturnType<typeof placeOf>} place
 */
function split({ buffer, width, height }, place) {
  const [values, depth, ids] = [
    new Float32Array(buffer),
    new Float32Array(width * height),
    new Uint32Array(width * height),
  ];
  const [left, top] = [Math.round(place.left), Math.round(place.top)];
  for (let row = top; row < height - top; row++) {
    let from = ((height - 1 - row) * width + left) * 4;
    for (let to = row * width + left, end = (row + 1) * width - left; to < end; to++, from += 4) {
      depth[to] = values[from];
      ids[to] = values[from + 1];
    }
  }
  return { depth: new Uint8Array(depth.buffer), ids: new Uint8Array(ids.buffer) };
}
