/** The kit's skins, each loaded once, when a level first wears it. */

import { kit } from "./kit.js";
import { Skin } from "./skin.js";

/** @import { LevelData, Placement } from "./kit.js" */

/** The room that a skin has on its cell. */
const [WIDTH, HEIGHT] = [0.92, 0.9];

/** @type {Map<string, Skin>} */
const skins = new Map();

/**
 * @param {LevelData[]} levels
 * @param {string} [base] The address that the skins' files are relative to.
 */
export async function loadSkins(levels, base = import.meta.url) {
  const names = new Set(levels.flatMap(({ objects }) => objects.flatMap(({ skin }) => (skin ? [String(skin)] : []))));
  for (const name of names) {
    if (!skins.has(name)) skins.set(name, await Skin.load(new URL(kit.skins[name], base)));
  }
}

/**
 * For a page that must load nothing.
 * @param {Record<string, string>} files By the skins' names, in base64.
 */
export function provideSkins(files) {
  for (const [name, text] of Object.entries(files)) {
    skins.set(name, new Skin(Uint8Array.from(atob(text), (byte) => byte.charCodeAt(0))));
  }
}

/**
 * What a placement wears, fitted to a cell at the origin. Nothing if it wears none, or that is not loaded.
 * @param {Placement} placement
 */
export function wornBy({ skin: name }) {
  const skin = skins.get(String(name));
  if (!skin) return null;
  const [{ x, y, z }, mesh] = [skin.extent, skin.mesh()];
  mesh.scale.setScalar(Math.min(WIDTH / x, HEIGHT / y, WIDTH / z));
  return mesh;
}
