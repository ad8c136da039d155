/** A level as the rules see it: building sites, paths, and defects that keep it from being played. */

import { kitOf } from "../../kit/kit.js";
import { cellsUnder, walked } from "../../kit/route.js";
import { Path } from "./path.js";
import { pathsFrom, search } from "./road-search.js";

/** @import { LevelData, Route } from "../../kit/kit.js" */
/** @import { Rules } from "../../kit/rules.js" */

const GROUND_NAMES = /** @type {Record<string, string>} */ ({ "~": "in the water", "=": "on the road" });

export class Board {
  /**
   * @param {LevelData} level
   * @param {Rules} [rules] Its kit's by default.
   */
  constructor(level, rules = kitOf(level).rules) {
    this.level = level;
    this.rules = rules;
    this.columns = level.size[0];
    this.terrain = level.terrain.join("");
    /** The number of every cell, in reading order. */
    this.cells = Array.from(this.terrain, (_, cell) => cell);
    this.waves = level.waves.length ? level.waves : rules.waves;
    const isSite = (/** @type {string} */ kind) => this.isTower(kind) || (rules.building_sites && kind === "site");
    /** The only cells that can hold a tower, if the rules have fixed sites. One that starts with a tower is among them. */
    this.sites = new Set(level.objects.filter(({ kind }) => isSite(kind)).map(({ x, z }) => this.cell(x, z)));
    /** The kind of object on each cell, but for towers, which come and go, and their sites. */
    this.fixtures = new Map(
      level.objects.filter(({ kind }) => !isSite(kind)).map((o) => [this.cell(o.x, o.z), o.kind]),
    );
    const all = (/** @type {string} */ kind) =>
      [...this.fixtures].filter(([, found]) => found === kind).map(([cell]) => cell);
    this.spawns = all("spawn");
    const { routes = [] } = level;
    /** The cells where enemies arrive. */
    this.bases = routes.length
      ? routes.map(({ points }) => this.cellNear(points[points.length - 1][0], points[points.length - 1][1]))
      : all("base");
    /** Then spawn and base objects only mark places, and the road cells outside the routes are not walked. */
    this.hasRoutes = routes.length > 0;
    const cellsOf = (/** @type {Route} */ route) => cellsUnder(route, level.size).map(([x, z]) => this.cell(x, z));
    /** Each written route is a spawn with one path. Without any, paths are found along the road cells. */
    this.pathsBySpawn = this.hasRoutes
      ? routes.map((route) => [new Path(walked(route), cellsOf(route))])
      : this.spawns.map((spawn) => pathsFrom(this, spawn).map((cells) => new Path(this.places(cells), cells)));
    /** All that enemies walk, in either kind of level. */
    this.paths = this.pathsBySpawn.flat();
    /** Towers stand further from the middle of a wide road, and so reach further by as much. */
    this.extraRange = Math.max(0, ...routes.map(({ width }) => (width - 1) / 2));
  }

  /**
   * @param {number} x
   * @param {number} z
   */
  cell(x, z) {
    return z * this.columns + x;
  }

  /**
   * The cell nearest to a point, which may lie between cells or off the board.
   * @param {number} x
   * @param {number} z
   */
  cellNear(x, z) {
    const [columns, rows] = this.level.size;
    return this.cell(Math.min(Math.max(Math.round(x), 0), columns - 1), Math.min(Math.max(Math.round(z), 0), rows - 1));
  }

  /** @param {number} cell */
  place(cell) {
    return [cell % this.columns, Math.floor(cell / this.columns)];
  }

  /** @param {number[]} cells */
  places(cells) {
    return cells.map((cell) => this.place(cell));
  }

  /** @param {string} kind */
  isTower(kind) {
    return Object.hasOwn(this.rules.towers, kind);
  }

  /** @param {number} cell */
  canHoldTower(cell) {
    return this.#isFreeLand(cell) && (!this.rules.building_sites || this.sites.has(cell));
  }

  /** @param {number} cell */
  #isFreeLand(cell) {
    return (this.terrain[cell] === "." || this.terrain[cell] === "^") && !this.fixtures.has(cell);
  }

  /**
   * @param {string} kind
   * @param {number} tier
   * @param {number} cell
   */
  range(kind, tier, cell) {
    const { towers, hill_range } = this.rules;
    return towers[kind].tiers[tier].range * (this.terrain[cell] === "^" ? hill_range : 1) + this.extraRange;
  }

  /**
   * The resources that a tower on `cell` would work: those beside it, corners included.
   * @param {number} cell
   */
  resourcesBeside(cell) {
    const x = cell % this.columns;
    const resources = [];
    for (let row = cell - x - this.columns; row <= cell - x + this.columns; row += this.columns) {
      for (let column = Math.max(x - 1, 0); column <= Math.min(x + 1, this.columns - 1); column++) {
        if (this.fixtures.get(row + column) === "crystal") resources.push(row + column);
      }
    }
    return resources;
  }

  /** The road cells that no enemy comes by, as `[x, z]`. */
  unwalked() {
    const covered = new Set(this.paths.flatMap((path) => path.cells));
    return this.places(this.cells.filter((cell) => this.terrain[cell] === "=" && !covered.has(cell)));
  }

  /** The first thing that keeps the level from being played, or null. */
  defect() {
    for (const { kind, x, z } of this.level.objects) {
      const ground = this.terrain[this.cell(x, z)];
      const onRoute = kind === "spawn" || kind === "base";
      const subject = `the ${kind} at [${x}, ${z}]`;
      if (onRoute && ground !== "=" && !this.hasRoutes) {
        return { reason: `${subject} is not on a road${this.#suggestion(x, z, true)}`, place: [x, z] };
      }
      if (!onRoute && (ground === "=" || (ground === "~" && this.sites.has(this.cell(x, z))))) {
        return { reason: `${subject} stands ${GROUND_NAMES[ground]}${this.#suggestion(x, z, false)}`, place: [x, z] };
      }
    }
    if (this.rules.building_sites && !this.sites.size)
      return { reason: "the level has no building site; add some with site([x, z])", place: null };
    if (this.hasRoutes) return null;
    if (!this.spawns.length) return { reason: "the level has no spawn; put one on a road", place: null };
    if (!this.bases.length) return { reason: "the level has no base; put one on a road", place: null };
    const stranded = this.spawns.find((_, spawn) => !this.pathsBySpawn[spawn].length);
    if (stranded === undefined) return null;
    const place = this.#nearest(search(this, stranded).reached, this.places(this.bases));
    const [start, end] = [this.place(stranded), place].map((each) => each.join(", "));
    return { reason: `the road from the spawn at [${start}] ends short of a base, at [${end}]`, place };
  }

  /**
   * @param {number} x
   * @param {number} z
   * @param {boolean} road
   */
  #suggestion(x, z, road) {
    const taken = new Set(this.level.objects.map((o) => this.cell(o.x, o.z)));
    const suits = (/** @type {number} */ cell) => (road ? this.terrain[cell] === "=" : this.#isFreeLand(cell));
    const free = this.cells.filter((cell) => !taken.has(cell) && suits(cell));
    if (!free.length) return "";
    return `; the nearest free ${road ? "road" : "ground"} is at [${this.#nearest(free, [[x, z]]).join(", ")}]`;
  }

  /**
   * The place of the first cell with the fewest steps to any goal.
   * @param {number[]} cells
   * @param {number[][]} goals
   */
  #nearest(cells, goals) {
    const steps = (/** @type {number[]} */ [x, z]) =>
      Math.min(...goals.map(([toX, toZ]) => Math.abs(toX - x) + Math.abs(toZ - z)));
    return this.places(cells).reduce((a, b) => (steps(b) < steps(a) ? b : a));
  }
}
