/** Levels: every level that the stack keeps, to find by its name or its look. */

import { useState } from "preact/hooks";
import { call, query } from "../api.js";
import { useAction, useFetched, useLoaded } from "../hooks.js";
import { counted, html } from "../html.js";
import { Await, ErrorMessage } from "../loading.js";
import { link, replaceParams } from "../router.js";
import { Empty } from "../widgets.js";

/** @typedef {{ id: string, name: string, saved: number }} Entry */

const PAGE_SIZE = 24;

/** @type {(text: string) => string} */
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();

/** @param {{ params: import("../router.js").Params }} props */
export function Page({ params }) {
  const levels = useFetched("levels");
  const [[wanted, setWanted], [count, setCount]] = [useState(params.find ?? ""), useState(PAGE_SIZE)];
  const list = (/** @type {Entry[]} */ all) => {
    if (!all.length)
      return html`<${Empty} title="There are no levels yet"><a href=${link("build")}>Build a level</a><//>`;
    const found = all.filter(({ name }) => folded(name).includes(folded(wanted)));
    if (!found.length)
      return html`<${Empty} title="No level has that name">There ${all.length > 1 ? "are" : "is"} ${counted(all.length, "other")}.<//>`;
    return html`<ul class="level-list">
        ${found.slice(0, count).map((entry) => html`<${Card} key=${entry.id} ...${entry} onDeleted=${levels.again} />`)}
      </ul>
      ${found.length > count && html`<button type="button" onClick=${() => setCount(count + PAGE_SIZE)}>Show more of the ${found.length}</button>`}`;
  };
  return html`<div class="heading">
      <div><h1>Levels</h1><p class="muted">Every level that was built or opened here, the last one edited first.</p></div>
      <div class="row">
        <label class="field">Find by name
          <input type="search" value=${wanted} onInput=${({ target }) => {
            setWanted(target.value);
            replaceParams({ find: target.value });
          }} />
        </label>
        <a class="button" href=${link("build")}>New level</a>
      </div>
    </div>
    <${Await} loaded=${levels} waiting="Loading the levels…">${list}<//>`;
}

/** @param {Entry & { onDeleted: () => void }} props */
function Card({ id, name, saved, onDeleted }) {
  const thumbnail = useLoaded((signal) => call(`levels/thumbnail${query({ id })}`, undefined, signal), [id, saved]);
  const [[isAsking, setAsking], deletion] = [useState(false), useAction()];
  const remove = () => deletion.run(() => call("levels/delete", { id }).then(onDeleted));
  const when = new Date(1000 * saved).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  return html`<li class="card">
    <a href=${link("build", { level: id })}>
      ${
        thumbnail.data
          ? html`<img src="data:image/jpeg;base64,${thumbnail.data}" alt="" />`
          : html`<span class="state" aria-hidden="true">${thumbnail.busy ? html`<span class="spinner" />` : "No picture"}</span>`
      }
      <h2>${name}</h2>
    </a>
    <div class="row spread">
      <span>${isAsking ? html`<button type="button" class="link hurts" onClick=${remove}>Delete for good</button>` : html`<span class="muted">${when}</span>`}</span>
      <button type="button" class="link" aria-label="${isAsking ? "Keep" : "Delete"} ${name}" onClick=${() => setAsking(!isAsking)}>
        ${isAsking ? "Keep" : "Delete"}
      </button>
    </div>
    <${ErrorMessage} error=${deletion.error} />
  </li>`;
}
