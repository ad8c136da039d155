/** What towers would reach from a board's best sites. */

/** @import { Board } from "./board.js" */

export const CANDIDATE_SITES = 48;
const MAX_TIERS = 8;

/** How much of each route a tower would cover from each site. It does not depend on the waves. */
export class Coverage {
  /** @type {Map<number, number[]>} */
  #covers = new Map();

  /** @param {Board} board */
  constructor(board) {
    this.board = board;
    this.kinds = Object.keys(board.rules.towers);
    this.routes = board.paths.map((path) => path.samples());
    /** The share of the enemies that takes each route. */
    this.traffic = board.pathsBySpawn.flatMap((paths) => paths.map(() => 1 / paths.length / board.pathsBySpawn.length));
    const sites = board.cells.filter((cell) => board.canHoldTower(cell));
    const range = (/** @type {string} */ kind) => board.rules.towers[kind].tiers[0].range;
    const longest = this.kinds.reduce((a, b) => (range(b) > range(a) ? b : a));
    const reach = (/** @type {number} */ cell) => this.cover(cell, longest, 0);
    // The best few for each route, so that a short side road is not forgotten.
    const best = this.routes.flatMap((_, route) =>
      sites
        .toSorted((a, b) => reach(b)[route] - reach(a)[route])
        .slice(0, Math.ceil(CANDIDATE_SITES / this.routes.length) + 8),
    );
    this.sites = [...new Set([...best, ...sites.filter((cell) => board.resourcesBeside(cell).length)])].map((cell) => {
      const [x, z] = board.place(cell);
      return { cell, x, z, resources: board.resourcesBeside(cell) };
    });
  }

  /**
   * @param {number} cell
   * @param {string} kind
   * @param {number} tier
   */
  cover(cell, kind, tier) {
    const key = (cell * this.kinds.length + this.kinds.indexOf(kind)) * MAX_TIERS + tier;
    let cover = this.#covers.get(key);
    if (!cover) {
      const [[x, z], range] = [this.board.place(cell), this.board.range(kind, tier, cell)];
      cover = this.routes.map((samples) => countWithin(samples, x, z, range));
      this.#covers.set(key, cover);
    }
    return cover;
  }
}

/**
 * @param {Float64Array} samples As x and z in turn.
 * @param {number} x
 * @param {number} z
 * @param {number} range
 */
function countWithin(samples, x, z, range) {
  let count = 0;
  for (let index = 0; index < samples.length; index += 2) {
    const dx = samples[index] - x;
    const dz = samples[index + 1] - z;
    if (dx * dx + dz * dz <= range * range) count++;
  }
  return count;
}
