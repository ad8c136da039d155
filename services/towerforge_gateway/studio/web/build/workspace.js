/** The editor beside the level's views: edit, orbit, play, score and download. */

import { useEffect, useState } from "preact/hooks";
import { call } from "../api.js";
import { BoardEditor } from "../board/board-editor.js";
import { useLoaded } from "../hooks.js";
import { html, sentence } from "../html.js";
import { Await, ErrorMessage } from "../loading.js";
import { link, replaceParams } from "../router.js";
import { SegmentedControl, Spinner } from "../widgets.js";
import { MissingBackdrop, useBackdrop } from "./backdrop.js";
import { BuildSummary, summaryOf } from "./build-summary.js";
import { Editor } from "./editor.js";
import { Downloads, Game } from "./exports.js";
import { LevelName } from "./level-name.js";
import { Orbit } from "./level-viewer.js";
import { TYPING_MILLISECONDS, useOpenLevel } from "./open-level.js";
import { PicturePanel } from "./picture.js";
import { PlayableBadge } from "./playable-badge.js";
import { Score } from "./score.js";

/** @import { Build, StageData } from "./projects.js" */

const VIEWS = { edit: "Edit", orbit: "Orbit", play: "Play", score: "Score", download: "Download" };
const STEP_MILLISECONDS = 550;

/** @param {{ level: import("./autosave.js").Autosave, view?: string }} props */
export function Workspace({ level, view: wanted = "" }) {
  const open = useOpenLevel(level);
  const [{ program, project, name }, { rebuild, saving }] = [level, open];
  const [firstProgram] = useState(program);
  const { build, request, assets } = project;
  const views = request?.picture ? { hints: "Picture", ...VIEWS } : VIEWS;
  const [usualView] = useState(request?.picture && build?.kind !== "view" ? "hints" : "orbit");
  const view = Object.hasOwn(views, wanted) ? wanted : usualView;
  const [goTo, setGoTo] = useState(/** @type {{ line: number } | undefined} */ (undefined));
  const stepIndex = useStepPlayback(build, view === "edit");
  const step = build?.steps[stepIndex];

  const typing = { after: [firstProgram, build?.program].includes(program) ? 0 : TYPING_MILLISECONDS, keep: true };
  const preview = useLoaded((signal) => call("preview", { program }, signal), [program], typing);
  const error = preview.data?.error;
  // What was last drawn stays in view while the program is broken.
  const [drawn] = useState(/** @type {{ stage?: StageData, picture?: string }} */ ({}));
  if (preview.data && !error) Object.assign(drawn, { stage: undefined, picture: undefined }, preview.data);
  const [first] = useState({ valid: "" });
  const valid = !preview.busy && !preview.error && !error;
  if (valid) first.valid ||= program;
  const playtest = useLoaded(
    async (signal) =>
      valid && drawn.stage?.kit.game ? call("/v1/playtest", { level: drawn.stage.level }, signal) : null,
    [valid, drawn.stage],
  );

  const isView = build?.kind === "view";
  const target = build?.as_read ?? (first.valid || program);
  const picture = isView ? (request?.picture ?? project.preview) : undefined;
  const against = isView ? "your picture" : build ? "the level as it was read" : "the program as it first ran here";
  const statementScores = useLoaded(
    async (signal) =>
      view === "score" && !step ? call("score-statements", { program, target, picture }, signal) : undefined,
    [view === "score" && !step, program],
    { after: typing.after },
  );

  const backdrop = useBackdrop(step?.stage ?? drawn.stage, assets);
  const { stage } = backdrop;
  const exported = { program, name, assets };
  const badge = html`<${PlayableBadge} playtest=${step ? undefined : playtest.data} />`;
  const panels = {
    hints: () =>
      html`<${PicturePanel} project=${project} rebuild=${rebuild}>${build && summaryOf(build)}<//>
        <label class="row switch">
          <input type="checkbox" role="switch"
            checked=${rebuild.request?.backdrop ?? Boolean(build?.backdrop)}
            onChange=${({ target }) => rebuild.change({ backdrop: target.checked })} />
          Use the picture as the level's ground
        </label>
        ${program !== build?.program && html`<p class="caution">A change here builds a new level. The one that you edited stays under Levels, and your browser's Back button returns to it.</p>`}`,
    edit: () =>
      stage
        ? html`<${BoardEditor} open=${open} stage=${stage} runs=${valid} picture=${build?.board_picture}
            playtest=${playtest.data} difficulty=${request?.difficulty}>${badge}<//>`
        : html`<p class="state">${preview.data ? "Only a level that runs can be edited on its board." : "Drawing…"}</p>`,
    orbit: () => {
      if (stage) return html`<${Orbit} stage=${stage} />`;
      if (drawn.picture) return html`<img src=${drawn.picture} alt="What the program draws" />`;
      return error
        ? html`<p class="state">There is nothing to show until the program runs.</p>`
        : html`<${Spinner}>Drawing…<//>`;
    },
    play: () => html`<${Game} ...${exported} />`,
    score: () =>
      html`<${Await} loaded=${statementScores} waiting="Scoring each statement…">
        ${(found) => html`<${Score} ...${found} against=${against} onLine=${(line) => setGoTo({ line })} />`}
      <//>`,
    download: () => html`<${Downloads} ...${exported} backdrop=${stage?.level.backdrop} />`,
  };
  const where = error?.line ? `Line ${error.line}: ` : "";
  return html`
    <div class="heading">
      <div class="titled"><${LevelName} name=${name} onRename=${open.rename} />${view !== "edit" && badge}</div>
      <a class="button" href=${link("build")}>New level</a>
    </div>
    <${ErrorMessage} error=${saving.error && { message: `the level is not saved: ${saving.error.message}` }} again=${saving.again} />
    <${ErrorMessage} error=${preview.error} again=${preview.again} />
    ${
      level.isOutdated &&
      html`<p class="notice" role="status">
        This link is to an earlier version, so edits go to a copy. <a href=${link("build", { level: level.id })}>Open the latest version</a>
      </p>`
    }
    ${project.warnings.map((warning) => html`<p class="notice">${sentence(warning)}.</p>`)}
    ${backdrop.isMissing && html`<${MissingBackdrop} name=${backdrop.name} error=${backdrop.error} onAssets=${open.addAssets} />`}
    ${view !== "hints" && html`<${ErrorMessage} error=${rebuild.error} again=${rebuild.again} />`}
    <div class="workspace">
      <section aria-label="Result">
        <${SegmentedControl} label="View" options=${views} value=${view} onChange=${(value) => replaceParams({ view: value })} />
        <div class="viewport ${view}">${panels[/** @type {keyof typeof panels} */ (view)]()}</div>
        ${build && view !== "edit" && html`<${BuildSummary} project=${project} build=${build} stepIndex=${stepIndex} brief=${view === "hints"} />`}
      </section>
      <section aria-label="Code">
        ${view === "hints" && html`<div class="viewport orbit small">${panels.orbit()}</div>`}
        <div class="status-line" role="status">
          ${
            error
              ? html`<button type="button" class="error-line" onClick=${() => setGoTo({ line: error.line })}>${where}${error.message}</button>`
              : html`<span class="muted">${step ? "The agent is editing…" : "Edit the program, and the result follows."}</span>`
          }
        </div>
        <${Editor} program=${step?.program ?? program} onEdit=${step || open.isLocked ? undefined : (text) => open.change(text, true)} error=${error}
          effects=${statementScores.data?.effects} goTo=${goTo} />
      </section>
    </div>`;
}

/**
 * The index of the agent's step that is on show. Past the last, the program is the user's.
 * @param {Build | undefined} build
 * @param {boolean} isSkipped
 */
function useStepPlayback(build, isSkipped) {
  const count = build?.steps.length ?? 0;
  const [stepIndex, setStepIndex] = useState(
    build?.steps[0].stage && !matchMedia("(prefers-reduced-motion)").matches ? 0 : count,
  );
  useEffect(() => {
    if (isSkipped) return setStepIndex(count);
    const timer = stepIndex < count ? setTimeout(setStepIndex, STEP_MILLISECONDS, stepIndex + 1) : undefined;
    return () => clearTimeout(timer);
  }, [stepIndex, isSkipped]);
  return build?.steps[0].stage ? stepIndex : count;
}
