/** Judges a level by having bots play it, and finds the waves for a difficulty. Python calls what this exports. */

import { Board } from "./board.js";
import { Budget, planner, play, Survey } from "./bots.js";
import { Game, stepReplay } from "./game.js";
import { numbers } from "./numbers.js";

/** @import { LevelData } from "../../kit/kit.js" */
/** @import { Action, Observer } from "./game.js" */

/** The skills of the bots whose losses make the difficulty. */
const PANEL = Array.from({ length: 16 }, (_, index) => (index + 1) / 16);
const BANDS = ["novice", "casual", "skilled", "expert"];
/** Games that a bot of full skill gets to prove a level, if nobody on the panel has won it. */
const FURTHER_TRIES = 24;
/** The work that one road cell can cause for one spawn, from the search for its paths to their survey. */
const WORK_PER_SEARCHED_CELL = 400;
const TUNING_STEPS = 14;
const STRENGTHS = numbers.limits.strength;

/**
 * @param {LevelData} level
 * @param {number | null} [work] See `Budget`. Past it, this throws a RangeError.
 */
export function playtest(level, work) {
  if (work) checkSearchFits(level, work);
  const board = new Board(level);
  const flaw = board.flaw();
  if (flaw)
    return { playable: false, ...flaw, difficulty: 1, bots: [], replay: null, deaths: [], leaks: [], unwalked: [] };

  const [deaths, leaks] = [0, 0].map(() => Array(board.terrain.length).fill(0));
  const leaksByPath = new Map(board.paths.map((path) => [path, 0]));
  const { games, difficulty, proof, idleWins } = judge(new Survey(board), new Budget(work ?? Infinity), {
    died: ({ x, z }) => void deaths[board.cellNear(x, z)]++,
    leaked: ({ path }) => void leaksByPath.set(path, (leaksByPath.get(path) ?? 0) + 1),
  });
  for (const [{ cells }, count] of leaksByPath) {
    for (const cell of cells) leaks[cell] += count;
  }
  const best = games.reduce((a, b) => (b.wave > a.wave ? b : a));
  const mostLeaked = board.bases.reduce((a, b) => (leaks[b] > leaks[a] ? b : a));
  const verdict = idleWins
    ? {
        reason: "it is won by doing nothing; add waves, or take towers or lives away",
        place: board.place(board.bases[0]),
      }
    : {
        reason: proof ? null : `no bot wins: the best falls in wave ${best.wave}; weaken the waves, or add gold`,
        place: proof ? null : board.place(mostLeaked),
      };
  const each = PANEL.length / BANDS.length;
  return {
    playable: !verdict.reason,
    ...verdict,
    difficulty,
    bots: BANDS.map((name, band) => {
      const own = games.slice(band * each, (band + 1) * each);
      return {
        name,
        games: each,
        wins: own.filter(isWon).length,
        lives_lost: mean(own.map((game) => level.lives - game.lives)),
      };
    }),
    replay: (proof ?? best).actions,
    deaths,
    leaks,
    unwalked: board.unwalked().map((cell) => board.place(cell)),
  };
}

/**
 * The level's waves, with their strengths scaled alike to come nearest to a difficulty. Null if no scale is playable.
 * @param {LevelData} level One without a flaw.
 * @param {number} wanted
 * @param {number} tolerance The search ends once it is this near.
 */
export function tune(level, wanted, tolerance) {
  const board = new Board(level);
  const [survey, given] = [new Survey(board), board.waves];
  /** @type {{ waves: Board["waves"], difficulty: number } | null} */
  let best = null;
  let [low, high, scale] = [0, Infinity, 1];
  for (let step = 0; step < TUNING_STEPS; step++) {
    const scaled = (/** @type {number} */ strength) => Math.round(100 * strength * scale) / 100;
    const bounded = (/** @type {number} */ strength) => Math.min(Math.max(strength, STRENGTHS[0]), STRENGTHS[1]);
    board.waves = step ? given.map((wave) => ({ ...wave, strength: bounded(scaled(wave.strength)) })) : given;
    const { difficulty, proof, idleWins } = judge(survey, new Budget());
    const miss = Math.abs(difficulty - wanted);
    if (proof && !idleWins && (!best || miss < Math.abs(best.difficulty - wanted))) {
      best = { waves: board.waves, difficulty };
      if (miss <= tolerance) break;
    }
    if (!proof || (difficulty > wanted && !idleWins)) high = scale;
    else low = scale;
    // Square roots are exact in every engine, which powers and logarithms are not.
    const stride = 1.1 + 1.5 * miss + step / 2;
    scale = low && high < Infinity ? Math.sqrt(low * high) : low ? scale * stride : scale / stride;
  }
  return best;
}

/**
 * The state in which a replay ends.
 * @param {LevelData} level
 * @param {Action[]} actions
 */
export function replay(level, actions) {
  const board = new Board(level);
  const flaw = board.flaw();
  if (flaw) throw new RangeError(flaw.reason);
  const game = new Game(board);
  while (!game.over) stepReplay(game, actions);
  return game.state();
}

/**
 * The polylines that enemies walk.
 * @param {LevelData} level
 */
export function routes(level) {
  return new Board(level).paths.map((path) => path.points);
}

/**
 * The road cells that no enemy comes by. None if the level has a flaw.
 * @param {LevelData} level
 */
export function unwalked(level) {
  const board = new Board(level);
  return board.flaw() ? [] : board.unwalked().map((cell) => board.place(cell));
}

/**
 * @param {LevelData} level
 * @param {number} work
 */
function checkSearchFits({ routes, objects, terrain }, work) {
  const spawns = routes?.length ? 0 : objects.filter(({ kind }) => kind === "spawn").length;
  const road = terrain.join("").split("=").length - 1;
  if (spawns * road * WORK_PER_SEARCHED_CELL > work) {
    throw new RangeError("the level has too many spawns on too much road to be playtested here");
  }
}

/**
 * @param {Survey} survey
 * @param {Budget} budget
 * @param {Observer} [observer] Sees the panel's games.
 */
function judge(survey, budget, observer) {
  const { board } = survey;
  const games = PANEL.map((skill, seed) => play(board, planner(survey, skill, seed), observer, budget));
  const won = games.filter(isWon);
  for (let seed = 0; !won.length && seed < FURTHER_TRIES; seed++) {
    won.push(...[play(board, planner(survey, 1, PANEL.length + seed), undefined, budget)].filter(isWon));
  }
  return {
    games,
    difficulty: mean(games.map((game) => 1 - game.lives / board.level.lives)),
    proof: won.reduce((a, b) => (b.lives >= a.lives ? b : a), won[0]),
    idleWins: isWon(play(board, () => {}, undefined, budget)),
  };
}

/** @param {Game} game */
function isWon(game) {
  return game.phase === "won";
}

/** @param {number[]} values */
function mean(values) {
  return values.reduce((sum, value) => sum + value) / values.length;
}
