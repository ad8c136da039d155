/** The board editor's tools: what each does with a stroke, and its controls. */

import { useRef, useState } from "preact/hooks";
import { html, sentence } from "../html.js";
import { Select } from "../widgets.js";
import { cellsAlong, erased, objectAt, painted, placed } from "./cell-edits.js";
import {
  placeFor,
  snapped,
  withEndsSwapped,
  withoutPoint,
  withoutRoute,
  withPointAdded,
  withRoute,
} from "./route-edits.js";

/** @import { Description } from "towerforge/kit/kit.js" */
/** @import { Board } from "./cell-edits.js" */
/** @import { PointId } from "./route-edits.js" */
/** @typedef {ReturnType<typeof useTools>} Tools */

const NAMES = { route: "Route", paint: "Terrain", place: "Objects", erase: "Erase" };
/** @type {Record<string, string[]>} With a pointer, and with keys. */
const HELP = {
  route: [
    "Drag a point to move it. Click to add one: in the nearest stretch, or past the end that is selected.",
    "arrows move, Space adds, Tab goes to a point, Delete removes it.",
  ],
  drawing: ["Click where enemies come from, and then each point that they pass.", "arrows move, Space adds."],
  paint: ["Drag to paint. A route always lies on top.", "arrows move, Space paints, and so do Shift and the arrows."],
  place: [
    "Click to place an object, or drag one to move it.",
    "arrows move, Space places, picks up and puts down, Delete removes.",
  ],
  erase: ["Click or drag over the objects to remove.", "arrows move, Space erases, and so do Shift and the arrows."],
};

/**
 * @param {Board} board
 * @param {Description} kit
 * @param {(board: Board) => void} edit
 */
export function useTools(board, kit, edit) {
  const names = Object.fromEntries(Object.entries(NAMES).filter(([name]) => kit.game || name !== "route"));
  const [name, setName] = useState(Object.keys(names)[0]);
  const [terrain, setTerrain] = useState("water" in kit.terrain ? "water" : Object.keys(kit.terrain)[0]);
  const [added, setAdded] = useState(
    /** @type {Record<string, any> & { kind: string }} */ ({ kind: Object.keys(kit.objects)[0] }),
  );
  const routes = useRouteTool(board, edit);

  /** @type {(points: number[][]) => Board} */
  const applied = (points) => {
    const cells = cellsAlong(points);
    if (name === "paint") return painted(board, cells, kit.terrain[terrain].symbol);
    if (name === "erase") return erased(board, cells);
    if (name === "place") return placed(board, cells[0], cells[cells.length - 1], added);
    return routes.applied(points).board;
  };
  const choices = (/** @type {string[]} */ values) => values.map((value) => [value, sentence(value)]);
  /** @type {Record<string, () => unknown>} */
  const controls = {
    route: routes.controls,
    paint: () =>
      html`<${Select} label="Paint with" options=${choices(Object.keys(kit.terrain))} value=${terrain} onChange=${setTerrain} />`,
    place:
      () => html`<${Select} label="Object" options=${choices(Object.keys(kit.objects))} value=${added.kind} onChange=${(kind) => setAdded({ kind })} />
      ${kit.objects[added.kind]?.attributes?.map((attribute) => {
        const values = valuesOf(kit, attribute);
        return html`<${Select} label=${sentence(attribute)} options=${choices(values.map(String))} value=${String(added[attribute] ?? values[0])}
          onChange=${(text) => setAdded({ ...added, [attribute]: values.find((value) => String(value) === text) })} />`;
      })}`,
    erase: () => undefined,
  };
  const isDrawing = name === "route" && routes.isDrawing;
  return {
    names,
    name,
    setName,
    isBrush: name === "paint" || name === "erase",
    isDrawing,
    start: isDrawing ? routes.start : undefined,
    selected: routes.selected,
    select: routes.select,
    help: HELP[isDrawing ? "drawing" : name],
    controls: controls[name],
    applied,
    commit: (/** @type {number[][]} */ points) => (name === "route" ? routes.commit(points) : edit(applied(points))),
    remove: (/** @type {number[]} */ cell) => {
      if (name === "route") routes.removePoint();
      else if (objectAt(board, cell)) edit(erased(board, [cell]));
    },
  };
}

/**
 * @param {Board} board
 * @param {(board: Board) => void} edit
 */
function useRouteTool(board, edit) {
  const [state, setState] = useState(/** @type {{ id?: PointId, isNew?: boolean, start?: number[] }} */ ({}));
  const selected = state.id && board.routes[state.id.route]?.points[state.id.index] ? state.id : undefined;
  const [number, isDrawing] = [selected?.route ?? 0, Boolean(state.isNew) || !board.routes.length];
  const route = board.routes.at(number);
  // A route that is drawn again keeps the width and curve of the one that it replaces.
  const style = useRef({ width: 1 });
  style.current = route ?? style.current;

  /** @type {(points: number[][]) => { board: Board, next: typeof state }} */
  const applied = (points) => {
    const point = snapped(points[points.length - 1]);
    if (!isDrawing) {
      const id = placeFor(board, points[0], selected);
      return { board: withPointAdded(board, id, point), next: { id } };
    }
    if (!state.start || String(state.start) === String(point)) return { board, next: { isNew: true, start: point } };
    const routes = [...board.routes, { ...style.current, points: [state.start, point] }];
    return { board: { ...board, routes }, next: { id: { route: board.routes.length, index: 1 } } };
  };
  /** @type {(edited: Board, next?: typeof state) => void} */
  const change = (edited, next = {}) => {
    setState(next);
    edit(edited);
  };
  const removePoint = () => {
    if (!selected) return;
    // Its neighbour is selected next, so that a wrong stretch goes with repeated presses.
    const id = { ...selected, index: Math.max(0, selected.index - 1) };
    const edited = withoutPoint(board, selected);
    change(edited, edited.routes.length === board.routes.length ? { id } : {});
  };
  const isChosen = Boolean(route) && (Boolean(selected) || board.routes.length === 1);
  const controls = () => html`
    <button type="button" disabled=${!selected} onClick=${removePoint}>Delete point</button>
    <button type="button" onClick=${() => change(withEndsSwapped(board))}>Swap the ends</button>
    <button type="button" aria-pressed=${isDrawing} onClick=${() => setState({ isNew: !state.isNew })}>New route</button>
    <button type="button" disabled=${!isChosen} onClick=${() => change(withoutRoute(board, number))}>Delete route</button>
    <label class="row">Width
      <input type="number" min="0.1" max="16" step="any" required disabled=${!isChosen} key="${number} ${route?.width}" defaultValue=${route?.width}
        onChange=${({ target }) => target.reportValidity() && edit(withRoute(board, number, { width: target.valueAsNumber }))} />
    </label>
    <label class="row">
      <input type="checkbox" disabled=${!isChosen} checked=${Boolean(route?.smooth)}
        onChange=${({ target }) => edit(withRoute(board, number, { smooth: target.checked }))} />Curved
    </label>`;
  return {
    isDrawing,
    start: state.start,
    selected,
    select: (/** @type {PointId | undefined} */ id) => setState({ id }),
    applied,
    commit: (/** @type {number[][]} */ points) => {
      const { board: edited, next } = applied(points);
      change(edited, next);
    },
    removePoint,
    controls,
  };
}

/**
 * @param {Description} kit
 * @param {string} attribute
 * @returns {(string | number)[]}
 */
function valuesOf(kit, attribute) {
  const given = /** @type {any} */ (kit.attributes[attribute]);
  if (typeof given.to !== "number") return Object.keys(given);
  return Array.from({ length: given.to - given.from + 1 }, (_, step) => given.from + step);
}
