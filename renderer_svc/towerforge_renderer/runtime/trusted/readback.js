/** What a WebGL context has drawn, as it is stored: RGBA, with the bottom row first. */

import { getter, method, WEBGL_PROTOTYPES } from "./natives.js";

/** @import { Pixels } from "../types.js" */

const { FRAMEBUFFER, RGBA, UNSIGNED_BYTE, FLOAT } = WebGL2RenderingContext;
const [Memory, Bytes, Floats] = [ArrayBuffer, Uint8Array, Float32Array];
const [WEBGL2, WEBGL1] = WEBGL_PROTOTYPES.map((prototype) => ({
  bind: method(prototype, "bindFramebuffer"),
  read: method(prototype, "readPixels"),
  widthOf: getter(prototype, "drawingBufferWidth"),
  heightOf: getter(prototype, "drawingBufferHeight"),
}));

/**
 * The canvas, as bytes. Throws for anything but a real context.
 * @param {unknown} gl
 * @returns {Pixels}
 */
export function readColor(gl) {
  const { bind, read, widthOf, heightOf } = nativesOf(gl);
  bind(gl, FRAMEBUFFER, null);
  const width = widthOf(gl);
  const height = heightOf(gl);
  const buffer = new Memory(width * height * 4);
  read(gl, 0, 0, width, height, RGBA, UNSIGNED_BYTE, new Bytes(buffer));
  return { width, height, buffer };
}

/**
 * The render target that is in use, as floats. It must be as large as the canvas.
 * @param {unknown} gl
 * @returns {Pixels}
 */
export function readGeometry(gl) {
  const { read, widthOf, heightOf } = nativesOf(gl);
  const width = widthOf(gl);
  const height = heightOf(gl);
  const buffer = new Memory(width * height * 16);
  read(gl, 0, 0, width, height, RGBA, FLOAT, new Floats(buffer));
  return { width, height, buffer };
}

/** @param {unknown} gl */
function nativesOf(gl) {
  return WEBGL2.widthOf(gl) === undefined ? WEBGL1 : WEBGL2;
}
