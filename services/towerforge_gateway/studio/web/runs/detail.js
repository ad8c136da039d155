/** One run, perhaps beside another. */

import { call, query, runPath, send } from "../api.js";
import { download } from "../files.js";
import { useAction, useLoaded } from "../hooks.js";
import { counted, html, percent, sentence } from "../html.js";
import { Await, ErrorMessage } from "../loading.js";
import { link, replaceParams } from "../router.js";
import { Badge, SegmentedControl, Select, Spinner, Stat } from "../widgets.js";
import { Charts, rewardsOf, titleOf } from "./curves.js";
import { Episodes } from "./episodes.js";
import { Evaluations } from "./evaluations.js";

/** @import { Run } from "./page.js" */
/** @import { Curves } from "./curves.js" */

/** @type {Record<string, string>} */
const PHASES = { warm_start: "Warm start", rl: "Reinforcement learning", report: "Writing the report" };
const KINDS = { best: "Best", worst: "Worst", failed: "Failed" };

/** @param {Run | undefined} run */
function useCurves(run) {
  const load = async (/** @type {AbortSignal} */ signal) =>
    run ? call(`curves${query({ name: run.name })}`, undefined, signal) : null;
  return useLoaded(load, [run?.name], { every: run?.state === "running" ? 1500 : 0 });
}

/** @param {{ run: Run, other?: Run, runs: Run[], presets: string[][], params: import("../router.js").Params, onChange: () => void }} props */
export function Detail({ run, other, runs, presets, params, onChange }) {
  const [loaded, second, action] = [useCurves(run), useCurves(other), useAction()];
  const { name, state } = run;
  const act = (/** @type {string} */ path, /** @type {object} */ body) =>
    action.run(() => call(path, body).finally(onChange).finally(loaded.again));
  const report = () =>
    action.run(async () => download(await (await send(runPath(name, "files/report.html"))).blob(), `${name}.html`));
  const others = runs.filter((each) => each !== run).map((each) => [each.name]);
  const kind = Object.hasOwn(KINDS, params.episodes ?? "") ? String(params.episodes) : "best";

  /** @type {[Run, Curves | null][]} */
  const shown = [[run, loaded.data ?? null]];
  if (other && other !== run) shown.push([other, second.data ?? null]);
  const each = (/** @type {(run: Run, own: Curves | null) => unknown} */ part) =>
    html`<div class=${shown.length > 1 ? "pair" : ""}>
      ${shown.map(([one, own], index) => html`<div key=${one.name}>${shown.length > 1 && html`<p class="series series-${index}">${one.name}</p>`}${part(one, own)}</div>`)}
    </div>`;

  const content = () => {
    if (!shown.some(([, own]) => own?.measurements.length))
      return state === "running"
        ? html`<${Spinner}>Measuring the untrained agent…<//>`
        : state !== "unknown" && html`<p class="state">This run has taken no step.</p>`;
    return html`
      <h2>Curves</h2>
      <${Charts} shown=${shown} />
      <h2>Over time</h2>
      ${each((one, own) => {
        if (!own?.measurements.length) return html`<p class="card state">This run has not been measured.</p>`;
        const parameter = one === run ? "at" : "beside-at";
        return html`<${Evaluations} run=${one.name} measurements=${own.measurements} at=${params[parameter]} onChange=${(at) => replaceParams({ [parameter]: at })} />`;
      })}
      <div class="row spread section">
        <h2>Episodes</h2>
        <${SegmentedControl} label="Episodes" options=${KINDS} value=${kind} onChange=${(episodes) => replaceParams({ episodes })} />
      </div>
      ${each((one, own) => html`<${Episodes} run=${one} kept=${own?.has_samples ?? true} kind=${kind} />`)}`;
  };

  return html`
    <div class="heading">
      <div class="titled"><h1>${name}</h1><${Badge} state=${state} /></div>
      <div class="row">
        ${others.length > 0 && html`<${Select} label="Compare with" options=${[["", "No other run"], ...others]} value=${other?.name ?? ""} onChange=${(beside) => replaceParams({ beside })} />`}
        ${
          state === "running" &&
          loaded.data?.takes_preset &&
          html`<${Select} label="Reward preset" options=${presets} value=${run.preset} disabled=${action.busy}
            onChange=${(preset) => act("preset", { name, preset })} />`
        }
        ${state === "running" && html`<button type="button" aria-disabled=${action.busy} onClick=${() => act(runPath(name, "stop"), {})}>Stop</button>`}
        ${["stopped", "failed"].includes(state) && html`<button type="button" aria-disabled=${action.busy} onClick=${() => act("/v1/runs", { name })}>Resume</button>`}
        ${state === "finished" && html`<button type="button" onClick=${report}>Download the report</button>`}
        ${loaded.data?.episodes > 0 && loaded.data.has_samples && html`<a class="button primary" href=${link("rate", { run: name })}>Rate its episodes</a>`}
      </div>
    </div>
    <${ErrorMessage} error=${second.error} again=${second.again} />
    <${ErrorMessage} error=${action.error ?? (run.error && { message: run.error })} />
    ${
      state === "running" &&
      html`<label class="progress">${PHASES[run.phase] ?? sentence(run.phase)}, ${percent(run.progress)}<progress value=${run.progress} /></label>`
    }
    ${each((one, own) => html`<${Facts} run=${one} curves=${own} />`)}
    <${Await} loaded=${loaded} waiting="Loading the curves…">${content}<//>`;
}

/** @param {{ run: Run, curves: Curves | null }} props */
function Facts({ run, curves }) {
  const [latest, reward] = [curves?.measurements.at(-1), curves && rewardsOf(curves).at(-1)?.points.at(-1)];
  return html`
    ${
      run.held_out_levels > 0 &&
      html`<p class="muted run-setup">
        <span>Preset: <b>${run.preset || "the service's own"}</b></span>${" "}
        <span>Held-out set: <b>${counted(run.held_out_levels, "problem")}</b></span>
      </p>`
    }
    ${
      curves &&
      html`<dl class="facts">
        <${Stat} label=${titleOf(curves.headline)}>${latest ? percent(latest.held_out[curves.headline]) : "–"}<//>
        <${Stat} label="Latest reward">${reward?.[1].toFixed(3) ?? "–"}<//>
        <${Stat} label="Episodes">${curves.episodes.toLocaleString("en")}<//>
      </dl>`
    }`;
}
