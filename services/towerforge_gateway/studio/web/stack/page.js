/** Stack: the replicas, their restarts, and the render queue. */

import { useFetched } from "../hooks.js";
import { html } from "../html.js";
import { Await } from "../loading.js";
import { Badge, Stat } from "../widgets.js";

/** @typedef {{ name: string, state: string, address: string, restarts: number }} Replica */

export function Page() {
  const loaded = useFetched("stack", 1000);
  /** @param {{ replicas: Replica[], queue: { jobs: number, wait_seconds: number } | null }} stack */
  const content = ({ replicas, queue }) => html`
    <dl class="facts">
      <${Stat} label="Serving">${replicas.filter(({ state }) => state === "serving").length} of ${replicas.length}<//>
      <${Stat} label="Restarts">${replicas.reduce((sum, { restarts }) => sum + restarts, 0)}<//>
      <${Stat} label="Jobs in the queue">${queue?.jobs ?? "Unknown"}<//>
      <${Stat} label="Longest wait">${queue ? `${queue.wait_seconds.toFixed(1)} s` : "Unknown"}<//>
    </dl>
    <div class="card">
      <table>
        <caption class="visually-hidden">Replicas</caption>
        <thead><tr><th>Replica</th><th>State</th><th class="wide">Address</th><th class="number">Restarts</th></tr></thead>
        <tbody>
          ${replicas.map(
            ({ name, state, address, restarts }) => html`<tr key=${name}>
              <th scope="row">${name}</th>
              <td><${Badge} state=${state} /></td>
              <td class="wide">${address ? html`<code>${address}</code>` : html`<span class="muted">Private</span>`}</td>
              <td class="number">${restarts}</td>
            </tr>`,
          )}
        </tbody>
      </table>
    </div>`;
  return html`<div class="heading">
      <div><h1>Stack</h1><p class="muted">As the watchdog sees it. It restarts whatever hangs or ends.</p></div>
    </div>
    <${Await} loaded=${loaded.stale ? { ...loaded, data: undefined } : loaded} waiting="Asking the orchestrator…">${content}<//>`;
}
