/** Keeps the pictures of the latest models in IndexedDB, since they are too large for the URL. */

import { del, get, set, update } from "idb-keyval";

/** @typedef {{ picture?: string, cutout?: string }} Pictures As it was given, and with only its object. */

const RECENT = "recent";
const MAX_KEPT = 20;

/** @type {Map<string, Pictures>} The last ones, in case the browser refuses to store them. */
const latest = new Map();

/**
 * Returns their id. While the browser's storage is full, those that were used longest ago make room.
 * @param {Pictures} pictures
 */
export async function savePictures(pictures) {
  const id = Math.random().toString(36).slice(2, 10);
  latest.clear();
  latest.set(id, pictures);
  for (let room = MAX_KEPT; room > 0; room--) {
    try {
      await keepOnly(room - 1);
      await markUsed(id);
      await set(id, pictures);
      break;
    } catch (error) {
      if (/** @type {Error} */ (error).name !== "QuotaExceededError") break;
    }
  }
  return id;
}

/**
 * @param {string} id
 * @returns {Promise<Pictures>} Empty if this browser does not have them.
 */
export async function loadPictures(id) {
  try {
    const pictures = await get(id);
    if (pictures) await markUsed(id);
    return pictures ?? latest.get(id) ?? {};
  } catch {
    // The browser forbids storage.
    return latest.get(id) ?? {};
  }
}

/** @param {number} count */
async function keepOnly(count) {
  const dropped = /** @type {string[]} */ ((await get(RECENT)) ?? []).slice(count);
  for (const id of dropped) await del(id);
  await update(RECENT, (ids = []) => ids.filter((/** @type {string} */ id) => !dropped.includes(id)));
}

/** @param {string} id */
const markUsed = (id) => update(RECENT, (ids = []) => [...new Set([id, ...ids])]);
