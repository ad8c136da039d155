/** Words for towers, enemies and cells. They come from the rules' numbers, so they hold for any kit. */

/** @import { Board } from "../rules/board.js" */
/** @import { Rules, Tier, TowerKind } from "../../kit/rules.js" */

/** @param {string} kind */
export function titleOf(kind) {
  return kind[0].toUpperCase() + kind.slice(1).replaceAll("_", " ");
}

/** @param {TowerKind} tower */
export function describeTower({ tiers: [{ damage, reload, splash, slow }], pierces, targets }) {
  const traits = [
    damage && `${rounded(damage / reload)} damage/s`,
    splash && "hits a group",
    slow && `slows ${Math.round(100 * slow)}%`,
    pierces && "ignores armour",
    targets !== "all" && `${targets} only`,
  ];
  return titleOf(traits.filter(Boolean).join(", "));
}

/**
 * The first two numbers that change.
 * @param {Tier} from
 * @param {Tier} to
 */
export function describeUpgrade(from, to) {
  const fields = /** @type {const} */ (["damage", "slow", "splash", "reload", "range"]);
  const changes = fields.filter((field) => from[field] !== to[field]).slice(0, 2);
  return titleOf(changes.map((field) => `${field} ${from[field]} → ${to[field]}`).join(", ") || "the next tier");
}

/**
 * @param {{ kind: string, count: number }} wave
 * @param {Rules} rules
 */
export function describeWave({ kind, count }, { enemies }) {
  const { speed, armor, flying } = enemies[kind];
  const usual = Object.values(enemies).reduce((sum, enemy) => sum + enemy.speed, 0) / Object.keys(enemies).length;
  const traits = [flying && "flying", armor >= 0.25 && "armoured", speed >= 1.3 * usual && "fast"].filter(Boolean);
  return `${count} × ${titleOf(kind)}${traits.length ? ` (${traits.join(", ")})` : ""}`;
}

/**
 * @param {Board} board
 * @param {number} cell
 */
export function describeCell(board, cell) {
  const [{ rules }, fixture, terrain] = [board, board.fixtures.get(cell), board.terrain[cell]];
  if (fixture === "crystal") return `A crystal: ${rules.resource_income} gold a wave while a tower stands beside it.`;
  if (fixture === "spawn") return "Enemies come from here.";
  if (fixture === "base") return "Your base. Each enemy that reaches it costs lives.";
  if (fixture) return `${titleOf(fixture)}: nothing can be built here.`;
  if (terrain === "=") return "Enemies come along the road. Build beside it.";
  if (terrain === "~") return "Nothing can be built here.";
  if (!board.canHoldTower(cell)) return "Towers stand only on the building sites.";
  const land =
    terrain === "^"
      ? `A hill: ${Math.round(100 * (rules.hill_range - 1))}% more range`
      : rules.building_sites
        ? "A building site"
        : "Open ground";
  return land + (board.resourcesBeside(cell).length ? ", beside a crystal" : "");
}

/** @param {number} value */
function rounded(value) {
  return value >= 10 ? Math.round(value) : Number(value.toPrecision(2));
}
