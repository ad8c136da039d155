/** The game's clock. */

export const TICKS_PER_SECOND = 10;

/** @param {number} seconds */
export function ticks(seconds) {
  return Math.round(seconds * TICKS_PER_SECOND);
}
