/** Turns a skin's volume into a coloured mesh, by surface nets (Gibson, 1998): a vertex in each cell of the surface. */

import { BufferGeometry, Color, Float32BufferAttribute, MathUtils, SRGBColorSpace } from "three";
import { RANGES } from "./skin-file.js";

/** The byte of the density at which one cell stops half of a ray. */
const SOLID = (255 * -RANGES.density[0]) / (RANGES.density[1] - RANGES.density[0]);
const AXES = [0, 1, 2];
const CORNERS = Array.from({ length: 8 }, (_, corner) => AXES.map((axis) => (corner >> axis) & 1));

/**
 * In the grid's cells. The colours are those seen from all sides on average.
 * @param {import("./skin-file.js").Volume} volume
 */
export function bake({ size, base }) {
  /** @type {(point: number[], channel: number) => number} Outside the grid there is nothing. */
  const byte = ([x, y, z], channel) =>
    x < 0 || y < 0 || z < 0 || x >= size[0] || y >= size[1] || z >= size[2]
      ? 0
      : base[4 * (x + size[0] * (y + size[1] * z)) + channel];
  /** @type {(point: number[], axis: number, by: number) => number[]} */
  const moved = (point, axis, by) => point.map((at, own) => (own === axis ? at + by : at));
  /** @type {{ position: number[], color: number[], index: number[] }} */
  const { position, color, index } = { position: [], color: [], index: [] };
  /** @type {Map<string, number>} */
  const vertices = new Map();

  /** @param {number[]} cell */
  function vertex(cell) {
    const known = vertices.get(String(cell));
    if (known !== undefined) return known;
    const corners = CORNERS.map((corner) => corner.map((step, axis) => cell[axis] + step));
    const crossings = corners.flatMap((corner, number) =>
      AXES.flatMap((axis) => {
        const [near, far] = [byte(corner, 3) - SOLID, byte(moved(corner, axis, 1), 3) - SOLID];
        return CORNERS[number][axis] || near > 0 === far > 0 ? [] : [moved(corner, axis, near / (near - far))];
      }),
    );
    const solid = corners.filter((corner) => byte(corner, 3) > SOLID);
    const [red, green, blue] = AXES.map((channel) => {
      const share = mean(solid.map((corner) => byte(corner, channel))) / 255;
      return 1 / (1 + Math.exp(-MathUtils.lerp(RANGES.color[0], RANGES.color[1], share)));
    });
    position.push(...AXES.map((axis) => mean(crossings.map((point) => point[axis]))));
    color.push(...new Color().setRGB(red, green, blue, SRGBColorSpace));
    vertices.set(String(cell), vertices.size);
    return vertices.size - 1;
  }

  for (let z = -1; z < size[2]; z++) {
    for (let y = -1; y < size[1]; y++) {
      for (let x = -1; x < size[0]; x++) {
        const [point, inside] = [[x, y, z], byte([x, y, z], 3) > SOLID];
        for (const axis of AXES) {
          if (inside === byte(moved(point, axis, 1), 3) > SOLID) continue;
          const [u, v] = [(axis + 1) % 3, (axis + 2) % 3];
          const around = [point, moved(point, u, -1), moved(moved(point, u, -1), v, -1), moved(point, v, -1)].map(
            vertex,
          );
          const [a, b, c, d] = inside ? around : around.reverse();
          index.push(a, b, c, a, c, d);
        }
      }
    }
  }
  return new BufferGeometry()
    .setIndex(index)
    .setAttribute("position", new Float32BufferAttribute(position, 3))
    .setAttribute("color", new Float32BufferAttribute(color, 3));
}

/** @param {number[]} values */
function mean(values) {
  return values.reduce((sum, value) => sum + value) / values.length;
}
