/** Takes one program through its life, inside the frame that exists for it alone. */

import { skipBackdrops } from "towerforge/kit/backdrop.js";
import { keepKits, loadKit } from "towerforge/kit/kit.js";
import { Skin } from "towerforge/kit/skin.js";
import { addons } from "towerforge/kit/wardrobe.js";
import { Level, statementsOf } from "./level-recorder.js";
import { seedChance } from "./realm/chance.js";
import { clock, FRAMES_PER_SECOND, runFrame } from "./realm/clock.js";
import { importing, next, settle, turn } from "./realm/loading.js";
import { fail, failOnErrors, send } from "./realm/report.js";
import { readCanvas } from "./scene/canvas.js";
import { makeOutputs, wantsGeometry } from "./scene/outputs.js";
import { toPortable } from "./scene/portable.js";
import { Watch } from "./scene/watch.js";
import { Snippet } from "./snippet.js";
import * as three from "./three.js";

/** @import { Job, Look } from "./types.js" */
/** @import { Subject } from "./scene/outputs.js" */

/** How much longer the clock runs for a program that has nothing to show when its picture is due. */
const GRACE_SECONDS = 5;

/**
 * @param {Job} job
 * @param {Record<string, unknown>} bridge What the code that Python puts around the program can reach.
 */
export function runProgram(job, bridge) {
  failOnErrors();
  Object.assign(bridge, { kit: { Level, Skin, loadKit }, importing });
  keepKits(job.kits);
  if (!job.look.backdrop) skipBackdrops();
  Object.assign(addons, { gltf: importing(addons.gltf) });
  const THREE = { ...three };
  Object.assign(window, { THREE });
  if (job.commonjs)
    Object.assign(window, { require: (/** @type {string} */ name) => (name === "three" ? THREE : missing(name)) });
  const watch = new Watch(job.max_triangles, () => clock.step, fail);
  watch.everyRenderer();
  const run = { level: runLevel, snippet: runSnippet, page: runPage }[job.form];
  Promise.resolve(location.href === "about:blank" || next(window, "load"))
    .then(turn)
    .then(() => run(job, watch, bridge))
    .catch(fail);
}

/** @param {string} name */
function missing(name) {
  const error = new Error(`require("${name}") cannot be met; addons are imported as modules`);
  fail(error, "unsupported");
  throw error;
}

/** @typedef {(job: Job, watch: Watch, bridge: Record<string, unknown>) => Promise<void>} Runner */

/** @type {Runner} */
async function runLevel(job, _, bridge) {
  Object.assign(window, { Level });
  const calls = statementsOf(await evaluate(job, bridge, () => {}));
  if (!calls) return fail(new Error("the program makes no level: it needs `new Level(...)`"), "empty");
  send({ calls });
}

/** @type {Runner} */
async function runSnippet(job, watch, bridge) {
  const { look } = job;
  const snippet = new Snippet(look);
  const result = await evaluate(job, bridge, (...locals) => snippet.useLocals(...locals), snippet);
  const { scene, camera, framed } = snippet.view(result, watch.main());
  if (!camera) return fail(new Error("the program adds nothing to `scene`"), "empty");

  const untouched = job.portable && !watch.renderers && !look.cameras.length && !look.outputs.length;
  const portable = untouched && toPortable(scene, camera);
  if (portable) return send({ portable });

  const drawnItself = !framed && watch.main()?.renderer;
  const subject = { scene, camera, framed, renderer: drawnItself || snippet.renderer };
  if (!drawnItself) {
    clock.step++;
    subject.renderer.render(scene, camera);
  }
  await finish(subject, look, watch, false);
}

/** @type {Runner} */
async function runPage({ look }, watch) {
  await runClock(look, () => watch.main() !== null);
  const subject = watch.main();
  if (!subject) return fail(new Error("the page never calls `renderer.render`"), "empty");
  for (const animation of document.getAnimations()) {
    animation.pause();
    animation.currentTime = clock.now;
  }
  const fits = fitsWindow(subject.renderer.domElement, look);
  await finish(
    subject,
    look,
    watch,
    look.capture === "auto" ? fits && !wantsGeometry(look) : look.capture === "window",
  );
}

/**
 * Whether a canvas is no larger than the window, and at least half of it is inside.
 * @param {HTMLCanvasElement} canvas
 * @param {Look} look
 */
function fitsWindow(canvas, look) {
  if (!canvas.isConnected) return false;
  const { left, top, right, bottom, width, height } = canvas.getBoundingClientRect();
  const across = Math.max(0, Math.min(right, look.width) - Math.max(left, 0));
  const down = Math.max(0, Math.min(bottom, look.height) - Math.max(top, 0));
  return width <= look.width + 1 && height <= look.height + 1 && across * down > (width * height) / 2;
}

/**
 * Runs a level or a snippet, and the clock with it. Returns what it exports or returns.
 * @param {Job} job
 * @param {Record<string, unknown>} bridge
 * @param {(variables: () => unknown[], unused: () => unknown) => void} locals
 * @param {Snippet} [snippet]
 */
async function evaluate(job, bridge, locals, snippet) {
  /** @type {Promise<unknown>} */
  const exported = new Promise((resolve) => {
    const namespace = () => importing((url) => import(url))(job.sources[0]);
    Object.assign(bridge, {
      locals,
      start: (/** @type {() => unknown} */ body) => resolve(body.call(window)),
      evaluated: () => resolve(namespace().then((/** @type {any} */ module) => module.default ?? module.level)),
    });
  });
  /** @type {{ value: unknown }[]} */
  const ended = [];
  exported.then(async (value) => ended.push({ value: snippet ? await snippet.call(value) : value })).catch(fail);

  const script = document.createElement("script");
  Object.assign(script, job.script === null ? { type: "module", src: job.sources[0] } : { text: job.script });
  seedChance(job.look.seed);
  document.head.append(script);
  if (script.src) await next(script, "load");
  // The real ones have passed.
  document.dispatchEvent(new Event("DOMContentLoaded", { bubbles: true }));
  dispatchEvent(new Event("load"));
  await runClock(job.look, () => ended.some(({ value }) => snippet?.hasContent(value) ?? true));
  if (!ended.length) fail(new Error("the program awaits something that never comes"), "timeout");
  return ended[0]?.value;
}

/**
 * @param {Look} look
 * @param {() => boolean} ready
 */
async function runClock({ time }, ready) {
  const due = Math.round(time * FRAMES_PER_SECOND);
  await settle();
  for (let frame = 0; frame <= due + GRACE_SECONDS * FRAMES_PER_SECOND; frame++) {
    await runFrame(frame, settle);
    if (frame >= due && (ready() || clock.idle)) break;
  }
  // The browser reports a rejected promise a task after the one in which it was rejected.
  await turn();
}

/**
 * @param {Subject} subject
 * @param {Look} look
 * @param {Watch} watch
 * @param {boolean} wholeWindow
 */
async function finish(subject, look, watch, wholeWindow) {
  const statistics = watch.statistics(subject.scene);
  const alive = () => {
    const lost = subject.renderer.getContext().isContextLost();
    if (lost) fail(watch.loss ?? new Error("the WebGL context was lost"), "context_lost");
    return !lost;
  };
  if (!alive()) return;
  const first = wholeWindow ? null : readCanvas(subject.renderer, look);
  if (wholeWindow) {
    const more = look.cameras.length || look.outputs.length;
    send({ window: true, statistics });
    if (!more) return;
    // Further outputs draw over the canvas, so they wait until the host says that the window is taken.
    await new Promise((resolve) => addEventListener("message", ({ source }) => source === top && resolve(null)));
  }
  const outputs = await makeOutputs(subject, look, first, () => clock.step++);
  if (alive()) send({ ...outputs, statistics });
}
