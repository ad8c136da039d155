/** Every download, and the game in its sandbox. */

import { useState } from "preact/hooks";
import { send } from "../api.js";
import { download } from "../files.js";
import { useAction, useLoaded } from "../hooks.js";
import { html } from "../html.js";
import { Await, ErrorMessage } from "../loading.js";

/** @typedef {{ program: string, name: string, assets: Record<string, string> }} Exported */

/** Endings, and what each is. The program is the editor's own text. */
const FORMATS = [
  [".js", "Program", "The source, as in the editor"],
  [".html", "Game", "One page that plays offline"],
  [".glb", "3D model", "For Blender, Godot or Unity"],
  [".tmj", "Tiled map in JSON", "With its tile set, as a ZIP"],
  [".tmx", "Tiled map in XML", "With its tile set, as a ZIP"],
  [".json", "Data", "Terrain, objects and waves"],
  [".scene.js", "Three.js scene", "A module that needs only three"],
  [".png", "Picture", "1280 × 960"],
  [".gif", "Film", "How the bot wins. Slow to make"],
];

/** @param {string} name */
const stemOf = (name) => name.replace(/[/\\\p{Cc}]/gu, "_").slice(0, 100);

/** @param {Exported & { backdrop?: string }} props `backdrop` names the one that the level shows. */
export function Downloads({ program, name, assets, backdrop }) {
  const [action, [making, setMaking]] = [useAction(), useState("")];
  const save = (/** @type {string} */ ending) =>
    action.run(async () => {
      setMaking(ending);
      const file = stemOf(name) + ending;
      if (ending === ".js" && !backdrop) return download(program, file);
      const request = { program, name: file, assets };
      const answer = ending === ".js" ? send("bundle", { ...request, backdrop }) : send("export", request);
      const content = await (await answer).blob();
      download(content, content.type === "application/zip" ? `${file}.zip` : file);
    });
  return html`<div class="downloads">
    <${ErrorMessage} error=${action.error} />
    <ul>
      ${FORMATS.map(
        ([ending, title, use]) =>
          html`<li><button type="button" aria-disabled=${action.busy} onClick=${() => save(ending)}>
            <b>${title}</b>${action.busy && making === ending ? html`<span class="spinner" />` : html`<code>${ending}</code>`}
            <span class="muted">${use}</span>
          </button></li>`,
      )}
    </ul>
    ${backdrop && html`<p class="muted">The program, the data and the scene come as a ZIP with the backdrop.</p>`}
  </div>`;
}

/** @param {Exported} props */
export function Game({ program, name, assets }) {
  const request = { program, assets, name: `${stemOf(name)}.html` };
  const loaded = useLoaded(async (signal) => (await send("export", request, signal)).text(), [program, assets], {
    after: 150,
  });
  return html`<${Await} loaded=${loaded} waiting="Setting up the game…">
    ${(page) =>
      html`<iframe key=${program} title="The game" sandbox="allow-scripts" src="/studio/frame"
        ref=${(/** @type {HTMLIFrameElement | null} */ frame) => {
          if (!frame || frame.dataset.fed) return;
          frame.dataset.fed = "yes";
          // Writing the page makes the frame load a second time.
          frame.addEventListener("load", () => frame.contentWindow?.postMessage(page, "*"), { once: true });
        }} />`}
  <//>`;
}
