/** The textures of a serialized scene: those that a program painted on a canvas. */

import { CanvasTexture, NoColorSpace, SRGBColorSpace, Texture } from "three";
import { ensure, read, write } from "./numeric-fields.js";

/** The keys of a material that may hold one. */
export const MAPS = ["map", "alphaMap", "bumpMap", "emissiveMap", "metalnessMap", "normalMap", "roughnessMap"];

const FIELDS = [
  ...["wrapS", "wrapT", "magFilter", "minFilter", "anisotropy", "generateMipmaps", "flipY"],
  ...["offset", "repeat", "center", "rotation"],
];
const FIXED = ["mapping", "channel", "format", "internalFormat", "type", "matrixAutoUpdate", "onUpdate"];
const MAX_PIXELS = 1 << 20;

/**
 * @param {any} texture
 * @param {import("./packing.js").Packer} packer
 */
export function packTexture(texture, packer) {
  const [usual, canvas] = [new Texture(), texture.image];
  ensure([Texture.prototype, CanvasTexture.prototype].includes(Object.getPrototypeOf(texture)) && texture.version > 0);
  ensure(FIXED.every((key) => texture[key] === Reflect.get(usual, key)));
  ensure(!texture.mipmaps.length && !texture.updateRanges.length && texture.source.dataReady);
  ensure([NoColorSpace, SRGBColorSpace].includes(texture.colorSpace));
  ensure(canvas instanceof HTMLCanvasElement && canvas.width * canvas.height <= MAX_PIXELS);
  const pixels = pixelsOf(canvas);
  // Reading a translucent pixel rounds its colour otherwise than uploading it does.
  for (let at = 3; at < pixels.length; at += 4) ensure(pixels[at] === 255);
  const srgb = texture.colorSpace === SRGBColorSpace;
  return { pixels: packer.array(pixels), width: canvas.width, srgb, ...read(texture, FIELDS) };
}

/**
 * @param {any} packed
 * @param {(place: number[]) => any} array
 */
export function unpackTexture(packed, array) {
  const texture = write(new Texture(new ImageData(array(packed.pixels), packed.width >>> 0)), packed, FIELDS);
  return Object.assign(texture, { colorSpace: packed.srgb ? SRGBColorSpace : NoColorSpace, needsUpdate: true });
}

/** @param {HTMLCanvasElement} canvas */
function pixelsOf(canvas) {
  try {
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    const { data, colorSpace } = context.getImageData(0, 0, canvas.width, canvas.height);
    if (colorSpace === "srgb") return data;
  } catch {
    // It is empty, tainted or WebGL's. Drawing it in its own frame gives what a browser would.
  }
  return /** @type {never} */ (ensure(false));
}
