/** A program lives in the address. What the agent saw is too large for that, and stays in this browser. */

/**
 * @typedef {{ level: import("towerforge/kit/kit.js").LevelData, kit: any, files: Record<string, string> }} StageData
 * @typedef {{ caption: string, program?: string, stage?: StageData }} Step
 * @typedef {object} Build
 * @property {string} picture
 * @property {string} kind
 * @property {string} as_read
 * @property {number} confidence
 * @property {string[]} changes
 * @property {string[]} warnings
 * @property {Step[]} steps Only the page that made the build has more of them than their captions.
 */

const BUILDS = "builds";
const MOST_KEPT = 4;
const LONGEST_PROGRAM = 2 ** 20;

/** @type {Map<string, Build>} */
const fresh = new Map();

/** @param {string} program */
export async function pack(program) {
  const stream = new Blob([program]).stream().pipeThrough(new CompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const text = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** @param {string} code */
export async function unpack(code) {
  let program = "";
  try {
    const bytes = Uint8Array.from(atob(code.replaceAll("-", "+").replaceAll("_", "/")), (sign) => sign.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
    for (let part = await reader.read(); !part.done && program.length <= LONGEST_PROGRAM; part = await reader.read())
      program += part.value;
  } catch {
    throw new Error("the program in this address is cut off or damaged");
  }
  if (program.length > LONGEST_PROGRAM) throw new Error("the program in this address is too large");
  return program;
}

/**
 * @param {Build} build
 * @returns {string} Its id.
 */
export function keepBuild(build) {
  const id = Math.random().toString(36).slice(2, 10);
  fresh.clear();
  fresh.set(id, build);
  const all = [...kept(), [id, { ...build, steps: build.steps.map(({ caption }) => ({ caption })) }]];
  for (let count = MOST_KEPT; count > 0; count--) {
    try {
      localStorage.setItem(BUILDS, JSON.stringify(all.slice(-count)));
      break;
    } catch {
      // The browser's storage is full, so fewer are kept.
    }
  }
  return id;
}

/**
 * @param {string} id
 * @returns {Build | undefined}
 */
export function takeBuild(id) {
  const build = fresh.get(id) ?? new Map(kept()).get(id);
  fresh.delete(id);
  return build;
}

/** @returns {[string, Build][]} */
const kept = () => JSON.parse(localStorage.getItem(BUILDS) ?? "[]");
