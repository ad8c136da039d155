/** A level's name as the page's heading, which can be changed. */

import { useEffect, useRef, useState } from "preact/hooks";
import { useAction } from "../hooks.js";
import { html } from "../html.js";
import { ErrorMessage } from "../loading.js";

/** `MAX_NAME` in level_store.py. */
const MAX_NAME = 100;

/** @param {{ name: string, onRename: (name: string) => Promise<void> }} props */
export function LevelName({ name, onRename }) {
  const [isOpen, setOpen] = useState(/** @type {boolean | undefined} */ (undefined));
  const [action, focused] = [useAction(), useRef(/** @type {any} */ (null))];
  useEffect(() => {
    if (isOpen !== undefined) focused.current.focus();
    if (isOpen) focused.current.select();
  }, [isOpen]);
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    action.run(() => onRename(focused.current.value).then(() => setOpen(false)));
  };
  if (!isOpen)
    return html`<h1>${name}</h1>
      <button ref=${focused} type="button" class="link" onClick=${() => setOpen(true)}>Rename</button>`;
  return html`<h1 class="visually-hidden">${name}</h1>
    <form class="row" onSubmit=${submit} onKeyDown=${({ key }) => key === "Escape" && setOpen(false)}>
      <input ref=${focused} aria-label="Name" defaultValue=${name} required pattern=".*\\S.*" maxlength=${MAX_NAME} />
      <button class="primary">Save the name</button>
      <button type="button" onClick=${() => setOpen(false)}>Cancel</button>
      <${ErrorMessage} error=${action.error} />
    </form>`;
}
