/** A sketch as strokes, and its picture. Points go from 0 to 1 across the board. */

/** @typedef {{ tool: string, points: number[][] }} Stroke */

export const CELL_PIXELS = 48;

/** Widths are in cells. A tool without one makes a single mark. */
export const TOOLS = /** @type {Record<string, { label: string, color: string, width?: number }>} */ ({
  road: { label: "Road", color: "#2b2b2b", width: 0.14 },
  water: { label: "Water", color: "#3f8fe0", width: 1 },
  tower: { label: "Tower", color: "#d64541" },
  tree: { label: "Tree", color: "#2f9e44" },
});

/** @type {Stroke[]} */
export const EXAMPLE = [
  {
    tool: "water",
    points: [
      [0.16, 0.72],
      [0.28, 0.72],
      [0.3, 0.8],
      [0.12, 0.8],
      [0.14, 0.88],
      [0.24, 0.88],
    ],
  },
  {
    tool: "road",
    points: Array.from({ length: 61 }, (_, n) => [
      0.02 + 0.016 * n,
      0.48 - 0.29 * Math.sin(0.35 + n / 6.2) * (n < 12 ? 0.9 : 1),
    ]),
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

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Stroke[]} strokes
 */
export function paint(canvas, strokes) {
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  Object.assign(pen, { fillStyle: "#fbfaf6", lineCap: "round", lineJoin: "round" });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  const waterFirst = [...strokes].sort((a, b) => Number(b.tool === "water") - Number(a.tool === "water"));
  for (const { tool, points } of waterFirst) {
    const { color, width } = TOOLS[tool];
    const path = points.map(([x, y]) => [x * canvas.width, y * canvas.height]);
    Object.assign(pen, { strokeStyle: color, fillStyle: color, lineWidth: (width ?? 0) * CELL_PIXELS }).beginPath();
    if (width) {
      for (const [x, y] of [path[0], ...path]) pen.lineTo(x, y);
      pen.stroke();
      continue;
    }
    const [x, y] = path[0].map((at) => (Math.floor(at / CELL_PIXELS) + 0.5) * CELL_PIXELS);
    const size = 0.28 * CELL_PIXELS;
    if (tool === "tower") pen.arc(x, y, 0.85 * size, 0, 2 * Math.PI);
    else
      for (const [across, down] of [
        [0, -1],
        [1, 0.9],
        [-1, 0.9],
      ])
        pen.lineTo(x + across * size, y + down * size);
    pen.fill();
  }
}
