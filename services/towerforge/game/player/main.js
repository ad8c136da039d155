/** Starts a page's game. With several levels, the address after `#` says which one, and without that comes the menu. */

import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { addons, loadGameAssets } from "../../kit/assets.js";
import { addKit } from "../../kit/kit.js";
import { showMenu } from "./menu.js";
import { element, write } from "./panels.js";
import { Player } from "./player.js";
import { saveStars, starsFor } from "./progress.js";

/**
 * @typedef {object} Entry
 * @property {string} title
 * @property {string} key The same for the same level in any export.
 * @property {import("../../kit/kit.js").LevelData} level
 * @property {import("../rules/game.js").Action[]} replay What the bot plays.
 * @property {number} difficulty
 */

/**
 * @param {Entry[]} entries
 * @param {import("../../kit/kit.js").Description[]} kits
 * @param {Record<string, string>} files The skins, models and backdrops that the game shows, in base64.
 */
export async function start(entries, kits, files) {
  try {
    for (const kit of kits) addKit(kit, document.baseURI);
    addons.gltf = async () => ({ GLTFLoader });
    const number = entries.length === 1 ? 1 : Number(location.hash.slice(1));
    const entry = entries[number - 1];
    // Loading the page anew frees all that the last level held.
    if (entries.length > 1) addEventListener("hashchange", () => location.reload());
    if (!entry) return await showMenu(entries, files);
    if (entries.length > 1) linkLevels(entry.title, number < entries.length ? number + 1 : null);
    await loadGameAssets(entry.level, files);
    const onWin = (/** @type {number} */ lives) => saveStars(entry.key, starsFor(lives, entry.level.lives));
    Object.assign(window, { towerforge: new Player(entry.level, entry.replay, onWin).inspector });
  } catch (error) {
    write(element("hint"), `The game cannot start, most likely for lack of WebGL 2: ${error}`);
    throw error;
  }
}

/**
 * @param {string} title
 * @param {number | null} next
 */
function linkLevels(title, next) {
  write(element("title"), title);
  Object.assign(element("levels"), { hidden: false, onclick: () => (location.hash = "levels") });
  Object.assign(element("next"), { hidden: false, onclick: () => (location.hash = String(next ?? "levels")) });
  write(element("next"), next ? "Next level" : "All levels");
}
