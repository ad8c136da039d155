/** Draws frames of a replay one below the other, and logs their captions to the console. */

import { Color, WebGLRenderer } from "three";
import { addons, loadGameAssets } from "../../kit/assets.js";
import { Board } from "../rules/board.js";
import { Game, stepReplay } from "../rules/game.js";
import { Battle } from "./battle.js";
import { addKit, Scenery } from "./scenery.js";
import { THEMES } from "./themes.js";

/**
 * @param {import("../../kit/kit.js").Description} kit
 * @param {import("../../kit/kit.js").LevelData} level
 * @param {import("../rules/game.js").Action[]} actions
 * @param {number[]} ticks In rising order.
 * @param {[number, number]} size
 * @param {typeof addons.gltf} importLoader A renderer waits only for an `import()` in the page itself.
 */
export async function drawReplayFrames(kit, level, actions, ticks, [width, height], importLoader) {
  addons.gltf = importLoader;
  addKit(kit, document.baseURI);
  await loadGameAssets(level);
  const renderer = new WebGLRenderer({ antialias: true });
  renderer.setSize(width, height);
  renderer.shadowMap.enabled = true;
  const scenery = new Scenery(level, 1024);
  // A GIF would show the sky's gradient as bands.
  if (!(scenery.scene.background instanceof Color))
    scenery.scene.background = new Color(THEMES[level.theme].backdrop[0]);
  scenery.frame(width / height);
  const game = new Game(new Board(level));
  const battle = new Battle(scenery, () => game.tick);

  const strip = Object.assign(document.createElement("canvas"), { width, height: height * ticks.length });
  document.body.append(strip);
  const captions = ticks.map((tick, frame) => {
    while (game.tick < tick && !game.over) {
      // Watching from a little earlier is enough for the towers to have turned.
      if (game.tick > tick - 30) game.observer = battle.observer;
      stepReplay(game, actions);
    }
    battle.show(game, 1);
    renderer.render(scenery.scene, scenery.camera);
    strip.getContext("2d")?.drawImage(renderer.domElement, 0, frame * height);
    const wave = `Wave ${Math.max(1, game.wave)} of ${game.board.waves.length}`;
    const stage = game.over ? (game.phase === "won" ? "Won" : "Lost") : wave;
    return `${stage}    Lives ${game.lives}    Gold ${game.gold}`;
  });
  console.log(JSON.stringify(captions));
}
