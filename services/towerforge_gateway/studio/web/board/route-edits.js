/** Edits of a board's routes. Each returns a new board. */

import { distance, squaredDistanceTo } from "towerforge/kit/route.js";

/** @import { Route } from "towerforge/kit/kit.js" */
/** @import { Board } from "./cell-edits.js" */
/** @typedef {{ route: number, index: number }} PointId */

/** In cells. */
export const SNAP = 0.25;
const ON_THE_LINE = 0.5;
/** @type {Record<string, string>} */
const OTHER_END = { spawn: "base", base: "spawn" };

/** @type {(point: number[]) => number[]} */
export const snapped = (point) => point.map((at) => Math.round(at / SNAP) * SNAP + 0);

/** @type {(board: Board, number: number, changes: Partial<Route>) => Board} */
export const withRoute = (board, number, changes) => ({
  ...board,
  routes: board.routes.with(number, { ...board.routes[number], ...changes }),
});

/** @type {(board: Board, number: number) => Board} */
export const withoutRoute = (board, number) => ({ ...board, routes: board.routes.toSpliced(number, 1) });

/** @type {(board: Board, id: PointId, to: number[]) => Board} Routes that share the point stay joined there. */
export function withPointMoved(board, { route, index }, to) {
  const from = board.routes[route].points[index];
  const moved = (/** @type {number[]} */ point) => (distance(point, from) ? point : to);
  return { ...board, routes: board.routes.map((each) => ({ ...each, points: each.points.map(moved) })) };
}

/** @type {(board: Board, id: PointId) => Board} From all routes that share it. One left with one point goes too. */
export function withoutPoint(board, { route, index }) {
  const gone = board.routes[route].points[index];
  const routes = board.routes.map((each, number) => ({
    ...each,
    points: number === route ? each.points.toSpliced(index, 1) : each.points.filter((point) => distance(point, gone)),
  }));
  return { ...board, routes: routes.filter(({ points }) => points.length > 1) };
}

/**
 * Where a new point belongs: in the stretch that it is on, else past the selected end, else in the nearest stretch.
 * @param {Board} board
 * @param {number[]} point
 * @param {PointId} [selected]
 * @returns {PointId}
 */
export function placeFor({ routes }, point, selected) {
  const stretches = routes.flatMap(({ points }, route) =>
    points.slice(1).map(([toX, toZ], before) => {
      const [x, z] = points[before];
      const away = Math.sqrt(squaredDistanceTo({ x, z, dx: toX - x, dz: toZ - z }, point[0], point[1]));
      return { route, index: before + 1, away };
    }),
  );
  const own = stretches.filter(({ route }) => route === selected?.route);
  const nearest = (/** @type {typeof own} */ some) => some.reduce((a, b) => (b.away < a.away ? b : a));
  if (selected && nearest(own).away > ON_THE_LINE) {
    if (selected.index === 0) return selected;
    if (selected.index === own.length) return { ...selected, index: own.length + 1 };
  }
  const { route, index } = nearest(selected && nearest(own).away <= ON_THE_LINE ? own : stretches);
  return { route, index };
}

/** @type {(board: Board, id: PointId, point: number[]) => Board} To all routes that share the stretch. */
export function withPointAdded(board, { route, index }, point) {
  const stretchBefore = (/** @type {number[][]} */ points, /** @type {number} */ at) =>
    `${points[at - 1]} ${points[at]}`;
  const stretch = stretchBefore(board.routes[route].points, index);
  const routes = board.routes.map((each, number) => {
    const places = [...each.points.keys(), each.points.length];
    const at = number === route ? index : places.find((place) => stretchBefore(each.points, place) === stretch);
    return at === undefined ? each : { ...each, points: each.points.toSpliced(at, 0, point) };
  });
  return { ...board, routes };
}

/** @type {(board: Board) => Board} */
export const withEndsSwapped = (board) => ({
  ...board,
  routes: board.routes.map((route) => ({ ...route, points: route.points.toReversed() })),
  objects: board.objects.map((object) => ({ ...object, kind: OTHER_END[object.kind] ?? object.kind })),
});
