/** What the rules need to know of a level: where one can build, the routes, and what makes it no game at all. */

import { numbers, TOWERS } from "./numbers.js";

/** @import { LevelData } from "../../kit/kit.js" */
/** @typedef {{ reason: string, place: number[] | null }} Flaw */

const GROUND_NAMES = /** @type {Record<string, string>} */ ({ "~": "in the water", "=": "on the road" });
const ROUTES_PER_SPAWN = 3;
/** What a step costs for each earlier route that took it. A fork is used unless it is about this much longer. */
const WORN_STEP = 3;

export class Board {
  /** @param {LevelData} level */
  constructor(level) {
    this.level = level;
    this.columns = level.size[0];
    this.terrain = level.terrain.join("");
    this.waves = level.waves.length ? level.waves : numbers.waves;
    /** The kind of object on each cell, but for towers, which come and go. */
    this.fixtures = new Map(
      level.objects.filter(({ kind }) => !TOWERS[kind]).map((o) => [this.cell(o.x, o.z), o.kind]),
    );
    const all = (/** @type {string} */ kind) =>
      [...this.fixtures].filter(([, found]) => found === kind).map(([cell]) => cell);
    this.spawns = all("spawn");
    this.bases = all("base");
    this.resources = all("crystal");
    /**
     * For each spawn, its ways to a base, as cells.
     * @type {number[][][]}
     */
    this.routes = this.spawns.map((spawn) => this.#routesFrom(spawn));
  }

  /**
   * @param {number} x
   * @param {number} z
   */
  cell(x, z) {
    return z * this.columns + x;
  }

  /** @param {number} cell */
  place(cell) {
    return [cell % this.columns, Math.floor(cell / this.columns)];
  }

  /** @param {number} cell */
  canHoldTower(cell) {
    return (this.terrain[cell] === "." || this.terrain[cell] === "^") && !this.fixtures.has(cell);
  }

  /**
   * @param {string} kind
   * @param {number} tier
   * @param {number} cell
   */
  range(kind, tier, cell) {
    return TOWERS[kind].range[tier] * (this.terrain[cell] === "^" ? numbers.hill_range : 1);
  }

  /**
   * The resources that a tower on `cell` would work: those beside it, corners included.
   * @param {number} cell
   */
  resourcesBeside(cell) {
    const [x, z] = this.place(cell);
    return this.resources.filter((resource) =>
      this.place(resource).every((at, axis) => Math.abs(at - [x, z][axis]) <= 1),
    );
  }

  /**
   * The first thing that keeps the level from being played.
   * @returns {Flaw | null}
   */
  flaw() {
    for (const { kind, x, z } of this.level.objects) {
      const ground = this.terrain[this.cell(x, z)];
      const onRoute = kind === "spawn" || kind === "base";
      if (onRoute && ground !== "=") {
        return { reason: `the ${kind} is not on a road${this.#suggestion(x, z, true)}`, place: [x, z] };
      }
      if (!onRoute && (ground === "=" || (ground === "~" && TOWERS[kind]))) {
        return { reason: `the ${kind} stands ${GROUND_NAMES[ground]}${this.#suggestion(x, z, false)}`, place: [x, z] };
      }
    }
    if (!this.spawns.length) return { reason: "the level has no spawn; put one on a road", place: null };
    if (!this.bases.length) return { reason: "the level has no base; put one on a road", place: null };
    const stranded = this.spawns.find((_, spawn) => !this.routes[spawn].length);
    if (stranded === undefined) return null;
    const reached = [...this.#search(stranded, new Map()).from.keys()];
    const end = reached.reduce((a, b) => (this.#toNearestBase(b) < this.#toNearestBase(a) ? b : a));
    return {
      reason: `the road from the spawn at [${this.place(stranded).join(", ")}] ends short of a base`,
      place: this.place(end),
    };
  }

  /**
   * @param {number} x
   * @param {number} z
   * @param {boolean} road
   */
  #suggestion(x, z, road) {
    const taken = new Set(this.level.objects.map((o) => this.cell(o.x, o.z)));
    const free = [...this.terrain].flatMap((ground, cell) =>
      !taken.has(cell) && (road ? ground === "=" : this.canHoldTower(cell)) ? [cell] : [],
    );
    const [nearest] = free.sort((a, b) => this.#steps(a, this.cell(x, z)) - this.#steps(b, this.cell(x, z)));
    return nearest === undefined
      ? ""
      : `; the nearest free ${road ? "road" : "ground"} is at [${this.place(nearest).join(", ")}]`;
  }

  /**
   * @param {number} a
   * @param {number} b
   */
  #steps(a, b) {
    const [[ax, az], [bx, bz]] = [this.place(a), this.place(b)];
    return Math.abs(ax - bx) + Math.abs(az - bz);
  }

  /** @param {number} cell */
  #toNearestBase(cell) {
    return Math.min(...this.bases.map((base) => this.#steps(base, cell)));
  }

  /** @param {number} spawn */
  #routesFrom(spawn) {
    /** @type {Map<string, number[]>} */
    const routes = new Map();
    /** @type {Map<number, number>} */
    const wear = new Map();
    for (let tries = 0; tries < ROUTES_PER_SPAWN; tries++) {
      const { from, base } = this.#search(spawn, wear);
      if (base === undefined) break;
      const route = [base];
      while (route[0] !== spawn) route.unshift(/** @type {number} */ (from.get(route[0])));
      for (const cell of route) wear.set(cell, (wear.get(cell) ?? 0) + WORN_STEP);
      routes.set(String(route), route);
    }
    return [...routes.values()];
  }

  /**
   * Dijkstra's search along the road, to the first base.
   * @param {number} start
   * @param {Map<number, number>} wear
   */
  #search(start, wear) {
    const from = new Map([[start, start]]);
    const open = [{ cell: start, cost: 0 }];
    for (let next = open.shift(); next; next = open.shift()) {
      const { cell, cost } = next;
      if (this.fixtures.get(cell) === "base") return { from, base: cell };
      const [x] = this.place(cell);
      for (const step of [x < this.columns - 1 ? 1 : 0, this.columns, x > 0 ? -1 : 0, -this.columns]) {
        if (this.terrain[cell + step] !== "=" || from.has(cell + step)) continue;
        from.set(cell + step, cell);
        open.push({ cell: cell + step, cost: cost + 1 + (wear.get(cell + step) ?? 0) });
      }
      open.sort((a, b) => a.cost - b.cost);
    }
    return { from, base: undefined };
  }
}
