/** Loads and caches kits' skins and models, each when a level first shows it. */

import { Box3 } from "three";
import { loadBackdrop } from "./backdrop.js";
import { readModel } from "./glb-model.js";
import { kitOf } from "./kit.js";
import { shownObjects } from "./shown-objects.js";
import { Skin } from "./skin.js";

/** @import { Object3D } from "three" */
/** @import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js" */
/** @import { Kit, LevelData, Model, Piece, Placement } from "./kit.js" */
/** @typedef {{ object: Object3D, box: Box3 }} LoadedModel */

/** @type {WeakMap<Kit, Map<string, any>>} */
const assetsByKit = new WeakMap();

/** A page that cannot import, or must know when it does, replaces these. */
export const addons = {
  /** @type {() => Promise<{ GLTFLoader: typeof GLTFLoader }>} Imported lazily, since few levels need it. */
  gltf: () => import("three/addons/loaders/GLTFLoader.js"),
  /** @type {(loader: GLTFLoader, data: ArrayBuffer) => Promise<void>} Kits that Python has read need no decoder. */
  addDecoders: async () => {},
};

/**
 * Loads the levels' skins, models, tiles and backdrops.
 * @param {LevelData[]} levels
 * @param {Record<string, string>} [files] For a page that must load nothing: by their paths, in base64.
 * @param {string} [base] The address that backdrops are relative to. The page's by default.
 */
export async function loadAssets(levels, files = {}, base = globalThis.document?.baseURI) {
  for (const level of levels) {
    if (level.backdrop) await loadBackdrop(level.backdrop, urlOf(level.backdrop, base, files));
    const kit = kitOf(level);
    const { road = {}, ...tiles } = kit.tiles ?? {};
    const models = [...Object.values(road), ...Object.values(tiles)];
    for (const placement of shownObjects(level)) {
      if (placement.skin) await load(kit, kit.skins[placement.skin], files, (data) => new Skin(new Uint8Array(data)));
      else models.push(modelOf(kit, placement), kit.towers?.[placement.kind]?.head);
    }
    await loadModels(level, models, files);
  }
}

/**
 * Loads all that a game can show: the level's assets, and the models of every tower and enemy.
 * @param {LevelData} level
 * @param {Record<string, string>} [files] As for `loadAssets`.
 */
export async function loadGameAssets(level, files = {}) {
  const { towers, enemies } = kitOf(level).rules;
  const ofTowers = Object.values(towers).flatMap(({ model, upgraded = [], head, shot }) => [
    model,
    ...upgraded,
    head,
    shot,
  ]);
  await loadModels(level, [...ofTowers, ...Object.values(enemies).map(({ model }) => model)], files);
  await loadAssets([level], files);
}

/**
 * @param {Kit} kit
 * @param {Placement} placement
 */
export function modelOf(kit, { kind }) {
  return kit.towers?.[kind]?.model ?? kit.objects[kind].model;
}

/**
 * A model's pieces from the ground up, with the files that the level's theme shows.
 * @param {LevelData} level
 * @param {Model | undefined} model
 * @returns {Piece[]}
 */
export function piecesOf(level, model) {
  const swaps = kitOf(level).by_theme?.[level.theme] ?? {};
  return [model ?? []].flat().map((piece) => {
    const { file, ...rest } = typeof piece === "string" ? { file: piece } : piece;
    return { file: Object.hasOwn(swaps, file) ? swaps[file] : file, ...rest };
  });
}

/** @type {(kit: Kit, file: string) => LoadedModel | undefined} */
export const loadedModel = (kit, file) => assetsByKit.get(kit)?.get(file);
/** @type {(kit: Kit, name: string | number) => Skin | undefined} */
export const loadedSkin = (kit, name) => assetsByKit.get(kit)?.get(kit.skins[name]);

/** @type {(file: string, folder: string | URL, files: Record<string, string>) => string} */
const urlOf = (file, folder, files) => (files[file] ? `data:;base64,${files[file]}` : new URL(file, folder).href);

/**
 * @param {LevelData} level
 * @param {(Model | undefined)[]} models
 * @param {Record<string, string>} files
 */
async function loadModels(level, models, files) {
  for (const { file } of models.flatMap((model) => piecesOf(level, model))) {
    await load(kitOf(level), file, files, async (data, url) => {
      const loader = new (await addons.gltf()).GLTFLoader();
      await addons.addDecoders(loader, data);
      const object = await readModel(data, loader, url.startsWith("data:") ? "" : new URL(".", url).href);
      return { object, box: new Box3().setFromObject(object, true) };
    });
  }
}

/**
 * @param {Kit} kit
 * @param {string} file
 * @param {Record<string, string>} files
 * @param {(data: ArrayBuffer, url: string) => Skin | Promise<LoadedModel>} read
 */
async function load(kit, file, files, read) {
  if (assetsByKit.get(kit)?.has(file)) return;
  const url = urlOf(file, kit.base, files);
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${file}: status ${response.status}`);
  const asset = await read(await response.arrayBuffer(), url);
  assetsByKit.set(kit, (assetsByKit.get(kit) ?? new Map()).set(file, asset));
}
