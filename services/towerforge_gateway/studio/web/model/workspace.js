/** A written model beside its picture and its code, with revising and downloads. */

import { useState } from "preact/hooks";
import { send } from "../api.js";
import { Editor } from "../build/editor.js";
import { download } from "../files.js";
import { useAction, useLoaded } from "../hooks.js";
import { counted, html } from "../html.js";
import { Await, ErrorMessage } from "../loading.js";
import { link } from "../router.js";
import { Select } from "../widgets.js";
import { Turntable } from "./turntable.js";
import { writeModel } from "./writing.js";

/** @param {{ model: import("./writing.js").Model }} props */
export function Workspace({ model: { id, name, program, parts, similarity, picture, cutout } }) {
  const glb = useLoaded(async (signal) => (await send("model-glb", { program }, signal)).arrayBuffer(), [program]);
  const [revision, [chosen, setChosen]] = [useAction(), useState("")];
  const part = parts.includes(chosen) ? chosen : parts[0];
  const revise = (/** @type {Event} */ event) => {
    event.preventDefault();
    // A new seed, so that asking again gives another answer.
    const [seed] = crypto.getRandomValues(new Uint32Array(1));
    revision.run(() => writeModel({ name, picture, revise: program, part, seed }, id));
  };
  return html`
    <div class="heading">
      <div class="titled">
        <h1>${name}</h1><span class="badge">${counted(parts.length, "part")}, similarity ${similarity.toFixed(2)}</span>
      </div>
      <a class="button" href=${link("model")}>New model</a>
    </div>
    <div class="workspace">
      <section aria-label="Result">
        <div class="model-views">
          <div class="viewport">
            ${cutout ? html`<img src=${cutout} alt="The object in the picture" />` : html`<p class="state">This browser does not have the picture.</p>`}
          </div>
          <div class="viewport">
            <${Await} loaded=${glb} waiting="Drawing…">${(data) => html`<${Turntable} glb=${data} />`}<//>
          </div>
        </div>
        <form class="card revise" onSubmit=${revise}>
          <div class="row">
            <${Select} label="Part" options=${parts.map((each) => [each])} value=${part} onChange=${setChosen} disabled=${!picture} />
            <button disabled=${!picture} aria-disabled=${revision.busy}>Revise this part</button>
          </div>
          <p class="row muted" role="status">
            ${revision.busy ? html`<span class="spinner" />Revising…` : "The other parts stay as they are. Your browser's Back button undoes a revision."}
          </p>
          <${ErrorMessage} error=${revision.error} />
        </form>
      </section>
      <section aria-label="Code">
        <div class="row">
          <button type="button" class="primary" onClick=${() => download(program, "model.js")}>Download model.js</button>
          <button type="button" disabled=${!glb.data} onClick=${() => glb.data && download(glb.data, "model.glb")}>Download model.glb</button>
        </div>
        <${Editor} program=${program} />
      </section>
    </div>`;
}
