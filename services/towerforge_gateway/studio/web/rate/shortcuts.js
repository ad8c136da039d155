import { useWindowEvent } from "../hooks.js";

/**
 * Keys count unless they are held down, or typed into a field.
 * @param {Record<string, () => void>} actions By key, in lower case.
 */
export function useShortcuts(actions) {
  useWindowEvent("keydown", (event) => {
    const action = actions[event.key.toLowerCase()];
    const typed =
      event.target instanceof Element && event.target.matches("input:not([type=checkbox]), select, textarea");
    if (!action || typed || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!event.repeat) action();
  });
}
