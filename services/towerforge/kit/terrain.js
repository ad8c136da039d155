/** The board itself: one geometry of tile tops, and of banks wherever a tile stands above its neighbour. */

import { BufferAttribute, BufferGeometry, Color, DynamicDrawUsage } from "three";
import { kitOf } from "./kit.js";

/** @import { LevelData } from "./kit.js" */

const FLOOR = -0.7;
/** Every other tile is a little darker, so that cells can be counted. */
const CHECKER = 0.92;
const SIDES = [
  [1, 0],
  [-1, 0],
  [0, 1],
  [0, -1],
];

export class TerrainGeometry extends BufferGeometry {
  #capacity = 0;
  #quads = 0;

  /**
   * Rewrites the geometry to show a level, in the buffers it already has when they are large enough.
   * @param {LevelData} level
   */
  show({ kit, size: [columns, rows], terrain, palette }) {
    const { terrainBySymbol } = kitOf({ kit });
    const banks = Object.fromEntries(Object.values(terrainBySymbol).map((kind) => [kind.name, new Color(kind.bank)]));
    // A tile has one top, and each edge of the grid at most one bank.
    this.#reserve(3 * columns * rows + columns + rows);
    this.#quads = 0;
    const colors = Object.fromEntries(Object.entries(palette).map(([name, color]) => [name, new Color(color)]));
    for (let z = 0; z < rows; z++) {
      for (let x = 0; x < columns; x++) {
        const { name, height } = terrainBySymbol[terrain[z][x]];
        const [cx, cz] = [x + 0.5 - columns / 2, z + 0.5 - rows / 2];
        const shade = (x + z) % 2 ? CHECKER : 1;
        this.#quad([cx, height, cz], [0.5, 0, 0], [0, 0, -0.5], [0, 1, 0], colors[name], shade);
        for (const [dx, dz] of SIDES) {
          const below = terrainBySymbol[terrain[z + dz]?.[x + dx]]?.height ?? FLOOR;
          if (below >= height) continue;
          const centre = [cx + dx / 2, (height + below) / 2, cz + dz / 2];
          this.#quad(centre, [dz / 2, 0, -dx / 2], [0, (height - below) / 2, 0], [dx, 0, dz], banks[name], shade);
        }
      }
    }
    this.setDrawRange(0, this.#quads * 6);
    for (const attribute of /** @type {BufferAttribute[]} */ (Object.values(this.attributes))) {
      attribute.addUpdateRange(0, this.#quads * 12);
      attribute.needsUpdate = true;
    }
  }

  /** @param {number} quads */
  #reserve(quads) {
    if (quads <= this.#capacity) return;
    this.dispose();
    this.#capacity = quads;
    for (const name of ["position", "normal", "color"]) {
      this.setAttribute(name, new BufferAttribute(new Float32Array(quads * 12), 3).setUsage(DynamicDrawUsage));
    }
    const corners = [0, 1, 2, 2, 1, 3];
    this.setIndex(Array.from({ length: quads * 6 }, (_, i) => 4 * Math.floor(i / 6) + corners[i % 6]));
  }

  /**
   * Adds a rectangle that reaches `across` and `up` to either side of its centre.
   * @param {number[]} centre
   * @param {number[]} across
   * @param {number[]} up
   * @param {number[]} normal
   * @param {Color} color
   * @param {number} shade
   */
  #quad(centre, across, up, normal, color, shade) {
    const { position, normal: normals, color: colors } = this.attributes;
    for (let corner = 0; corner < 4; corner++) {
      const vertex = this.#quads * 4 + corner;
      const u = corner & 1 ? 1 : -1;
      const v = corner & 2 ? 1 : -1;
      for (let axis = 0; axis < 3; axis++) {
        position.array[vertex * 3 + axis] = centre[axis] + u * across[axis] + v * up[axis];
        normals.array[vertex * 3 + axis] = normal[axis];
      }
      colors.setXYZ(vertex, color.r * shade, color.g * shade, color.b * shade);
    }
    this.#quads++;
  }
}
