/** Edits a level on its board. The program follows each edit. */

import { useMemo, useState } from "preact/hooks";
import { useWindowEvent } from "../hooks.js";
import { counted, html, sentence } from "../html.js";
import { ErrorMessage } from "../loading.js";
import { SegmentedControl, Select, Spinner } from "../widgets.js";
import { DifficultyForm, SizeForm } from "./board-forms.js";
import { cropped, objectAt, stretched } from "./cell-edits.js";
import { useEditQueue } from "./edit-queue.js";
import { Surface } from "./surface.js";
import { useTools } from "./tools.js";

/** @import { OpenLevel } from "../build/open-level.js" */
/** @import { Playtest } from "../build/playable-badge.js" */
/** @import { StageData } from "../build/projects.js" */
/** @import { Board } from "./cell-edits.js" */
/**
 * @typedef {object} Props
 * @property {OpenLevel} open
 * @property {StageData} stage The level as it last ran.
 * @property {boolean} runs Whether that is of the present program.
 * @property {string} [picture] In base64: what the level was read from, where it has no backdrop.
 * @property {Playtest} [playtest]
 * @property {number} [difficulty] What the level was built for.
 * @property {import("preact").ComponentChildren} children Says whether it is playable.
 */

const HEAT_MAPS = [
  ["deaths", "Where enemies die"],
  ["leaks", "Where they get through"],
  ["", "None"],
];
const MAX_ZOOM = 4;

/** @param {Props} props */
export function BoardEditor(props) {
  const queue = useEditQueue(props.open);
  useWindowEvent("keydown", (event) => {
    const isTyping = /** @type {Element} */ (event.target).closest("input[type=number], input:not([type]), .cm-editor");
    const key = event.key.toLowerCase();
    if (isTyping || !(event.ctrlKey || event.metaKey) || (key !== "z" && key !== "y")) return;
    event.preventDefault();
    (key === "y" || event.shiftKey ? queue.redo : queue.undo)();
  });
  const { error, again } = queue.reading;
  const isProgramsFault = /** @type {any} */ (error)?.status === 400;
  return html`<div class="board-editor">
    ${
      isProgramsFault && props.runs
        ? html`<div class="notice" role="status">
            <p>Only plain statements can be edited on the board, and this program has to be run. Rewriting it drops its loops, variables and comments.</p>
            <button type="button" onClick=${() => queue.send("print", { level: props.stage.level })}>Rewrite it</button>
          </div>`
        : !isProgramsFault && html`<${ErrorMessage} error=${error} again=${again} />`
    }
    ${queue.board ? html`<${Panel} key=${props.stage.kit.name} ...${props} queue=${queue} board=${queue.board} />` : !error && html`<${Spinner}>Reading the board…<//>`}
  </div>`;
}

/** @param {Props & { queue: ReturnType<typeof useEditQueue>, board: Board }} props */
function Panel({ open, stage: { kit, level, files }, picture, playtest, difficulty, children, queue, board }) {
  const tools = useTools(board, kit, queue.edit);
  const [[zoom, setZoom], [heatMap, setHeatMap], [cell, setCell]] = [useState(1), useState("deaths"), useState([0, 0])];
  const cursor = cell.map((at, axis) => Math.min(at, board.size[axis] - 1));
  const image = (level.backdrop && files[level.backdrop]) || picture;
  // Browsers tell an image's format by its content.
  const look = useMemo(
    () => ({ kit, palette: level.palette, picture: image && `data:image/jpeg;base64,${image}` }),
    [kit.name, String(Object.values(level.palette)), image],
  );
  const counts = playtest?.[/** @type {"deaths" | "leaks"} */ (heatMap)];
  const heat = counts?.length && String([counts[0].length, counts.length]) === String(board.size) ? counts : undefined;

  const symbol = [...board.terrain[cursor[1]]][cursor[0]];
  const count = heat?.[cursor[1]][cursor[0]];
  const facts = [
    Object.keys(kit.terrain).find((name) => kit.terrain[name].symbol === symbol),
    objectAt(board, cursor)?.kind,
    count && counted(count, heatMap === "deaths" ? "kill" : "leak"),
  ];
  const [ground] = Object.values(kit.terrain);
  const resize = (/** @type {number[]} */ size) =>
    queue.edit(image ? stretched(board, size) : cropped(board, size, /** @type {any} */ (ground).symbol));
  return html`
    <div class="row spread">
      <${SegmentedControl} label="Tool" options=${tools.names} value=${tools.name} onChange=${tools.setName} />
      <div class="row">
        <button type="button" aria-disabled=${!open.canUndo} onClick=${queue.undo}>Undo</button>
        <button type="button" aria-disabled=${!open.canRedo} onClick=${queue.redo}>Redo</button>
        <button type="button" aria-label="Zoom out" aria-disabled=${zoom === 1} onClick=${() => setZoom(Math.max(1, zoom / 2))}>−</button>
        <button type="button" aria-label="Zoom in" aria-disabled=${zoom === MAX_ZOOM} onClick=${() => setZoom(Math.min(MAX_ZOOM, zoom * 2))}>+</button>
      </div>
    </div>
    <div class="board-editor ${queue.reading.error ? "stale" : ""}" inert=${!queue.isEditable && Boolean(queue.reading.error)}>
      <div class="row tool-controls">${tools.controls()}</div>
      <${Surface} board=${board} tools=${tools} zoom=${zoom} cursor=${cursor} onCursor=${setCell} onEdit=${queue.edit}
        drawing=${{ look, heat, fault: playtest?.playable ? undefined : playtest?.cell }} />
      <div class="row spread">
        <p role="status"><code>[${cursor.join(", ")}]</code> ${facts.filter(Boolean).join(", ")}</p>
        ${children}
      </div>
      <${ErrorMessage} error=${queue.error} />
      <p id="board-help">${tools.help[0]} <span class="muted with-keys">With keys: ${tools.help[1]}</span></p>
      ${playtest?.warnings.map((warning) => html`<p class="caution">${sentence(warning)}.</p>`)}
      <div class="board-forms">
        <${SizeForm} size=${board.size} stretches=${Boolean(image)} onResize=${resize} />
        ${kit.game && html`<${DifficultyForm} difficulty=${difficulty} onBalance=${(wanted) => queue.send("balance", { difficulty: wanted })} />`}
        ${kit.game && html`<div class="row"><${Select} label="Heat map" options=${HEAT_MAPS} value=${heatMap} onChange=${setHeatMap} /></div>`}
      </div>
    </div>`;
}
