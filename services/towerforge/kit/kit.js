/** The kit's description, shared with Python, and the types that the other modules pass around. */

import description from "./tower-defense.json" with { type: "json" };

/**
 * @typedef {object} Part One primitive of a model.
 * @property {string} shape
 * @property {number[]} size The arguments of the shape's three.js geometry.
 * @property {number[]} at Its centre, in cells, from the middle of the tile's surface.
 * @property {number[]} [turn] Degrees about x, y and z.
 * @property {number[]} [scale]
 * @property {string} color A CSS colour, or the name of the attribute that gives one.
 *
 * @typedef {object} ObjectKind
 * @property {string} statement
 * @property {string[]} [attributes]
 * @property {number} shadow
 * @property {Part[]} parts
 * @property {Part[]} [over_skin] With this it can wear a skin, and then has only these parts.
 *
 * @typedef {{ symbol: string, shape: string, height: number, bank: string }} TerrainKind
 *
 * @typedef {object} Kit
 * @property {Record<string, string>} palette
 * @property {Record<string, Record<string, string>>} themes Changes to the palette. The first is the default.
 * @property {Record<string, TerrainKind>} terrain The first kind covers an empty board.
 * @property {Record<string, Record<string, string>>} attributes The first value is the default.
 * @property {Record<string, string>} skins Their files, from the kit's folder.
 * @property {Record<string, ObjectKind>} objects
 *
 * @typedef {{ azimuth: number, elevation: number, distance: number }} View
 * @typedef {{ kind: string, x: number, z: number, [attribute: string]: string | number }} Placement
 *
 * @typedef {{ kind: string, count: number, strength: number }} Wave
 *
 * @typedef {object} LevelData The content of a level.json.
 * @property {number} format
 * @property {number[]} size
 * @property {View} camera
 * @property {Record<string, string>} palette
 * @property {string[]} terrain
 * @property {Placement[]} objects
 * @property {string} theme
 * @property {number} gold
 * @property {number} lives
 * @property {Wave[]} waves
 */

/** @type {Kit} */
export const kit = description;

/** Terrain kinds, with their names, by the symbol that stands for them in a level's rows. */
export const terrainBySymbol = Object.fromEntries(
  Object.entries(kit.terrain).map(([name, kind]) => [kind.symbol, { name, ...kind }]),
);
