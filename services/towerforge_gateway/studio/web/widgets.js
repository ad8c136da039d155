/** Small components that several pages share. */

import { useRef } from "preact/hooks";
import { html, sentence } from "./html.js";

/** @import { ComponentChildren } from "preact" */

/** @param {{ children: ComponentChildren }} props */
export const Spinner = ({ children }) => html`<p class="state" role="status"><span class="spinner" />${children}</p>`;

/** @param {{ title: string, children: ComponentChildren }} props */
export const Empty = ({ title, children }) => html`<div class="state empty"><h2>${title}</h2>${children}</div>`;

/** @param {{ label: string, options: Record<string, string>, value: string, onChange: (value: string) => void }} props */
export const SegmentedControl = ({ label, options, value, onChange }) =>
  html`<div class="segments" role="group" aria-label=${label}>
    ${Object.entries(options).map(
      ([key, text]) =>
        html`<button type="button" aria-pressed=${key === value} onClick=${() => onChange(key)}>${text}</button>`,
    )}
  </div>`;

/** @param {{ label: string, options: string[][], value: string, onChange: (value: string) => void, disabled?: boolean }} props */
export const Select = ({ label, options, value, onChange, disabled }) =>
  html`<label class="field">${label}
    <select value=${value} disabled=${disabled} onChange=${(event) => onChange(event.target.value)}>
      ${options.map(([key, text]) => html`<option key=${key} value=${key}>${text ?? key}</option>`)}
      ${!options.some(([key]) => key === value) && html`<option value=${value}>${value}</option>`}
    </select>
  </label>`;

/** @param {{ accept: string, multiple?: boolean, onFile: (...files: File[]) => void, children: ComponentChildren }} props */
export function FileButton({ accept, multiple, onFile, children }) {
  const input = useRef(/** @type {HTMLInputElement | null} */ (null));
  const take = (/** @type {any} */ { target }) => {
    if (target.files[0]) onFile(...target.files);
    target.value = "";
  };
  return html`<button type="button" onClick=${() => input.current?.click()}>${children}</button>
    <input ref=${input} type="file" accept=${accept} multiple=${multiple} hidden onChange=${take} />`;
}

/** @param {{ state: string }} props */
export const Badge = ({ state }) => html`<span class="badge ${state}">${sentence(state)}</span>`;

/** @param {{ label: string, children: ComponentChildren }} props */
export const Stat = ({ label, children }) => html`<div><dt>${label}</dt><dd>${children}</dd></div>`;
