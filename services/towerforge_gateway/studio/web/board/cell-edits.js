/** Edits of a board's terrain, objects and size. Each returns a new board. */

/** @import { Placement, Route } from "towerforge/kit/kit.js" */
/**
 * @typedef {{ size: number[], terrain: string[], routes: Route[], objects: Placement[] }} Board
 *   `terrain` has what lies under the routes.
 */

const ROUTE_WIDTHS = [0.1, 16];

/** @type {(board: Board, cell: number[]) => boolean} */
export const isOn = ({ size }, cell) => cell.every((at, axis) => at >= 0 && at < size[axis]);

/** @type {(board: Board, cell: number[]) => Placement | undefined} */
export const objectAt = ({ objects }, [x, z]) => objects.find((each) => each.x === x && each.z === z);

/**
 * The cells that a pointer crossed, with no gap however fast it moved, and no diagonal step, which a road forbids.
 * @param {number[][]} points
 */
export function cellsAlong(points) {
  const [first, ...rest] = points.map((point) => point.map(Math.round));
  const cells = [first];
  for (const [toX, toZ] of rest) {
    const [x, z] = cells[cells.length - 1];
    const [wide, deep] = [Math.abs(toX - x), Math.abs(toZ - z)];
    for (let across = 0, down = 0; across + down < wide + deep; ) {
      if ((across + 0.5) * deep < (down + 0.5) * wide) across++;
      else down++;
      cells.push([x + across * Math.sign(toX - x), z + down * Math.sign(toZ - z)]);
    }
  }
  return cells;
}

/** @type {(board: Board, cells: number[][], symbol: string) => Board} */
export function painted(board, cells, symbol) {
  const rows = board.terrain.map((row) => [...row]);
  for (const [x, z] of cells.filter((cell) => isOn(board, cell))) rows[z][x] = symbol;
  return { ...board, terrain: rows.map((row) => row.join("")) };
}

/** @type {(board: Board, cells: number[][]) => Board} */
export function erased(board, cells) {
  const gone = new Set(cells.map(String));
  return { ...board, objects: board.objects.filter(({ x, z }) => !gone.has(`${x},${z}`)) };
}

/**
 * Moves the object on `from`, or else places `added`. A cell that is taken or off the board changes nothing.
 * @param {Board} board
 * @param {number[]} from
 * @param {number[]} to
 * @param {Omit<Placement, "x" | "z">} added
 * @returns {Board}
 */
export function placed(board, from, to, added) {
  if (!isOn(board, to) || objectAt(board, to)) return board;
  const object = /** @type {Placement} */ ({ ...(objectAt(board, from) ?? added), x: to[0], z: to[1] });
  return { ...board, objects: [...erased(board, [from]).objects, object] };
}

/** @type {(board: Board, size: number[], ground: string) => Board} Adds or cuts off at the right and near edges. */
export function cropped(board, size, ground) {
  const terrain = Array.from({ length: size[1] }, (_, z) =>
    (board.terrain[z] ?? "").padEnd(size[0], ground).slice(0, size[0]),
  );
  return { ...board, size, terrain, objects: board.objects.filter(({ x, z }) => x < size[0] && z < size[1]) };
}

/** @type {(board: Board, size: number[]) => Board} Keeps everything where it is on a picture that fills the board. */
export function stretched(board, size) {
  const factors = size.map((side, axis) => side / board.size[axis]);
  const short = (/** @type {number} */ value) => Number(value.toFixed(2));
  const moved = (/** @type {number[]} */ point) => point.map((at, axis) => short((at + 0.5) * factors[axis] - 0.5));
  const terrain = Array.from({ length: size[1] }, (_, z) => {
    const row = [...board.terrain[Math.floor((z + 0.5) / factors[1])]];
    return Array.from({ length: size[0] }, (_, x) => row[Math.floor((x + 0.5) / factors[0])]).join("");
  });
  const routes = board.routes.map((route) => {
    const width = short(route.width * Math.sqrt(factors[0] * factors[1]));
    return {
      ...route,
      points: route.points.map(moved),
      width: Math.max(ROUTE_WIDTHS[0], Math.min(ROUTE_WIDTHS[1], width)),
    };
  });
  const byCell = new Map(
    board.objects.map((object) => {
      const [x, z] = moved([object.x, object.z]).map(Math.round);
      return [`${x},${z}`, { ...object, x, z }];
    }),
  );
  return { size, terrain, routes, objects: [...byCell.values()] };
}
