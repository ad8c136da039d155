/** Measures a level with bots, and finds the waves for a difficulty. Python calls what this exports, with a kit's rules. */

import { LIMITS, withTiers } from "../../kit/rules.js";
import { Board } from "./board.js";
import { budgetOf, planner, play } from "./bots.js";
import { Coverage } from "./coverage.js";
import { Game, stepReplay } from "./game.js";

/** @import { LevelData } from "../../kit/kit.js" */
/** @import { WrittenRules } from "../../kit/rules.js" */
/** @import { Action, Observer } from "./game.js" */

/** The skills of the bots whose losses make the difficulty. */
const BOT_SKILLS = Array.from({ length: 16 }, (_, index) => (index + 1) / 16);
const SKILL_GROUPS = ["novice", "casual", "skilled", "expert"];
/** Extra games for a bot of full skill, if none of the others has won. */
const EXTRA_TRIES = 24;
/** The work that one road cell can cause for one spawn, from the search for its paths to their coverage. */
const WORK_PER_SEARCHED_CELL = 400;
const TUNING_STEPS = 14;
const STRENGTHS = LIMITS.strength;

/**
 * @param {LevelData} level
 * @param {WrittenRules} rules
 * @param {number | null} [work] See `budgetOf`. Past it, this throws a RangeError.
 */
export function playtest(level, rules, work) {
  if (work) checkSearchFits(level, work);
  const board = new Board(level, withTiers(rules));
  const defect = board.defect();
  if (defect)
    return { playable: false, ...defect, difficulty: 1, bots: [], replay: null, deaths: [], leaks: [], unwalked: [] };

  const [deaths, leaks] = [0, 0].map(() => Array(board.terrain.length).fill(0));
  const leaksByPath = new Map(board.paths.map((path) => [path, 0]));
  const { games, difficulty, bestWin, idleWins } = playAllBots(new Coverage(board), budgetOf(work ?? Infinity), {
    died: ({ x, z }) => void deaths[board.cellNear(x, z)]++,
    leaked: ({ path }) => void leaksByPath.set(path, (leaksByPath.get(path) ?? 0) + 1),
  });
  for (const [{ cells }, count] of leaksByPath) {
    for (const cell of cells) leaks[cell] += count;
  }
  const best = games.reduce((a, b) => (b.wave > a.wave ? b : a));
  const mostLeaked = board.bases.reduce((a, b) => (leaks[b] > leaks[a] ? b : a));
  const place = board.place(mostLeaked);
  const defeat = `the best falls in wave ${best.wave}, and most enemies get through at [${place.join(", ")}]`;
  const outcome = idleWins
    ? { reason: "it is won by doing nothing; add waves, or take towers or lives away", place: null }
    : {
        reason: bestWin ? null : `no bot wins: ${defeat}; weaken the waves, or add gold`,
        place: bestWin ? null : place,
      };
  const each = BOT_SKILLS.length / SKILL_GROUPS.length;
  return {
    playable: !outcome.reason,
    ...outcome,
    difficulty,
    bots: SKILL_GROUPS.map((name, group) => {
      const own = games.slice(group * each, (group + 1) * each);
      const livesLost = mean(own.map((game) => level.lives - game.lives));
      return { name, games: each, wins: own.filter(isWon).length, lives_lost: livesLost };
    }),
    replay: (bestWin ?? best).actions,
    deaths,
    leaks,
    unwalked: board.unwalked(),
  };
}

/**
 * The level's waves, with their strengths scaled alike to come nearest to a difficulty. Null if no scale is playable.
 * @param {LevelData} level One without a defect.
 * @param {WrittenRules} rules
 * @param {number} wanted
 * @param {number} tolerance The search ends once it is this near.
 */
export function tune(level, rules, wanted, tolerance) {
  const board = new Board(level, withTiers(rules));
  const [coverage, given] = [new Coverage(board), board.waves];
  /** @type {{ waves: Board["waves"], difficulty: number } | null} */
  let best = null;
  let [low, high, scale] = [0, Infinity, 1];
  for (let step = 0; step < TUNING_STEPS; step++) {
    const scaled = (/** @type {number} */ strength) => Math.round(100 * strength * scale) / 100;
    const bounded = (/** @type {number} */ strength) => Math.min(Math.max(strength, STRENGTHS[0]), STRENGTHS[1]);
    board.waves = step ? given.map((wave) => ({ ...wave, strength: bounded(scaled(wave.strength)) })) : given;
    const { difficulty, bestWin, idleWins } = playAllBots(coverage, budgetOf());
    const error = Math.abs(difficulty - wanted);
    if (bestWin && !idleWins && (!best || error < Math.abs(best.difficulty - wanted))) {
      best = { waves: board.waves, difficulty };
      if (error <= tolerance) break;
    }
    if (!bestWin || (difficulty > wanted && !idleWins)) high = scale;
    else low = scale;
    // Square roots are exact in every engine, which powers and logarithms are not.
    const stride = 1.1 + 1.5 * error + step / 2;
    scale = low && high < Infinity ? Math.sqrt(low * high) : low ? scale * stride : scale / stride;
  }
  return best;
}

/**
 * The state in which a replay ends.
 * @param {LevelData} level
 * @param {WrittenRules} rules
 * @param {Action[]} actions
 */
export function replay(level, rules, actions) {
  const board = new Board(level, withTiers(rules));
  const defect = board.defect();
  if (defect) throw new RangeError(defect.reason);
  const game = new Game(board);
  while (!game.over) stepReplay(game, actions);
  return game.state();
}

/**
 * The polylines that enemies walk.
 * @param {LevelData} level
 * @param {WrittenRules} rules
 */
export function routes(level, rules) {
  return new Board(level, withTiers(rules)).paths.map((path) => path.points);
}

/**
 * The road cells that no enemy comes by. None if the level has a defect.
 * @param {LevelData} level
 * @param {WrittenRules} rules
 */
export function unwalked(level, rules) {
  const board = new Board(level, withTiers(rules));
  return board.defect() ? [] : board.unwalked();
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
 * @param {Coverage} coverage
 * @param {import("./bots.js").Spend} spend
 * @param {Observer} [observer] Sees the panel's games.
 */
function playAllBots(coverage, spend, observer) {
  const { board } = coverage;
  const games = BOT_SKILLS.map((skill, seed) => play(board, planner(coverage, skill, seed), spend, observer));
  const won = games.filter(isWon);
  for (let seed = 0; !won.length && seed < EXTRA_TRIES; seed++) {
    won.push(...[play(board, planner(coverage, 1, BOT_SKILLS.length + seed), spend)].filter(isWon));
  }
  return {
    games,
    difficulty: mean(games.map((game) => 1 - game.lives / board.level.lives)),
    bestWin: won.reduce((a, b) => (b.lives >= a.lives ? b : a), won[0]),
    idleWins: isWon(play(board, () => {}, spend)),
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
