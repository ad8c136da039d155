/** The same held-out problems at each time that the run was measured. */

import { runPath, send } from "../api.js";
import { dataUrlOf } from "../files.js";
import { useLoaded } from "../hooks.js";
import { html } from "../html.js";
import { Await } from "../loading.js";

/** @param {{ run: string, measurements: import("./curves.js").Measurement[], at?: string, onChange: (at: string) => void }} props */
export function Evaluations({ run, measurements, at, onChange }) {
  const last = measurements.length - 1;
  const index = at && measurements[Number(at)] ? Number(at) : last;
  const { grid, title } = measurements[index] ?? {};
  const load = async (/** @type {AbortSignal} */ signal) =>
    dataUrlOf(await (await send(runPath(run, `files/${grid}`), undefined, signal)).blob());
  const loaded = useLoaded(load, [run, grid], { keep: true });
  // At the end, it follows the run.
  const slide = (/** @type {any} */ { target }) => onChange(Number(target.value) < last ? target.value : "");
  return html`<div class="card grids">
    <${Await} loaded=${loaded} waiting="Loading the picture…">
      ${(picture) => html`<img src=${picture} alt=${`${title}: the agent's work on unseen problems`} />`}
    <//>
    <label class="slider"><span>${title}</span>
      <input type="range" min="0" max=${last} value=${index} disabled=${last < 1} aria-valuetext=${title} onInput=${slide} />
    </label>
  </div>`;
}
