/** Calibrates the reward, and shows what this or an earlier calibration found. */

import { call } from "../api.js";
import { useAction, useFetched } from "../hooks.js";
import { counted, html, percent } from "../html.js";
import { ErrorMessage } from "../loading.js";
import { currentRoute, link, replaceParams } from "../router.js";
import { Select } from "../widgets.js";

/**
 * @typedef {{ time: string, earlier_weights: Record<string, number>, preferences: number, agreement_before: number,
 *   agreement_after: number }} CalibrationRecord
 * @typedef {{ name: string, weights: Record<string, number>, calibration: CalibrationRecord | null }} SavedPreset
 */

/** @param {{ preset?: string }} props `preset` is the one to show, in place of the latest. */
export function Calibration({ preset }) {
  const [fitting, loaded] = [useAction(), useFetched("presets")];
  /** @type {SavedPreset[]} */
  const saved = loaded.data ?? [];
  const shown = saved.find(({ name }) => name === preset) ?? saved[0];
  const calibrate = () =>
    fitting.run(async () => {
      await call("calibrate", {});
      if (currentRoute().page === "rate") replaceParams({ preset: "" });
      loaded.again();
    });
  return html`<section class="card">
    <h2>Teach the reward</h2>
    <p class="muted">Fits the reward's weights to everyone's ratings, and saves them as a preset for training.</p>
    <button type="button" aria-disabled=${fitting.busy} onClick=${calibrate}>
      ${fitting.busy ? html`<span class="spinner" />Calibrating…` : "Calibrate"}
    </button>
    <${ErrorMessage} error=${fitting.error} />
    <${ErrorMessage} error=${loaded.error} again=${loaded.again} />
    ${saved.length > 1 && html`<${Select} label="Saved preset" options=${saved.map(({ name }) => [name])} value=${shown.name} onChange=${(name) => replaceParams({ preset: name })} />`}
    <div role="status">${shown && html`<${Result} ...${shown} />`}</div>
  </section>`;
}

/** @param {SavedPreset} props */
function Result({ name, weights, calibration }) {
  const row = (/** @type {string} */ title, /** @type {string[]} */ values) =>
    html`<tr><th scope="row">${title}</th>${values.map((value) => html`<td class="number">${value}</td>`)}</tr>`;
  const columns = calibration ? { Before: calibration.earlier_weights, After: weights } : { Value: weights };
  const weightsOf = (/** @type {string} */ term) => Object.values(columns).map((own) => (own[term] ?? 0).toFixed(2));
  const terms = Object.keys({ ...calibration?.earlier_weights, ...weights }).sort();
  const agreements = calibration ? [calibration.agreement_before, calibration.agreement_after] : [];
  const time =
    calibration && new Date(calibration.time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  return html`<table>
      <thead><tr><th>Weight</th>${Object.keys(columns).map((title) => html`<th class="number">${title}</th>`)}</tr></thead>
      <tbody>${terms.map((term) => row(term, weightsOf(term)))}</tbody>
      ${calibration && html`<tfoot>${row(`Agreement with ${counted(calibration.preferences, "held-out rating")}`, agreements.map(percent))}</tfoot>`}
    </table>
    ${!calibration && html`<p class="muted">This preset has no record of its agreement with ratings.</p>`}
    ${calibration && agreements[1] <= agreements[0] && html`<p class="caution">These weights agree no better than the old. More ratings may help.</p>`}
    <p>Saved as <code>${name}</code>${time && ` on ${time}`}. <a href=${link("runs", { preset: name })}>Start a run with it</a>, or choose it on the page of one that is running.</p>`;
}
