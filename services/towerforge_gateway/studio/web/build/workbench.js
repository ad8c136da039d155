/** A program beside what it builds. */

import { useEffect, useState } from "preact/hooks";
import { call } from "../api.js";
import { useLoaded } from "../hooks.js";
import { html, percent, sentence } from "../html.js";
import { amend, link } from "../route.js";
import { Await, Problem, Segments } from "../widgets.js";
import { Editor } from "./editor.js";
import { Downloads, Game } from "./exports.js";
import { takeBuild } from "./keeping.js";
import { Orbit } from "./orbit.js";
import { Score } from "./score.js";

/** @import { Build, StageData } from "./keeping.js" */

const VIEWS = { orbit: "Orbit", play: "Play", score: "Score", download: "Download" };
const TYPING_MILLISECONDS = 300;
const STEP_MILLISECONDS = 550;
const DOUBTFUL = 0.7;

/** @param {{ initial: string, params: import("../route.js").Params, onEdit: (program: string) => void }} props */
export function Workbench({ initial, params: { name = "level", level = "", view: wanted = "" }, onEdit }) {
  const view = Object.hasOwn(VIEWS, wanted) ? wanted : "orbit";
  const [[build], [program, setProgram]] = [useState(() => takeBuild(level)), useState(initial)];
  const [goTo, setGoTo] = useState(/** @type {{ line: number } | undefined} */ (undefined));
  const arrived = useArrivals(build);
  const step = build?.steps[arrived];
  useEffect(() => {
    const timer = setTimeout(onEdit, TYPING_MILLISECONDS, program);
    return () => clearTimeout(timer);
  }, [program]);

  const typing = { after: program === initial ? 0 : TYPING_MILLISECONDS, keep: true };
  const preview = useLoaded((signal) => call("preview", { program }, signal), [program], typing);
  const error = preview.data?.error;
  // What was last drawn stays in view while the program is broken.
  const [drawn] = useState(/** @type {{ stage?: StageData, picture?: string }} */ ({}));
  if (preview.data && !error) Object.assign(drawn, { stage: undefined, picture: undefined }, preview.data);
  const [first] = useState({ sound: "" });
  const sound = !preview.busy && !preview.error && !error;
  if (sound) first.sound ||= program;
  const playtest = useLoaded(
    async (signal) =>
      sound && drawn.stage?.kit.game ? call("/v1/playtest", { level: drawn.stage.level }, signal) : null,
    [sound, drawn.stage],
  );

  const isView = build?.kind === "view";
  const target = isView ? build.picture : (build?.as_read ?? (first.sound || program));
  const against = isView
    ? "your picture"
    : build
      ? "your drawing as the agent read it"
      : "the program as it first ran here";
  const weighing = useLoaded(
    async (signal) => (view === "score" && !step ? call("weigh", { program, target }, signal) : undefined),
    [view === "score" && !step, program],
    { after: typing.after },
  );

  const stage = step?.stage ?? drawn.stage;
  const panels = {
    orbit: () => {
      if (stage) return html`<${Orbit} stage=${stage} />`;
      if (drawn.picture) return html`<img src=${drawn.picture} alt="What the program draws" />`;
      return error
        ? html`<p class="state">There is nothing to show until the program runs.</p>`
        : html`<${Await} loaded=${{ busy: true }} waiting="Drawing…" />`;
    },
    play: () => html`<${Game} program=${program} name=${name} />`,
    score: () =>
      html`<${Await} loaded=${weighing} waiting="Weighing each statement…">
        ${(/** @type {any} */ found) => html`<${Score} ...${found} against=${against} onLine=${(/** @type {number} */ line) => setGoTo({ line })} />`}
      <//>`,
    download: () => html`<${Downloads} program=${program} name=${name} />`,
  };
  const where = error?.line ? `Line ${error.line}: ` : "";
  return html`
    <div class="heading">
      <div class="titled"><h1>${name}</h1><${Verdict} playtest=${step ? undefined : playtest.data} /></div>
      <a class="button" href=${link("build")}>New level</a>
    </div>
    <${Problem} error=${preview.error} again=${preview.again} />
    <div class="bench">
      <section aria-label="Result">
        <${Segments} label="View" options=${VIEWS} value=${view} onChange=${(/** @type {string} */ value) => amend({ view: value })} />
        <div class="viewport ${view}">${panels[/** @type {keyof typeof panels} */ (view)]()}</div>
        ${build && html`<${Reading} build=${build} arrived=${arrived} />`}
      </section>
      <section aria-label="Code">
        <div class="verdict" role="status">
          ${
            error
              ? html`<button type="button" class="fault" onClick=${() => setGoTo({ line: error.line })}>${where}${error.message}</button>`
              : html`<span class="faint">${step ? "The agent is editing…" : "Edit the program, and the result follows."}</span>`
          }
        </div>
        <${Editor} program=${step?.program ?? program} onEdit=${step ? undefined : setProgram} error=${error}
          effects=${weighing.data?.effects} goTo=${goTo} />
      </section>
    </div>`;
}

/**
 * The index of the agent's step that is on show. Past the last, the program is the user's.
 * @param {Build | undefined} build
 */
function useArrivals(build) {
  const count = build?.steps.length ?? 0;
  const [arrived, setArrived] = useState(
    build?.steps[0].stage && !matchMedia("(prefers-reduced-motion)").matches ? 0 : count,
  );
  useEffect(() => {
    const timer = arrived < count ? setTimeout(setArrived, STEP_MILLISECONDS, arrived + 1) : undefined;
    return () => clearTimeout(timer);
  }, [arrived]);
  return arrived;
}

/** @param {{ playtest?: { playable: boolean, difficulty: number, reason: string, cell: number[] | null } }} props */
function Verdict({ playtest }) {
  if (!playtest) return null;
  const { playable, difficulty, reason, cell } = playtest;
  return playable
    ? html`<span class="badge serving">Playable, at difficulty ${difficulty.toFixed(2)}</span>`
    : html`<span class="badge unhealthy">Not playable: ${reason}${cell && ` at [${cell.join(", ")}]`}</span>`;
}

/** @param {{ build: Build, arrived: number }} props */
function Reading({ build: { picture, kind, confidence, steps, changes, warnings }, arrived }) {
  const doubts = [
    ...warnings,
    ...(confidence < DOUBTFUL ? ["it was hard to read. Choosing the board's size may help"] : []),
  ];
  return html`<div class="card reading">
    <img src=${picture} alt="Your picture" />
    <div>
      <h2>Read as a ${kind}, with ${percent(confidence)} confidence</h2>
      <ol class="steps" aria-label="The agent's edits">
        ${steps.slice(0, arrived + 1).map(({ caption }, index) => html`<li aria-current=${index === arrived ? "step" : undefined}>${caption}</li>`)}
      </ol>
      ${arrived >= steps.length && changes.length > 0 && html`<p class="faint">To make it playable, the agent ${changes.join("; ")}.</p>`}
      ${doubts.map((doubt) => html`<p class="doubt">${sentence(doubt)}.</p>`)}
    </div>
  </div>`;
}
