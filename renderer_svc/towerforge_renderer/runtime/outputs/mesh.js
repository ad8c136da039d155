/** A scene's visible surface, as coloured triangles in world space. */

import { BackSide, Color, SRGBColorSpace, Vector2 } from "three";
import { LimitError } from "../limit-error.js";
import { drawables } from "../scene/drawables.js";
import { drawsOf } from "../scene/draws.js";
import { withBufferGeometry, withColorSpace } from "../scene/old-releases.js";
import { positionsOf, rangeOf } from "./glb-geometry.js";
import { isExportable, mappingOf, sampler } from "./glb-textures.js";

/** @import { Camera, Object3D } from "three" */
/** @import { Draw } from "../scene/draws.js" */

/** `limits.py` has it too. */
const MAX_TRIANGLES = 1_000_000;
const MIN_ALPHA = 0.5;
/** Past this, a coordinate may be infinite as a float32. */
const MAX_COORDINATE = 1e30;

/**
 * The bytes of the output "mesh", as renderer.proto describes them. Throws LimitError past the limit.
 * @param {Object3D} scene
 * @param {Camera} camera Only its layers count.
 * @param {boolean} [srgbColors] Whether the scene's colours are sRGB, as they were in old releases.
 */
export function toMesh(scene, camera, srgbColors = false) {
  scene.updateMatrixWorld();
  const parts = drawables(scene).flatMap((found) => {
    const object = found.baked?.() ?? withBufferGeometry(found);
    if (!object.isMesh || !object.geometry.attributes.position) return [];
    return drawsOf(object, found.matrixWorld, camera)
      .filter(({ material }) => material?.visible && material.colorWrite)
      .filter(({ material }) => !material.wireframe && !material.isShadowMaterial)
      .map((draw) => ({ object, draw, ...rangeOf(object.geometry, draw.range) }));
  });
  const most = parts.reduce((sum, { start, end }) => sum + Math.max(0, Math.floor((end - start) / 3)), 0);
  if (most > MAX_TRIANGLES) {
    throw new LimitError(`the output "mesh" holds at most ${MAX_TRIANGLES.toLocaleString("en")} triangles`);
  }

  const [triangles, colors, painter] = [new Float32Array(9 * most), new Uint8Array(3 * most), new Painter(srgbColors)];
  let count = 0;
  for (const { object, draw, start, end } of parts) {
    const [{ index }, positionOf] = [object.geometry, positionsOf(object, draw.material)];
    const colorOf = painter.colorsOf(object.geometry, draw);
    const reversed = draw.world.determinant() < 0 !== (draw.material.side === BackSide);
    const vertices = [0, 0, 0];
    for (let at = start; at + 3 <= end; at += 3) {
      let sum = 0;
      for (let corner = 0; corner < 3; corner++) {
        const from = at + (reversed ? 2 - corner : corner);
        vertices[corner] = index ? index.getX(from) : from;
        const point = positionOf(vertices[corner]).applyMatrix4(draw.world);
        point.toArray(triangles, 9 * count + 3 * corner);
        sum += point.manhattanLength();
      }
      const color = sum < MAX_COORDINATE ? colorOf(vertices) : null;
      if (color === null) continue;
      for (let channel = 0; channel < 3; channel++) colors[3 * count + channel] = color >> (16 - 8 * channel);
      count++;
    }
  }
  const bytes = new Uint8Array(4 + 39 * count);
  new DataView(bytes.buffer).setUint32(0, count, true);
  bytes.set(new Uint8Array(triangles.buffer, 0, 36 * count), 4);
  bytes.set(colors.subarray(0, 3 * count), 4 + 36 * count);
  return bytes;
}

/** Finds triangles' unlit colours, and reads each texture once. */
class Painter {
  /** @type {Map<unknown, ReturnType<typeof sampler>>} */
  #samplers = new Map();
  #srgbColors;

  /** @param {boolean} srgbColors */
  constructor(srgbColors) {
    this.#srgbColors = srgbColors;
  }

  /**
   * @param {any} geometry
   * @param {Draw} draw
   * @returns {(vertices: number[]) => number | null} 0xRRGGBB at a triangle's middle, or null if it is see-through there.
   */
  colorsOf(geometry, { material, tint }) {
    const base = material.color?.isColor ? tint.clone().multiply(material.color) : tint;
    const tints = material.vertexColors && geometry.attributes.color?.itemSize >= 3 ? geometry.attributes.color : null;
    const map = this.#texels(material.map, geometry, this.#srgbColors);
    const alphaMap = this.#texels(material.alphaMap, geometry, false);
    // An opaque material is drawn whatever its alpha.
    const minAlpha = Math.max(material.alphaTest || 0, material.transparent || material.alphaHash ? MIN_ALPHA : 0);
    const [color, factor] = [new Color(), new Color()];
    const colorOf = (/** @type {number[]} */ vertices) => {
      let alpha = material.opacity * (alphaMap?.(vertices)[1] ?? 1);
      color.copy(base);
      if (tints) {
        const [r, g, b, a = 1] = meanOf(tints, vertices);
        color.multiply(factor.setRGB(r, g, b));
        alpha *= a;
      }
      if (this.#srgbColors) color.convertSRGBToLinear();
      if (map) {
        const [r, g, b, a] = map(vertices);
        color.multiply(factor.setRGB(r, g, b));
        alpha *= a;
      }
      return minAlpha && !(alpha >= minAlpha) ? null : color.getHex(SRGBColorSpace);
    };
    if (tints || map || alphaMap) return colorOf;
    const uniform = colorOf([]);
    return () => uniform;
  }

  /**
   * @param {any} texture
   * @param {any} geometry
   * @param {boolean} shownAsItIs
   * @returns {((vertices: number[]) => number[]) | null} Linear RGBA at a triangle's middle.
   */
  #texels(texture, geometry, shownAsItIs) {
    if (!isExportable(texture, geometry)) return null;
    const sample = this.#samplers.get(texture) ?? sampler(withColorSpace(texture, shownAsItIs));
    this.#samplers.set(texture, sample);
    const [{ attribute, matrix }, point] = [mappingOf(texture), new Vector2()];
    return (vertices) => {
      const { x, y } = point.fromArray(meanOf(geometry.attributes[attribute], vertices)).applyMatrix3(matrix);
      return sample(x, y);
    };
  }
}

/**
 * @param {any} attribute
 * @param {number[]} vertices Three.
 */
function meanOf(attribute, [a, b, c]) {
  return ["getX", "getY", "getZ", "getW"]
    .slice(0, attribute.itemSize)
    .map((get) => (attribute[get](a) + attribute[get](b) + attribute[get](c)) / 3);
}
