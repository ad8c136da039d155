/** The charts of one run or two. Curves share a chart only if they can be compared. */

import { counted, html, sentence } from "../html.js";
import { Chart } from "./chart.js";

/** @import { Run } from "./page.js" */
/**
 * @typedef {{ title: string, step: number, held_out: Record<string, number>, grid: string }} Measurement
 * @typedef {{ step: number, preset: string | null, weights: Record<string, number> | null, points: number[][] }} Reward
 * @typedef {{ task: string, headline: string, held_out_set: string, takes_preset: boolean, has_samples: boolean,
 *   episodes: number, figures: Record<string, number[][]>, rewards: Reward[], measurements: Measurement[] }} Curves
 * @typedef {{ title: string, basis: unknown[], note?: string, share?: boolean, points: number[][] }} Curve
 *   Curves with the same `title` and `basis` can be compared.
 */

/** @type {Record<string, string>} */
const HEADLINES = { exact: "Unseen levels exactly right", playable_and_distinct: "Playable and distinct" };
const METRICS = {
  solved: "Episodes solved",
  playable: "Episodes playable",
  "warm_start/loss": "Warm start's loss",
  entropy: "Entropy",
  renders_per_second: "Renders per second",
};
const PERCENT_METRICS = ["solved", "playable"];

/** @param {string} measure */
export const titleOf = (measure) => HEADLINES[measure] ?? sentence(measure.replaceAll("_", " "));

/**
 * A run of the first release has one reward curve, and no record of its weights or of their changes.
 * @param {Curves} curves
 * @returns {Reward[]}
 */
export const rewardsOf = ({ rewards, figures }) =>
  rewards.length ? rewards : [{ step: 0, preset: null, weights: null, points: figures.reward ?? [] }];

/** @param {{ shown: [Run, Curves | null][] }} props */
export function Charts({ shown }) {
  const runs = shown.flatMap(([run, curves], index) =>
    curves ? [{ label: run.name, index, curves: curvesOf(run, curves), changes: changesOf(curves) }] : [],
  );
  const keyOf = (/** @type {Curve} */ { title, basis }) => JSON.stringify([title, basis]);
  const all = runs.flatMap(({ curves }) => curves);
  const titles = [...new Set(all.map(({ title }) => title))];
  const charts = new Map(
    titles.flatMap((title) => all.filter((curve) => curve.title === title)).map((curve) => [keyOf(curve), curve]),
  );
  const changes = runs.flatMap(({ label, changes }) =>
    changes.map(({ text }) => sentence(shown.length > 1 ? `${text} in the run ${label}` : text)),
  );
  return html`
    ${charts.size > titles.length && html`<p class="muted explanation">Figures under different rewards or held-out sets cannot be compared, so each has its own chart.</p>`}
    ${changes.length > 0 && html`<p class="muted explanation">Dotted lines mark changes of reward. ${changes.join(". ")}.</p>`}
    <div class="charts">
      ${[...charts].map(([key, { title, note, share }]) => {
        const series = runs.flatMap(({ label, index, curves, changes }) => {
          const parts = curves.filter((curve) => keyOf(curve) === key).map(({ points }) => points);
          return parts.length ? [{ label, index, parts, marks: changes.map(({ step }) => step) }] : [];
        });
        const owner = shown.length > series.length ? series[0].label : "";
        return html`<${Chart} key=${key} title=${title} note=${[owner, note].filter(Boolean).join(": ")} series=${series} share=${share} />`;
      })}
    </div>`;
}

/**
 * @param {Run} run
 * @param {Curves} curves
 * @returns {Curve[]}
 */
function curvesOf(run, curves) {
  const { task, headline, figures, measurements } = curves;
  // What was not recorded is comparable with no other run.
  const heldOutSet = curves.held_out_set || [run.name];
  const heldOut = {
    title: titleOf(headline),
    basis: [heldOutSet],
    note: counted(run.held_out_levels, "held-out problem"),
    share: true,
    points: measurements.map(({ step, held_out }) => [step, held_out[headline]]),
  };
  const rewards = rewardsOf(curves).map((reward, index, all) => ({
    title: "Reward",
    basis: [heldOutSet, reward.preset, reward.weights ? Object.entries(reward.weights).sort() : run.name],
    note: nameOf(reward, all[index - 1]),
    points: reward.points,
  }));
  const others = Object.entries(METRICS).map(([metric, title]) => ({
    title,
    basis: metric === "renders_per_second" ? [] : [task],
    share: PERCENT_METRICS.includes(metric),
    points: figures[metric] ?? [],
  }));
  return [heldOut, ...[...rewards, ...others].filter(({ points }) => points.length)];
}

/** @param {Curves} curves */
const changesOf = ({ rewards }) =>
  rewards.slice(1).map((reward, index) => ({
    step: reward.step,
    text: `from step ${reward.step.toLocaleString("en")}, ${nameOf(reward, rewards[index])}`,
  }));

/**
 * @param {Reward} reward
 * @param {Reward} [before]
 */
function nameOf({ preset, weights }, before) {
  if (!weights) return "weights not recorded";
  const name = preset ? `preset ${preset}` : "the service's own preset";
  return before?.weights && before.preset === preset ? `${name} with other weights` : name;
}
