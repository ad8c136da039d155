/** The sandbox's own page. It gives each program a new frame without an origin, and trusts nothing that comes back. */

import { Easel } from "./easel.js";

/** @import { LevelData } from "towerforge/kit/kit.js" */
/** @import { Job, Look, Report } from "./types.js" */

const MAX_CONSOLE_LINES = 100;
const MAX_REPORT_CHARACTERS = 8 << 20;
const PIECE_BYTES = 3 << 20;

export class Host {
  #easel = new Easel();
  /** @type {HTMLIFrameElement | null} */
  #frame = null;
  /** @type {string[]} */
  #console = [];
  /** @type {(message: any) => void} */
  #receive = () => {};
  #bytes = new Uint8Array();

  constructor() {
    addEventListener("message", ({ source, data }) => {
      if (!source || source !== this.#frame?.contentWindow) return;
      if (typeof data?.console !== "string") this.#receive(data);
      else if (this.#console.length < MAX_CONSOLE_LINES) this.#console.push(data.console.slice(0, 1000));
    });
  }

  device() {
    this.#easel.state();
    return this.#easel.device();
  }

  /**
   * Runs a program. If the report asks for the window, the frame stays until `resume` or `close`.
   * @param {Job} job
   * @param {{ src?: string, srcdoc?: string }} document_
   */
  async run(job, document_) {
    this.#console = [];
    this.#removeFrame();
    const frame = document.createElement("iframe");
    frame.sandbox.add("allow-scripts");
    frame.style.cssText = `position: fixed; inset: 0; border: 0; width: ${job.look.width}px; height: ${job.look.height}px`;
    if (job.form !== "page") frame.style.visibility = "hidden";
    this.#frame = Object.assign(frame, { name: JSON.stringify(job) }, document_);
    document.body.append(frame);
    // A blank frame gets its realm, and so the runtime, only when something touches it.
    if (!frame.src && !frame.srcdoc) frame.contentWindow?.postMessage(null, "*");

    const message = await this.#nextMessage();
    if (message?.window && job.form === "page") return this.#reply({ statistics: message.statistics });
    this.#removeFrame();
    return this.#reply(message?.portable ? this.#easel.drawPortable(message.portable, job) : message);
  }

  /** Has a page whose window was taken make its other outputs. */
  async resume() {
    this.#frame?.contentWindow?.postMessage(null, "*");
    const message = await this.#nextMessage();
    this.#removeFrame();
    return this.#reply(message);
  }

  /** Ends the program, once the lines that it wrote have arrived. */
  async close() {
    await new Promise((resolve) => setTimeout(resolve));
    this.#removeFrame();
    return this.#reply({});
  }

  /**
   * @param {LevelData} level
   * @param {Look} look
   * @param {Job["kits"]} kits
   * @param {Record<string, string>} files
   */
  async drawLevel(level, look, kits, files) {
    this.#console = [];
    return this.#reply(await this.#easel.drawLevel(level, look, kits, files));
  }

  /** The next piece of the last reply's bytes, as base64. */
  piece() {
    const piece = this.#bytes.subarray(0, PIECE_BYTES);
    this.#bytes = this.#bytes.length > PIECE_BYTES ? this.#bytes.subarray(PIECE_BYTES) : new Uint8Array();
    return /** @type {any} */ (piece).toBase64();
  }

  #nextMessage() {
    return new Promise((resolve) => (this.#receive = resolve));
  }

  /** The program's unload handlers run here, and so in its own time. */
  #removeFrame() {
    this.#frame?.remove();
    this.#receive = () => {};
    this.#frame = null;
  }

  /** @param {Report} message */
  #reply(message) {
    const { parts, ...rest } = Object(message);
    rest.window = this.#frame !== null;
    const arrays = Array.isArray(parts) ? parts.filter((part) => part instanceof Uint8Array) : [];
    this.#bytes = new Uint8Array(arrays.reduce((sum, part) => sum + part.length, 0));
    let offset = 0;
    for (const part of arrays) {
      this.#bytes.set(part, offset);
      offset += part.length;
    }
    // Waiting for the graphics process here keeps one program's shaders out of the next one's time.
    const graphics = this.#easel.state();
    return {
      report: textOf(rest),
      console: this.#console,
      size: this.#bytes.length,
      piece: this.piece(),
      lost: graphics === "lost",
      worn: graphics === "worn" || history.length > 2,
    };
  }
}

/** @param {object} report */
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
