/**
 * A `Worker` that runs in the program's own realm. A real one would escape the virtual clock and the isolation.
 * Its messages take no time, and arrive in order with whatever else is loading.
 */

import { clock, FRAMES_PER_SECOND } from "./clock.js";
import { inOrder } from "./loading.js";
import { abort, fail } from "./report.js";
import { WorkerScope } from "./worker-scope.js";

/** Past this many replies to replies, each takes a frame, so that an endless exchange cannot hold time still. */
const MAX_INSTANT_REPLIES = 256;
const IMPORTS_OR_EXPORTS = /^\s*(import\s*[\w{*"']|export\b)|\bimport\.meta\b/m;

let latest = { step: NaN, depth: 0 };

export function installWorkers() {
  Object.assign(window, {
    Worker,
    SharedWorker: class {
      constructor() {
        abort("a SharedWorker is not supported; use a Worker", "unsupported");
      }
    },
  });
}

class Worker extends EventTarget {
  #scope;
  #toWorker;
  #terminated = false;

  /**
   * @param {string | URL} address
   * @param {WorkerOptions} [options]
   */
  constructor(address, { type, name = "" } = {}) {
    super();
    const url = new URL(address, document.baseURI);
    const toPage = sender((event) => this.#terminated || this.dispatchEvent(event));
    const scope = new WorkerScope(url, name, toPage, (error) => this.#report(error));
    this.#scope = scope;
    this.#toWorker = sender((event) => scope.dispatch(event));
    for (const kind of ["message", "messageerror", "error"]) {
      Reflect.set(this, `on${kind}`, null);
      this.addEventListener(kind, (event) => Object(this)[`on${kind}`]?.call(this, event));
    }

    // It is read at once, since the program may revoke a blob's URL next.
    const code = scope.read(url);
    if (type === "module" && IMPORTS_OR_EXPORTS.test(code ?? "")) {
      abort("a worker that is a module with imports or exports is not supported; use importScripts", "unsupported");
    }
    later(() => (code === null ? this.dispatchEvent(new Event("error")) : scope.start(code)));
  }

  /**
   * @param {unknown} message
   * @param {Transferable[] | StructuredSerializeOptions} [options]
   */
  postMessage(message, options) {
    this.#toWorker(message, options);
  }

  terminate() {
    this.#terminated = true;
    this.#scope.close();
  }

  /** @param {unknown} error */
  #report(error) {
    const event = new ErrorEvent("error", { message: `Uncaught ${error}`, cancelable: true });
    later(() => this.dispatchEvent(event) && fail(error));
  }
}

/**
 * Makes the `postMessage` of one side.
 * @param {(event: MessageEvent) => void} deliver
 * @returns {(message: unknown, options?: Transferable[] | StructuredSerializeOptions) => void}
 */
function sender(deliver) {
  /** @type {MessageEvent[]} */
  const waiting = [];
  return (message, options) => {
    const transfer = Array.isArray(options) ? options : (options?.transfer ?? []);
    const ports = transfer.filter((item) => item instanceof MessagePort);
    waiting.push(new MessageEvent("message", structuredClone({ data: message, ports }, { transfer })));
    later(() => deliver(/** @type {MessageEvent} */ (waiting.shift())));
  };
}

/** @param {() => void} task */
function later(task) {
  const depth = latest.step === clock.step ? latest.depth + 1 : 0;
  const run = () => {
    latest = { step: clock.step, depth };
    task();
  };
  // The host has no virtual clock, and runs only the decoders of models.
  if (window === top) queueMicrotask(task);
  else if (depth > MAX_INSTANT_REPLIES) setTimeout(run, 1000 / FRAMES_PER_SECOND);
  else inOrder(Promise.resolve()).then(run);
}
