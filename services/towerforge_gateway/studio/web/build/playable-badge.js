/** Says what the bots found. */

import { html } from "../html.js";

/**
 * @typedef {{ playable: boolean, difficulty: number, reason: string, cell: number[] | null, deaths: number[][],
 *   leaks: number[][], warnings: string[] }} Playtest
 */

/** @param {{ playtest?: Playtest }} props */
export function PlayableBadge({ playtest }) {
  if (!playtest) return null;
  const { playable, difficulty, reason } = playtest;
  return playable
    ? html`<span class="badge serving">Playable, at difficulty ${difficulty.toFixed(2)}</span>`
    : html`<span class="badge unhealthy">Not playable: ${reason}</span>`;
}
