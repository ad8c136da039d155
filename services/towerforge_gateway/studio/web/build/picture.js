/** The user's picture with the routes that were read from it, and the controls that build it again. */

import { useState } from "preact/hooks";
import { useAction } from "../hooks.js";
import { html, sentence } from "../html.js";
import { ErrorMessage } from "../loading.js";
import { link } from "../router.js";
import { summaryOf } from "./build-summary.js";
import { HintEditor } from "./hint-editor.js";
import { NO_HINTS } from "./hints.js";
import { useRebuild } from "./rebuild.js";
import { TracedPicture } from "./route-overlay.js";

/** @import { Build, Project } from "./projects.js" */

/** @param {Build} build */
export const rejectionOf = ({ warnings: [cause] }) =>
  new Error(
    `this does not look like a level${cause ? `: ${cause}` : ""}. If it is one, mark where its road starts and ends`,
  );

/**
 * @param {object} props
 * @param {Project} props.project
 * @param {ReturnType<typeof useRebuild>} props.rebuild
 * @param {import("preact").ComponentChildren} props.children What the status line says between builds.
 */
export function PicturePanel({ project: { preview, build }, rebuild, children }) {
  return html`<div class="picture-panel">
    <${HintEditor} hints=${rebuild.request?.hints ?? NO_HINTS}
      onChange=${(hints) => rebuild.change({ hints })}
      status=${rebuild.busy ? html`<span class="spinner" />Building again…` : children}>
      <${TracedPicture} picture=${preview} build=${build?.kind === "other" ? undefined : build} />
    <//>
    <${ErrorMessage} error=${rebuild.error} again=${rebuild.again} />
  </div>`;
}

/**
 * A picture in which no level was seen. Hints can still make one of it.
 * @param {{ level: import("./autosave.js").Autosave }} props
 */
export function RejectedPicture({ level }) {
  const [[project, setProject], opening] = [useState(level.project), useAction()];
  const rebuild = useRebuild(project, async (result) => {
    level.replace("", result);
    setProject(result);
    await level.save();
  });
  const build = /** @type {Build} */ (project.build);
  // The page stays until the user leaves it, so that the picture does not move between two clicks.
  const open = () =>
    opening.run(() => {
      level.replace(build.program, project);
      return level.save();
    });
  return html`<div class="heading"><h1>${level.name}</h1><a class="button" href=${link("build")}>New level</a></div>
    ${project.warnings.map((warning) => html`<p class="notice">${sentence(warning)}.</p>`)}
    <div class="notice" role="status">
      <p>${build.kind === "other" ? `${sentence(rejectionOf(build).message)}.` : "With your hints, this is a level."}</p>
      <button type="button" class="primary" disabled=${build.kind === "other" || rebuild.busy} onClick=${open}>Open the level</button>
    </div>
    <div class="card">
      <${PicturePanel} project=${project} rebuild=${rebuild}>${build.kind !== "other" && summaryOf(build)}<//>
    </div>`;
}
