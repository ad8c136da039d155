/** The stars that the player has won, kept in the browser. Where it keeps nothing, the game plays on without. */

const PREFIX = "towerforge.stars.";

/**
 * @param {number} lives Left at the end of a game that was won.
 * @param {number} atStart
 */
export function starsFor(lives, atStart) {
  return lives >= 0.9 * atStart ? 3 : lives >= 0.5 * atStart ? 2 : 1;
}

/** @param {number} stars */
export function starsText(stars) {
  return "★".repeat(stars).padEnd(3, "☆");
}

/** @param {string} key */
export function savedStars(key) {
  try {
    return ["1", "2", "3"].indexOf(localStorage.getItem(PREFIX + key) ?? "") + 1;
  } catch {
    return 0;
  }
}

/**
 * Keeps the best.
 * @param {string} key
 * @param {number} stars
 */
export function saveStars(key, stars) {
  try {
    localStorage.setItem(PREFIX + key, String(Math.max(stars, savedStars(key))));
  } catch {
    // A private window or a sandboxed frame has no storage.
  }
}
