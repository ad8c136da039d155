/** The game's models, one by one, as targets for the agent that writes Three.js. */

import { Group } from "three";
import { ENEMY_MODELS, FIXTURE_MODELS, TOWER_MODELS } from "./models.js";
import { geometryOf, meshOf } from "./solids.js";
import { THEMES } from "./themes.js";

const COLORS = ["#d64541", "#3f6fd6", "#3f9b4a", "#e0b030", "#8a3fd1"];

/** Each tower's body comes with every head, and in every tier. */
const towers = Object.values(TOWER_MODELS)
  .flatMap((lower) => Object.values(TOWER_MODELS).flatMap((upper) => [0, 1, 2].map((tier) => ({ lower, upper, tier }))))
  .map(({ lower, upper, tier }, index) => {
    const color = COLORS[index % COLORS.length];
    const { body, height } = lower(color, tier);
    return () => [geometryOf(body), geometryOf(upper(color, tier).head).translate(0, height, 0)];
  });

const others = [
  ...Object.values(THEMES).flatMap((theme) => theme.trees),
  ...Object.values(FIXTURE_MODELS).map((fixture) => fixture(THEMES.meadow.stone)),
  ...Object.values(ENEMY_MODELS),
].map((solids) => () => [geometryOf(solids)]);

/** @param {number} number From 0. */
export function gameModel(number) {
  return new Group().add(...[...towers, ...others][number]().map((geometry) => meshOf("part", geometry)));
}
