/** Model: from a picture of an object to its Three.js program. The URL holds the result. */

import { dataUrlOf, PICTURE_TYPES } from "../files.js";
import { useAction, useDroppedFiles, useLoaded } from "../hooks.js";
import { html } from "../html.js";
import { Await, ErrorMessage } from "../loading.js";
import { FileButton, Spinner } from "../widgets.js";
import { loadModel, writeModel } from "./writing.js";

/** @import { Params } from "../router.js" */

/** @param {{ params: Params }} props */
export function Page({ params }) {
  const action = useAction();
  /** @param {File[]} files */
  const take = (...[file, ...others]) =>
    action.run(async () => {
      if (others.length) throw new Error("drop one picture at a time; towerforge model takes whole folders");
      try {
        await writeModel({ name: file.name.replace(/(?<=.)\.[^.]*$/, ""), picture: await dataUrlOf(file) });
      } catch (error) {
        throw new Error(`“${file.name}”: ${/** @type {Error} */ (error).message}`);
      }
    });
  const hovered = useDroppedFiles(take);
  const problem = html`<${ErrorMessage} error=${action.error} />`;
  return html`<div inert=${action.busy}>
      ${
        params.code
          ? html`${problem}<${Opened} params=${params} />`
          : html`<div class="heading">
                <div><h1>Write a model</h1><p class="muted">Bring a picture of a tower, a prop or an enemy. The agent writes it in Three.js.</p></div>
              </div>
              ${problem}
              <section class="drop ${hovered ? "hovered" : ""}">
                <h2>Drop a picture here</h2>
                <p class="muted">One object: a render, a sprite with transparency, or concept art on a plain background. You can paste one too.</p>
                <${FileButton} accept=${PICTURE_TYPES} onFile=${take}>Choose a picture<//>
              </section>`
      }
    </div>
    ${action.busy && html`<div class="overlay"><${Spinner}>Writing the model…<//></div>`}`;
}

/** @param {{ params: Params }} props */
function Opened({ params }) {
  const loading = () => Promise.all([import("./workspace.js"), loadModel(params)]);
  const loaded = useLoaded(loading, [params.code, params.picture], { keep: true });
  return html`<${Await} loaded=${loaded} waiting="Opening the model…">
    ${([{ Workspace }, model]) => html`<${Workspace} key=${model.id} model=${model} />`}
  <//>`;
}
