/** The text and buttons around the board. */

import { TICKS_PER_SECOND } from "../rules/time.js";
import { describeCell, describeTower, describeUpgrade, describeWave, titleOf } from "./descriptions.js";
import { starsFor, starsText } from "./progress.js";

/** @import { Action, Game } from "../rules/game.js" */
/** @typedef {{ action: Action, title: string, detail: string, range: number }} Offer */

/** @param {string} id */
export function element(id) {
  return /** @type {HTMLButtonElement} */ (document.getElementById(id));
}

/**
 * What can be done on a cell, and what to say of it.
 * @param {Game} game
 * @param {{ x: number, z: number }} place
 * @returns {{ hint: string, offers: Offer[] }}
 */
export function choicesAt(game, { x, z }) {
  const { board } = game;
  const [cell, tower] = [board.cell(x, z), game.towerAt(x, z)];
  if (tower) {
    const { kind, tier, stats, range } = tower;
    /** @type {Offer[]} */
    const offers = [{ action: { type: "sell", x, z }, title: "Sell", detail: "Frees the cell", range }];
    if (tier + 1 < stats.tiers.length) {
      const detail = describeUpgrade(stats.tiers[tier], stats.tiers[tier + 1]);
      offers.unshift({
        action: { type: "upgrade", x, z },
        title: "Upgrade",
        detail,
        range: board.range(kind, tier + 1, cell),
      });
    }
    return { hint: `${titleOf(kind)}, tier ${tier + 1} of ${stats.tiers.length}`, offers };
  }
  const offers = Object.entries(board.canHoldTower(cell) ? board.rules.towers : {}).map(([kind, stats]) => ({
    action: /** @type {Action} */ ({ type: "build", x, z, kind }),
    title: titleOf(kind),
    detail: describeTower(stats),
    range: board.range(kind, 0, cell),
  }));
  return { hint: describeCell(board, cell), offers };
}

/**
 * @param {Game} game
 * @param {Offer} offer
 */
export function buttonFor(game, { action, title, detail }) {
  const price = game.price(action) ?? 0;
  const button = Object.assign(document.createElement("button"), { name: action.kind ?? action.type });
  write(button, title, detail);
  const tag = Object.assign(document.createElement("b"), { textContent: ` ${price < 0 ? `+${-price}` : price}` });
  button.lastChild?.before(tag);
  return button;
}

/**
 * @param {Game} game
 * @param {{ paused: boolean, speed: number, watching: boolean }} mode
 */
export function showStatus(game, { paused, speed, watching }) {
  const { waves, level, rules } = game.board;
  write(element("lives"), String(game.lives));
  write(element("gold"), String(game.gold));
  write(element("wave"), `${game.wave} / ${waves.length}`);
  write(element("pause"), paused ? "Resume" : "Pause");
  write(element("speed"), `${speed}×`);

  element("start").hidden = watching || game.phase !== "break";
  if (game.phase === "break") {
    const wait = ` in ${Math.ceil(game.countdown / TICKS_PER_SECOND)} s`;
    write(element("start"), `Start wave ${game.wave + 1}`, `${describeWave(waves[game.wave], rules)}${wait}`);
  }

  const ending = element("ending");
  ending.hidden = !game.over;
  element("hint").hidden = element("offers").hidden = game.over;
  const won = game.phase === "won";
  ending.classList.toggle("won", won && !watching);
  write(element("stars"), starsText(starsFor(game.lives, level.lives)));
  write(ending.children[0], won ? (watching ? "The bot wins" : "Victory") : watching ? "The bot loses" : "Defeat");
  write(
    ending.children[1],
    won ? `The base stands, with ${game.lives} of ${level.lives} lives.` : `The base fell in wave ${game.wave}.`,
  );
}

/**
 * Leaves an element alone if it has the text already, so that a click on it is not lost.
 * @param {Element} target
 * @param {string} text
 * @param {string} [small]
 */
export function write(target, text, small = "") {
  if (target.textContent === text + small) return;
  target.textContent = text;
  if (small) target.append(Object.assign(document.createElement("small"), { textContent: small, inert: true }));
}
