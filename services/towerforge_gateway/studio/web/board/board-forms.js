/** The forms that resize a board and set its difficulty. */

import { useState } from "preact/hooks";
import { useAction } from "../hooks.js";
import { html, sentence } from "../html.js";

/** @param {{ size: number[], stretches: boolean, onResize: (size: number[]) => void }} props */
export function SizeForm({ size, stretches, onResize }) {
  const submit = (/** @type {any} */ event) => {
    event.preventDefault();
    onResize([event.target.columns.valueAsNumber, event.target.rows.valueAsNumber]);
  };
  return html`<form key=${String(size)} class="row" onSubmit=${submit}>
    ${["columns", "rows"].map(
      (name, axis) =>
        html`<label class="field">${sentence(name)}<input name=${name} type="number" min="6" max="64" required defaultValue=${size[axis]} /></label>`,
    )}
    <button>Resize</button>
    <p class="muted">${stretches ? "Everything stays where it is on the picture." : "Cells come and go at the right and the bottom."}</p>
  </form>`;
}

/**
 * @param {object} props
 * @param {number} [props.difficulty] Where the field starts.
 * @param {(difficulty: number) => Promise<{ difficulty: number, changes: string[] } | undefined>} props.onBalance
 */
export function DifficultyForm({ difficulty = 0.5, onBalance }) {
  const [action, [outcome, setOutcome], [first]] = [useAction(), useState(""), useState(difficulty)];
  const submit = (/** @type {any} */ event) => {
    event.preventDefault();
    action.run(async () => {
      const found = await onBalance(event.target.difficulty.valueAsNumber);
      const changes = found?.changes.join("; ") || "nothing had to change";
      setOutcome(found ? `${sentence(changes)}, which gave ${found.difficulty.toFixed(2)}.` : "");
    });
  };
  return html`<form class="row" onSubmit=${submit}>
    <label class="field">Difficulty<input name="difficulty" type="number" min="0" max="1" step="any" required defaultValue=${first} /></label>
    <button aria-disabled=${action.busy}>Set the difficulty${action.busy && html`<span class="spinner" />`}</button>
    <p class="muted" role="status">${outcome || "From 0 to 1. Bots play until the waves fit."}</p>
  </form>`;
}
