import { useRef } from "preact/hooks";
import { useWindowEvent } from "../hooks.js";

const fieldOf = (/** @type {Event} */ { target }) =>
  target instanceof HTMLElement && target.matches("input:not([type=checkbox]), select, textarea") ? target : null;

/**
 * Keys count unless they are held down, or typed into a field.
 * @param {Record<string, () => void>} actions By key, in lower case.
 */
export function useShortcuts(actions) {
  useWindowEvent("keydown", (event) => {
    const action = actions[event.key.toLowerCase()];
    if (!action || fieldOf(event) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!event.repeat) action();
  });
}

/** A field that kept the focus would take the rating keys. It is left on Enter, on Escape, and after a choice. */
export function useFocusRelease() {
  // Keys that step through a closed list change it each time, and the user has not chosen yet.
  const stepping = useRef(false);
  useWindowEvent("pointerdown", () => (stepping.current = false));
  useWindowEvent("keydown", (event) => {
    const field = fieldOf(event);
    stepping.current = event.key !== " " && !event.altKey;
    if (!field || event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    field.blur();
  });
  useWindowEvent("change", ({ target }) => target instanceof HTMLSelectElement && !stepping.current && target.blur());
}
