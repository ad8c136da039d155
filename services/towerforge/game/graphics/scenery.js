/** The detailed scene of a level, with shadows and its theme's models. The kit's Stage is the fast one. */

import * as THREE from "three";
import { assetMeshOf, modelMeshOf } from "../../kit/asset-meshes.js";
import { showsBackdrop } from "../../kit/backdrop.js";
import { aim } from "../../kit/camera.js";
import { kitOf } from "../../kit/kit.js";
import { modelGeometry } from "../../kit/models.js";
import { builtInEnemyLike, builtInTowerLike } from "../../kit/rules.js";
import { shownObjects } from "../../kit/shown-objects.js";
import { tilesOf } from "../../kit/tiles.js";
import { backdropLandOf } from "./backdrop-land.js";
import { landOf, TERRAIN } from "./land.js";
import { ENEMY_MODELS, FIXTURE_MODELS, plinth, TOWER_MODELS } from "./models.js";
import { routedLandOf } from "./routed-land.js";
import { geometryOf, meshOf } from "./solids.js";
import { THEMES } from "./themes.js";

export { loadAssets } from "../../kit/assets.js";
export { addKit } from "../../kit/kit.js";
export { walked } from "../../kit/route.js";

/** @import { LevelData, Placement } from "../../kit/kit.js" */
/** @import { Solid } from "./solids.js" */

const COLORS = /** @type {Record<string, string>} */ (kitOf({}).attributes.color);
/** @type {Record<string, string>} */
const DEFAULT_COLORS = { archer: "red", cannon: "blue", mage: "purple" };

export class Scenery {
  scene = new THREE.Scene();
  camera = new THREE.PerspectiveCamera();
  /** Without the lights, centred on the origin, one unit to a cell. Its `userData` is the level. */
  board = new THREE.Group();
  /** @type {Map<string, THREE.BufferGeometry>} */
  #geometries = new Map();
  #flat;

  /**
   * It has no towers yet, since in a game those come and go. A backdrop shows if `loadAssets` has it.
   * @param {LevelData} level
   * @param {number} [shadowSide] Of the shadow map, in pixels.
   */
  constructor(level, shadowSide = Math.max(...level.size) > 32 ? 4096 : 2048) {
    this.level = level;
    this.rules = kitOf(level).rules;
    const [kit, theme] = [kitOf(level), THEMES[level.theme]];
    this.#flat = showsBackdrop(level);
    const land = this.#flat ? backdropLandOf : level.routes?.length ? routedLandOf : landOf;
    Object.assign(this.board, { name: "level", userData: { ...level } }).add(tilesOf(level) ?? land(level, theme));
    for (const placement of shownObjects(level).filter(({ kind }) => !Object.hasOwn(this.rules.towers, kind))) {
      const { kind, x, z } = placement;
      const [asset, variation] = [assetMeshOf(level, placement), x * 7 + z * 13 + x * z];
      const tree = variation % theme.trees.length;
      const solids = () => (kind === "tree" ? theme.trees[tree] : FIXTURE_MODELS[kind](theme.stone));
      const isOurs = !asset && (kind === "tree" || Object.hasOwn(FIXTURE_MODELS, kind));
      const mesh = isOurs
        ? this.#mesh(kind === "tree" ? `tree ${tree}` : kind, solids)
        : meshOf(kind, modelGeometry(kit, placement));
      this.#put(asset ? mesh.add(asset) : mesh, placement);
      if (kind === "tree" || kind === "rock") mesh.rotateY(variation).scale.setScalar(0.88 + (variation % 5) * 0.06);
    }

    const reach = Math.hypot(...level.size) / 2 + 0.5;
    const sun = Object.assign(new THREE.DirectionalLight(...theme.sun), { name: "sun", castShadow: true });
    sun.position.set(-0.6, 1, 0.45).setLength(2 * reach);
    sun.shadow.camera = new THREE.OrthographicCamera(-reach, reach, reach, -reach, reach / 2, 3.5 * reach);
    // A double-sided face stripes itself with shadow unless this exceeds the blur.
    const texel = (2 * reach) / shadowSide;
    Object.assign(sun.shadow, { normalBias: 3.5 * texel, radius: 2.5 }).mapSize.setScalar(shadowSide);
    this.scene.add(this.board, sun, new THREE.HemisphereLight(...theme.ambient));
    const { sky } = { ...kit.palette, ...kit.themes[level.theme] };
    this.scene.background = level.palette.sky === sky ? gradient(theme.backdrop) : new THREE.Color(level.palette.sky);
  }

  /** Adds the towers that the level starts with. */
  addTowers() {
    for (const { kind, x, z } of this.level.objects) {
      if (Object.hasOwn(this.rules.towers, kind)) this.addTower(kind, x, z, 0);
    }
  }

  /**
   * The part that turns, if it has one, is named "head". A skin takes the place of its body, and a kit's model of both.
   * They must be loaded.
   * @param {string} kind
   * @param {number} x
   * @param {number} z
   * @param {number} tier
   */
  addTower(kind, x, z, tier) {
    const placed = this.level.objects.find((found) => found.kind === kind && found.x === x && found.z === z);
    const rules = this.rules.towers[kind];
    const like = builtInTowerLike(kind, rules);
    const colors = Object.keys(COLORS);
    const usual = DEFAULT_COLORS[kind] ?? colors[Object.keys(this.rules.towers).indexOf(kind) % colors.length];
    const color = String(placed?.color ?? usual);
    const placement = { ...placed, kind, x, z, color };
    const models = [rules.model, ...(rules.upgraded ?? [])];
    const own = placed?.skin ? null : modelMeshOf(this.level, models[Math.min(tier, models.length - 1)], rules.head);
    // Past its last model, a tower shows its tier by its size.
    own?.scale.setScalar(1 + 0.1 * Math.min(2, Math.max(0, tier + 1 - models.length)));
    if (own) return this.#put(own, placement);
    const asset = placed?.skin ? assetMeshOf(this.level, placement) : null;
    const { body, head, height } = TOWER_MODELS[like](COLORS[color], Math.min(tier, 2));
    asset?.translateY(0.04).scale.multiplyScalar(1.05 + 0.12 * tier);
    const turning = this.#mesh(`${kind} ${color} ${tier} head`, () => head)
      .translateY(asset ? 0.88 * new THREE.Box3().setFromObject(asset).max.y : height)
      .rotateY(0.6);
    turning.name = "head";
    const tower = asset
      ? this.#mesh(`plinth ${color}`, () => plinth(COLORS[color])).add(turning, asset)
      : this.#mesh(`${kind} ${color} ${tier}`, () => body).add(turning);
    return this.#put(tower, placement);
  }

  /**
   * A kit's model must be loaded.
   * @param {string} kind
   */
  enemy(kind) {
    const rules = this.rules.enemies[kind];
    const like = builtInEnemyLike(kind, rules);
    const own = modelMeshOf(this.level, rules.model);
    const mesh = own ?? this.#mesh(like, () => ENEMY_MODELS[like]);
    if (!own) mesh.scale.setScalar(1.2);
    return new THREE.Group().add(mesh);
  }

  /**
   * The point of the surface at a place on the board, which may be between cells or off it.
   * @param {number} x
   * @param {number} z
   */
  pointAt(x, z) {
    const { size, terrain } = this.level;
    const symbol = terrain[Math.round(z)]?.[Math.round(x)] ?? "=";
    return new THREE.Vector3(x + 0.5 - size[0] / 2, this.#flat ? 0 : TERRAIN[symbol].height, z + 0.5 - size[1] / 2);
  }

  /**
   * @param {number} x
   * @param {number} z
   */
  isOnBoard(x, z) {
    return [x, z].every((at, axis) => at >= -0.5 && at <= this.level.size[axis] - 0.5);
  }

  /**
   * Looks from the level's own side, low enough to show the models, and from as near as shows the whole board.
   * @param {number} aspect
   */
  frame(aspect) {
    const { camera } = this;
    const [[columns, rows], { azimuth, elevation }] = [this.level.size, this.level.camera];
    // In a tall picture, only a board that stands square can fill the width.
    const angles =
      aspect < 0.9
        ? { azimuth: 90 * Math.round(azimuth / 90), elevation: 66 }
        : { azimuth, elevation: Math.min(elevation, 48) };
    aim(camera, { ...angles, distance: 3 * Math.max(columns, rows) }, aspect);
    camera.updateMatrixWorld();
    const half = 0.97 * Math.tan(THREE.MathUtils.degToRad(camera.fov / 2));
    const corners = [-0.5, 0.5].flatMap((x) =>
      [-0.5, 0.5].flatMap((z) => [-0.75, 0.9].map((y) => new THREE.Vector3(x * columns, y, z * rows))),
    );
    const seen = corners.map((corner) => camera.worldToLocal(corner));
    /** @type {(axis: "x" | "y", slope: number) => number[]} Where the two planes meet that just hold the board. */
    const apex = (axis, slope) => {
      const [high, low] = [1, -1].map((side) => Math.max(...seen.map((point) => side * point[axis] + slope * point.z)));
      return [(high - low) / 2, (high + low) / 2 / slope];
    };
    const [[x, back], [y, further]] = [apex("x", half * aspect), apex("y", half)];
    camera.translateX(x).translateY(y).translateZ(Math.max(back, further));
    camera.near = 1;
    camera.updateProjectionMatrix();
  }

  /**
   * @param {string} name Meshes of one name share their geometry.
   * @param {() => Solid[]} solids
   */
  #mesh(name, solids) {
    const geometry = this.#geometries.get(name) ?? geometryOf(solids());
    this.#geometries.set(name, geometry);
    return meshOf(name, geometry);
  }

  /**
   * @param {THREE.Object3D} mesh
   * @param {Placement} placement
   */
  #put(mesh, placement) {
    const { kind, x, z } = placement;
    const name = `${kind}_${Math.round(x)}_${Math.round(z)}`;
    Object.assign(mesh, { name, userData: { ...placement } }).position.copy(this.pointAt(x, z));
    this.board.add(mesh);
    return mesh;
  }
}

/** @param {[string, string]} colors Top and bottom. */
function gradient([top, bottom]) {
  const rows = Array.from({ length: 32 }, (_, row) =>
    new THREE.Color(bottom).lerp(new THREE.Color(top), (row / 31) ** 0.6).getHex(),
  );
  const bytes = new Uint8Array(rows.flatMap((hex) => [hex >> 16, hex >> 8, hex, 255]));
  const texture = new THREE.DataTexture(bytes, 1, rows.length);
  return Object.assign(texture, { colorSpace: THREE.SRGBColorSpace, magFilter: THREE.LinearFilter, needsUpdate: true });
}
