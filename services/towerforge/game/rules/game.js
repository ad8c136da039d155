/**
 * One game, tick by tick. It uses no randomness, no clock and only exact arithmetic, so the same actions at the same
 * ticks give the same game in every JavaScript engine.
 */

import { TICKS_PER_SECOND, ticks } from "./time.js";

/** @import { Board } from "./board.js" */
/** @import { EnemyKind, TowerKind } from "../../kit/rules.js" */
/** @import { Path, Walker } from "./path.js" */

/**
 * @typedef {object} Action
 * @property {"build" | "upgrade" | "sell" | "start"} type
 * @property {number} [x]
 * @property {number} [z]
 * @property {string} [kind]
 * @property {number} [tick] Set once it is done.
 *
 * @typedef {object} Tower
 * @property {string} kind
 * @property {TowerKind} stats
 * @property {number} x
 * @property {number} z
 * @property {number} tier From 0.
 * @property {number} range
 * @property {number} readyAt
 * @property {number} idleUntil No enemy that is on its way can be in range before this tick.
 * @property {number} kills
 *
 * @typedef {Walker & Attacker} Enemy
 *
 * @typedef {object} Attacker
 * @property {string} kind
 * @property {EnemyKind} stats
 * @property {Path} path
 * @property {number} health
 * @property {number} fullHealth
 * @property {number} slowedUntil
 * @property {number} slow
 *
 * @typedef {object} Observer
 * @property {(tower: Tower, target: Enemy) => void} [shot]
 * @property {(enemy: Enemy) => void} [died]
 * @property {(enemy: Enemy) => void} [leaked]
 */

export class Game {
  tick = 0;
  /** How many waves have started. */
  wave = 0;
  /** @type {"break" | "wave" | "won" | "lost"} */
  phase = "break";
  /** Ticks until the next wave starts by itself. */
  countdown;
  /** @type {Tower[]} */
  towers = [];
  /** @type {Enemy[]} */
  enemies = [];
  /** @type {Action[]} With the level, all that it takes to play this game again. */
  actions = [];
  #released = 0;
  /** In all waves, so that small ones still come from every spawn. */
  #releasedEver = 0;
  #releaseAt = 0;

  /**
   * @param {Board} board One without a defect.
   * @param {Observer} [observer]
   */
  constructor(board, observer = {}) {
    this.board = board;
    this.observer = observer;
    this.countdown = ticks(board.rules.first_break);
    this.gold = board.level.gold;
    this.lives = board.level.lives;
    for (const { kind, x, z } of board.level.objects) {
      if (board.isTower(kind)) this.#build(kind, x, z);
    }
  }

  get over() {
    return this.phase === "won" || this.phase === "lost";
  }

  /** The gold that the end of a wave brings. */
  get income() {
    const worked = new Set(this.towers.flatMap(({ x, z }) => this.board.resourcesBeside(this.board.cell(x, z))));
    return this.board.rules.wave_income + worked.size * this.board.rules.resource_income;
  }

  /**
   * @param {number} x
   * @param {number} z
   */
  towerAt(x, z) {
    return this.towers.find((tower) => tower.x === x && tower.z === z);
  }

  /**
   * What an action costs, which for a sale is below 0. Null if no gold could buy it.
   * @param {Action} action
   */
  price({ type, x = -1, z = -1, kind = "" }) {
    if (this.over) return null;
    if (type === "start") return this.phase === "break" ? 0 : null;
    const tower = this.towerAt(x, z);
    if (type === "build") {
      const onBoard = Number.isInteger(x) && x >= 0 && x < this.board.columns && Number.isInteger(z);
      const free = onBoard && !tower && this.board.canHoldTower(this.board.cell(x, z));
      return free && this.board.isTower(kind) ? this.board.rules.towers[kind].tiers[0].cost : null;
    }
    if (!tower) return null;
    if (type === "upgrade") return tower.stats.tiers[tower.tier + 1]?.cost ?? null;
    const invested = tower.stats.tiers.slice(0, tower.tier + 1).reduce((sum, { cost }) => sum + cost, 0);
    return type === "sell" ? -Math.floor(invested * this.board.rules.refund) : null;
  }

  /**
   * Does an action if it is allowed and affordable, and says whether it did.
   * @param {Action} action
   */
  act(action) {
    const price = this.price(action);
    if (price === null || price > this.gold) return false;
    const { type, x = -1, z = -1, kind = "" } = action;
    const tower = this.towerAt(x, z);
    this.gold -= price;
    this.actions.push({ ...action, tick: this.tick });
    if (type === "start") this.#startWave();
    else if (!tower) this.#build(kind, x, z);
    else if (type === "sell") this.towers.splice(this.towers.indexOf(tower), 1);
    else this.#upgrade(tower);
    return true;
  }

  step() {
    if (this.over) return;
    this.tick++;
    if (this.phase === "break") {
      if (--this.countdown === 0) this.#startWave();
      return;
    }
    this.#release();
    for (const enemy of this.enemies) this.#walk(enemy);
    for (const tower of this.towers) {
      if (tower.readyAt <= this.tick && tower.idleUntil <= this.tick) this.#fire(tower);
    }
    if (this.enemies.some(isGone)) this.enemies = this.enemies.filter((enemy) => !isGone(enemy));
    if (this.lives === 0) this.phase = "lost";
    else if (!this.enemies.length && this.#released === this.board.waves[this.wave - 1].count) this.#endWave();
  }

  /** All that can differ between two games of one level. */
  state() {
    const { phase, tick, wave, gold, lives } = this;
    const towers = this.towers.map(({ kind, x, z, tier, kills }) => ({ kind, x, z, tier, kills }));
    const enemies = this.enemies.map(({ kind, walked, health }) => ({ kind, walked, health }));
    return { phase, tick, wave, gold, lives, towers, enemies };
  }

  /**
   * @param {string} kind
   * @param {number} x
   * @param {number} z
   */
  #build(kind, x, z) {
    const range = this.board.range(kind, 0, this.board.cell(x, z));
    const stats = this.board.rules.towers[kind];
    this.towers.push({ kind, stats, x, z, tier: 0, range, readyAt: 0, idleUntil: 0, kills: 0 });
  }

  /** @param {Tower} tower */
  #upgrade(tower) {
    tower.range = this.board.range(tower.kind, ++tower.tier, this.board.cell(tower.x, tower.z));
    tower.idleUntil = 0;
  }

  #startWave() {
    this.wave++;
    this.phase = "wave";
    this.#released = this.#releaseAt = 0;
  }

  #endWave() {
    this.gold += this.income;
    this.phase = this.wave === this.board.waves.length ? "won" : "break";
    this.countdown = ticks(this.board.rules.break);
  }

  /** Enemies take the spawns in turn, and each spawn's paths in turn. */
  #release() {
    const { kind, count, strength } = this.board.waves[this.wave - 1];
    if (this.#released === count || this.tick < this.#releaseAt) return;
    const spawns = this.board.pathsBySpawn;
    const paths = spawns[this.#releasedEver % spawns.length];
    const path = paths[Math.floor(this.#releasedEver / spawns.length) % paths.length];
    const stats = this.board.rules.enemies[kind];
    const health = stats.health * strength;
    this.enemies.push({
      kind,
      stats,
      path,
      walked: 0,
      segment: 0,
      x: path.points[0][0],
      z: path.points[0][1],
      dx: 0,
      dz: 0,
      health,
      fullHealth: health,
      slowedUntil: 0,
      slow: 0,
    });
    for (const tower of this.towers) tower.idleUntil = 0;
    this.#released++;
    this.#releasedEver++;
    this.#releaseAt = this.tick + ticks(stats.gap);
  }

  /** @param {Enemy} enemy */
  #walk(enemy) {
    const { path, stats } = enemy;
    enemy.walked += (stats.speed * (enemy.slowedUntil >= this.tick ? 1 - enemy.slow : 1)) / TICKS_PER_SECOND;
    if (enemy.walked < path.length) return path.place(enemy);
    enemy.health = 0;
    this.lives = Math.max(0, this.lives - stats.harm);
    this.observer.leaked?.(enemy);
  }

  /**
   * A tower aims at the enemy in its range that has the least way left. A wave has one kind of enemy, so a splash can
   * hit all that are near.
   * @param {Tower} tower
   */
  #fire(tower) {
    let target = null;
    let least = Infinity;
    let nearest = Infinity;
    for (const enemy of this.enemies) {
      if (isGone(enemy) || !canHit(tower.stats, enemy.stats)) continue;
      const squared = squaredDistance(tower, enemy);
      // Rounding settles near ties, so recorded games depend on the added cell.
      const left = enemy.path.length + 1 - enemy.walked;
      if (left < least && squared <= tower.range * tower.range) {
        target = enemy;
        least = left;
      }
      if (squared < nearest) nearest = squared;
    }
    if (!target) {
      const { speed } = this.board.rules.enemies[this.board.waves[this.wave - 1].kind];
      const gap = Math.min(Math.sqrt(nearest) - tower.range, this.board.columns);
      tower.idleUntil = this.tick + Math.floor((gap * TICKS_PER_SECOND) / speed);
      return;
    }
    const { reload, splash } = tower.stats.tiers[tower.tier];
    tower.readyAt = this.tick + ticks(reload);
    this.observer.shot?.(tower, target);
    if (!splash) return this.#hit(tower, target);
    for (const enemy of this.enemies) {
      if (!isGone(enemy) && squaredDistance(target, enemy) <= splash * splash) this.#hit(tower, enemy);
    }
  }

  /**
   * @param {Tower} tower
   * @param {Enemy} enemy
   */
  #hit(tower, enemy) {
    const { damage, slow } = tower.stats.tiers[tower.tier];
    enemy.health -= damage * (tower.stats.pierces ? 1 : 1 - enemy.stats.armor);
    if (slow && (slow >= enemy.slow || enemy.slowedUntil < this.tick)) {
      enemy.slow = slow;
      enemy.slowedUntil = this.tick + ticks(tower.stats.slow_seconds);
    }
    if (!isGone(enemy)) return;
    tower.kills++;
    this.gold += enemy.stats.bounty;
    this.observer.died?.(enemy);
  }
}

/**
 * Does the actions that are due, and then takes one step.
 * @param {Game} game One in which only these actions have been done.
 * @param {Action[]} actions
 */
export function stepReplay(game, actions) {
  for (let next = actions[game.actions.length]; next?.tick === game.tick; next = actions[game.actions.length]) {
    if (!game.act(next))
      throw new RangeError(`the replay does not fit the level: ${JSON.stringify(next)} is not allowed`);
  }
  game.step();
}

/**
 * @param {TowerKind} tower
 * @param {Pick<EnemyKind, "flying">} enemy
 */
export function canHit({ targets }, { flying }) {
  return targets !== (flying ? "ground" : "air");
}

/** @param {Enemy} enemy */
function isGone(enemy) {
  return enemy.health <= 0;
}

/**
 * @param {{ x: number, z: number }} a
 * @param {{ x: number, z: number }} b
 */
function squaredDistance(a, b) {
  return (a.x - b.x) * (a.x - b.x) + (a.z - b.z) * (a.z - b.z);
}
