/** Build: from a picture or a sketch to a level on the workbench. */

import { useState } from "preact/hooks";
import { call } from "../api.js";
import { dataUrlOf } from "../files.js";
import { useAction, useLoaded, useWindowEvent } from "../hooks.js";
import { html } from "../html.js";
import { amend, link } from "../route.js";
import { Await, Choice, FileButton, Problem, Waiting } from "../widgets.js";
import { keepBuild, pack, unpack } from "./keeping.js";
import { SketchPad } from "./sketch-pad.js";

const GRIDS = ["8x8", "12x12", "16x12", "16x16", "20x14", "24x24"];
const DIFFICULTIES = [
  ["0.2", "Easy"],
  ["0.5", "Fair"],
  ["0.8", "Hard"],
];
const BLANK = `import { Level } from "towerforge/kit";

const level = new Level({ size: [12, 8] });
level.road([[0, 2], [5, 2], [5, 5], [11, 5]]);
level.spawn([0, 2]);
level.base([11, 5]);
export default level;
`;

/** @param {{ params: import("../route.js").Params }} props */
export function Page({ params }) {
  return params.code ? html`<${Opened} key=${params.level} params=${params} />` : html`<${Start} params=${params} />`;
}

/** @param {{ params: import("../route.js").Params }} props */
function Opened({ params }) {
  // The editor writes to the address too, so only a change from elsewhere opens the program anew.
  const [opened] = useState({ count: 0, seen: params.code, written: "" });
  if (params.code !== opened.seen && params.code !== opened.written)
    Object.assign(opened, { count: opened.count + 1, written: "" });
  opened.seen = params.code;
  const loaded = useLoaded(() => Promise.all([import("./workbench.js"), unpack(params.code ?? "")]), [opened.count]);
  const save = async (/** @type {string} */ program) => {
    opened.written = await pack(program);
    if (location.hash.startsWith("#/build?")) amend({ code: opened.written });
  };
  return html`<${Await} loaded=${loaded} waiting="Opening the level…">
    ${(/** @type {any} */ [{ Workbench }, program]) =>
      html`<${Workbench} key=${opened.count} initial=${program} params=${params} onEdit=${save} />`}
  <//>`;
}

/** @param {{ params: import("../route.js").Params }} props */
function Start({ params: { grid = "", difficulty = "0.5" } }) {
  const [action, [hovered, setHovered]] = [useAction(), useState(false)];
  const open = async (/** @type {string} */ program, /** @type {string} */ name, level = "") => {
    location.hash = link("build", { name, level, code: await pack(program) });
  };
  const build = async (/** @type {string} */ picture, /** @type {string} */ name, size = grid) => {
    const request = { picture, grid: size ? size.split("x").map(Number) : null, difficulty: Number(difficulty) };
    const [built] = await Promise.all([call("build", request), import("./workbench.js")]);
    if (built.kind === "other")
      throw new Error("this does not look like a level, which has a road on a board that shows whole");
    await open(built.program, name, keepBuild(built));
  };
  /** @param {File} file */
  const take = (file) =>
    action.run(async () => {
      const name = file.name.replace(/\.\w+$/, "");
      const work = /\.(m?js|html?|txt)$/i.test(file.name)
        ? dataUrlOf(file)
            .then((content) => call("text", { file: content }))
            .then((text) => open(text, name))
        : dataUrlOf(file).then((picture) => build(picture, name));
      await work.catch((error) => {
        throw new Error(`“${file.name}”: ${error.message}`);
      });
    });

  useWindowEvent("paste", ({ clipboardData }) => clipboardData?.files[0] && take(clipboardData.files[0]));
  useWindowEvent("dragleave", ({ relatedTarget }) => relatedTarget || setHovered(false));
  useWindowEvent("dragover", (event) => {
    event.preventDefault();
    setHovered(true);
  });
  useWindowEvent("drop", (event) => {
    event.preventDefault();
    setHovered(false);
    if (event.dataTransfer?.files[0]) take(event.dataTransfer.files[0]);
  });

  const sizes = [...new Set([...GRIDS, grid])].filter((size) => /^\d\d?x\d\d?$/.test(size));
  const padGrid = sizes.includes(grid) ? grid : "16x12";
  return html`
    <div class="heading">
      <div><h1>Build a level</h1><p class="faint">Draw one, or bring a picture. The agent writes its program.</p></div>
      <div class="row">
        <${Choice} label="Board" value=${grid} onChange=${(/** @type {string} */ value) => amend({ grid: value })}
          options=${[["", "Automatic"], ...sizes.map((size) => [size, size.replace("x", " × ")])]} />
        <${Choice} label="Difficulty" options=${DIFFICULTIES} value=${difficulty}
          onChange=${(/** @type {string} */ value) => amend({ difficulty: value })} />
      </div>
    </div>
    <${Problem} error=${action.error} />
    <div class="sources" inert=${action.busy}>
      <${SketchPad} key=${padGrid} size=${padGrid.split("x").map(Number)}
        onBuild=${(/** @type {string} */ picture) => action.run(() => build(picture, "sketch", padGrid))} />
      <section class="drop ${hovered ? "hovered" : ""}">
        <h2>Or drop a picture here</h2>
        <p class="faint">A photo of a sketch, a painted or tiled map, or a screenshot of a level. You can paste one too.</p>
        <${FileButton} accept="image/*,.js,.html" onFile=${take}>Choose a file<//>
        <p class="faint">
          A <code>level.js</code> opens in the editor. So does a${" "}
          <button type="button" class="link" onClick=${() => open(BLANK, "level")}>blank level</button>.
        </p>
      </section>
    </div>
    ${action.busy && html`<div class="veil"><${Waiting}>Reading the picture…<//></div>`}`;
}
