/** Shows a game on its scenery: towers, enemies, shots and blasts. It only watches, and changes nothing. */

import * as THREE from "three";
import { boundsOf, modelMeshOf } from "../../kit/asset-meshes.js";
import { builtInTowerLike } from "../../kit/rules.js";

/** @import { Enemy, Game, Observer, Tower } from "../rules/game.js" */
/** @import { Scenery } from "./scenery.js" */
/** @typedef {(mesh: THREE.Object3D, share: number) => void} Move */

/** @type {Record<string, { color: string, size: number, arc: number }>} */
const SHOTS = {
  archer: { color: "#fff3c4", size: 0.06, arc: 0.1 },
  cannon: { color: "#20242c", size: 0.11, arc: 0.7 },
  mage: { color: "#e08bff", size: 0.12, arc: 0 },
};
const FLYING_HEIGHT = 0.7;
const BALL = new THREE.IcosahedronGeometry(1, 1);

export class Battle {
  #scenery;
  /** @type {Map<Tower, { mesh: THREE.Object3D, tier: number }>} */
  #towers = new Map();
  /** @type {Map<Enemy, { mesh: THREE.Object3D, bar: THREE.Sprite, from: THREE.Vector3, to: THREE.Vector3, tick: number }>} */
  #enemies = new Map();
  /** @type {{ mesh: THREE.Object3D, start: number, ticks: number, move: Move }[]} */
  #effects = [];
  /** @type {Map<Tower, number>} */
  #bearings = new Map();
  /** @type {Map<string, THREE.Material>} */
  #materials = new Map();
  #bars = ["#e5484d", "#f5c431", "#46d160"].map((color) => new THREE.SpriteMaterial({ color }));
  #tick;

  /**
   * @param {Scenery} scenery
   * @param {() => number} tick The game's.
   */
  constructor(scenery, tick) {
    this.#scenery = scenery;
    this.#tick = tick;
  }

  /** @returns {Observer} */
  get observer() {
    return {
      shot: (tower, target) => {
        const { color, size, arc } = SHOTS[builtInTowerLike(tower.kind, tower.stats)];
        const head = this.#towers.get(tower)?.mesh.getObjectByName("head");
        const from = this.#above(tower, Math.max(0.7, (head?.position.y ?? 0) + 0.2));
        const to = this.#above(target, 0.3);
        this.#bearings.set(tower, Math.atan2(to.x - from.x, to.z - from.z));
        const own = modelMeshOf(this.#scenery.level, tower.stats.shot);
        const shot = own ?? this.#ball(color, 1);
        shot.position.copy(from);
        shot.lookAt(to);
        if (!own) shot.scale.setScalar(size);
        this.#effect(shot, 0, 2, (mesh, share) => {
          mesh.position.lerpVectors(from, to, share).y += 4 * arc * share * (1 - share);
        });
        const { splash } = tower.stats.tiers[tower.tier];
        if (splash) this.#puff("#ff9a3d", to, 2, 0.7 * splash);
      },
      died: (enemy) => this.#puff("#ffffff", this.#above(enemy, 0.25), 0, 0.32),
      leaked: (enemy) => this.#puff("#ff2a3d", this.#above(enemy, 0.4), 0, 0.95),
    };
  }

  /**
   * @param {Game} game
   * @param {number} share How far real time is from the tick before to this one.
   */
  show(game, share) {
    this.#showTowers(game.towers);
    this.#showEnemies(game, share);
    this.#effects = this.#effects.filter(({ mesh, start, ticks, move }) => {
      const done = (game.tick + share - start) / ticks;
      if (done >= 1 || game.over || game.tick < start - 2) {
        mesh.removeFromParent();
        return false;
      }
      mesh.visible = done >= 0;
      move(mesh, Math.max(0, done));
      return true;
    });
  }

  /** @param {Tower[]} towers */
  #showTowers(towers) {
    for (const [tower, { mesh, tier }] of this.#towers) {
      if (towers.includes(tower) && tier === tower.tier) continue;
      mesh.removeFromParent();
      this.#towers.delete(tower);
    }
    for (const tower of towers) {
      const { kind, x, z, tier } = tower;
      const shown = this.#towers.get(tower) ?? { mesh: this.#scenery.addTower(kind, x, z, tier), tier };
      this.#towers.set(tower, shown);
      shown.mesh.getObjectByName("head")?.rotation.set(0, this.#bearings.get(tower) ?? 0, 0);
    }
  }

  /**
   * @param {Game} game
   * @param {number} share
   */
  #showEnemies({ enemies, tick }, share) {
    for (const [enemy, { mesh }] of this.#enemies) {
      if (enemies.includes(enemy)) continue;
      mesh.removeFromParent();
      this.#enemies.delete(enemy);
    }
    for (const enemy of enemies) {
      const here = this.#above(enemy, 0);
      const shown = this.#enemies.get(enemy) ?? {
        mesh: this.#scenery.enemy(enemy.kind),
        bar: new THREE.Sprite(this.#bars[0]),
        from: here,
        to: here,
        tick,
      };
      const { mesh, bar } = shown;
      if (!mesh.parent) this.#scenery.board.add(mesh.add(bar.translateY(boundsOf(mesh).max.y + 0.2)));
      if (shown.tick !== tick)
        Object.assign(shown, { from: shown.tick === tick - 1 ? shown.to : here, to: here, tick });
      this.#enemies.set(enemy, shown);

      mesh.rotation.y = Math.atan2(enemy.dx, enemy.dz);
      mesh.position.lerpVectors(shown.from, shown.to, share).y +=
        0.05 * Math.abs(Math.sin((tick + share) * 0.8 + enemy.walked));
      mesh.visible = this.#scenery.isOnBoard(enemy.x, enemy.z);
      const health = enemy.health / enemy.fullHealth;
      Object.assign(bar, { visible: health < 1, material: this.#bars[Math.min(2, Math.floor(health * 3))] });
      bar.scale.set(0.6 * health + 0.04, 0.08, 1);
    }
  }

  /**
   * @param {Tower | Enemy} unit
   * @param {number} height
   */
  #above({ x, z, stats }, height) {
    const point = this.#scenery.pointAt(x, z);
    return point.setY(point.y + height + ("flying" in stats && stats.flying ? FLYING_HEIGHT : 0));
  }

  /**
   * @param {string} color
   * @param {THREE.Vector3} at
   * @param {number} delay
   * @param {number} radius
   */
  #puff(color, at, delay, radius) {
    this.#effect(this.#ball(color, 0.45), delay, 2.5, (mesh, share) => {
      mesh.position.copy(at);
      mesh.scale.setScalar(radius * (0.4 + 0.6 * share));
    });
  }

  /**
   * @param {string} color
   * @param {number} opacity
   */
  #ball(color, opacity) {
    const material =
      this.#materials.get(color) ??
      new THREE.MeshBasicMaterial({ color, opacity, transparent: true, depthWrite: false });
    this.#materials.set(color, material);
    return new THREE.Mesh(BALL, material);
  }

  /**
   * @param {THREE.Object3D} mesh
   * @param {number} delay
   * @param {number} ticks
   * @param {Move} move
   */
  #effect(mesh, delay, ticks, move) {
    this.#scenery.board.add(mesh);
    this.#effects.push({ mesh, start: this.#tick() + delay, ticks, move });
  }
}
