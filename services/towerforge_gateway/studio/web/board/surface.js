/** Turns what a mouse, a finger or the keys do on the board into strokes, and shows the routes' points as handles. */

import { useEffect, useRef, useState } from "preact/hooks";
import { ARROWS, pointOn } from "../build/pointer.js";
import { html } from "../html.js";
import { isOn, objectAt } from "./cell-edits.js";
import { Drawing, fractionsOf, outerSizeOf, pointAt } from "./drawing.js";
import { SNAP, snapped, withPointMoved } from "./route-edits.js";

/** @import { Board } from "./cell-edits.js" */
/** @import { PointId } from "./route-edits.js" */
/** @import { Tools } from "./tools.js" */
/** @typedef {{ points: number[][], handle?: PointId, from?: PointerEvent }} Stroke `from` is unset for the keys. */

/** A pointer that moves fewer pixels than this has clicked. */
const DRAG_THRESHOLD_PIXELS = 4;

/**
 * @param {object} props
 * @param {Board} props.board
 * @param {Tools} props.tools
 * @param {number} props.zoom
 * @param {number[]} props.cursor
 * @param {(cell: number[]) => void} props.onCursor
 * @param {(board: Board) => void} props.onEdit
 * @param {Omit<Parameters<typeof Drawing>[0], "board" | "cursor">} props.drawing
 */
export function Surface({ board, tools, zoom, cursor, onCursor, onEdit, drawing }) {
  const surface = useRef(/** @type {any} */ (null));
  // Events can come faster than renders.
  const stroke = useRef(/** @type {Stroke | undefined} */ (undefined));
  const [, setShown] = useState(stroke.current);
  const setStroke = (/** @type {Stroke | undefined} */ next) => {
    stroke.current = next;
    setShown(next);
  };
  useEffect(() => setStroke(undefined), [tools.name, ...board.size]);

  const pointOf = (/** @type {MouseEvent} */ event) => pointAt(board.size, pointOn(surface.current, event));
  const resultOf = (/** @type {Stroke} */ { points, handle }) => {
    if (!handle) return tools.applied(points);
    return points.length > 1 ? withPointMoved(board, handle, snapped(points[points.length - 1])) : board;
  };
  const finish = (/** @type {Stroke} */ ended) => {
    setStroke(undefined);
    if (ended.handle) onEdit(resultOf(ended));
    else tools.commit(ended.points);
  };
  const showCell = (/** @type {number[]} */ point) => {
    const cell = point.map((at) => Math.round(at) + 0);
    if (isOn(board, cell) && String(cell) !== String(cursor)) onCursor(cell);
  };

  /** @type {(event: PointerEvent, handle?: PointId) => void} */
  const begin = (event, handle) => {
    // A second finger zooms the page.
    if (!event.isPrimary || event.button) return setStroke(undefined);
    /** @type {Element} */ (event.currentTarget).setPointerCapture(event.pointerId);
    if (handle) tools.select(handle);
    showCell(pointOf(event));
    setStroke({ points: [pointOf(event)], handle, from: event });
  };
  /** @param {PointerEvent} event */
  const move = (event) => {
    showCell(pointOf(event));
    const { from, points = [] } = stroke.current ?? {};
    if (from?.pointerId !== event.pointerId) return;
    if (
      points.length > 1 ||
      Math.hypot(event.clientX - from.clientX, event.clientY - from.clientY) >= DRAG_THRESHOLD_PIXELS
    )
      setStroke({ ...stroke.current, points: [...points, pointOf(event)] });
  };
  /** @param {KeyboardEvent} event */
  const pressOnBoard = (event) => {
    const [held, step] = [stroke.current, ARROWS[event.key]];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (step) {
      const next = cursor.map((at, axis) => Math.max(0, Math.min(board.size[axis] - 1, at + step[axis])));
      onCursor(next);
      if (held) setStroke({ points: [...held.points, next] });
      else if (event.shiftKey && tools.isBrush) tools.commit([cursor, next]);
      requestAnimationFrame(() =>
        surface.current?.querySelector(".cell-cursor")?.scrollIntoView({ block: "nearest", inline: "nearest" }),
      );
    } else if (event.key === " " || event.key === "Enter") {
      if (!held && tools.name === "place" && objectAt(board, cursor)) setStroke({ points: [cursor] });
      else finish(held ?? { points: [cursor] });
    } else if (event.key === "Delete" || event.key === "Backspace") tools.remove(cursor);
    else if (event.key === "Escape") held ? setStroke(undefined) : tools.select(undefined);
    else return;
    event.preventDefault();
  };
  /** @type {(event: KeyboardEvent, id: PointId, point: number[]) => void} */
  const pressOnHandle = (event, id, point) => {
    const [step, length] = [ARROWS[event.key], event.shiftKey ? 1 : SNAP];
    if (step) onEdit(withPointMoved(board, id, snapped(point.map((at, axis) => at + step[axis] * length))));
    else if (event.key === "Delete" || event.key === "Backspace") {
      tools.remove(cursor);
      surface.current.focus({ preventScroll: true });
    } else return;
    event.preventDefault();
  };

  const shown = stroke.current ? resultOf(stroke.current) : board;
  const positionOf = (/** @type {number[]} */ point) => {
    const [left, top] = fractionsOf(board.size, point).map((at) => `${100 * Math.max(0.015, Math.min(0.985, at))}%`);
    return { left, top };
  };
  /** @type {(point: number[], id: PointId, count: number) => unknown} */
  const handleOf = (point, id, count) => {
    const kind = id.index === 0 ? "start" : id.index === count - 1 ? "end" : "through";
    const name = `${shown.routes.length > 1 ? `Route ${id.route + 1}, point` : "Point"} ${id.index + 1}`;
    return html`<button key="${id.route} ${id.index}" type="button" class="handle" data-kind=${kind} style=${positionOf(point)}
      aria-label="${name} at [${point.join(", ")}]" aria-describedby="board-help"
      aria-pressed=${id.route === tools.selected?.route && id.index === tools.selected.index}
      onFocus=${() => tools.select(id)} onPointerDown=${(event) => begin(event, id)}
      onKeyDown=${(event) => pressOnHandle(event, id, point)}>${{ start: "S", end: "E", through: "" }[kind]}</button>`;
  };
  const [width, height] = outerSizeOf(board.size);
  return html`<div class="board-frame">
    <div class="board ${drawing.look.picture ? "pictured" : ""}" style=${{ "--aspect": width / height, "--scale": zoom }}
      onPointerMove=${move} onPointerCancel=${() => setStroke(undefined)}
      onPointerUp=${({ pointerId }) => stroke.current && stroke.current.from?.pointerId === pointerId && finish(stroke.current)}>
      <div ref=${surface} class="surface" data-tool=${tools.name} tabindex="0" role="application" aria-label="The board"
        aria-describedby="board-help" onKeyDown=${pressOnBoard} onPointerDown=${(event) => begin(event)}>
        <${Drawing} board=${shown} cursor=${cursor} chosen=${tools.name === "route" ? tools.selected?.route : undefined} ...${drawing} />
        ${tools.start && html`<span class="handle" data-kind="start" style=${positionOf(tools.start)}>S</span>`}
      </div>
      ${
        tools.name === "route" &&
        !tools.isDrawing &&
        shown.routes.flatMap(({ points }, route) =>
          points.map((point, index) => handleOf(point, { route, index }, points.length)),
        )
      }
    </div>
  </div>`;
}
