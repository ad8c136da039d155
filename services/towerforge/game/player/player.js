/** The game in a page. The rules tick at their own rate, whatever the screen's. */

import { Battle } from "../graphics/battle.js";
import { Board } from "../rules/board.js";
import { Game, stepReplay } from "../rules/game.js";
import { TICKS_PER_SECOND } from "../rules/time.js";
import { buttonFor, choicesAt, element, showStatus, write } from "./panels.js";
import { View } from "./view.js";

/** @import { LevelData } from "../../kit/kit.js" */
/** @import { Action } from "../rules/game.js" */
/** @import { Offer } from "./panels.js" */

const SPEEDS = [1, 2, 4, 8];
/** A hidden tab gets no frames, and its game must not leap when it comes back. */
const LONGEST_FRAME_SECONDS = 0.5;

export class Player {
  #board;
  #replay;
  #onWin;
  #view;
  #battle;
  #game;
  #mode = { paused: false, speed: 1, watching: false };
  /** @type {{ x: number, z: number } | null} */
  #chosen = null;
  /** @type {[Offer, HTMLButtonElement][]} */
  #offers = [];
  #pendingTicks = 0;
  #lastFrame = performance.now();

  /**
   * @param {LevelData} level
   * @param {Action[]} replay
   * @param {(lives: number) => void} onWin For a game that the person wins.
   */
  constructor(level, replay, onWin) {
    this.#onWin = onWin;
    this.#board = new Board(level);
    this.#replay = replay;
    this.#view = new View(
      /** @type {HTMLCanvasElement} */ (document.querySelector("main canvas")),
      this.#board,
      (place) => this.#choose(place),
    );
    this.#battle = new Battle(this.#view.scenery, () => this.#game.tick);
    this.#game = new Game(this.#board);
    this.#restart(false);

    const mode = this.#mode;
    const buttons = {
      pause: () => (mode.paused = !mode.paused),
      speed: () => (mode.speed = SPEEDS[(SPEEDS.indexOf(mode.speed) + 1) % SPEEDS.length]),
      watch: () => this.#restart(true),
      restart: () => this.#restart(false),
      again: () => this.#restart(false),
      start: () => this.#act({ type: "start" }),
    };
    for (const [id, press] of Object.entries(buttons)) {
      element(id).onclick = () => {
        press();
        this.#showPanels();
      };
    }
    requestAnimationFrame(() => this.#frame());
  }

  /** For scripts that test or drive the page. */
  get inspector() {
    return {
      state: () => this.#game.state(),
      actions: () => this.#game.actions,
      pointOf: (/** @type {number} */ x, /** @type {number} */ z) => this.#view.pointOf(x, z),
    };
  }

  /** @param {boolean} watching */
  #restart(watching) {
    this.#game = new Game(this.#board, this.#battle.observer);
    Object.assign(this.#mode, { watching, paused: false });
    this.#choose(null);
  }

  /** @param {Action} action */
  #act(action) {
    this.#game.act(action);
    if (action.type === "start") this.#mode.paused = false;
    this.#choose(this.#chosen);
  }

  /** @param {{ x: number, z: number } | null} place */
  #choose(place) {
    const { watching } = this.#mode;
    const chosen = watching ? null : place;
    const idle = watching
      ? "The bot is playing. Restart to play yourself."
      : `Choose a ${this.#board.rules.building_sites ? "site" : this.#board.level.backdrop ? "dot" : "cell"} beside the road to build on. Drag to look around, and scroll or pinch to zoom.`;
    const { hint, offers } = chosen ? choicesAt(this.#game, chosen) : { hint: idle, offers: [] };
    const range = chosen && (this.#game.towerAt(chosen.x, chosen.z) ?? offers[0])?.range;
    this.#chosen = chosen;
    this.#view.mark(chosen, range ?? 0);
    this.#offers = offers.map((offer) => {
      const button = buttonFor(this.#game, offer);
      button.onclick = () => this.#act(offer.action);
      button.onpointerenter = () => this.#view.mark(chosen, offer.range);
      button.onpointerleave = () => this.#view.mark(chosen, range ?? 0);
      return [offer, button];
    });
    write(element("hint"), hint);
    element("offers").replaceChildren(...this.#offers.map(([, button]) => button));
    this.#showPanels();
  }

  #showPanels() {
    showStatus(this.#game, this.#mode);
    for (const [{ action }, button] of this.#offers)
      button.disabled = (this.#game.price(action) ?? Infinity) > this.#game.gold;
  }

  #frame() {
    const [game, now] = [this.#game, performance.now()];
    const seconds = Math.min((now - this.#lastFrame) / 1000, LONGEST_FRAME_SECONDS);
    this.#lastFrame = now;
    if (!this.#mode.paused) this.#pendingTicks += seconds * this.#mode.speed * TICKS_PER_SECOND;
    const wasOver = game.over;
    for (; this.#pendingTicks >= 1; this.#pendingTicks--) {
      if (this.#mode.watching) stepReplay(game, this.#replay);
      else game.step();
    }
    if (!wasOver && game.phase === "won" && !this.#mode.watching) this.#onWin(game.lives);
    this.#battle.show(game, this.#pendingTicks);
    this.#showPanels();
    this.#view.draw(!this.#mode.watching && !game.over);
    requestAnimationFrame(() => this.#frame());
  }
}
