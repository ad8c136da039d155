/** Merges a kit that extends the built-in one with it, as `levels/kit_extension.py` does. */

import { builtInTowerLike, rulesOf, SITE } from "./rules.js";
import builtIn from "./tower-defense.json" with { type: "json" };

/** @import { Description, ObjectKind } from "./kit.js" */

/**
 * @param {Partial<Description> & { name: string }} own
 * @returns {Description}
 */
export function extended(own) {
  const [{ towers, building_sites }, known] = [
    rulesOf(own),
    /** @type {Record<string, ObjectKind>} */ (builtIn.objects),
  ];
  const kept = Object.entries(known).filter(
    ([name, kind]) => kind.statement !== "tower" || Object.hasOwn(towers, name),
  );
  const added = Object.entries(towers).map(([name, tower]) => [name, known[builtInTowerLike(name, tower)]]);
  const objects = Object.fromEntries([...kept, ...added, ...(building_sites ? [["site", SITE]] : [])]);
  for (const [name, kind] of Object.entries(own.objects ?? {}))
    objects[name] = Object.hasOwn(objects, name) ? { ...objects[name], model: kind.model, parts: [] } : kind;
  const skins = Object.entries(builtIn.skins).map(([name, file]) => [name, new URL(file, import.meta.url).href]);
  const attributes = { ...builtIn.attributes, ...own.attributes };
  return { ...builtIn, ...own, attributes, skins: { ...Object.fromEntries(skins), ...own.skins }, objects };
}
