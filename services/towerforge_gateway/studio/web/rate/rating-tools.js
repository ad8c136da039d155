/** Calibration, export and import of all the ratings. */

import { useState } from "preact/hooks";
import { call, query, send } from "../api.js";
import { dataUrlOf, download } from "../files.js";
import { useAction } from "../hooks.js";
import { counted, html } from "../html.js";
import { ErrorMessage } from "../loading.js";
import { FileButton } from "../widgets.js";
import { Calibration } from "./calibration.js";

/** @param {{ count?: number, preset?: string, onImported: () => void }} props */
export function RatingTools({ count, preset, onImported }) {
  const [moving, [moved, setMoved]] = [useAction(), useState("")];
  const save = (/** @type {string} */ kind) =>
    moving.run(async () => download(await (await send(`ratings${query({ kind })}`)).blob(), `ratings.${kind}`));
  const take = (/** @type {File} */ file) =>
    moving.run(async () => {
      setMoved("");
      const { imported, corrected, restored, known } = await call("import", { file: await dataUrlOf(file) }).catch(
        (error) => {
          throw new Error(`nothing was imported from “${file.name}”: ${error.message}`);
        },
      );
      const others = Object.entries({ corrected, restored, "already had": known }).filter(([, count]) => count);
      const parts = [`Imported ${counted(imported, "rating")}`, ...others.map((part) => part.join(" "))];
      setMoved(`${parts.join(", ").replace(/, (?!.*, )/, ", and ")}.`);
      onImported();
    });
  return html`<div class="rating-tools">
    <${Calibration} preset=${preset} />
    <section class="card">
      <h2>All ratings</h2>
      <p class="muted">${count === undefined ? "" : `The store holds ${counted(count, "rating")}, from all raters.`}</p>
      <div class="row">
        <button type="button" onClick=${() => save("jsonl")}>Export JSON Lines</button>
        <button type="button" onClick=${() => save("csv")}>Export CSV</button>
        <${FileButton} accept=".jsonl,.json,.csv,.tsv,.txt" onFile=${take}>Import<//>
      </div>
      <${ErrorMessage} error=${moving.error} />
      <p role="status">${moved}</p>
    </section>
  </div>`;
}
