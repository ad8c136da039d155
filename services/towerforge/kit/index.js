/** The module that programs import as "towerforge/kit". */

import { addons } from "./assets.js";
import { addDecoders } from "./decoders.js";
import { Level as BareLevel } from "./level.js";

export { loadKit } from "./kit.js";
export { Skin } from "./skin.js";

/**
 * @typedef {import("./kit.js").LevelData} LevelData
 * @typedef {(corner: number[], opposite?: number[]) => Level} Area
 * @typedef {(kind: string, cell: number[], options?: Record<string, string | number>) => Level} Placing
 * @typedef {Record<"ground" | "water" | "hill", Area> & Record<"tower" | "prop" | "resource", Placing>} Statements
 * @typedef {BareLevel & Statements & Record<"spawn" | "base" | "site", (cell: number[]) => Level> & { road: (corners: number[][]) => Level }} Level
 */

/** A level gets its kit's statements when it is made. The types name those of the game. */
export const Level = /** @type {new (options?: { size?: number[], kit?: string }) => Level} */ (BareLevel);

addons.addDecoders = addDecoders;
