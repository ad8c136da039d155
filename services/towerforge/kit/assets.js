/** Loads and caches kits' skins and GLB models, each when a level first shows it. */

import { Box3, Group, Vector3 } from "three";
import { loadBackdrop } from "./backdrop.js";
import { readModel } from "./glb-model.js";
import { kitOf } from "./kit.js";
import { Skin } from "./skin.js";

/** @import { Object3D } from "three" */
/** @import { Kit, LevelData, Placement } from "./kit.js" */
/** @typedef {{ extent: Vector3, mesh: () => Object3D }} Asset Its meshes stand on the origin. */

/** How much of its cells' width an asset may take, and how high it may be for each cell of the shorter side. */
const [WIDTH, SKIN_HEIGHT, MODEL_HEIGHT] = [0.92, 0.9, 1.3];

/** @type {WeakMap<Kit, Map<string, Asset>>} */
const assetsByKit = new WeakMap();

/**
 * Imported lazily, since few levels need it. A page that cannot import, or must know when it does, replaces it.
 * @type {{ gltf: () => Promise<Pick<typeof import("three/addons/loaders/GLTFLoader.js"), "GLTFLoader">> }}
 */
export const addons = { gltf: () => import("three/addons/loaders/GLTFLoader.js") };

/**
 * Loads the levels' skins, models and backdrops.
 * @param {LevelData[]} levels
 * @param {Record<string, string>} [files] For a page that must load nothing: by their paths, in base64.
 * @param {string} [base] The address that backdrops are relative to. The page's by default.
 */
export async function loadAssets(levels, files = {}, base = globalThis.document?.baseURI) {
  for (const level of levels) {
    if (level.backdrop) await loadBackdrop(level.backdrop, urlOf(level.backdrop, base, files));
    const kit = kitOf(level);
    for (const placement of level.objects) {
      const file = fileOf(kit, placement);
      if (file && !assetsByKit.get(kit)?.has(file)) await load(kit, file, files, placement.skin ? skinOf : modelOf);
    }
  }
}

/**
 * Loads all that a game can show: the level's assets, and the models of every tower and enemy.
 * @param {LevelData} level
 * @param {Record<string, string>} [files] As for `loadAssets`.
 */
export async function loadGameAssets(level, files = {}) {
  const kit = kitOf(level);
  for (const { model } of [kit.towers, kit.enemies].flatMap((units) => Object.values(units ?? {})))
    await load(kit, model, files, modelOf);
  await loadAssets([level], files);
}

/**
 * An enemy's model at the origin. Null if it has none that is loaded.
 * @param {Kit} kit
 * @param {string} kind
 * @param {number} size Of its longest side.
 */
export function enemyMeshOf(kit, kind, size) {
  const asset = assetsByKit.get(kit)?.get(kit.enemies?.[kind]?.model ?? "");
  if (!asset) return null;
  const mesh = asset.mesh();
  mesh.scale.setScalar(size / Math.max(...asset.extent));
  return mesh;
}

/**
 * A placement's skin or else its model, fitted to its cells at the origin. Null if it has none that is loaded.
 * @param {Kit} kit
 * @param {Placement} placement
 */
export function assetMeshOf(kit, placement) {
  const asset = assetsByKit.get(kit)?.get(fileOf(kit, placement) ?? "");
  if (!asset) return null;
  const [{ x, y, z }, [columns, rows]] = [asset.extent, kit.objects[placement.kind].span ?? [1, 1]];
  const height = (placement.skin ? SKIN_HEIGHT : MODEL_HEIGHT) * Math.min(columns, rows);
  const mesh = asset.mesh();
  mesh.scale.setScalar(Math.min((WIDTH * columns) / x, height / y, (WIDTH * rows) / z));
  return mesh;
}

/**
 * @param {Kit} kit
 * @param {Placement} placement
 */
function fileOf(kit, { kind, skin }) {
  return skin ? kit.skins[skin] : (kit.towers?.[kind] ?? kit.objects[kind]).model;
}

/** @type {(file: string, folder: string | URL, files: Record<string, string>) => string} */
const urlOf = (file, folder, files) => (files[file] ? `data:;base64,${files[file]}` : new URL(file, folder).href);

/**
 * @param {Kit} kit
 * @param {string} file
 * @param {Record<string, string>} files
 * @param {(data: ArrayBuffer) => Asset | Promise<Asset>} read
 */
async function load(kit, file, files, read) {
  const response = await fetch(urlOf(file, kit.base, files));
  if (!response.ok) throw new Error(`${file}: status ${response.status}`);
  const asset = await read(await response.arrayBuffer());
  assetsByKit.set(kit, (assetsByKit.get(kit) ?? new Map()).set(file, asset));
}

/** @param {ArrayBuffer} data */
const skinOf = (data) => new Skin(new Uint8Array(data));

/** @param {ArrayBuffer} data */
async function modelOf(data) {
  const model = await readModel(data, (await addons.gltf()).GLTFLoader);
  const box = new Box3().setFromObject(model, true);
  model.position.sub(box.getCenter(new Vector3()).setY(box.min.y));
  return { extent: box.getSize(new Vector3()), mesh: () => new Group().add(model.clone()) };
}
