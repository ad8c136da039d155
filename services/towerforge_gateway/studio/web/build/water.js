/** The water of a sketch, by the rule of the trainer's `from_strokes.py`: what its strokes enclose is a lake. */

/** In cells, between the ends of an outline that still counts as closed. */
const WIDEST_OPENING = 2;
const LONGER_SIDE_PIXELS = 768;
const COLOR = [0x3f, 0x8f, 0xe0];

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number[][][]} strokes The points of each, as fractions of the board.
 * @param {number[]} size Of the board.
 */
export function paintWater(canvas, strokes, [columns, rows]) {
  const scale = Math.floor(LONGER_SIDE_PIXELS / Math.max(columns, rows));
  Object.assign(canvas, { width: columns * scale, height: rows * scale });
  if (!strokes.length) return;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { willReadFrequently: true }));
  Object.assign(pen, { strokeStyle: `rgb(${COLOR})`, lineCap: "round", lineJoin: "round" }).scale(scale, scale);
  for (const points of strokes) {
    const line = points.map(([x, y]) => [Math.max(0, Math.min(1, x)) * columns, Math.max(0, Math.min(1, y)) * rows]);
    pen.beginPath();
    for (const [x, y] of [line[0], ...line]) pen.lineTo(x, y);
    if (isClosed(line)) pen.lineTo(line[0][0], line[0][1]);
    pen.stroke();
  }
  const image = pen.getImageData(0, 0, canvas.width, canvas.height);
  fillHoles(image);
  pen.putImageData(image, 0, 0);
}

/** @param {number[][]} line In cells. */
function isClosed(line) {
  /** @type {(a: number[], b: number[]) => number} */
  const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
  const length = line.slice(1).reduce((sum, point, index) => sum + distance(point, line[index]), 0);
  return distance(line[0], line[line.length - 1]) <= Math.min(WIDEST_OPENING, length / 5);
}

/**
 * Colours every pixel that a flood from the edges does not reach.
 * @param {ImageData} image
 */
function fillHoles({ data, width, height }) {
  const [outside, pending] = [new Uint8Array(width * height), /** @type {number[]} */ ([])];
  const reach = (/** @type {number} */ x, /** @type {number} */ y) => {
    const pixel = y * width + x;
    if (x < 0 || y < 0 || x >= width || y >= height || outside[pixel] || data[4 * pixel + 3] === 255) return;
    outside[pixel] = 1;
    pending.push(pixel);
  };
  for (let x = 0; x < width; x++) for (const y of [0, height - 1]) reach(x, y);
  for (let y = 0; y < height; y++) for (const x of [0, width - 1]) reach(x, y);
  for (const pixel of pending) {
    const [x, y] = [pixel % width, Math.floor(pixel / width)];
    reach(x - 1, y);
    reach(x + 1, y);
    reach(x, y - 1);
    reach(x, y + 1);
  }
  const opaque = [...COLOR, 255];
  for (let pixel = 0; pixel < outside.length; pixel++) if (!outside[pixel]) data.set(opaque, 4 * pixel);
}
