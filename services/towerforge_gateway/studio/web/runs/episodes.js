/** A run's best, worst or failed episodes. */

import { call, query } from "../api.js";
import { pack } from "../build/compression.js";
import { useFetched, useLoaded } from "../hooks.js";
import { html, sentence } from "../html.js";
import { Await, ErrorMessage } from "../loading.js";
import { link } from "../router.js";

/** @typedef {{ number: number, target: string, attempts: [string, number][], failure: string }} EpisodeSample */

/** @param {{ run: import("./page.js").Run, kept: boolean, kind: string }} props */
export function Episodes({ run: { name, state }, kept, kind }) {
  const loaded = useFetched(`episodes${query({ name })}`, state === "running" ? 6000 : 0);
  const none = () => {
    if (!kept) return "This run keeps no episodes to show.";
    if (loaded.data.best.length) return "No episode has failed.";
    return ["running", "unknown"].includes(state)
      ? "Episodes begin after the warm start."
      : "This run has played no episodes.";
  };
  return html`<${Await} loaded=${loaded} waiting="Loading the episodes…">
    ${(/** @type {Record<string, EpisodeSample[]>} */ all) =>
      all[kind].length
        ? html`<ul class="episodes">${all[kind].map((episode) => html`<${Episode} key=${episode.number} run=${name} ...${episode} />`)}</ul>`
        : html`<p class="card state">${none()}</p>`}
  <//>`;
}

/** @param {EpisodeSample & { run: string }} props */
function Episode({ run, number, target, attempts: [[program, reward]], failure }) {
  const request = { programs: target ? [target, program] : [program], size: 256, quality: "fine" };
  const { data, error, again } = useLoaded(
    (signal) => Promise.all([call("/v1/render", request, signal), pack(program)]),
    [program, target],
  );
  const captions = target ? ["Target", "Agent"] : ["Design"];
  return html`<li class="card">
    <div class="pictures">
      ${captions.map((caption, index) => {
        const png = data?.[0].renders[index].views[0]?.png;
        return html`<figure>
          ${png ? html`<img src="data:image/png;base64,${png}" alt="" />` : html`<span class="blank">${(data || error) && "No picture"}</span>`}
          <figcaption>${caption}</figcaption>
        </figure>`;
      })}
    </div>
    <p class="row spread">
      ${data ? html`<a href=${link("build", { name: `${run}, episode ${number}`, code: data[1] })}>Episode ${number}</a>` : `Episode ${number}`}
      <span>Reward <b>${reward.toFixed(3)}</b></span>
    </p>
    <${ErrorMessage} error=${error} again=${again} />
    ${failure && html`<p class="muted">${sentence(failure)}</p>`}
  </li>`;
}
