/** What an exported scene needs to show a level's data. */

export { addKit } from "./kit.js";
export { Stage } from "./stage.js";
export { loadLooks } from "./wardrobe.js";
