/** The detailed scene of a level, with shadows and its theme's models. The kit's Stage is the fast one. */

import * as THREE from "three";
import { assetMeshOf, enemyMeshOf } from "../../kit/assets.js";
import { showsBackdrop } from "../../kit/backdrop.js";
import { aim } from "../../kit/camera.js";
import { kitOf } from "../../kit/kit.js";
import { modelGeometry } from "../../kit/models.js";
import { shownObjects } from "../../kit/shown-objects.js";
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
    const [kit, theme] = [kitOf(level), THEMES[level.theme]];
    this.#flat = showsBackdrop(level);
    const land = this.#flat ? backdropLandOf : level.routes?.length ? routedLandOf : landOf;
    Object.assign(this.board, { name: "level", userData: { ...level } }).add(land(level, theme));
    for (const placement of shownObjects(level).filter(({ kind }) => !TOWER_MODELS[kind])) {
      const { kind, x, z } = placement;
      if (kind !== "tree" && !FIXTURE_MODELS[kind]) {
        // A kit adds only scenery of one cell.
        const [mesh, asset] = [meshOf(kind, modelGeometry(kit, placement)), assetMeshOf(kit, placement)];
        this.#put(asset ? mesh.add(asset) : mesh, placement);
        continue;
      }
      const variation = x * 7 + z * 13 + x * z;
      const tree = variation % theme.trees.length;
      const solids = () => (kind === "tree" ? theme.trees[tree] : FIXTURE_MODELS[kind](theme.stone));
      const mesh = this.#put(this.#mesh(kind === "tree" ? `tree ${tree}` : kind, solids), placement);
      if (kind === "tree" || kind === "rock") mesh.rotateY(variation).scale.setScalar(0.88 + (variation % 5) * 0.06);
    }

    const reach = Math.hypot(...level.size) / 2 + 0.5;
    const sun = Object.assign(new THREE.DirectionalLight(...theme.sun), { name: "sun", castShadow: true });
    sun.position.set(-0.6, 1, 0.45).setLength(2 * reach);
    sun.shadow.camera = new THREE.OrthographicCamera(-reach, reach, reach, -reach, reach / 2, 3.5 * reach);
    Object.assign(sun.shadow, { normalBias: (4 * reach) / shadowSide, radius: 2.5 }).mapSize.setScalar(shadowSide);
    this.scene.add(this.board, sun, new THREE.HemisphereLight(...theme.ambient));
    const { sky } = { ...kit.palette, ...kit.themes[level.theme] };
    this.scene.background = level.palette.sky === sky ? gradient(theme.backdrop) : new THREE.Color(level.palette.sky);
  }

  /** Adds the towers that the level starts with. */
  addTowers() {
    for (const { kind, x, z } of this.level.objects) {
      if (TOWER_MODELS[kind]) this.addTower(kind, x, z, 0);
    }
  }

  /**
   * Its first child is the part that turns. A skin takes the place of its body, and a kit's model of both.
   * They must be loaded.
   * @param {string} kind
   * @param {number} x
   * @param {number} z
   * @param {number} tier
   */
  addTower(kind, x, z, tier) {
    const placed = this.level.objects.find((found) => found.kind === kind && found.x === x && found.z === z);
    const color = String(placed?.color ?? DEFAULT_COLORS[kind]);
    const placement = { ...placed, kind, x, z, color };
    const asset = assetMeshOf(kitOf(this.level), placement);
    if (asset && !placed?.skin) {
      asset.scale.multiplyScalar(0.9 + 0.1 * tier);
      return this.#put(new THREE.Group().add(new THREE.Group(), asset), placement);
    }
    const { body, head, height } = TOWER_MODELS[kind](COLORS[color], tier);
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
   * A kit's model, which must be loaded, is made as large as the one that it replaces.
   * @param {string} kind
   */
  enemy(kind) {
    const builtIn = this.#mesh(kind, () => ENEMY_MODELS[kind]);
    const size = Math.max(...new THREE.Box3().setFromObject(builtIn).getSize(new THREE.Vector3()));
    const own = enemyMeshOf(kitOf(this.level), kind, size);
    return own ? new THREE.Group().add(own) : builtIn;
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
