/** The state of the level on the workspace: its program with undo and redo, its project and its name. */

import { useEffect, useState } from "preact/hooks";
import { useLoaded } from "../hooks.js";
import { rejectionOf } from "./picture.js";
import { withoutStages } from "./projects.js";
import { useRebuild } from "./rebuild.js";

/** @typedef {ReturnType<typeof useOpenLevel>} OpenLevel */

export const TYPING_MILLISECONDS = 300;
const MAX_UNDO_STEPS = 200;

/** @param {import("./autosave.js").Autosave} level */
export function useOpenLevel(level) {
  const [steps] = useState({ undone: /** @type {string[]} */ ([]), done: /** @type {string[]} */ ([]), typing: false });
  const [, setRenders] = useState(0);
  const [isLocked, setLocked] = useState(false);
  const refresh = () => setRenders((count) => count + 1);
  const saving = useLoaded(() => level.save(), [level.program, level.project], { after: TYPING_MILLISECONDS });
  // Otherwise the list of levels would lack what was done just before leaving.
  useEffect(() => () => void level.save().catch(() => {}), []);

  /** @type {(program: string, typing?: boolean) => void} What is typed in one go is one step to undo. */
  const change = (program, typing = false) => {
    if (program === level.program) return;
    if (!(typing && steps.typing)) steps.done = [...steps.done, level.program].slice(-MAX_UNDO_STEPS);
    Object.assign(steps, { undone: [], typing });
    level.edit(program);
    refresh();
  };
  /** @type {(from: string[], to: string[]) => void} */
  const step = (from, to) => {
    const program = from.pop();
    if (program === undefined) return;
    to.push(level.program);
    steps.typing = false;
    level.edit(program);
    refresh();
  };
  const rebuild = useRebuild(level.project, async (project) => {
    if (project.build.kind === "other") throw rejectionOf(project.build);
    if (level.program !== level.project.build?.program) await level.branch();
    level.replace(project.build.program, project);
    Object.assign(steps, { done: [], undone: [], typing: false });
    refresh();
    // `saving` tries again, and says what is wrong.
    await level.save().catch(() => {});
  });
  return {
    /** It may have changed since the last render. */
    current: () => level.program,
    change,
    undo: () => step(steps.done, steps.undone),
    redo: () => step(steps.undone, steps.done),
    canUndo: steps.done.length > 0,
    canRedo: steps.undone.length > 0,
    /** Whether typing must wait. */
    isLocked,
    setLocked,
    rebuild,
    saving,
    rename: (/** @type {string} */ name) => level.rename(name).then(refresh),
    addAssets: async (/** @type {Record<string, string>} */ added) => {
      level.replace(level.program, withoutStages({ ...level.project, assets: { ...level.project.assets, ...added } }));
      await level.save().finally(refresh);
    },
  };
}
