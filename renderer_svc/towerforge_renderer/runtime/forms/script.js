/** Runs a level or a snippet. */

import { bridge } from "../realm/bridge.js";
import { clock } from "../realm/clock.js";
import { nextEvent, trackImport } from "../realm/loading.js";
import { fail, send } from "../realm/report.js";
import { serializeScene } from "../scene/serialization.js";
import { capture } from "./capture.js";
import { runClock } from "./frame-loop.js";
import { Level, statementsOf } from "./level-recorder.js";
import { Snippet } from "./snippet.js";

/** @import { Job } from "../types.js" */
/** @import { Runner } from "./launch.js" */

/** @type {Runner} */
export async function runLevel(job) {
  Object.assign(window, { Level });
  const calls = statementsOf(await evaluate(job));
  if (!calls) return fail(new Error("the program makes no level: it needs `new Level(...)`"), "empty");
  send({ calls });
}

/** @type {Runner} */
export async function runSnippet(job, observer) {
  const { spec } = job;
  const snippet = new Snippet(spec);
  snippet.install();
  const result = await evaluate(job, snippet);
  const { scene, camera, framed } = snippet.view(result, observer.main());
  if (!camera) return fail(new Error("the program adds nothing to `scene`"), "empty");

  const needsNames = spec.outputs.includes("ids") || spec.outputs.includes("glb");
  const serialized = job.serializable && !observer.renderers && !needsNames && serializeScene(scene, camera);
  if (serialized) return send({ serialized, framed });

  const drawnItself = !framed && observer.main()?.renderer;
  const renderer = drawnItself || snippet.renderer;
  if (!drawnItself) {
    clock.step++;
    renderer.render(scene, camera);
  }
  await capture({ scene, camera, framed, renderer }, spec, observer, false);
}

/**
 * Runs a level or a snippet, and the clock with it. Returns what it exports or returns.
 * @param {Job} job
 * @param {Snippet} [snippet]
 */
async function evaluate(job, snippet) {
  /** @type {Promise<unknown>} */
  const exported = new Promise((resolve) => {
    const namespace = () => trackImport((url) => import(url))(job.sources[0]);
    Object.assign(bridge, {
      locals: snippet?.useLocals.bind(snippet) ?? (() => {}),
      start: (/** @type {() => unknown} */ body) => resolve(body.call(window)),
      evaluated: () => resolve(namespace().then((/** @type {any} */ module) => module.default ?? module.level)),
    });
  });
  /** @type {{ value: unknown }[]} */
  const ended = [];
  exported.then(async (value) => ended.push({ value: snippet ? await snippet.call(value) : value })).catch(fail);

  const script = document.createElement("script");
  Object.assign(script, job.script === null ? { type: "module", src: job.sources[0] } : { text: job.script });
  document.head.append(script);
  if (script.src) await nextEvent(script, "load");
  // The real events fired before the script was added.
  document.dispatchEvent(new Event("DOMContentLoaded", { bubbles: true }));
  dispatchEvent(new Event("load"));
  await runClock(job.spec, () => ended.some(({ value }) => snippet?.hasContent(value) ?? true));
  if (!ended.length) fail(new Error("the program awaits something that never comes"), "timeout");
  return ended[0]?.value;
}
