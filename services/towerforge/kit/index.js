/** The module that programs import as "towerforge/kit". */

export { loadKit } from "./kit.js";
export { Level } from "./level.js";
export { Skin } from "./skin.js";
