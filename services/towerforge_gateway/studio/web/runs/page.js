/** Runs: the list, and one or two of them in detail. */

import { useFetched } from "../hooks.js";
import { html, percent } from "../html.js";
import { Await } from "../loading.js";
import { link } from "../router.js";
import { Badge, Empty } from "../widgets.js";
import { Detail } from "./detail.js";
import { StartForm } from "./start-form.js";

/**
 * @typedef {{ name: string, state: string, phase: string, progress: number, error: string, preset: string,
 *   held_out_levels: number }} Run
 */

/** @param {{ params: import("../router.js").Params }} props */
export function Page({ params }) {
  const loaded = useFetched("runs", 1000);
  const terms = useFetched("/v1/terms", 10_000);
  // The other presets that are built in need a request's difficulty or group.
  const names = Object.keys(terms.data?.presets ?? {}).filter((name) => !["design", "level"].includes(name));
  const presets = [["", "The service's own"], ...names.map((name) => [name])];

  /** @param {{ runs: Run[], configs: Record<string, string[]> }} data */
  const content = ({ runs: listed, configs }) => {
    const runs = listed.map((run) => (loaded.stale && run.state === "running" ? { ...run, state: "unknown" } : run));
    const [run, other] = [params.run, params.beside].map((name) => runs.find((each) => each.name === name));
    const onChange = loaded.again;
    const form = html`<${StartForm} runs=${runs} configs=${configs} presets=${presets} preset=${params.preset} onStarted=${onChange} />`;
    if (!runs.length)
      return html`<div class="first-run"><h1>No runs yet</h1><p class="muted">A run trains an agent from scratch. Start one, and watch it learn.</p>${form}</div>`;
    const missing =
      params.run && !loaded.busy
        ? html`<${Empty} title="There is no such run"><p>Choose one from the list.</p><//>`
        : null;
    return html`<div class="beside">
      <nav aria-label="Runs" class="run-list">
        <a class="button" href=${link("runs")} aria-current=${params.run ? undefined : "true"}>New run</a>
        <ul>
          ${runs.map(
            ({ name, state, progress }) =>
              html`<li key=${name}><a href=${link("runs", { run: name })} aria-current=${name === params.run ? "true" : undefined}>
                <span class="name">${name}</span>${state === "running" ? html`<span class="badge running">${percent(progress)}</span>` : html`<${Badge} state=${state} />`}
              </a></li>`,
          )}
        </ul>
      </nav>
      <div>
        ${
          run
            ? html`<${Detail} key=${run.name} run=${run} other=${other} runs=${runs} presets=${presets} params=${params} onChange=${onChange} />`
            : html`<h1 class=${params.run ? "visually-hidden" : ""}>New run</h1>${params.run ? missing : form}`
        }
      </div>
    </div>`;
  };
  return html`${!loaded.data && html`<h1 class="visually-hidden">Runs</h1>`}<${Await} loaded=${loaded} waiting="Asking the trainer…">${content}<//>`;
}
