/** Build: from a picture or a sketch to a level on the workbench. */

import { useState } from "preact/hooks";
import { useLoaded } from "../hooks.js";
import { html } from "../html.js";
import { amend, link } from "../route.js";
import { Await } from "../widgets.js";
import { pack, unpack } from "./packing.js";
import { Refused } from "./picture.js";
import { loadProject } from "./projects.js";
import { Start } from "./start.js";

/** @import { Params } from "../route.js" */
/** @typedef {{ id: string, program: string }} Version A program, and the id of its project. */

/** @param {{ params: Params }} props */
export function Page({ params }) {
  if (params.code) return html`<${Opened} params=${params} />`;
  return params.level ? html`<${Refused} key=${params.level} params=${params} />` : html`<${Start} params=${params} />`;
}

/** @param {{ params: Params }} props */
function Opened({ params }) {
  const { level = "", code = "" } = params;
  // The workbench writes to the address too, so only a change from elsewhere opens the level anew.
  const place = link("build", { level, code });
  const [opened] = useState({ count: 0, seen: place, written: "" });
  if (place !== opened.seen && place !== opened.written)
    Object.assign(opened, { count: opened.count + 1, written: "" });
  opened.seen = place;
  const loaded = useLoaded(
    () => Promise.all([import("./workbench.js"), unpack(code), loadProject(level)]),
    [opened.count],
  );

  /**
   * @param {Version} version
   * @param {Version} [earlier] Stays in the browser's history, before `version`.
   */
  const save = async (version, earlier) => {
    const { count } = opened;
    const [now, before] = await Promise.all([paramsOf(version), earlier && paramsOf(earlier)]);
    if (count !== opened.count || !/^#\/build\?.*\bcode=/.test(location.hash)) return;
    opened.written = link("build", now);
    if (before) {
      amend(before);
      history.pushState(null, "");
    }
    amend(now);
  };
  return html`<${Await} loaded=${loaded} waiting="Opening the level…">
    ${(/** @type {any} */ [{ Workbench }, program, project]) =>
      html`<${Workbench} key=${opened.count} initial=${{ id: level, program, project }} params=${params} onChange=${save} />`}
  <//>`;
}

/** @param {Version} version */
const paramsOf = async ({ id, program }) => ({ level: id, code: await pack(program) });
