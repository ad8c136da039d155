/** A board laid with a kit's own tiles. Each road cell gets the tile that joins its neighbours. */

import * as THREE from "three";
import { heightInTheMiddle, modelMeshOf } from "./asset-meshes.js";
import { showsBackdrop } from "./backdrop.js";
import { kitOf } from "./kit.js";

/** @import { AnyPiece, LevelData, RoadTiles } from "./kit.js" */

/** Towards +Z, +X, -Z and -X: each is a quarter turn about Y from the one before. */
const SIDES = [
  [0, 1],
  [1, 0],
  [0, -1],
  [-1, 0],
];
/** @type {Record<keyof RoadTiles, number[]>} The sides on which each tile is open, before it is turned. */
const OPENINGS = { end: [0], straight: [0, 2], corner: [0, 1], split: [0, 1, 3], crossing: [0, 1, 2, 3] };
const [BED, SOIL] = [-0.55, "#6a4a32"];
const SLAB = new THREE.BoxGeometry().translate(0, 0.5, 0);
/** @type {Map<string, THREE.Material>} */
const slabMaterials = new Map();

/**
 * Null if the kit has no tiles, they are not loaded, or a backdrop is the ground.
 * @param {LevelData} level
 */
export function tilesOf(level) {
  const { tiles, terrainBySymbol } = kitOf(level);
  const ground = showsBackdrop(level) ? null : modelMeshOf(level, tiles?.ground);
  if (!tiles || !ground) return null;
  const [[columns, rows], thickness] = [level.size, heightInTheMiddle(ground)];
  /** @type {Map<AnyPiece | null, THREE.Matrix4[]>} Water without a tile is under null. */
  const places = new Map();
  const lay = (/** @type {AnyPiece | null} */ piece, /** @type {THREE.Matrix4} */ matrix) =>
    places.get(piece)?.push(matrix) ?? places.set(piece, [matrix]);
  const hill = modelMeshOf(level, tiles.hill);
  const hillThickness = hill ? heightInTheMiddle(hill) : 0;

  level.terrain.forEach((row, z) => {
    [...row].forEach((symbol, x) => {
      const { name, height } = terrainBySymbol[symbol];
      const at = (y = -thickness, quarters = 0) =>
        new THREE.Matrix4()
          .makeRotationY((quarters * Math.PI) / 2)
          .setPosition(x + 0.5 - columns / 2, y, z + 0.5 - rows / 2);
      if (name === "road") {
        const [shape, quarters] = roadAt(level, x, z);
        lay(tiles.road[shape], at(-thickness, quarters));
      } else if (name === "water") {
        const depth = Math.max(0.02, thickness + height);
        lay(tiles.water ?? null, tiles.water ? at() : at().scale(new THREE.Vector3(1, depth, 1)));
      } else if (name === "ground") lay(tiles.ground, at());
      else if (tiles.hill) {
        lay(tiles.ground, at());
        lay(tiles.hill, at(height - hillThickness));
      } else lay(tiles.ground, at().scale(new THREE.Vector3(1, 1 + height / Math.max(thickness, 0.01), 1)));
    });
  });

  const bed = slab(SOIL).translateY(Math.min(BED, -thickness - 0.1));
  bed.scale.set(columns, -bed.position.y - thickness - 0.002, rows);
  const land = Object.assign(new THREE.Group(), { name: "terrain" }).add(bed);
  for (const [piece, matrices] of places) {
    const model = piece === null ? slab(level.palette.water) : modelMeshOf(level, piece);
    if (!model) return null;
    land.add(...instancesOf(model, matrices));
  }
  return land;
}

/**
 * A road cell's tile, and by how many quarters it is turned. A road that a route takes off the board runs on to the edge.
 * @param {LevelData} level
 * @param {number} x
 * @param {number} z
 * @returns {[keyof RoadTiles, number]}
 */
export function roadAt({ terrain, routes = [] }, x, z) {
  const leaves = (/** @type {number} */ toX, /** @type {number} */ toZ) =>
    routes.some(({ points }) => points.some(([px, pz]) => Math.abs(px - toX) <= 0.5 && Math.abs(pz - toZ) <= 0.5));
  const isOpen = SIDES.map(([dx, dz]) => (terrain[z + dz]?.[x + dx] ?? (leaves(x + dx, z + dz) && "=")) === "=");
  for (const [shape, openings] of Object.entries(OPENINGS)) {
    const quarters = [0, 1, 2, 3].find((turn) =>
      isOpen.every((open, side) => open === openings.includes((side + 4 - turn) % 4)),
    );
    if (quarters !== undefined) return [/** @type {keyof RoadTiles} */ (shape), quarters];
  }
  return ["end", 0];
}

/** @param {string} color */
function slab(color) {
  const material = slabMaterials.get(color) ?? new THREE.MeshStandardMaterial({ color, roughness: 0.6 });
  slabMaterials.set(color, material);
  return new THREE.Mesh(SLAB, material);
}

/**
 * One draw for each of the model's meshes.
 * @param {THREE.Object3D} model
 * @param {THREE.Matrix4[]} matrices
 */
function instancesOf(model, matrices) {
  model.updateMatrixWorld(true);
  return /** @type {THREE.Mesh[]} */ (model.getObjectsByProperty("isMesh", true)).map((mesh) => {
    const instances = new THREE.InstancedMesh(mesh.geometry, mesh.material, matrices.length);
    for (const [index, matrix] of matrices.entries())
      instances.setMatrixAt(index, matrix.clone().multiply(mesh.matrixWorld));
    return Object.assign(instances, { name: "tiles", castShadow: true, receiveShadow: true });
  });
}
