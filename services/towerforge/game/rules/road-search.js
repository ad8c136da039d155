/** Finds the ways along the road cells, for a level that has no routes. */

/** @import { Board } from "./board.js" */

const WAYS_PER_SPAWN = 3;
/** What a step costs for each earlier way that took it. A fork is used unless it is about this much longer. */
const WORN_STEP = 3;

/**
 * Up to three ways from a spawn to a base, as cells.
 * @param {Board} board
 * @param {number} spawn
 */
export function waysFrom(board, spawn) {
  /** @type {Map<string, number[]>} */
  const ways = new Map();
  const wear = new Uint8Array(board.terrain.length);
  for (let tries = 0; tries < WAYS_PER_SPAWN; tries++) {
    const { from, base } = search(board, spawn, wear);
    if (base === undefined) break;
    const way = [base];
    for (let cell = base; cell !== spawn; cell = from[cell]) way.push(from[cell]);
    for (const cell of way) wear[cell] += WORN_STEP;
    ways.set(String(way), way.reverse());
  }
  return [...ways.values()];
}

/**
 * The road cells that join a spawn which has no way to a base, the nearest first.
 * @param {Board} board
 * @param {number} spawn
 */
export function reachedFrom(board, spawn) {
  return search(board, spawn, new Uint8Array(board.terrain.length)).reached;
}

/**
 * Dijkstra's search to the first base. Costs are small whole numbers, so the queue is a list of cells for each.
 * @param {Board} board
 * @param {number} start
 * @param {Uint8Array} wear
 */
function search({ columns, terrain, fixtures }, start, wear) {
  const [from, reached, open] = [new Int16Array(terrain.length).fill(-1), [start], [[start]]];
  from[start] = start;
  for (let cost = 0; cost < open.length; cost++) {
    for (const cell of open[cost] ?? []) {
      if (fixtures.get(cell) === "base") return { from, reached, base: cell };
      const x = cell % columns;
      for (const next of [x < columns - 1 ? cell + 1 : cell, cell + columns, x > 0 ? cell - 1 : cell, cell - columns]) {
        if (from[next] !== -1 || terrain[next] !== "=") continue;
        from[next] = cell;
        reached.push(next);
        open[cost + 1 + wear[next]] ??= [];
        open[cost + 1 + wear[next]].push(next);
      }
    }
  }
  return { from, reached, base: undefined };
}
