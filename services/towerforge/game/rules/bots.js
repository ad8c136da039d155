/** Bots that stand in for players. Like most players, they build between waves. */

import { CANDIDATE_SITES } from "./coverage.js";
import { Game } from "./game.js";
import { seededRandom } from "./random.js";
import { threatsOf } from "./threats.js";

/** @import { Board } from "./board.js" */
/** @import { Coverage } from "./coverage.js" */
/** @import { Action, Observer } from "./game.js" */
/** @typedef {(game: Game) => void} Bot What to do in one break. */
/** @typedef {(units: number) => void} Spend */

const DEFENDED_SHARE = 0.5;

/**
 * Counts work, the same on every machine. A unit is roughly one distance between a tower and an enemy.
 * @returns {Spend}
 */
export function budgetOf(left = Infinity) {
  return (units) => {
    left -= units;
    if (left < 0) throw new RangeError("the level has too many enemies and towers to be playtested here");
  };
}

/**
 * @param {Board} board
 * @param {Bot} bot
 * @param {Spend} spend
 * @param {Observer} [observer]
 */
export function play(board, bot, spend, observer) {
  const game = new Game(board, observer);
  while (!game.over) {
    if (game.phase === "break") {
      const before = game.actions.length;
      bot(game);
      game.act({ type: "start" });
      spend((game.actions.length - before) * (CANDIDATE_SITES + game.towers.length) * 4 * (8 + board.paths.length));
    }
    game.step();
    spend((1 + game.enemies.length) * (4 + game.towers.length));
  }
  return game;
}

/**
 * Buys whatever adds the most damage for its price, on the routes that have the least, on the ground and in the air.
 * Below full skill it misjudges sites and towers, and leaves gold unspent.
 * @param {Coverage} coverage
 * @param {number} skill From 0 to 1.
 * @param {number} seed
 * @returns {Bot}
 */
export function planner(coverage, skill, seed) {
  const { kinds, board } = coverage;
  const random = seededRandom(seed);
  const error = 0.08 + 0.9 * (1 - skill);
  const towerBias = kinds.map(() => 1 - error * random() * 0.6);
  const siteBias = coverage.sites.map(() => 1 - error * random());
  let spent = 0;

  return (game) => {
    const threats = threatsOf(board.rules, board.waves.slice(game.wave), towerBias);
    const wavesLeft = board.waves.length - game.wave - 1;
    for (;;) {
      const [taken, worked] = [new Set(), new Set()];
      for (const { x, z } of game.towers) {
        taken.add(board.cell(x, z));
        for (const resource of board.resourcesBeside(board.cell(x, z))) worked.add(resource);
      }
      const needs = threats.map((threat) => needOf(coverage, game, threat));
      const utility = (/** @type {number} */ cell, /** @type {number} */ index, /** @type {number} */ tier) => {
        const cover = coverage.cover(cell, kinds[index], tier);
        let sum = 0;
        for (const [threat, { power, support }] of threats.entries()) {
          sum += power[index][tier] * dot(cover, needs[threat].damage);
          if (support[index][tier]) sum += support[index][tier] * dot(cover, needs[threat].slow);
        }
        return sum;
      };
      const budget = (game.gold + spent) * (0.3 + 0.7 * skill) - spent;

      /** @type {{ value: number, price: number, action: Action | null }} */
      let best = { value: 0, price: 0, action: null };
      for (const [site, { cell, x, z, resources }] of coverage.sites.entries()) {
        if (taken.has(cell)) continue;
        const earnings =
          resources.length &&
          resources.filter((found) => !worked.has(found)).length * wavesLeft * board.rules.resource_income;
        for (let index = 0; index < kinds.length; index++) {
          const price = board.rules.towers[kinds[index]].tiers[0].cost;
          const value = (siteBias[site] * utility(cell, index, 0) * (1 + (0.6 * skill * earnings) / price)) / price;
          if (price <= budget && value > best.value)
            best = { value, price, action: { type: "build", x, z, kind: kinds[index] } };
        }
      }
      for (const { x, z, kind, tier, stats } of game.towers) {
        const [price, cell, index] = [stats.tiers[tier + 1]?.cost, board.cell(x, z), kinds.indexOf(kind)];
        if (!(price <= budget)) continue;
        const value = ((1 - error / 2) * (utility(cell, index, tier + 1) - utility(cell, index, tier))) / price;
        if (value > best.value) best = { value, price, action: { type: "upgrade", x, z } };
      }
      if (!best.action || !game.act(best.action)) return;
      spent += best.price;
    }
  };
}

/**
 * What more damage to a threat, and slowing it, are worth on a cell of each route.
 * @param {Coverage} coverage
 * @param {Game} game
 * @param {import("./threats.js").Threat} threat
 */
function needOf(coverage, { board, towers }, { share, power, support, least }) {
  const [defence, slowed] = [least, 0].map((start) => coverage.routes.map(() => start));
  for (const { x, z, kind, tier } of towers) {
    const index = coverage.kinds.indexOf(kind);
    for (const [route, cover] of coverage.cover(board.cell(x, z), kind, tier).entries()) {
      defence[route] += cover * power[index][tier];
      if (support[index][tier]) slowed[route] += cover;
    }
  }
  const damage = defence.map((dealt, route) => (share * coverage.traffic[route]) / (dealt * dealt));
  // Towers gather on part of a route. Slowing is worth the damage there, and nothing once that part is slowed.
  const slow = board.paths.map(({ length }, route) => {
    const unslowed = Math.max(0, 1 - slowed[route] / (DEFENDED_SHARE * length));
    return (damage[route] * (defence[route] - least) * unslowed) / (DEFENDED_SHARE * length);
  });
  return { damage, slow };
}

/**
 * @param {number[]} a
 * @param {number[]} b
 */
function dot(a, b) {
  let sum = 0;
  for (let index = 0; index < a.length; index++) sum += a[index] * b[index];
  return sum;
}
