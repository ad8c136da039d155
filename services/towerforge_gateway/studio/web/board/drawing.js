/** A board from above, as SVG: its picture, terrain, heat map, routes and objects, within numbered edges. */

import { useMemo } from "preact/hooks";
import { walked } from "towerforge/kit/route.js";
import { extentOf, Route } from "../build/route-overlay.js";
import { html } from "../html.js";

/** @import { Description, Placement } from "towerforge/kit/kit.js" */
/** @import { Board } from "./cell-edits.js" */
/** @typedef {{ kit: Description, palette: Record<string, string>, picture?: string }} Look */

/** @type {Record<string, string>} By the statement that places the object. */
const FILLS = { tower: "#d64541", prop: "#1f6b3c", resource: "#0f7f86", spawn: "#352b40", base: "#7a5c00" };

/** @type {(size: number[]) => number} The rim around the board, in cells, for its numbers and the routes' ends. */
export const marginOf = (size) => Math.max(1, Math.max(...size) / 18);

/** @type {(size: number[]) => number[]} */
export const outerSizeOf = (size) => size.map((side) => side + 2 * marginOf(size));

/** @type {(size: number[], point: number[]) => number[]} From cells to fractions of the drawing. */
export const fractionsOf = (size, point) =>
  point.map((at, axis) => (at + 0.5 + marginOf(size)) / outerSizeOf(size)[axis]);

/** @type {(size: number[], fractions: number[]) => number[]} */
export const pointAt = (size, fractions) =>
  fractions.map((at, axis) => Math.max(0, Math.min(1, at)) * outerSizeOf(size)[axis] - 0.5 - marginOf(size));

/**
 * @param {object} props
 * @param {Board} props.board
 * @param {Look} props.look
 * @param {number[][]} [props.heat] Counts by row and column.
 * @param {number[] | null} [props.fault] The cell that makes the level unplayable.
 * @param {number[]} [props.cursor]
 * @param {number} [props.chosen] The route that stands out.
 */
export function Drawing({ board: { size, terrain, routes, objects }, look, heat, fault, cursor, chosen }) {
  const extent = extentOf(outerSizeOf(size));
  const inCells = `scale(${extent[0] / outerSizeOf(size)[0]}) translate(${marginOf(size)} ${marginOf(size)})`;
  const inUnits = (/** @type {number[]} */ point) => fractionsOf(size, point).map((at, axis) => at * extent[axis]);
  const ground = useMemo(() => html`<${Ground} size=${size} terrain=${terrain} look=${look} />`, [terrain, look]);
  const counts = useMemo(() => heat && html`<${Heat} heat=${heat} />`, [heat]);
  const things = useMemo(() => objects.map((object) => symbolOf(object, look.kit)), [objects, look]);
  const lines = useMemo(() => routes.map(walked), [routes]);
  const arrows = useMemo(() => lines.map((line) => html`<${Route} points=${line.map(inUnits)} />`), [lines, size]);
  return html`<svg viewBox="0 0 ${extent.join(" ")}" aria-hidden="true">
    <g transform=${inCells}>
      ${ground}
      ${lines.map(
        (line, number) =>
          html`<polyline class="road" transform="translate(.5 .5)" points=${line.join(" ")} stroke=${look.palette.road} stroke-width=${routes[number].width} />`,
      )}
      ${counts}
    </g>
    ${arrows.map((route, number) => html`<g opacity=${chosen === undefined || chosen === number ? 1 : 0.55}>${route}</g>`)}
    <g transform=${inCells}>
      ${things}
      ${fault && html`<circle class="fault" cx=${fault[0] + 0.5} cy=${fault[1] + 0.5} r="0.7" />`}
      ${cursor && html`<rect class="cell-cursor" x=${cursor[0]} y=${cursor[1]} width="1" height="1" />`}
    </g>
  </svg>`;
}

/** @param {{ size: number[], terrain: string[], look: Look }} props */
function Ground({ size, terrain, look: { kit, palette, picture } }) {
  const [[columns, rows], [[bare], ...others]] = [size, Object.entries(kit.terrain)];
  const squaresOf = (/** @type {string} */ symbol) =>
    terrain.flatMap((row, z) => [...row].map((at, x) => (at === symbol ? `M${x} ${z}h1v1h-1z` : ""))).join("");
  const [across, down] = size.map((side) => [...Array(side).keys()]);
  const grid = [...across.map((x) => `M${x} 0V${rows}`), ...down.map((z) => `M0 ${z}H${columns}`)].join("");
  const margin = marginOf(size);
  const isNumbered = (/** @type {number} */ at) => at % (margin > 2 ? 5 : margin > 1 ? 2 : 1) === 0;
  return html`<rect width=${columns} height=${rows} fill=${palette[bare]} />
    ${picture && html`<image href=${picture} width=${columns} height=${rows} preserveAspectRatio="none" />`}
    ${others.map(([name, { symbol }]) => html`<path class="terrain" d=${squaresOf(symbol)} fill=${palette[name]} />`)}
    <path class="grid-lines" d=${grid} />
    <g class="numbers" font-size=${margin * 0.45}>
      ${across.filter(isNumbered).map((x) => html`<text x=${x + 0.5} y=${-margin / 2}>${x}</text>`)}
      ${down.filter(isNumbered).map((z) => html`<text x=${-margin / 2} y=${z + 0.5}>${z}</text>`)}
    </g>`;
}

/** @param {{ heat: number[][] }} props */
function Heat({ heat }) {
  const most = Math.max(...heat.map((row) => Math.max(...row)));
  return heat.flatMap((row, z) =>
    row.map(
      (count, x) =>
        count > 0 &&
        html`<rect class="heat" x=${x} y=${z} width="1" height="1" style=${{ "--share": count / most }} />`,
    ),
  );
}

/**
 * @param {Placement} object
 * @param {Description} kit
 */
function symbolOf({ kind, x, z, color }, kit) {
  const { statement = "prop" } = kit.objects[kind] ?? {};
  const own = /** @type {any} */ (kit.attributes?.color)?.[String(color)];
  return html`<g class="object" transform="translate(${x} ${z})">
    <rect x="0.1" y="0.1" width="0.8" height="0.8" rx=${statement === "prop" ? 0.4 : 0.12} fill=${own ?? FILLS[statement] ?? FILLS.prop} />
    <text x="0.5" y="0.5">${kind.slice(0, 2)}</text>
  </g>`;
}
