/** Stores in IndexedDB the parts of a level that are too large for the URL. */

import { del, get, set, update } from "idb-keyval";

/**
 * @typedef {{ level: import("towerforge/kit/kit.js").LevelData, kit: any, files: Record<string, string> }} StageData
 * @typedef {{ caption: string, program?: string, stage?: StageData }} Step
 * @typedef {object} Build What the gateway answers to a build.
 * @property {string} program
 * @property {string} kind
 * @property {string} as_read
 * @property {string} [backdrop] The name that `program` gives it.
 * @property {number} confidence
 * @property {number[][][]} [routes_in_picture]
 * @property {number[][][]} [gaps]
 * @property {string[]} changes
 * @property {string[]} warnings
 * @property {Step[]} steps Only the page that made the build has more of them than their captions.
 */

/**
 * @typedef {{ picture?: string, level?: string, strokes?: import("./strokes.js").Stroke[], grid: number[] | null,
 *   difficulty: number, hints?: import("./hints.js").Hints, backdrop?: boolean }} BuildRequest
 * @typedef {object} Project
 * @property {Record<string, string>} assets Files in base64 by their names, for the level's backdrop.
 * @property {string[]} warnings About the files that were opened.
 * @property {BuildRequest} [request] With the picture in its full quality.
 * @property {string} [modelPicture] On the Model page, the picture in its full quality.
 * @property {string} [preview] That picture, upright and in a format that browsers show.
 * @property {Build} [build]
 * @property {boolean} [unsaved] Whether the browser refused to store it.
 */

const RECENT = "recent";
const MAX_KEPT = 20;

/** @type {Project} */
export const NO_PROJECT = { assets: {}, warnings: [] };

/** @type {Map<string, Project>} The last one that was saved, for the page that opens it next. */
const latest = new Map();

export const newId = () => Math.random().toString(36).slice(2, 10);

/**
 * @param {string} id
 * @param {Project} project
 */
export async function saveProject(id, project) {
  const unsaved = await store(id, { ...withoutStages(project), unsaved: false }).then(
    () => false,
    () => true,
  );
  const saved = { ...project, unsaved };
  latest.clear();
  latest.set(id, saved);
  return saved;
}

/**
 * @param {string} id
 * @returns {Promise<Project>}
 */
export async function loadProject(id) {
  const fresh = latest.get(id);
  if (fresh?.unsaved) latest.set(id, withoutStages(fresh));
  else latest.delete(id);
  if (fresh) return fresh;
  try {
    const project = await get(keyOf(id));
    if (project) await markUsed(id);
    return project ?? fromLocalStorage(id);
  } catch {
    // The browser forbids storage. The program is in the address, so the level still opens.
    return NO_PROJECT;
  }
}

/**
 * While the browser's storage is full, the project that was used longest ago makes room.
 * @param {string} id
 * @param {Project} project
 */
async function store(id, project) {
  for (let room = MAX_KEPT; ; room--) {
    try {
      await keepOnly(room - 1, id);
      await set(keyOf(id), project);
      return await markUsed(id);
    } catch (error) {
      if (room === 1 || /** @type {Error} */ (error).name !== "QuotaExceededError") throw error;
    }
  }
}

/**
 * @param {number} count Of the projects besides `id`.
 * @param {string} id
 */
async function keepOnly(count, id) {
  const dropped = /** @type {string[]} */ ((await get(RECENT)) ?? []).filter((other) => other !== id).slice(count);
  for (const other of dropped) await del(keyOf(other));
  await update(RECENT, (ids = []) => ids.filter((/** @type {string} */ other) => !dropped.includes(other)));
}

/** @param {string} id */
const markUsed = (id) => update(RECENT, (ids = []) => [...new Set([id, ...ids])]);

/** @param {string} id */
const keyOf = (id) => `project ${id}`;

/** @type {(project: Project) => Project} */
export const withoutStages = ({ build, ...rest }) => ({
  ...rest,
  build: build && { ...build, steps: build.steps.map(({ caption }) => ({ caption })) },
});

/**
 * Release 0.1 kept its builds there, each with a small picture.
 * @param {string} id
 */
function fromLocalStorage(id) {
  const build = /** @type {any} */ (new Map(JSON.parse(localStorage.getItem("builds") ?? "[]")).get(id));
  return { ...NO_PROJECT, build, preview: build?.picture };
}
