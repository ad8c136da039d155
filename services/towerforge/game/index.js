/** The module that apps import as "towerforge/game": the routes and the rules. It needs no three.js and no browser. */

import { kitOf } from "../kit/kit.js";
import { Board } from "./rules/board.js";

export { Game, stepReplay } from "./rules/game.js";
export { TICKS_PER_SECOND } from "./rules/time.js";
export { Board };

/**
 * @typedef {import("../kit/kit.js").LevelData} LevelData
 * @typedef {import("./rules/game.js").Action} Action
 * @typedef {import("./rules/game.js").Enemy} Enemy
 * @typedef {import("./rules/game.js").Tower} Tower
 */

/**
 * Where a place on the board is in the level's `board` object. A cell's centre is whole numbers.
 * @param {LevelData} level
 * @param {{ x: number, z: number }} place Such as an enemy or a tower.
 */
export function positionOf(level, { x, z }) {
  const { terrain, terrainBySymbol } = kitOf(level);
  const { height } = terrainBySymbol[level.terrain[Math.round(z)]?.[Math.round(x)] ?? terrain.road.symbol];
  return { x: x + 0.5 - level.size[0] / 2, y: level.backdrop ? 0 : height, z: z + 0.5 - level.size[1] / 2 };
}

/**
 * The ways that enemies walk, whether they were written as routes or follow road cells.
 * @param {LevelData} level
 */
export function routesOf(level) {
  return new Board(level).paths.map((path) => ({
    /** In cells. */
    length: path.length,
    /** From the spawn to the base, as `[x, z]` in cells. */
    points: path.points,
    /**
     * The position after walking so far, and the rotation about Y of a model that faces +Z.
     * @param {number} distance
     */
    at(distance) {
      const walker = { walked: Math.min(Math.max(distance, 0), path.length), segment: 0, x: 0, z: 0, dx: 0, dz: 0 };
      path.place(walker);
      return { ...positionOf(level, walker), heading: Math.atan2(walker.dx, walker.dz) };
    },
  }));
}
