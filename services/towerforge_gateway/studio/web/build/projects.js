/** A project is what a level was built from, with the files that it names. */

/**
 * @typedef {{ level: import("towerforge/kit/kit.js").LevelData, kit: any, files: Record<string, string> }} StageData
 * @typedef {{ caption: string, program?: string, stage?: StageData }} Step
 * @typedef {object} Build What the gateway answers to a build.
 * @property {string} program
 * @property {string} kind
 * @property {string} as_read
 * @property {string} [backdrop] The name that `program` gives it.
 * @property {string} [board_picture] In base64: the board as the picture shows it, if that is not the backdrop.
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
 * @property {string} [preview] That picture, upright and in a format that browsers show.
 * @property {Build} [build]
 */

/** @type {Project} */
export const NO_PROJECT = { assets: {}, warnings: [] };

/** @type {(project: Project) => Project} */
export const withoutStages = ({ build, ...rest }) => ({
  ...rest,
  build: build && { ...build, steps: build.steps.map(({ caption }) => ({ caption })) },
});

/**
 * Release 0.1 kept its builds in localStorage, each with a small picture.
 * @param {Storage} storage
 * @param {string} id
 * @returns {Project}
 */
export function fromFirstRelease(storage, id) {
  const { picture, ...build } =
    /** @type {any} */ (new Map(JSON.parse(storage.getItem("builds") ?? "[]")).get(id)) ?? {};
  return build.steps ? { ...NO_PROJECT, build, preview: picture } : NO_PROJECT;
}
