/** A level's backdrop in the studio. It is fetched once, and not with every preview of the program. */

import { useMemo, useRef } from "preact/hooks";
import { call } from "../api.js";
import { dataUrlOf, PICTURE_TYPES } from "../files.js";
import { useAction, useLoaded } from "../hooks.js";
import { html, sentence } from "../html.js";
import { ErrorMessage } from "../loading.js";
import { FileButton } from "../widgets.js";

/** @import { StageData } from "./projects.js" */

/**
 * The `stage` to draw has the backdrop among its files, or else names none. The earlier one stays until that is known.
 * @param {StageData | undefined} plain
 * @param {Record<string, string>} assets
 */
export function useBackdrop(plain, assets) {
  const name = plain?.level.backdrop;
  const load = async (/** @type {AbortSignal} */ signal) => (name ? call("backdrop", { name, assets }, signal) : null);
  const { data: file, error, busy } = useLoaded(load, [name, assets]);
  const stage = useRef(/** @type {StageData | undefined} */ (undefined));
  stage.current = useMemo(() => {
    if (!plain || !name) return plain;
    if (busy) return stage.current;
    return file
      ? { ...plain, files: { ...plain.files, [name]: file } }
      : { ...plain, level: { ...plain.level, backdrop: undefined } };
  }, [plain, file, Boolean(name) && busy]);
  return { name, stage: stage.current, isMissing: Boolean(name) && !busy && !file, error };
}

/**
 * Asks for the picture of a backdrop that the program names.
 * @param {{ name: string, error?: Error, onAssets: (assets: Record<string, string>) => Promise<void> }} props
 */
export function MissingBackdrop({ name, error, onAssets }) {
  const action = useAction();
  const take = (/** @type {File} */ file) =>
    action.run(async () => {
      const assets = { [name]: await dataUrlOf(file) };
      // Refuses a file that is no picture, before it is kept.
      await call("backdrop", { name, assets });
      await onAssets(assets);
    });
  const text =
    error?.message ?? `the studio does not have the backdrop “${name}”, so the level is shown and exported without it.`;
  return html`<div class="notice" role="status">
      <p>${sentence(text)}</p>
      <${FileButton} accept=${PICTURE_TYPES} onFile=${take}>Choose its picture<//>
    </div>
    <${ErrorMessage} error=${action.error} />`;
}
