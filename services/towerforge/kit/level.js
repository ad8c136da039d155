/** The statements of a level program. `towerforge.levels.statements` gives them the same meaning. */

import { loadAssets } from "./assets.js";
import { DEFAULT_ANGLES, fittingDistance } from "./camera.js";
import { kitOf, valuesOf } from "./kit.js";
import { cellsUnder, checkedRoute } from "./route.js";
import { LIMITS } from "./rules.js";
import { Stage } from "./stage.js";

/** @import { Kit, LevelData, Placement, Route, View, Wave } from "./kit.js" */

const FILE_NAME = String.raw`(?![. ])[A-Za-z0-9 _.()\u00c0-\u1fff\u3040-\ud7ff-]+`;
const BACKDROP = new RegExp(String.raw`^(?=.{0,200}$)(?:${FILE_NAME}/)*${FILE_NAME}\.(?:png|jpe?g|webp)$`, "i");

/**
 * @param {string} what
 * @param {string} name
 * @param {string[]} allowed
 */
function oneOf(what, name, allowed) {
  if (!allowed.includes(name)) throw new RangeError(`unknown ${what} "${name}"; allowed: ${allowed.join(", ")}`);
}

/** @param {string} color */
function longHex(color) {
  if (!/^#([0-9a-f]{3}){1,2}$/i.test(color)) throw new RangeError(`"${color}" is not a colour like "#5a9440"`);
  return (color.length === 4 ? color.replace(/\w/g, "$&$&") : color).toLowerCase();
}

/**
 * @param {string} what
 * @param {Record<string, number>} amounts
 * @param {string[]} names
 */
function checkedAmounts(what, amounts, names) {
  for (const [name, value] of Object.entries(amounts)) {
    oneOf(what, name, names);
    const [low, high] = Reflect.get(LIMITS, name);
    const isNumber = Number.isInteger(low) ? Number.isInteger : Number.isFinite;
    if (!(isNumber(value) && value >= low && value <= high))
      throw new RangeError(`${name} must be from ${low} to ${high}`);
  }
  return amounts;
}

/** @param {Kit} kit */
function statementsOf({ terrain, objects }) {
  return [...Object.keys(terrain), ...Object.values(objects).map((kind) => kind.statement)];
}

/** A board under construction. Each terrain kind and object statement of the kit is a method. */
export class Level {
  #kit;
  #size;
  #terrain;
  /** @type {Partial<View>} */
  #view = {};
  /** @type {Record<string, string>} */
  #palette = {};
  #theme;
  #start;
  /** @type {Wave[]} */
  #waves = [];
  /** @type {Route[]} */
  #routes = [];
  /** @type {string | undefined} */
  #backdrop;
  /** @type {Map<number, Placement>} */
  #objects = new Map();

  /** @param {{ size?: number[], kit?: string }} [options] */
  constructor({ size = [12, 12], kit } = {}) {
    this.#kit = kitOf({ kit });
    this.#theme = Object.keys(this.#kit.themes)[0];
    this.#start = { gold: this.#kit.rules.gold, lives: this.#kit.rules.lives };
    Level.#defineStatements(this.#kit);
    if (size.length !== 2 || !size.every((side) => Number.isInteger(side) && side >= 6 && side <= 64)) {
      throw new RangeError("size must be [columns, rows], each from 6 to 64");
    }
    this.#size = [...size];
    const { symbol } = Object.values(this.#kit.terrain)[0];
    this.#terrain = Array.from({ length: size[1] }, () => Array(size[0]).fill(symbol));
  }

  /** @param {Partial<View>} view */
  camera(view) {
    const options = ["azimuth", "elevation", "distance", "fov", "across", "down"];
    for (const key of Object.keys(view)) oneOf("camera option", key, options);
    Object.assign(this.#view, view);
    return this;
  }

  /** @param {Record<string, string>} colors */
  palette(colors) {
    for (const [name, color] of Object.entries(colors)) {
      oneOf("palette entry", name, Object.keys(this.#kit.palette));
      this.#palette[name] = longHex(color);
    }
    return this;
  }

  /** @param {string} name */
  theme(name) {
    oneOf("theme", name, Object.keys(this.#kit.themes));
    this.#theme = name;
    return this;
  }

  /** @param {{ gold?: number, lives?: number }} amounts */
  start(amounts) {
    Object.assign(this.#start, checkedAmounts("start option", amounts, ["gold", "lives"]));
    return this;
  }

  /**
   * @param {string} kind
   * @param {{ count?: number, strength?: number }} [amounts]
   */
  wave(kind, amounts = {}) {
    const { enemies } = this.#kit.rules;
    oneOf("enemy", kind, Object.keys(enemies));
    if (this.#waves.length === LIMITS.waves) throw new RangeError(`a level takes at most ${LIMITS.waves} waves`);
    const { count } = enemies[kind];
    this.#waves.push({ kind, count, strength: 1, ...checkedAmounts("wave option", amounts, ["count", "strength"]) });
    return this;
  }

  /**
   * A way for enemies to walk, from its first point to its last. The cells under it become road.
   * @param {[points: number[][], options?: { width?: number, smooth?: boolean }]} args
   */
  route(...args) {
    if (statementsOf(this.#kit).includes("route")) return this.#runStatement("route", args);
    if (!this.#kit.game) throw new RangeError(`the kit ${this.#kit.name} has no game, and so no routes`);
    const [points, options = {}] = args;
    if (!args.length || args.length > 2 || Array.isArray(options) || Object(options) !== options) {
      throw new RangeError("write route([[x0, z0], [x1, z1], ...], { width: 1, smooth: false })");
    }
    for (const name of Object.keys(options)) oneOf("route option", name, ["width", "smooth"]);
    const { width = 1, smooth = false } = options;
    this.#routes.push(checkedRoute({ points, width, smooth }, this.#routes, this.#size));
    return this;
  }

  /**
   * A picture that is stretched over the board, as its ground.
   * @param {[name: string]} args
   */
  backdrop(...args) {
    if (statementsOf(this.#kit).includes("backdrop")) return this.#runStatement("backdrop", args);
    const [name] = args;
    if (typeof name !== "string" || !BACKDROP.test(name)) {
      const rule = 'a backdrop is a PNG, JPEG or WebP file beside the level, named like "map.png" or "art/map-2.jpg"';
      throw new RangeError(`${rule}, not ${JSON.stringify(name)}`);
    }
    this.#backdrop = name;
    return this;
  }

  /**
   * The level as the content of a level.json.
   * @returns {LevelData}
   */
  toJSON() {
    const angles = { ...DEFAULT_ANGLES, ...this.#view };
    const terrain = this.#terrain.map((row) => [...row]);
    for (const route of this.#routes) {
      for (const [x, z] of cellsUnder(route, this.#size)) terrain[z][x] = this.#kit.terrain.road.symbol;
    }
    const routes = this.#routes.map((route) => ({ ...route, points: route.points.map((point) => [...point]) }));
    return {
      format: 1,
      ...(this.#kit.name === kitOf({}).name ? {} : { kit: this.#kit.name }),
      size: [...this.#size],
      camera: { distance: fittingDistance(this.#size, angles), ...angles },
      theme: this.#theme,
      palette: { ...this.#kit.palette, ...this.#kit.themes[this.#theme], ...this.#palette },
      ...(this.#backdrop ? { backdrop: this.#backdrop } : {}),
      ...this.#start,
      waves: this.#waves.map((wave) => ({ ...wave })),
      terrain: terrain.map((row) => row.join("")),
      ...(routes.length ? { routes } : {}),
      objects: [...this.#objects].sort(([a], [b]) => a - b).map(([, placement]) => ({ ...placement })),
    };
  }

  /**
   * The level in three.js: render `scene` with `camera`, or add `board` to a scene of your own.
   * Skins and models join it a little later, when `loaded` resolves.
   * @param {{ aspect?: number }} [options]
   * @returns {Pick<Stage, "scene" | "camera" | "board"> & { loaded: Promise<void> }}
   */
  build({ aspect = 1 } = {}) {
    const data = this.toJSON();
    const stage = new Stage().show(data, aspect);
    const { scene, camera, board } = stage;
    return { scene, camera, board, loaded: loadAssets([data]).then(() => stage.showLoaded(data)) };
  }

  /** @param {number[]} cell */
  #checked(cell) {
    const onBoard = (/** @type {number} */ at, /** @type {number} */ axis) =>
      Number.isInteger(at) && at >= 0 && at < this.#size[axis];
    if (!Array.isArray(cell) || cell.length !== 2 || !cell.every(onBoard)) {
      throw new RangeError(`${JSON.stringify(cell)} is not a cell of the ${this.#size.join("×")} board`);
    }
    return cell;
  }

  /**
   * @param {string} symbol
   * @param {number[]} corner
   */
  #fill(symbol, corner, opposite = corner) {
    const [[x0, z0], [x1, z1]] = [this.#checked(corner), this.#checked(opposite)];
    for (let z = Math.min(z0, z1); z <= Math.max(z0, z1); z++) {
      this.#terrain[z].fill(symbol, Math.min(x0, x1), Math.max(x0, x1) + 1);
    }
    return this;
  }

  /**
   * @param {string} symbol
   * @param {number[][]} points
   */
  #trace(symbol, points) {
    points.forEach((point, i) => {
      const from = points[Math.max(i - 1, 0)];
      if (from[0] !== point[0] && from[1] !== point[1]) {
        throw new RangeError(`the stretch from [${from}] to [${point}] must follow a row or a column`);
      }
      this.#fill(symbol, from, point);
    });
    return this;
  }

  /**
   * @param {string} statement
   * @param {string} kind
   * @param {number[]} cell
   * @param {Record<string, string>} options
   */
  #place(statement, kind, cell, options = {}) {
    const kinds = Object.keys(this.#kit.objects).filter((name) => this.#kit.objects[name].statement === statement);
    oneOf(statement, kind, kinds);
    const [x, z] = this.#checked(cell);
    const index = z * this.#size[0] + x;
    if (this.#objects.has(index)) throw new RangeError(`[${cell}] already holds a ${this.#objects.get(index)?.kind}`);

    /** @type {Placement} */
    const placement = { kind, x, z };
    const { attributes = [], over_skin } = this.#kit.objects[kind];
    for (const name of Object.keys(options))
      oneOf(`${kind} option`, name, over_skin ? [...attributes, "skin"] : attributes);
    for (const name of attributes) {
      const values = valuesOf(this.#kit, name);
      const chosen = options[name] ?? values[0];
      if (typeof chosen !== typeof values[0]) throw new TypeError(`${name} must be a ${typeof values[0]}`);
      const given = String(chosen).toLowerCase();
      const colorOf = (/** @type {string | number} */ value) => String(Reflect.get(this.#kit.attributes[name], value));
      const value = values.find((found) => [String(found), colorOf(found).toLowerCase()].includes(given)) ?? given;
      oneOf(name, String(value), values.map(String));
      placement[name] = value;
    }
    const skin = String(options.skin ?? "none").toLowerCase();
    oneOf("skin", skin, ["none", ...Object.keys(this.#kit.skins)]);
    if (skin !== "none") placement.skin = skin;
    this.#objects.set(index, placement);
    return this;
  }

  /**
   * @param {string} name
   * @param {any[]} args
   */
  #runStatement(name, args) {
    const { terrain, objects } = this.#kit;
    if (!Object.hasOwn(terrain, name)) {
      const [kind, cell, options] = objects[name]?.statement === name ? [name, ...args] : args;
      return this.#place(name, kind, cell, options);
    }
    const { symbol, shape } = terrain[name];
    return shape === "path" ? this.#trace(symbol, args[0]) : this.#fill(symbol, args[0], args[1]);
  }

  /**
   * Gives all levels a method for each of a kit's statements.
   * @param {Kit} kit
   */
  static #defineStatements(kit) {
    for (const name of statementsOf(kit)) {
      if (Object.hasOwn(Level.prototype, name)) continue;
      /** @type {(this: Level, ...args: any[]) => Level} */
      const value = function (...args) {
        return this.#runStatement(name, args);
      };
      Object.defineProperty(Level.prototype, name, { value, writable: true });
    }
  }
}
