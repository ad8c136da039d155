/** How a bot rates each tower against the waves to come. It goes by their numbers alone. */

import { canHit } from "./game.js";

/** @import { Wave } from "../../kit/kit.js" */
/** @import { EnemyKind, Rules, Tier, TowerKind } from "../../kit/rules.js" */

/**
 * @typedef {object} Threat The enemies that walk, or those that fly.
 * @property {number} share Of the waves to come, of which nearer ones count more.
 * @property {number[][]} power By kind of tower and tier: the health that it takes from them in a second.
 * @property {number[][]} support Likewise, for a tower that mostly slows: the share that it adds to what others deal.
 * @property {number} least The defence that a route counts as having without towers, so that its need is finite.
 */

/**
 * @param {Rules} rules
 * @param {Wave[]} waves
 * @param {number[]} bias For each kind of tower, how well the bot thinks of it.
 * @returns {Threat[]}
 */
export function threatsOf(rules, waves, bias) {
  const towers = Object.values(rules.towers);
  const rates = towers.map(({ tiers: [{ damage, reload }] }) => damage / reload).filter((rate) => rate > 0);
  const usualRate = total(rates) / rates.length;
  const coming = waves.map((wave, ahead) => ({ enemy: rules.enemies[wave.kind], ahead }));
  const weightOf = (/** @type {typeof coming} */ some) => total(some.map(({ ahead }) => 1 / (1 + ahead)));

  return [false, true].flatMap((flying) => {
    const own = coming.filter(({ enemy }) => enemy.flying === flying);
    if (!own.length) return [];
    /** @type {(rate: (tower: TowerKind, tier: Tier, enemy: EnemyKind) => number) => number[][]} */
    const rated = (rate) =>
      towers.map((tower, index) =>
        tower.tiers.map((tier) => {
          const each = own.map(({ enemy, ahead }) => rate(tower, tier, enemy) / (1 + ahead));
          return canHit(tower, { flying }) ? (bias[index] * total(each)) / weightOf(own) : 0;
        }),
      );
    const power = rated(({ pierces }, { damage, reload, splash, slow }, { armor, speed, gap }) => {
      const caught = 1 + splash / (speed * gap);
      return (caught * damage * (pierces ? 1 : 1 - armor) * (1 + slow)) / reload;
    });
    const support = rated((_, { damage, reload, slow }) => (damage / reload < slow * usualRate ? slow : 0));
    return [{ share: weightOf(own) / weightOf(coming), power, support, least: (20 * usualRate) / BUILT_IN_RATE }];
  });
}

/** The mean damage a second of the built-in towers, for which the other figures here were chosen. */
const BUILT_IN_RATE = (8 / 0.5 + 25 / 1.6 + 18 / 1) / 3;

/** @param {number[]} values */
function total(values) {
  return values.reduce((sum, value) => sum + value, 0);
}
