/** What one program may use in the data lane. */

import { ensure } from "./tokens.js";

export const LIMITS = {
  steps: 200_000,
  objects: 512,
  lights: 8,
  materials: 256,
  shaders: 8,
  warnings: 64,
  /** Of the geometries that it makes. */
  triangles: 100_000,
  /** In all its views. */
  drawnTriangles: 400_000,
  /** An estimate, from above, of the pixels that are shaded in all its views. */
  fragments: 1 << 26,
};

export class Budget {
  /** @type {Partial<typeof LIMITS>} */
  used = {};

  /**
   * @param {keyof typeof LIMITS} what
   * @param {number} amount
   */
  spend(what, amount = 1) {
    this.used[what] = (this.used[what] ?? 0) + amount;
    ensure(this.used[what] <= LIMITS[what]);
  }
}
