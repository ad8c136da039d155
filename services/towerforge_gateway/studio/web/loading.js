/** Shows that data is loading, or why something failed. Several failures with one cause get one message. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { html, sentence } from "./html.js";
import { Spinner } from "./widgets.js";

/** @typedef {{ message: string, element: Element, again: () => void, hide: () => void, hiddenBy?: Entry }} Entry */

/** @type {Set<Entry>} */
const entries = new Set();

/** @param {{ error?: { message: string }, again?: () => void }} props */
export const ErrorMessage = ({ error, again }) =>
  error && html`<${Banner} key=${error.message} message=${error.message} again=${again} />`;

/**
 * Shows a spinner, then the data. Loaded data stays in view beside a later error.
 * @template T
 * @param {{ loaded: import("./hooks.js").Loaded<T>, waiting: string,
 *   children: (data: T) => import("preact").ComponentChildren }} props
 */
export const Await = ({ loaded: { data, error, again }, waiting, children }) => [
  html`<${ErrorMessage} error=${error} again=${again} />`,
  data !== undefined ? children(data) : !error && html`<${Spinner}>${waiting}<//>`,
];

/**
 * It is hidden if one above it says the same, and tries again when that one goes.
 * @param {{ message: string, again?: () => void }} props
 */
function Banner({ message, again }) {
  const [element, latest, [hidden, setHidden]] = [useRef(/** @type {any} */ (null)), useRef(again), useState(false)];
  latest.current = again;
  useLayoutEffect(() => {
    /** @type {Entry} */
    const own = { message, element: element.current, again: () => latest.current?.(), hide: () => setHidden(true) };
    for (const other of entries) {
      if (other.hiddenBy || own.hiddenBy) continue;
      const isAbove = own.element.compareDocumentPosition(other.element) & Node.DOCUMENT_POSITION_FOLLOWING;
      const [upper, lower] = isAbove ? [own, other] : [other, own];
      if (!upper.message.endsWith(lower.message)) continue;
      for (const each of [own, ...entries]) if (each === lower || each.hiddenBy === lower) each.hiddenBy = upper;
      lower.hide();
    }
    entries.add(own);
    return () => {
      entries.delete(own);
      for (const other of entries) if (other.hiddenBy === own) other.again();
    };
  }, []);
  return (
    !hidden &&
    html`<div ref=${element} class="problem" role="alert">
      <p>${sentence(message)}</p>
      ${again && html`<button type="button" onClick=${again}>Try again</button>`}
    </div>`
  );
}
