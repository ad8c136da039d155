/** What pages expect of a browser, in forms that last for one program and do not depend on real time. */

import { fail, say } from "./report.js";

export function furnish() {
  for (const name of ["localStorage", "sessionStorage"]) {
    Object.defineProperty(window, name, { value: memoryStorage(), configurable: true });
  }
  Object.defineProperty(document, "cookie", { value: "", writable: true });
  for (const name of ["alert", "confirm", "prompt", "print"]) {
    Object.assign(window, {
      [name](text = "") {
        const error = new Error(`${name}(${JSON.stringify(String(text))}) would wait for a person`);
        fail(error, "dialog");
        throw error;
      },
    });
  }
  for (const level of /** @type {const} */ (["debug", "log", "info", "warn", "error"])) {
    console[level] = (...values) => say(level, values);
  }
  // Content Security Policy has no say over WebRTC. The browser's own switches stand behind this.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection"]) Reflect.deleteProperty(window, name);
  // A browser would refuse for lack of a click, and few pages catch that.
  HTMLMediaElement.prototype.play = async () => {};
  Object.assign(window, { ResizeObserver: FirstSight, IntersectionObserver: FirstSight });
}

/** An observer that reports each element once, at once. The real ones report at real frames. */
class FirstSight {
  #callback;

  /** @param {(entries: object[], observer: FirstSight) => void} callback */
  constructor(callback) {
    this.#callback = callback;
  }

  /** @param {Element} target */
  observe(target) {
    setTimeout(() => {
      const contentRect = new DOMRectReadOnly(0, 0, target.clientWidth, target.clientHeight);
      const box = [{ inlineSize: contentRect.width, blockSize: contentRect.height }];
      const sizes = { contentBoxSize: box, borderBoxSize: box, devicePixelContentBoxSize: box };
      const sight = { boundingClientRect: target.getBoundingClientRect(), isIntersecting: true, intersectionRatio: 1 };
      this.#callback([{ target, contentRect, ...sizes, ...sight }], this);
    });
  }

  unobserve() {}

  disconnect() {}
}

function memoryStorage() {
  /** @type {Record<string, string>} */
  const items = Object.create({
    getItem: (/** @type {string} */ key) => (Object.hasOwn(items, key) ? items[key] : null),
    setItem: (/** @type {string} */ key, /** @type {unknown} */ value) => void Reflect.set(items, key, String(value)),
    removeItem: (/** @type {string} */ key) => void delete items[key],
    key: (/** @type {number} */ index) => Object.keys(items)[index] ?? null,
    clear() {
      for (const key of Object.keys(items)) delete items[key];
    },
    get length() {
      return Object.keys(items).length;
    },
  });
  return items;
}
