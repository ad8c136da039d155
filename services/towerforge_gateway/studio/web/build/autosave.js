/**
 * Keeps the open level on the server, and its program in the URL. Both are too slow for every key press, so until
 * they have caught up, the text is also in localStorage, which is written at once and outlives the tab.
 */

import { call, query } from "../api.js";
import { currentRoute, link, replaceParams } from "../router.js";
import { pack, unpack } from "./compression.js";
import { fromFirstRelease, NO_PROJECT, withoutStages } from "./projects.js";

/** @import { Params } from "../router.js" */
/** @import { Project } from "./projects.js" */

/** @type {(params: Params) => string} The part of a URL that says which level is open. */
export const placeOf = ({ level, revision, code }) => link("build", { level, revision, code });

/** @type {(params: Params) => string} */
const draftKeyOf = (params) => `draft ${placeOf(params)}`;

/** @type {Autosave | undefined} A new level, on its way to the page that opens it. */
let created;

export class Autosave {
  /** As the editor has it. Empty for a picture in which no level was seen. */
  program = "";
  project = NO_PROJECT;
  /** Whether the server has a later revision than the link that was opened. */
  isOutdated = false;
  #code;
  #draftKey = "";
  #isLoaded = false;
  /** The program that needs no saving, since it is the server's or an unedited link's. */
  #saved = "";
  /** @type {Project | undefined} */
  #savedProject;
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  #mustSave = false;

  /** @param {Params} params */
  constructor(params) {
    this.id = params.level ?? "";
    this.revision = Number(params.revision) || 0;
    this.name = params.name?.trim() || "level";
    this.place = placeOf(params);
    this.#code = params.code;
  }

  /** @param {Params} params */
  static of(params) {
    const found = created?.place === placeOf(params) ? created : new Autosave(params);
    created = undefined;
    return found;
  }

  /**
   * Stores a new level, and opens it.
   * @param {string} name
   * @param {Project} project
   * @param {string} program
   */
  static async create(name, project, program) {
    const level = new Autosave({ name });
    level.#isLoaded = true;
    level.replace(program, project);
    // The page that opens it tries again, and says what is wrong.
    await level.#store().catch(() => {});
    const params = await level.#params(program);
    level.#linkedTo(params);
    created = level;
    location.hash = link("build", params);
  }

  async load() {
    if (this.#isLoaded) return;
    const orNothing = (/** @type {any} */ error) => {
      // A link from another stack, or to a deleted level, still has its program.
      if (error.status !== 404 || !this.#code) throw error;
    };
    const [stored, linked] = await Promise.all([
      this.id ? call(`levels/open${query({ id: this.id })}`).catch(orNothing) : undefined,
      this.#code ? unpack(this.#code) : undefined,
    ]);
    if (linked === undefined) this.revision = stored.revision;
    this.#draftKey = draftKeyOf({
      ...(await this.#params(linked ?? stored.program)),
      ...(this.#code && { code: this.#code }),
    });
    const draft = withStorage((storage) => storage.getItem(this.#draftKey)) ?? undefined;
    this.program = draft ?? linked ?? stored.program;
    this.#mustSave = draft !== undefined && draft !== stored?.program;
    if (stored?.program === this.program) this.revision = stored.revision;
    this.isOutdated = Boolean(stored) && stored.revision !== this.revision;
    this.#saved = stored && !this.isOutdated ? stored.program : linked;
    this.name = stored?.name ?? this.name;
    this.#savedProject = stored?.project;
    this.project = stored?.project ?? withStorage((storage) => fromFirstRelease(storage, this.id)) ?? NO_PROJECT;
    this.#isLoaded = true;
  }

  /** @param {string} program */
  edit(program) {
    this.program = program;
    withStorage((storage) =>
      program === this.#saved && !this.#mustSave
        ? storage.removeItem(this.#draftKey)
        : storage.setItem(this.#draftKey, program),
    );
  }

  /**
   * @param {string} program
   * @param {Project} project
   */
  replace(program, project) {
    [this.program, this.project, this.#mustSave] = [program, project, true];
  }

  /** Saves what has changed. The URL gets the program even if the server does not. */
  save() {
    return this.#inTurn(async () => {
      const { program } = this;
      try {
        await this.#store();
      } finally {
        const params = await this.#params(program);
        // Once the page is left, its entry in the browser's history still needs the draft that it had.
        if (this.#isShown) {
          withStorage((storage) => storage.removeItem(this.#draftKey));
          this.#linkedTo(params);
          replaceParams(params);
        }
        this.#draftKey = draftKeyOf(params);
        this.edit(this.program);
      }
    });
  }

  /** Saves the level, and goes on with a copy. The browser's Back button returns to the original. */
  async branch() {
    await this.save();
    if (this.#isShown) history.pushState(null, "");
    [this.id, this.revision, this.#savedProject] = ["", 0, undefined];
  }

  /** @param {string} name */
  async rename(name) {
    this.#mustSave = true;
    await this.save();
    this.name = await call("levels/rename", { id: this.id, name });
    await this.save();
  }

  async #store() {
    const { id, revision, name, program, project } = this;
    if (!this.#mustSave && program === this.#saved) return;
    const changed = project === this.#savedProject ? undefined : withoutStages(project);
    const entry = await call("levels/save", { id, revision, name, program, project: changed });
    [this.id, this.revision, this.name, this.isOutdated] = [entry.id, entry.revision, entry.name, false];
    // A copy would otherwise have the project of a later revision, or none if the level was deleted.
    if (entry.id !== id && !changed)
      await call("levels/save", {
        id: entry.id,
        revision: entry.revision,
        name,
        program,
        project: withoutStages(project),
      });
    [this.#saved, this.#savedProject, this.#mustSave] = [program, project, project !== this.project];
  }

  /** @param {() => Promise<void>} work */
  #inTurn(work) {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  /** @param {string} program */
  async #params(program) {
    const code = program ? await pack(program) : "";
    return { name: this.name, level: this.id, revision: this.revision ? String(this.revision) : "", code };
  }

  /** @param {Params} params */
  #linkedTo(params) {
    [this.place, this.#draftKey] = [placeOf(params), draftKeyOf(params)];
  }

  get #isShown() {
    const { page, params } = currentRoute();
    return page === "build" && placeOf(params) === this.place;
  }
}

/**
 * @template T
 * @param {(storage: Storage) => T} use
 */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    // The browser forbids storage, or it is full. The server and the URL still get the program.
    return undefined;
  }
}
