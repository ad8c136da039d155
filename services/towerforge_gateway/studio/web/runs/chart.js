/** A metric against training steps, for one run or two. */

import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { html, percent } from "../html.js";

const COLORS = ["#ffd45c", "#6cb8ff"];
const HEIGHT = 170;
const STEP_INCREMENTS = [1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6].flatMap((ten) => [ten, 2 * ten, 5 * ten]);
const AXIS = {
  stroke: "#9fabc0",
  font: "12px system-ui, sans-serif",
  grid: { stroke: "#ffffff12", width: 1 },
  ticks: { show: false },
};

/**
 * @typedef {{ label: string, index: number, parts: number[][][], marks: number[] }} Series
 *   `index` chooses its style. Its `parts` are not joined by a line, and `marks` are steps to mark.
 */

/** @param {{ title: string, note?: string, series: Series[], share?: boolean }} props */
export function Chart({ title, note, series, share }) {
  const latest = useRef(series);
  latest.current = series;
  const [parent, plot] = [useRef(/** @type {any} */ (null)), useRef(/** @type {uPlot | null} */ (null))];
  const format = (/** @type {number} */ value) => (share ? percent(value) : String(Number(value.toPrecision(3))));

  useLayoutEffect(() => {
    const element = parent.current;
    /** @type {uPlot.Options} */
    const options = {
      width: element.clientWidth,
      height: HEIGHT,
      scales: {
        x: { time: false },
        y: share ? { range: [0, 1] } : {},
      },
      axes: [
        { ...AXIS, size: 26, incrs: STEP_INCREMENTS },
        { ...AXIS, size: 44, values: (_, marks) => marks.map(format) },
      ],
      legend: { show: false },
      cursor: { drag: { x: false }, y: false },
      series: [
        {},
        ...series.map(({ index }) => ({
          stroke: COLORS[index],
          width: 2,
          dash: index ? [6, 3] : [],
          points: { space: 14, fill: COLORS[index] },
        })),
      ],
      hooks: {
        draw: [(drawn) => drawMarks(drawn, latest.current)],
        setCursor: [
          ({ cursor: { idx }, data: [steps, ...values] }) => {
            const here = idx == null ? [] : values.flatMap((own) => own[idx] ?? []).map(format);
            element.parentNode.firstChild.dataset.pointed =
              idx == null ? "" : `step ${steps[idx]}: ${here.join(" and ")}`;
          },
        ],
      },
    };
    plot.current = new uPlot(options, [[]], element);
    const watcher = new ResizeObserver(() => plot.current?.setSize({ width: element.clientWidth, height: HEIGHT }));
    watcher.observe(element);
    return () => {
      watcher.disconnect();
      plot.current?.destroy();
    };
  }, [series.map(({ index }) => index).join()]);
  useLayoutEffect(() => {
    // The warm start's first measurement may be at the same step as the one before it.
    const tables = series.map(({ parts }) => new Map(/** @type {[number, number][]} */ (withGaps(parts))));
    plot.current?.setData(uPlot.join(tables.map((table) => [[...table.keys()], [...table.values()]])));
  }, [JSON.stringify(series)]);

  const ends = series.flatMap(({ label, parts }) => {
    const points = parts.flat();
    return points.length ? [`${label} from ${format(points[0][1])} to ${format(points[points.length - 1][1])}`] : [];
  });
  return html`<figure class="card chart">
    <figcaption>${title}</figcaption>
    <p class="muted">${note}</p>
    <div ref=${parent} role="img" aria-label=${`${title} by step: ${ends.join("; ")}`} />
  </figure>`;
}

/**
 * uPlot breaks a line at a null.
 * @param {number[][][]} parts
 */
const withGaps = (parts) => parts.flatMap((points, index) => (index ? [[points[0][0] - 1, null], ...points] : points));

/**
 * @param {uPlot} plot
 * @param {Series[]} series
 */
function drawMarks(plot, series) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.lineWidth = devicePixelRatio;
  ctx.setLineDash([2 * devicePixelRatio, 3 * devicePixelRatio]);
  for (const { index, marks } of series) {
    ctx.strokeStyle = COLORS[index];
    ctx.beginPath();
    for (const x of marks.map((step) => plot.valToPos(step, "x", true))) {
      if (x < bbox.left || x > bbox.left + bbox.width + 1) continue;
      ctx.moveTo(x, bbox.top);
      ctx.lineTo(x, bbox.top + bbox.height);
    }
    ctx.stroke();
  }
  ctx.restore();
}
