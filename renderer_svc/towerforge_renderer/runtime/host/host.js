/** The sandbox's top page. It runs each program in a new iframe without an origin, and builds the result. */

import { nextWindow } from "../page/layout.js";
import { outputBuffers, sizeIn } from "./images.js";
import { filesOf } from "./picture-files.js";
import { ProgramFrame } from "./program-frame.js";
import { WarmRenderer } from "./warm-renderer.js";

/** @import { LevelData } from "towerforge/kit/kit.js" */
/** @import { DrawResult, Job, RenderSpec, PictureUse, Report } from "../types.js" */

const MAX_REPORT_CHARACTERS = 8 << 20;
const CHUNK_BYTES = 3 << 20;

export class Host {
  #warmRenderer = new WarmRenderer();
  /** @type {ProgramFrame | null} */
  #frame = null;
  /**
   * Set while Python takes a screenshot.
   * @type {Report | null}
   */
  #paused = null;
  #bytes = new Uint8Array();

  ping() {
    this.#warmRenderer.ping();
  }

  /**
   * Runs a program. If the reply asks for the window, the frame stays until `resume` or `close`. If it has a `wrong_shape`,
   * the program is to be run again with that among its `layouts`. If it says `covered`, `skipLoadingScreen` comes next.
   * @param {Job} job
   * @param {{ src?: string, srcdoc?: string }} document_
   */
  async run(job, document_) {
    const { spec } = job;
    const size = isLaidOut(job) ? nextWindow(spec, job.layouts) : spec;
    this.#frame?.remove();
    if (!size) return this.#reply(null);
    this.#frame = new ProgramFrame(job, document_, size, showsWindow(job));
    return this.#awaitReport(this.#frame);
  }

  /** Runs a page past its loading screen. If the reply has `until`, it is to be run again with that. */
  async skipLoadingScreen() {
    if (!this.#frame) throw new Error("no page is waiting");
    this.#frame.signal();
    return this.#awaitReport(this.#frame);
  }

  /** @param {ProgramFrame} frame */
  async #awaitReport(frame) {
    const { job, size } = frame;
    const { spec } = job;
    const report = await frame.nextReport();
    if (report.covered && showsWindow(job)) return this.#reply({ covered: true });
    if (report.window && showsWindow(job)) {
      this.#paused = report;
      return this.#reply({ window: true });
    }
    frame.remove();
    if (job.form === "level") return this.#reply({ error: report.error, calls: report.calls });
    if (report.until !== undefined) return this.#reply({ until: report.until });
    const canvas = isLaidOut(job) && sizeIn(report.wrong_shape);
    if (canvas) return this.#reply({ wrong_shape: { window: size, canvas } });
    const isSerialized = job.form === "snippet" && report.serialized;
    const drawn = isSerialized ? await this.#warmRenderer.drawSerialized(report, job) : { ...frame, report };
    return this.#result(drawn, spec, frame.pictures);
  }

  /** Collects a page's other outputs after Python has taken its screenshot. */
  async resume() {
    const [frame, paused] = [this.#frame, this.#paused];
    if (!frame || !paused) throw new Error("no page is waiting");
    const { spec } = frame.job;
    const more = spec.cameras.length || spec.outputs.length;
    if (more) frame.signal();
    const report = await (more ? frame.nextReport() : linesArrived().then(() => paused));
    frame.remove();
    return this.#result({ ...frame, report }, spec, frame.pictures, true);
  }

  /** Ends the program, once the lines that it wrote have arrived. */
  async close() {
    await linesArrived();
    this.#frame?.remove();
    return this.#reply({});
  }

  /**
   * @param {LevelData} level
   * @param {RenderSpec} spec
   * @param {Job["kits"]} kits
   * @param {Record<string, string>} files
   */
  async drawLevel(level, spec, kits, files) {
    this.#frame = null;
    return this.#result(await this.#warmRenderer.drawLevel(level, spec, kits, files), spec);
  }

  /**
   * @param {string} glb In base64.
   * @param {RenderSpec} spec
   * @param {number} maxTriangles
   */
  async drawModel(glb, spec, maxTriangles) {
    this.#frame = null;
    const bytes = /** @type {any} */ (Uint8Array).fromBase64(glb);
    return this.#result(await this.#warmRenderer.drawModel(bytes, spec, maxTriangles), spec);
  }

  /** The next chunk of the last reply's bytes, as base64. */
  nextChunk() {
    const chunk = this.#bytes.subarray(0, CHUNK_BYTES);
    this.#bytes = this.#bytes.length > CHUNK_BYTES ? this.#bytes.subarray(CHUNK_BYTES) : new Uint8Array();
    return /** @type {any} */ (chunk).toBase64();
  }

  /**
   * @param {DrawResult} drawn
   * @param {RenderSpec} spec
   * @param {PictureUse[]} uses
   */
  async #result({ report, counts, ...images }, spec, uses = [], windowTaken = false) {
    const { error, calls, cameras, objects } = report;
    if (error) return this.#reply({ error, calls });
    const parts = counts && (await outputBuffers(images, report, spec, windowTaken));
    if (!parts) return this.#reply(null);
    const files = await filesOf(uses);
    const pictures = files.map(({ pixels, bytes }) => ({ pixels, size: bytes.length }));
    const statistics = { ...counts, objects: report.count };
    return this.#reply({ statistics, cameras, objects, pictures }, [...files.map(({ bytes }) => bytes), ...parts]);
  }

  /**
   * @param {object | null} report Null if the frame sent what the runtime would not.
   * @param {Uint8Array[]} parts
   */
  #reply(report, parts = []) {
    this.#bytes = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
    let offset = 0;
    for (const part of parts) {
      this.#bytes.set(part, offset);
      offset += part.length;
    }
    if (parts.length) this.#frame?.dropImages();
    // Waiting for the graphics process here keeps one program's shaders out of the next one's time.
    const graphics = this.#warmRenderer.state();
    return {
      report: textOf(report),
      console: this.#frame?.console ?? [],
      size: this.#bytes.length,
      chunk: this.nextChunk(),
      lost: graphics === "lost",
      restart: graphics === "restart" || history.length > 2,
    };
  }
}

/** @param {Job} job */
function showsWindow({ form, spec }) {
  return form === "page" && (spec.capture === "auto" || spec.capture === "window");
}

/** @param {Job} job */
function isLaidOut({ form, spec }) {
  return form === "page" && spec.capture === "scene";
}

function linesArrived() {
  return new Promise((resolve) => setTimeout(resolve));
}

/** @param {object | null} report */
function textOf(report) {
  try {
    const text = JSON.stringify(report);
    if (text.length <= MAX_REPORT_CHARACTERS) return text;
    return JSON.stringify({ error: { kind: "limit", message: "the program has too many objects to list", line: 0 } });
  } catch {
    // It has a cycle, so the program forged it. Python refuses it like any other malformed report.
    return "null";
  }
}
