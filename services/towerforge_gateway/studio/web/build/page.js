/** Build: from a picture or a sketch to a level on the workspace. */

import { useState } from "preact/hooks";
import { useLoaded } from "../hooks.js";
import { html } from "../html.js";
import { Await } from "../loading.js";
import { Autosave, placeOf } from "./autosave.js";
import { RejectedPicture } from "./picture.js";
import { Start } from "./start.js";

/** @import { Params } from "../router.js" */

/** @param {{ params: Params }} props */
export function Page({ params }) {
  return params.code || params.level ? html`<${Opened} params=${params} />` : html`<${Start} params=${params} />`;
}

/** @param {{ params: Params }} props */
function Opened({ params }) {
  // The workspace writes to the address too, so only a change from elsewhere opens the level anew.
  const place = placeOf(params);
  const [opened] = useState(() => ({
    count: 0,
    seen: place,
    level: Autosave.of(params),
    isRejected: /** @type {boolean | undefined} */ (undefined),
  }));
  if (place !== opened.seen && place !== opened.level.place)
    Object.assign(opened, { count: opened.count + 1, level: Autosave.of(params), isRejected: undefined });
  opened.seen = place;
  const { count, level } = opened;
  const loaded = useLoaded(() => Promise.all([import("./workspace.js"), level.load()]), [count]);
  // Decided once, since the workspace must stay when its program is emptied.
  if (loaded.data) opened.isRejected ??= !level.program && Boolean(level.project.request?.picture);
  if (loaded.data && params.code) opened.isRejected = false;
  return html`<${Await} loaded=${loaded} waiting="Opening the level…">
    ${([{ Workspace }]) =>
      opened.isRejected
        ? html`<${RejectedPicture} key=${count} level=${level} />`
        : html`<${Workspace} key=${count} level=${level} view=${params.view} />`}
  <//>`;
}
