/** A sheet to draw a level on, with a pointer or with keys. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { html } from "../html.js";
import { CELL_PIXELS, EXAMPLE, paint, TOOLS } from "./strokes.js";

/** @import { Stroke } from "./strokes.js" */

const SKETCH = "sketch";
/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {{ size: number[], onBuild: (picture: string) => void }} props */
export function SketchPad({ size, onBuild }) {
  const canvas = useRef(/** @type {any} */ (null));
  // Each earlier sketch is kept, so that Clear can be undone too.
  const [history, setHistory] = useState(
    () => /** @type {Stroke[][]} */ ([JSON.parse(sessionStorage.getItem(SKETCH) ?? "[]")]),
  );
  const [[tool, setTool], [cursor, setCursor], [penDown, setPenDown]] = [
    useState("road"),
    useState([0, 2]),
    useState(false),
  ];
  const strokes = history[history.length - 1];
  useLayoutEffect(() => paint(canvas.current, strokes), [strokes]);
  // A plain effect waits for the next frame, which a reload can beat.
  useLayoutEffect(() => {
    if (!penDown) sessionStorage.setItem(SKETCH, JSON.stringify(strokes));
  }, [strokes, penDown]);

  const become = (/** @type {Stroke[]} */ next) => setHistory((all) => [...all, next]);
  const undo = () => {
    setPenDown(false);
    setHistory((all) => (all.length > 1 ? all.slice(0, -1) : [all[0].slice(0, -1)]));
  };
  const begin = (/** @type {number[]} */ point) => {
    become([...strokes, { tool, points: [point] }]);
    setPenDown(Boolean(TOOLS[tool].width));
  };
  const extend = (/** @type {number[]} */ point) =>
    setHistory((all) => {
      const now = all[all.length - 1];
      const last = now[now.length - 1];
      return [...all.slice(0, -1), [...now.slice(0, -1), { ...last, points: [...last.points, point] }]];
    });
  const pointOf = (/** @type {PointerEvent} */ { clientX, clientY }) => {
    const { left, top, width, height } = canvas.current.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height];
  };
  const middleOf = (/** @type {number[]} */ cell) => cell.map((at, axis) => (at + 0.5) / size[axis]);

  /** @param {KeyboardEvent} event */
  const press = (event) => {
    if (ARROWS[event.key]) {
      const moved = cursor.map((at, axis) => Math.max(0, Math.min(size[axis] - 1, at + ARROWS[event.key][axis])));
      setCursor(moved);
      if (penDown) extend(middleOf(moved));
    } else if (event.key === " " || event.key === "Enter") {
      if (penDown) setPenDown(false);
      else begin(middleOf(cursor));
    } else if (event.key === "z" && (event.ctrlKey || event.metaKey)) undo();
    else return;
    event.preventDefault();
  };

  return html`<section class="card pad" aria-label="Sketch pad">
    <div class="row spread">
      <div class="segments" role="group" aria-label="Tool">
        ${Object.entries(TOOLS).map(
          ([name, { label }]) =>
            html`<button type="button" aria-pressed=${name === tool} onClick=${() => setTool(name)}><span class="swatch ${name}" />${label}</button>`,
        )}
      </div>
      <div class="row">
        <button type="button" disabled=${history.length < 2 && !strokes.length} onClick=${undo}>Undo</button>
        <button type="button" disabled=${!strokes.length} onClick=${() => become([])}>Clear</button>
      </div>
    </div>
    <div class="sheet" style=${{ "--columns": size[0], "--rows": size[1], "--x": cursor[0], "--z": cursor[1] }}
      tabindex="0" role="application" aria-label="Sheet" aria-describedby="pad-keys" onKeyDown=${press}
      onBlur=${() => setPenDown(false)} onPointerUp=${() => setPenDown(false)} onPointerCancel=${() => setPenDown(false)}
      onPointerMove=${(/** @type {PointerEvent} */ event) => penDown && event.buttons && extend(pointOf(event))}
      onPointerDown=${(/** @type {any} */ event) => {
        event.currentTarget.setPointerCapture(event.pointerId);
        if (event.button === 0) begin(pointOf(event));
      }}>
      <canvas ref=${canvas} width=${size[0] * CELL_PIXELS} height=${size[1] * CELL_PIXELS} />
      <span class="cursor ${penDown ? "down" : ""}" />
      ${!strokes.length && html`<p>Draw a road across the sheet</p>`}
    </div>
    <div class="row spread">
      <p class="faint" id="pad-keys"><span class="with-keys">With keys: arrows move, and <kbd>Space</kbd> sets the pen down or lifts it.</span></p>
      <div class="row">
        <button type="button" onClick=${() => become(EXAMPLE)}>Draw an example</button>
        <button type="button" class="primary" disabled=${!strokes.some((stroke) => stroke.tool === "road")}
          onClick=${() => onBuild(canvas.current.toDataURL())}>Build it</button>
      </div>
    </div>
  </section>`;
}
