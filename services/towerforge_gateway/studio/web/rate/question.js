/** One question: the pictures, and the ways to answer. */

import { useRef, useState } from "preact/hooks";
import { counted, html } from "../html.js";
import { useShortcuts } from "./shortcuts.js";

const STARS = [1, 2, 3, 4, 5];

/**
 * @param {{ question: { run: string }, target: string | null, pictures: string[], rings: number[][], waiting: boolean,
 *   note: string, onNote: (note: string) => void, onAnswer: (answer: object) => void }} props
 */
export function Question({ question, target, pictures, rings, waiting, note, onNote, onAnswer }) {
  const [field, [ringed, setRinged]] = [useRef(/** @type {any} */ (null)), useState(true)];
  const isPair = pictures.length > 1;
  const give = (/** @type {object} */ answer) => () => onAnswer(answer);
  // The second click of a double click would answer the next question unseen.
  const once = (/** @type {object} */ answer) => ({
    type: "button",
    "aria-disabled": waiting,
    onClick: (/** @type {MouseEvent} */ { detail }) => detail < 2 && give(answer)(),
    onKeyDown: (/** @type {KeyboardEvent} */ event) => event.repeat && event.key === "Enter" && event.preventDefault(),
  });
  const [first, second, tie] = ["first", "second", "tie"].map((choice) => give({ choice }));
  useShortcuts({
    ...(isPair
      ? { a: first, arrowleft: first, b: second, arrowright: second, t: tie }
      : Object.fromEntries(STARS.map((stars) => [stars, give({ stars })]))),
    n: () => field.current.focus(),
    d: () => setRinged(!ringed),
  });

  const picture = (/** @type {string} */ source, /** @type {string} */ alt) =>
    html`<span class="picture"><img src=${source} alt=${alt} />
      ${ringed && html`<svg viewBox="0 0 1 1" aria-hidden="true">${rings.map(([cx, cy, r]) => html`<circle cx=${cx} cy=${cy} r=${r} />`)}</svg>`}
    </span>`;
  const asked = `${isPair ? "Which is the better" : "How good is this"} ${target ? "copy of the target" : "level"}?`;
  return html`<section class="question-form ${waiting ? "waiting" : ""}" aria-busy=${waiting}>
    <h2>${asked}</h2>
    <div class="candidates">
      ${target && html`<figure class="target">${picture(target, "The target")}<figcaption>Target</figcaption></figure>`}
      ${
        isPair
          ? ["first", "second"].map(
              (choice, index) =>
                html`<button ...${once({ choice })}>${picture(pictures[index], "")}<span>${"AB"[index]} is better <kbd>${"AB"[index]}</kbd></span></button>`,
            )
          : html`<figure>${picture(pictures[0], "The agent's level")}<figcaption>Agent</figcaption></figure>`
      }
    </div>
    <div class="row answers">
      ${
        isPair
          ? html`<button ...${once({ choice: "tie" })}>About the same <kbd>T</kbd></button>`
          : html`<div class="stars" role="group" aria-label="Stars">
            ${STARS.map((stars) => html`<button ...${once({ stars })} aria-label=${counted(stars, "star")}><span aria-hidden="true">★</span><kbd>${stars}</kbd></button>`)}
          </div>`
      }
      <label class="note"><span class="visually-hidden">Note</span>
        <input ref=${field} value=${note} maxlength="2000" placeholder="A note, before you answer"
          onInput=${() => onNote(field.current.value)} /><kbd>N</kbd>
      </label>
      <label class="check"><input type="checkbox" checked=${ringed} onChange=${() => setRinged(!ringed)} />Ring differences <kbd>D</kbd></label>
    </div>
    <p class="muted origin">From the run ${question.run}</p>
  </section>`;
}
