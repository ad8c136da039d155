/** Builds a project's level, and builds it again when its hints change. */

import { useRef, useState } from "preact/hooks";
import { call } from "../api.js";
import { useLoaded } from "../hooks.js";
import { withoutStages } from "./projects.js";

/** @import { Build, BuildRequest, Project } from "./projects.js" */

/** Hints that follow each other faster than this make one build. */
const PAUSE_MILLISECONDS = 600;

/**
 * @param {Project} project
 * @param {BuildRequest} request
 * @returns {Promise<Project & { build: Build }>}
 */
export async function built(project, request) {
  const { assets, ...build } = await call("build", request);
  const [backdrop] = Object.keys(assets);
  return { ...project, request, build: { ...build, backdrop }, assets: { ...project.assets, ...assets } };
}

/**
 * `request` is the project's own with the user's changes, which may not be built yet.
 * @param {Project} project
 * @param {(project: Awaited<ReturnType<typeof built>>) => Promise<void>} onBuilt What it throws becomes `error`.
 */
export function useRebuild(project, onBuilt) {
  const [request, setRequest] = useState(project.request);
  const [first] = useState(request);
  const latest = useRef({ project, onBuilt });
  latest.current = { project, onBuilt };
  const running = useRef(/** @type {Promise<unknown>} */ (Promise.resolve()));
  const { busy, error, again } = useLoaded(
    async (signal) => {
      if (!request || request === latest.current.project.request) return;
      // The trainer finishes a build that nobody waits for, so one for each click would make a queue.
      await running.current;
      if (signal.aborted) return;
      const building = built(latest.current.project, request);
      running.current = building.catch(() => {});
      const result = await building;
      if (!signal.aborted) await latest.current.onBuilt(/** @type {typeof result} */ (withoutStages(result)));
    },
    [request],
    { after: PAUSE_MILLISECONDS },
  );
  return {
    request,
    change: (/** @type {Partial<BuildRequest>} */ changes) => setRequest((old) => old && { ...old, ...changes }),
    busy: busy && request !== first,
    error,
    again,
  };
}
