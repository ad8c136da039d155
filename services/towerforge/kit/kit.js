/** The kits that programs can name, each described as for Python, and the types that the other modules pass around. */

import { extended } from "./extension.js";
import { rulesOf } from "./rules.js";
import builtIn from "./tower-defense.json" with { type: "json" };

/** @import { Economy, EnemyKind, Rules, WrittenTower } from "./rules.js" */

/**
 * @typedef {object} Part One primitive of a model.
 * @property {string} shape
 * @property {number[]} size The arguments of the shape's three.js geometry.
 * @property {number[]} at Its centre, in cells, from the middle of the tile's surface.
 * @property {number[]} [turn] Degrees about x, y and z.
 * @property {number[]} [scale]
 * @property {string} color A CSS colour, or the name of the attribute that gives one.
 * @property {string} [repeat] A numeric attribute: the part stands once for each unit, each a step above the last.
 * @property {string} [lift] A numeric attribute: the part is raised by a step for each unit.
 *
 * @typedef {object} ObjectKind
 * @property {string} statement
 * @property {string[]} [attributes]
 * @property {number[]} [span] Columns and rows, from its own cell.
 * @property {number} [shadow]
 * @property {Part[]} [parts]
 * @property {Model} [model]
 * @property {Part[]} [over_skin] With this it can wear a skin, and then has only these parts.
 *
 * @typedef {object} Piece
 * @property {string} file A GLB's or glTF's path.
 * @property {number} [scale]
 * @property {number | number[]} [turn] Degrees about y, or about x, y and z.
 * @property {number[]} [at] How far it is moved, in cells.
 *
 * @typedef {string | Piece} AnyPiece
 * @typedef {AnyPiece | AnyPiece[]} Model A list is stacked from the ground up.
 * @typedef {Record<"straight" | "corner" | "split" | "crossing" | "end", AnyPiece>} RoadTiles
 * @typedef {{ ground: AnyPiece, road: RoadTiles, hill?: AnyPiece, water?: AnyPiece }} Tiles
 * @typedef {{ symbol: string, shape?: string, height?: number, bank?: string }} TerrainKind
 * @typedef {{ from: number, to: number, step?: number }} Amount
 *
 * @typedef {object} Description
 * @property {string} name
 * @property {boolean} [game]
 * @property {Record<string, string>} palette
 * @property {Record<string, Record<string, string>>} themes Changes to the palette. The first is the default.
 * @property {Record<string, TerrainKind>} terrain The first kind covers an empty board.
 * @property {Record<string, Record<string, string> | Amount>} attributes The first value is the default.
 * @property {Record<string, string>} skins Their files, from the kit's folder.
 * @property {Record<string, ObjectKind>} objects
 * @property {Record<string, Partial<WrittenTower>>} [towers]
 * @property {Record<string, Partial<EnemyKind>>} [enemies]
 * @property {{ kind: string, count?: number, strength?: number }[]} [waves]
 * @property {Partial<Economy>} [economy]
 * @property {boolean} [building_sites]
 * @property {Tiles} [tiles]
 * @property {number} [scale] Cells for each unit of the models' lengths.
 * @property {Record<string, Record<string, string>>} [by_theme] The model files that a theme shows in place of others.
 *
 * @typedef {{ fov?: number, across?: number, down?: number }} Lens
 * @typedef {{ azimuth: number, elevation: number, distance: number } & Lens} View
 * @typedef {{ kind: string, x: number, z: number, [attribute: string]: string | number }} Placement
 *
 * @typedef {{ kind: string, count: number, strength: number }} Wave
 *
 * @typedef {{ points: number[][], width: number, smooth?: boolean }} Route A cell's centre is whole numbers.
 *
 * @typedef {object} LevelData The content of a level.json.
 * @property {number} format
 * @property {string} [kit]
 * @property {number[]} size
 * @property {View} camera
 * @property {Record<string, string>} palette
 * @property {string} [backdrop] The name of a picture that is stretched over the board.
 * @property {string[]} terrain
 * @property {Route[]} [routes]
 * @property {Placement[]} objects
 * @property {string} theme
 * @property {number} gold
 * @property {number} lives
 * @property {Wave[]} waves
 */

/** @typedef {Description & { base: string | URL, rules: Rules, terrainBySymbol: Record<string, Terrain> }} Kit */
/** @typedef {{ name: string, height: number, bank: string }} Terrain */

/** @type {Map<string, Kit>} */
const kits = new Map();

/**
 * Registers a kit, so that programs can name it.
 * @param {Pick<Description, "name" | "palette" | "terrain" | "objects"> & Partial<Description>} description
 * @param {string | URL} base The address that its files are relative to.
 */
export function addKit(description, base) {
  const terrain = Object.entries(description.terrain).map(([name, kind]) => ({
    name,
    height: 0,
    bank: "#7a5a3a",
    ...kind,
  }));
  /** @type {Description} */
  const whole = { themes: { plain: {} }, attributes: {}, skins: {}, ...description };
  const terrainBySymbol = Object.fromEntries(terrain.map((kind) => [kind.symbol, kind]));
  const kit = { ...whole, base, rules: rulesOf(whole), terrainBySymbol };
  kits.set(kit.name, kit);
  return kit;
}

/**
 * Registers the kits that a render job names, unless they are known already.
 * @param {{ description: Description, base: string }[]} wanted
 */
export function keepKits(wanted) {
  for (const { description, base } of wanted) {
    const url = new URL(base, document.baseURI).href;
    if (kits.get(description.name)?.base !== url) addKit(description, url);
  }
}

/**
 * Loads a kit's file, so that programs can name it.
 * @param {string | URL} url
 */
export async function loadKit(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: status ${response.status}`);
  const own = await response.json();
  addKit(own.extends ? extended(own) : own, response.url);
}

/** @param {{ kit?: string }} level */
export function kitOf({ kit: name = builtIn.name }) {
  const kit = kits.get(name);
  if (!kit) throw new RangeError(`unknown kit "${name}"; call loadKit first; allowed: ${[...kits.keys()].join(", ")}`);
  return kit;
}

/**
 * An attribute's values, of which the first is the default.
 * @param {Kit} kit
 * @param {string} name
 * @returns {(string | number)[]}
 */
export function valuesOf(kit, name) {
  const { from, to } = kit.attributes[name];
  if (typeof from !== "number" || typeof to !== "number") return Object.keys(kit.attributes[name]);
  return Array.from({ length: to - from + 1 }, (_, more) => from + more);
}

addKit(builtIn, import.meta.url);
