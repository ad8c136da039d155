/** Hooks for loading data, running actions and listening to the window. */

import { useEffect, useRef, useState } from "preact/hooks";
import { call } from "./api.js";

/**
 * @template T
 * @typedef {{ data?: T, error?: Error, busy: boolean, stale?: boolean, again: () => void }} Loaded
 *   It is `stale` from a failed load to the next that succeeds.
 */

/**
 * Loads anew whenever one of `keys` changes. A stale response is never shown.
 * @template T
 * @param {(signal: AbortSignal) => Promise<T>} load
 * @param {unknown[]} keys
 * @param {{ every?: number, after?: number, keep?: boolean }} [options] Milliseconds between loads and before the
 *   first, and whether the earlier data stays until the new has come.
 * @returns {Loaded<T>}
 */
export function useLoaded(load, keys, { every = 0, after = 0, keep = false } = {}) {
  const [state, setState] = useState(/** @type {{ data?: T, error?: Error, keys?: unknown[] }} */ ({}));
  const [tries, setTries] = useState(0);
  useEffect(() => {
    const control = new AbortController();
    const attempt = async () => {
      const outcome = await load(control.signal).then(
        (data) => ({ data, error: undefined }),
        (error) => ({ error }),
      );
      if (control.signal.aborted) return;
      setState((old) => ({ ...((keep || same(old.keys, keys)) && old), ...outcome, keys: [...keys, tries] }));
      if (every) timer = setTimeout(attempt, every);
    };
    let timer = setTimeout(attempt, after);
    return () => {
      control.abort();
      clearTimeout(timer);
    };
  }, [...keys, tries, every]);
  const busy = !same(state.keys, [...keys, tries]);
  return {
    data: keep || same(state.keys, keys) ? state.data : undefined,
    error: busy ? undefined : state.error,
    busy,
    stale: Boolean(state.error),
    again: () => setTries((count) => count + 1),
  };
}

/**
 * Loads the JSON at one of the gateway's paths.
 * @param {string} path
 * @param {number} [every] Milliseconds between loads.
 */
export const useFetched = (path, every) => useLoaded((signal) => call(path, undefined, signal), [path], { every });

/** The state of an action that the user starts. While one is running, `run` does nothing. */
export function useAction() {
  const [state, setState] = useState(/** @type {{ busy: boolean, error?: Error }} */ ({ busy: false }));
  const running = useRef(false);
  /** @param {() => Promise<unknown>} work */
  const run = async (work) => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    const error = await work().then(
      () => undefined,
      (failure) => failure,
    );
    running.current = false;
    setState({ busy: false, error });
  };
  return { ...state, run };
}

/**
 * Listens to the window for as long as the component shows.
 * @template {keyof WindowEventMap} K
 * @param {K} type
 * @param {(event: WindowEventMap[K]) => void} listener
 */
export function useWindowEvent(type, listener) {
  const latest = useRef(listener);
  latest.current = listener;
  useEffect(() => {
    const control = new AbortController();
    addEventListener(type, (event) => latest.current(event), control);
    return () => control.abort();
  }, [type]);
}

/**
 * Takes the files that are dropped or pasted anywhere. Returns whether some are being dragged over the window.
 * @param {(...files: File[]) => void} take
 */
export function useDroppedFiles(take) {
  const [hovered, setHovered] = useState(false);
  useWindowEvent("paste", ({ clipboardData }) => clipboardData?.files[0] && take(...Array.from(clipboardData.files)));
  useWindowEvent("dragleave", ({ relatedTarget }) => relatedTarget || setHovered(false));
  useWindowEvent("dragover", (event) => {
    event.preventDefault();
    setHovered(true);
  });
  useWindowEvent("drop", (event) => {
    event.preventDefault();
    setHovered(false);
    if (event.dataTransfer?.files[0]) take(...Array.from(event.dataTransfer.files));
  });
  return hovered;
}

/**
 * @param {unknown[] | undefined} had
 * @param {unknown[]} wanted
 */
const same = (had, wanted) => had !== undefined && wanted.every((key, index) => Object.is(key, had[index]));
