import { Level } from "towerforge/kit";

const level = new Level({ size: [20, 14] });

level.water([14, 5], [16, 8]);
level.hill([6, 2], [7, 3]);
level.hill([10, 10], [11, 11]);

// A fork is two routes that share a stretch. Both come in from off the board, loop and cross themselves,
// pass the lake on either side, and meet again at the base.
// biome-ignore format: keeps the points in rows
level.route(
  [
    [-1, 7], [5, 7], [9.5, 5], [9, 1], [4.5, 1], [3.5, 4], [5.5, 10], [9, 8.5],
    [11.5, 6.5], [14, 2.5], [17.5, 3], [19, 7],
  ],
  { width: 1.2, smooth: true },
);
// biome-ignore format: keeps the points in rows
level.route(
  [
    [-1, 7], [5, 7], [9.5, 5], [9, 1], [4.5, 1], [3.5, 4], [5.5, 10], [9, 8.5],
    [11.5, 8.5], [14, 11], [17.5, 10.5], [19, 7],
  ],
  { width: 1.2, smooth: true },
);

level.tower("archer", [7, 3], { color: "blue" });
level.resource("crystal", [6, 4]);
level.prop("rock", [12, 1]);
level.prop("tree", [0, 1]);
level.prop("tree", [1, 2]);
level.prop("tree", [1, 11]);
level.prop("tree", [2, 12]);
level.prop("tree", [8, 13]);
level.prop("tree", [19, 13]);

export default level;
