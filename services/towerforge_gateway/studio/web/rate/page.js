/** Rate: asks, stores, and undoes. A rating counts as made only once the gateway has confirmed it. */

import { useEffect, useRef, useState } from "preact/hooks";
import { call, query } from "../api.js";
import { useAction, useFetched, useLoaded } from "../hooks.js";
import { counted, html } from "../html.js";
import { Await, ErrorMessage } from "../loading.js";
import { link, replaceParams } from "../router.js";
import { Empty, SegmentedControl, Select } from "../widgets.js";
import { useNote } from "./note.js";
import { Question } from "./question.js";
import { RatingTools } from "./rating-tools.js";
import { useFocusRelease, useShortcuts } from "./shortcuts.js";

const [RATER, UNSENT] = ["rater", "unsent rating"];

/** @param {{ params: import("../router.js").Params }} props */
export function Page({ params }) {
  const [run, mode] = [params.run ?? "", params.mode === "stars" ? "stars" : "pairs"];
  const [[rater, setRater], [round, setRound], action] = [useState(storedRaterName), useState(0), useAction()];
  const [again, latest] = [useRef(null), useRef("")];
  useFocusRelease();
  const runs = useFetched("runs", 10_000);
  const counts = useLoaded((signal) => call(`counts${query({ rater })}`, undefined, signal), [rater, round], {
    keep: true,
  });
  const ask = (/** @type {AbortSignal} */ signal) =>
    call("question", { rater, mode, run, again: again.current }, signal);
  const next = useLoaded(ask, [rater, mode, run, round], { keep: true });
  const note = useNote(next.data);
  const leaveQuestion = () => next.busy || note.setAside();

  // It keeps its id until it is acknowledged, so that sending it again cannot double it.
  const deliver = () =>
    action.run(async () => {
      const rating = JSON.parse(sessionStorage.getItem(UNSENT) ?? "null");
      if (!rating) return;
      await call("ratings", rating).catch((error) => {
        if (error.status === 400) {
          sessionStorage.removeItem(UNSENT);
          note.setText((typed) => `${rating.note} ${typed}`.trim());
        }
        throw new Error(`your rating is not saved yet: ${error.message}`);
      });
      sessionStorage.removeItem(UNSENT);
      [again.current, latest.current] = [null, rating.id];
      setRound((count) => count + 1);
    });
  useEffect(() => void deliver(), []);
  const unsent = sessionStorage.getItem(UNSENT) !== null;
  const waiting = next.busy || action.busy || unsent || Boolean(next.error);

  /** @param {object} given */
  const answer = (given) => {
    if (waiting || sessionStorage.getItem(UNSENT)) return;
    const { question, id } = next.data;
    sessionStorage.setItem(UNSENT, JSON.stringify({ ...question, ...given, id, rater, note: note.text.trim() }));
    note.setText("");
    deliver();
  };
  const undoable = !unsent && (counts.busy || counts.error ? latest.current : counts.data?.latest);
  const undo = () =>
    undoable &&
    action.run(async () => {
      [again.current, latest.current] = [await call("undo", { id: undoable }), ""];
      leaveQuestion();
      setRound((count) => count + 1);
    });
  const rename = (/** @type {any} */ { target }) => {
    target.value = target.value.trim() || rater;
    localStorage.setItem(RATER, target.value);
    latest.current = "";
    setRater(target.value);
  };
  const choose = (/** @type {import("../router.js").Params} */ changes) => {
    again.current = null;
    leaveQuestion();
    replaceParams(changes);
  };

  /** @param {any} data */
  const content = (data) => {
    if (data.question)
      return html`<${Question} ...${data} waiting=${waiting} note=${note.text} onNote=${note.setText} onAnswer=${answer} />`;
    return data.episodes
      ? html`<${Empty} title="You have rated everything here"><p>A run that is still training will soon have more.</p><button type="button" onClick=${next.again}>Look again</button><//>`
      : html`<${Empty} title="Nothing to rate yet"><p>Ratings are of a run's episodes, which begin after its warm start.</p><a class="button primary" href=${link("runs")}>Go to the runs</a><//>`;
  };
  const names = new Set([run, ...(runs.data?.runs ?? []).map((/** @type {any} */ { name }) => name)].filter(Boolean));
  return html`
    <div class="heading">
      <div><h1>Rate</h1><p class="muted">You get what the reward is least sure about.</p></div>
      <div class="row">
        <label class="field">Your name<input defaultValue=${rater} maxlength="200" size="12" onChange=${rename} /></label>
        <${Select} label="Run" options=${[["", "All runs"], ...[...names].map((name) => [name])]} value=${run} onChange=${(name) => choose({ run: name })} />
        <${SegmentedControl} label="How to rate" options=${{ pairs: "Pairs", stars: "Stars" }} value=${mode} onChange=${(how) => choose({ mode: how })} />
      </div>
    </div>
    <${ErrorMessage} error=${action.error} again=${unsent && deliver} />
    <${Await} loaded=${{ ...next, again: () => setRound(round + 1) }} waiting="Choosing what to ask…">${content}<//>
    <${RatingCount} counts=${counts.error ? undefined : counts.data} saving=${action.busy} undoable=${undoable} onUndo=${undo} />
    <${RatingTools} count=${counts.data?.all} preset=${params.preset} onImported=${counts.again} />`;
}

/** @param {{ counts?: { own: number }, saving: boolean, undoable: unknown, onUndo: () => void }} props */
function RatingCount({ counts, saving, undoable, onUndo }) {
  useShortcuts({ u: onUndo, z: onUndo });
  return html`<div class="row counts">
    <p role="status" class="muted">${saving ? "Saving…" : counts && `${counted(counts.own, "rating")} of yours saved`}</p>
    <button type="button" aria-disabled=${!undoable} onClick=${({ detail }) => detail < 2 && onUndo()}>Undo the last <kbd>U</kbd></button>
  </div>`;
}

function storedRaterName() {
  const name = localStorage.getItem(RATER) ?? `rater-${Math.random().toString(36).slice(2, 6)}`;
  localStorage.setItem(RATER, name);
  return name;
}
