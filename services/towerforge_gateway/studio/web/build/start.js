/** Where a level begins: the sketch pad, and a place to drop files. */

import { call } from "../api.js";
import { dataUrlsOf, PICTURE_TYPES } from "../files.js";
import { useAction, useDroppedFiles } from "../hooks.js";
import { html } from "../html.js";
import { ErrorMessage } from "../loading.js";
import { replaceParams } from "../router.js";
import { FileButton, Select, Spinner } from "../widgets.js";
import { Autosave } from "./autosave.js";
import { NO_PROJECT } from "./projects.js";
import { built } from "./rebuild.js";
import { SketchPad } from "./sketch-pad.js";

/** @import { BuildRequest, Project } from "./projects.js" */

const GRIDS = ["8x8", "12x12", "16x12", "16x16", "20x14", "24x24", "32x24", "32x32", "48x32", "64x48", "64x64"];
const DIFFICULTIES = [
  ["0.2", "Easy"],
  ["0.5", "Fair"],
  ["0.8", "Hard"],
];
const FILE_TYPES = `${PICTURE_TYPES},.js,.mjs,.html,.json,.tmj,.tmx,.tsj,.tsx,.zip`;
const BLANK = `import { Level } from "towerforge/kit";

const level = new Level({ size: [12, 8] });
level.route([[0, 2], [5, 2], [5, 5], [11, 5]]);
export default level;
`;

/** @param {{ params: import("../router.js").Params }} props */
export function Start({ params: { grid = "", difficulty = "0.5" } }) {
  const action = useAction();
  const optionsFor = (/** @type {string} */ size) => ({
    grid: size ? size.split("x").map(Number) : null,
    difficulty: Number(difficulty),
  });
  /** @param {File[]} files */
  const take = (...files) =>
    action.run(async () => {
      try {
        const { name, program, request, ...project } = await call("open", { files: await dataUrlsOf(files) });
        await (request
          ? build(name, project, { ...optionsFor(grid), ...request })
          : Autosave.create(name, project, program));
      } catch (error) {
        const { message } = /** @type {Error} */ (error);
        throw files.length > 1 ? error : new Error(`“${files[0].name}”: ${message}`);
      }
    });

  const hovered = useDroppedFiles(take);

  const sizes = [...new Set([...GRIDS, grid])].filter((size) => /^[1-9]\d?x[1-9]\d?$/.test(size));
  const padGrid = sizes.includes(grid) ? grid : "16x12";
  return html`
    <div class="heading">
      <div><h1>Build a level</h1><p class="muted">Draw one, or bring a picture. The agent writes its program.</p></div>
      <div class="row">
        <${Select} label="Board" value=${grid} onChange=${(value) => replaceParams({ grid: value })}
          options=${[["", "Automatic"], ...sizes.map((size) => [size, size.replace("x", " × ")])]} />
        <${Select} label="Difficulty" options=${DIFFICULTIES} value=${difficulty}
          onChange=${(value) => replaceParams({ difficulty: value })} />
      </div>
    </div>
    <${ErrorMessage} error=${action.error} />
    <div class="sources" inert=${action.busy}>
      <${SketchPad} key=${padGrid} size=${padGrid.split("x").map(Number)}
        onBuild=${(strokes) => action.run(() => build("sketch", NO_PROJECT, { strokes, ...optionsFor(padGrid) }))} />
      <section class="drop ${hovered ? "hovered" : ""}">
        <h2>Or drop a picture here</h2>
        <p class="muted">A photo of a sketch, a painted or tiled map, or a screenshot of a level. You can paste one too.</p>
        <${FileButton} accept=${FILE_TYPES} multiple onFile=${take}>Choose files<//>
        <p class="muted">
          A <code>level.js</code> or a Tiled map opens in the editor: drop its backdrop or its tile set with it. Or start with a${" "}
          <button type="button" class="link" onClick=${() => action.run(() => Autosave.create("level", NO_PROJECT, BLANK))}>blank level</button>.
        </p>
      </section>
    </div>
    ${action.busy && html`<div class="overlay"><${Spinner}>Building the level…<//></div>`}`;
}

/**
 * @param {string} name
 * @param {Project} project
 * @param {BuildRequest} request
 */
async function build(name, project, request) {
  const [result] = await Promise.all([built(project, request), import("./workspace.js")]);
  await Autosave.create(name, result, result.build.kind === "other" ? "" : result.build.program);
}
