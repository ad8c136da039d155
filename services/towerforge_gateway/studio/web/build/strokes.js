/** A sketch as strokes. Points go from 0 to 1 across the board, in the order in which they were drawn. */

/** @typedef {{ tool: string, points: number[][] }} Stroke */

/** A tool that draws no line makes a single mark. */
export const TOOLS = /** @type {Record<string, { label: string, isLine: boolean, help: string }>} */ ({
  road: { label: "Road", isLine: true, help: "Enemies walk a road the way you draw it." },
  water: { label: "Water", isLine: true, help: "A line is a river, and a closed outline is a lake." },
  tower: { label: "Tower", isLine: false, help: "Click a cell to put a tower on it." },
  tree: { label: "Tree", isLine: false, help: "Click a cell to put a tree on it." },
});

/** @type {Stroke[]} */
export const EXAMPLE = [
  {
    tool: "water",
    points: Array.from({ length: 25 }, (_, n) => [
      0.19 + 0.1 * Math.cos((n * Math.PI) / 12),
      0.79 + 0.11 * Math.sin((n * Math.PI) / 12),
    ]),
  },
  {
    tool: "road",
    points: Array.from({ length: 61 }, (_, n) => [0.02 + 0.016 * n, 0.48 - 0.29 * Math.sin(0.35 + n / 6.2)]),
  },
  ...[
    [0.16, 0.46],
    [0.47, 0.46],
    [0.78, 0.54],
    [0.59, 0.13],
  ].map((point) => ({ tool: "tower", points: [point] })),
  ...[
    [0.72, 0.87],
    [0.84, 0.87],
    [0.34, 0.13],
  ].map((point) => ({ tool: "tree", points: [point] })),
];
