/** Starts a run. */

import { useState } from "preact/hooks";
import { call } from "../api.js";
import { useAction } from "../hooks.js";
import { html } from "../html.js";
import { ErrorMessage } from "../loading.js";
import { link } from "../router.js";
import { Select } from "../widgets.js";

const CONFIGS = [
  ["", "Copy levels, with this stack's settings"],
  ["development", "Copy levels, for about a minute"],
  ["design", "Design levels, for about six minutes"],
];

/**
 * @param {{ runs: import("./page.js").Run[], configs: Record<string, string[]>, presets: string[][], preset?: string,
 *   onStarted: () => void }} props
 */
export function StartForm({ runs, configs, presets, preset: suggested = "", onStarted }) {
  const [[config, setConfig], [preset, setPreset], action] = [useState(""), useState(suggested), useAction()];
  const taken = runs.map(({ name }) => name);
  const [free] = useState(() =>
    [...taken, ""].map((_, index) => `run-${index + 1}`).find((name) => !taken.includes(name)),
  );
  const submit = (/** @type {any} */ event) => {
    event.preventDefault();
    const [name, own] = ["run", "settings"].map((field) => String(event.target.elements[field].value).trim());
    const lines = own.split("\n").filter((line) => line.trim());
    const settings = [
      ...(configs[config] ?? []),
      ...(preset && config !== "design" ? [`training.preset=${preset}`] : []),
      ...lines,
    ];
    action.run(async () => {
      if (taken.includes(name)) throw new Error("there already is a run of that name");
      await call("/v1/runs", { name, settings });
      onStarted();
      location.hash = link("runs", { run: name });
    });
  };
  return html`<form class="card start" onSubmit=${submit}>
    <label class="field">Name<input name="run" required maxlength="200" defaultValue=${free} autocomplete="off" /></label>
    <${Select} label="Recipe" options=${CONFIGS} value=${config} onChange=${setConfig} />
    <${Select} label="Reward preset" options=${presets} value=${preset} onChange=${setPreset} disabled=${config === "design"} />
    <label class="field">Further settings, one on each line
      <textarea name="settings" rows="3" spellcheck=${false} placeholder="training.rl.steps=100" />
    </label>
    <${ErrorMessage} error=${action.error} />
    <button class="primary" aria-disabled=${action.busy}>${action.busy ? "Starting…" : "Start the run"}</button>
  </form>`;
}
