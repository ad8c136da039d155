/** What a program's frame reports. A program can change it, so it holds no image and no count of draws. */

import { LimitError } from "../limit-error.js";
import { post } from "../trusted/channel.js";
import { job } from "../trusted/job.js";

/** @import { Failure, Report } from "../types.js" */

const MAX_LINES = 100;
const MAX_CHARACTERS = 1000;
let lines = 0;

/**
 * What else to report if a certain error is never caught.
 * @type {WeakMap<object, Report>}
 */
export const errorDetails = new WeakMap();

/**
 * A document goes on without a module that cannot be loaded, and may not need it.
 * @type {{ module: Error | null }}
 */
export const unloaded = { module: null };

/** @param {Report} report */
export function send(report) {
  post({ report }, (report.serialized ?? report.glb)?.buffer);
}

/**
 * Sends a console line at once, so that it is not lost if the program has to be stopped.
 * @param {string} level
 * @param {unknown[]} values
 */
export function logLine(level, values) {
  if (++lines > MAX_LINES) return;
  const text = values.map(describe).join(" ");
  post({ line: (level === "log" ? text : `${level}: ${text}`).slice(0, MAX_CHARACTERS) });
}

/**
 * Ends the program. The host uses only the first report.
 * @param {unknown} error
 * @param {string} [kind] Given only for errors of ours, whose message needs no name before it.
 * @param {Partial<Failure>} [details] Its `line` counts only if the error's stack has none.
 */
export function fail(error, kind, details = {}) {
  if (error instanceof LimitError) kind = "limit";
  const message = (kind && error instanceof Error ? error.message : describe(error)).slice(0, MAX_CHARACTERS);
  const line = lineOf(error) || details.line || 0;
  const inferred = /allocation failed|Invalid string length|out of memory/i.test(message) ? "memory" : "runtime";
  send({ ...errorDetails.get(Object(error)), error: { kind: kind ?? inferred, message, ...details, line } });
}

/**
 * Ends the program, and throws so that its current call does not go on.
 * @param {string} message
 * @param {string} kind
 */
export function abort(message, kind) {
  const error = new Error(message);
  fail(error, kind);
  throw error;
}

/**
 * The line of the innermost call that is in the user's source, or 0.
 * @param {unknown} error
 */
export function lineOf(error) {
  for (const [, url, line] of String(Object(error).stack).matchAll(/(http:[^\s()]+):(\d+):\d+/g)) {
    if (job?.sources.includes(url)) return Number(line);
  }
  return 0;
}

/** From now on, an error that nothing catches ends the program. */
export function failOnErrors() {
  Object.assign(Error, { stackTraceLimit: 50 });
  addEventListener("unhandledrejection", (event) => fail(event.reason));
  addEventListener("beforeunload", () => fail(new Error("the program leaves its page"), "unsupported"));
  addEventListener("securitypolicyviolation", (event) => logLine("warn", [`blocked: ${event.blockedURI}`]));
  addEventListener("error", onError, { capture: true });
}

/** @param {Event} event */
function onError(event) {
  if (event instanceof ErrorEvent) {
    const { error, message, filename, lineno } = event;
    const ours = ["", "about:blank", "about:srcdoc", ...(job?.sources ?? [])].includes(filename);
    // An error in parsing has no calls on its stack, unlike one that JSON.parse throws.
    const unparsed = error instanceof SyntaxError && !/\n\s+at .*http:/.test(String(error.stack));
    const quote = /module specifier "(.+?)"/.exec(message)?.[1];
    const kind = quote ? { kind: "unsupported", quote } : unparsed ? { kind: "syntax" } : {};
    fail(error ?? message, undefined, { line: ours && !quote ? lineno : 0, ...kind });
  } else if (event.target instanceof HTMLScriptElement && event.target.type === "module") {
    unloaded.module = new Error("a module cannot be loaded");
    if (job?.globals) fail(unloaded.module, "unsupported");
  }
}

/** @param {unknown} value */
function describe(value) {
  try {
    if (value instanceof Event) return `${value.type} event from ${Object(value.target).src ?? value.target}`;
    const plain = Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value ?? 0));
    if (plain) return JSON.stringify(value, (_, item) => (Array.isArray(item) ? item.slice(0, 50) : item));
    return String(value).replace("[object Object]", `[object ${Object(value).constructor.name}]`);
  } catch {
    // It has a cycle, or a getter that throws.
    return "[object]";
  }
}
