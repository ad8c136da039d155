/** The module that programs import as "towerforge/kit". */

export { Level } from "./level.js";
export { Skin } from "./skin.js";
