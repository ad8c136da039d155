/**
 * A kit's rules: the built-in ones with its changes, merged as in `levels/rules.py`. Times are in seconds, distances in
 * cells and speeds in cells a second.
 */

import builtIn from "./rules.json" with { type: "json" };

/** @import { AnyPiece, Description, Model, Wave } from "./kit.js" */

/**
 * @typedef {object} EnemyKind
 * @property {number} health
 * @property {number} speed
 * @property {number} armor The share of damage that it shrugs off.
 * @property {boolean} flying
 * @property {number} bounty
 * @property {number} harm Lives lost when it reaches a base.
 * @property {number} gap Between two of one wave.
 * @property {number} count In a wave that gives none.
 * @property {Model} [model]
 *
 * @typedef {object} Tier
 * @property {number} cost
 * @property {number} damage
 * @property {number} range
 * @property {number} reload
 * @property {number} splash
 * @property {number} slow The share of speed that a hit takes away for a while.
 *
 * @typedef {object} TowerKind
 * @property {Tier[]} tiers
 * @property {number} slow_seconds
 * @property {boolean} pierces Whether it ignores armour.
 * @property {"all" | "ground" | "air"} targets
 * @property {Model} [model]
 * @property {Model[]} [upgraded] The models of the second tier and those after it.
 * @property {AnyPiece} [head] It stands on the model, and turns to aim.
 * @property {AnyPiece} [shot]
 *
 * @typedef {Omit<TowerKind, "tiers"> & Record<keyof Tier, number | number[]>} WrittenTower A list goes by tier.
 *
 * @typedef {Record<"gold" | "lives" | "wave_income" | "resource_income" | "refund" | "hill_range" | "first_break" | "break", number>} Economy
 * @typedef {Economy & { building_sites: boolean, enemies: Record<string, EnemyKind>, waves: Wave[] }} CommonRules
 * @typedef {CommonRules & { towers: Record<string, WrittenTower> }} WrittenRules
 * @typedef {CommonRules & { towers: Record<string, TowerKind> }} Rules
 */

export const LIMITS = builtIn.limits;
export const SITE = builtIn.site;

/**
 * A table that names a new kind has only the kinds that it names.
 * @param {Partial<Description>} description
 */
export function rulesOf(description) {
  const [towers, enemies] = /** @type {const} */ (["towers", "enemies"]).map((table) => {
    const [known, own] = [Object(builtIn[table]), Object(description[table] ?? {})];
    const names = Object.keys(Object.keys(own).some((name) => !Object.hasOwn(known, name)) ? own : known);
    return Object.fromEntries(
      names.map((name) => [name, { ...builtIn.defaults[table], ...known[name], ...own[name] }]),
    );
  });
  const kinds = Object.keys(enemies);
  const standard =
    String(kinds) === String(Object.keys(builtIn.enemies)) ? builtIn.waves : kinds.map((kind) => ({ kind }));
  const waves = (description.waves ?? standard).map((wave) => ({
    count: enemies[wave.kind].count,
    strength: 1,
    ...wave,
  }));
  const building_sites = description.building_sites ?? false;
  return withTiers({ ...builtIn, ...description.economy, building_sites, towers, enemies, waves });
}

/**
 * @param {WrittenRules} rules
 * @returns {Rules}
 */
export function withTiers(rules) {
  const towers = Object.entries(rules.towers).map(([name, { cost, damage, range, reload, splash, slow, ...rest }]) => {
    const numbers = Object.entries({ cost, damage, range, reload, splash, slow });
    const at = (/** @type {number} */ tier) =>
      Object.fromEntries(numbers.map(([field, value]) => [field, Array.isArray(value) ? value[tier] : value]));
    return [name, { ...rest, tiers: [cost].flat().map((_, tier) => at(tier)) }];
  });
  return { ...rules, towers: Object.fromEntries(towers) };
}

/**
 * Whose look a tower without a model takes.
 * @param {string} name
 * @param {TowerKind} tower
 */
export function builtInTowerLike(name, { tiers, pierces }) {
  if (Object.hasOwn(builtIn.towers, name)) return name;
  if (tiers.some(({ splash }) => splash)) return "cannon";
  return pierces || tiers.some(({ slow }) => slow) ? "mage" : "archer";
}

/**
 * Whose look an enemy without a model takes.
 * @param {string} name
 * @param {EnemyKind} enemy
 */
export function builtInEnemyLike(name, { armor, gap, speed, flying }) {
  if (Object.hasOwn(builtIn.enemies, name)) return name;
  return armor >= 0.3 ? "knight" : flying || gap <= 0.3 ? "swarm" : speed >= 2 ? "runner" : "grunt";
}
