/** The menu of a game with several levels. */

import { Mesh, WebGLRenderer } from "three";
import { loadAssets } from "../../kit/assets.js";
import { Scenery } from "../graphics/scenery.js";
import { element } from "./panels.js";
import { savedStars, starsText } from "./progress.js";

/** @import { Entry } from "./main.js" */

const [WIDTH, HEIGHT] = [400, 260];
const GRADES = ["Easy", "Medium", "Hard", "Very hard"];

/**
 * The cards come at once, and their pictures one by one.
 * @param {Entry[]} entries
 * @param {Record<string, string>} files
 */
export async function showMenu(entries, files) {
  document.body.classList.add("in-menu");
  const cards = entries.map(cardOf);
  element("cards").append(...cards);

  const renderer = new WebGLRenderer({ antialias: true });
  renderer.setSize(WIDTH, HEIGHT);
  renderer.shadowMap.enabled = true;
  for (const [index, { level }] of entries.entries()) {
    await loadAssets([level], files);
    await new Promise((resolve) => setTimeout(resolve));
    const scenery = new Scenery(level, 1024);
    scenery.addTowers();
    scenery.frame(WIDTH / HEIGHT);
    renderer.render(scenery.scene, scenery.camera);
    cards[index].querySelector("canvas")?.getContext("2d")?.drawImage(renderer.domElement, 0, 0);
    scenery.scene.traverse((/** @type {any} */ object) =>
      (object instanceof Mesh ? object.geometry : object.shadow)?.dispose(),
    );
  }
  renderer.forceContextLoss();
  element("cards").ariaBusy = "false";
}

/**
 * @param {Entry} entry
 * @param {number} index
 */
function cardOf({ title, key, level, difficulty }, index) {
  /** @type {(tag: string, properties: object) => HTMLElement} */
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const [card, stars] = [make("a", { href: `#${index + 1}` }), savedStars(key)];
  const grade = GRADES[Math.min(GRADES.length - 1, Math.floor(Math.max(0, difficulty - 0.1) / 0.22))];
  card.append(
    make("canvas", { width: WIDTH, height: HEIGHT }),
    make("b", { textContent: title }),
    make("span", { className: "stars", textContent: starsText(stars), role: "img", ariaLabel: `${stars} of 3 stars` }),
    make("small", { textContent: level.waves.length ? `${grade} · ${level.waves.length} waves` : grade }),
  );
  return card;
}
