/** The renderer that snippets and levels are drawn with, and the pixels of any renderer. */

import { WebGLRenderer } from "three";

/** @param {boolean} antialias */
export function makeRenderer(antialias) {
  const renderer = new WebGLRenderer({ antialias });
  renderer.shadowMap.enabled = true;
  return renderer;
}

/**
 * What a renderer last drew, as RGB with the top row first. A canvas of another size is fitted on black.
 * @param {WebGLRenderer} renderer
 * @param {{ width: number, height: number }} size
 */
export function readCanvas(renderer, { width, height }) {
  const canvas = renderer.domElement;
  if (canvas.width === width && canvas.height === height) {
    const [gl, rgba] = [renderer.getContext(), new Uint8Array(width * height * 4)];
    renderer.setRenderTarget(null);
    gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, rgba);
    return toRgb(rgba, width, (row) => height - 1 - row);
  }
  const paper = new OffscreenCanvas(width, height).getContext("2d", { alpha: false, willReadFrequently: true });
  if (!paper) throw new Error("there is no 2D canvas to scale the picture on");
  const scale = Math.min(width / canvas.width, height / canvas.height);
  const [across, down] = [canvas.width * scale, canvas.height * scale];
  paper.imageSmoothingQuality = "high";
  if (across * down > 0) paper.drawImage(canvas, (width - across) / 2, (height - down) / 2, across, down);
  return toRgb(paper.getImageData(0, 0, width, height).data, width, (row) => row);
}

/**
 * @param {Uint8Array | Uint8ClampedArray} rgba
 * @param {number} width
 * @param {(row: number) => number} placeOf Where each row goes.
 */
function toRgb(rgba, width, placeOf) {
  const rgb = new Uint8Array((rgba.length / 4) * 3);
  for (let row = 0, from = 0; from < rgba.length; row++) {
    for (let to = placeOf(row) * width * 3, end = from + width * 4; from < end; from += 4, to += 3) {
      rgb[to] = rgba[from];
      rgb[to + 1] = rgba[from + 1];
      rgb[to + 2] = rgba[from + 2];
    }
  }
  return rgb;
}
