/** A level's backdrop: a picture that is its ground. Until that is loaded, the level is drawn as if it had none. */

import { CanvasTexture, Mesh, MeshBasicMaterial, PlaneGeometry, SRGBColorSpace } from "three";

/** @import { LevelData } from "./kit.js" */
/** @typedef {{ url: string, loading: Promise<void>, material?: MeshBasicMaterial }} Entry */

const MAX_SIDE = 4096;
const PNG_FIRST_BYTE = 0x89;
/** A global, since an exported module or game brings its own copy of this file. */
const SKIPPING = Symbol.for("towerforge.skipBackdrops");

/** @type {Map<string, Entry>} The latest picture that was asked for under each name. */
const entries = new Map();

/** No backdrop is loaded from now on, and so none is drawn. */
export function skipBackdrops() {
  Object.defineProperty(globalThis, SKIPPING, { value: true });
}

/**
 * @param {string} name
 * @param {string} url
 */
export async function loadBackdrop(name, url) {
  if (SKIPPING in globalThis) return;
  if (entries.get(name)?.url !== url) {
    releaseBackdrop(name);
    /** @type {Entry} */
    const entry = {
      url,
      loading: textureAt(url).then(
        (map) => {
          entry.material = new MeshBasicMaterial({ name: "backdrop", map, toneMapped: false });
        },
        (error) => {
          if (entries.get(name) === entry) entries.delete(name);
          throw new Error(`the backdrop "${name}" is missing or is not a picture: ${error.message}`);
        },
      ),
    };
    entries.set(name, entry);
  }
  await entries.get(name)?.loading;
}

/** @param {string} name */
export function releaseBackdrop(name) {
  entries.get(name)?.material?.map?.dispose();
  entries.delete(name);
}

/** @param {LevelData} level */
export function showsBackdrop({ backdrop }) {
  return Boolean(backdrop && entries.get(backdrop)?.material);
}

/**
 * The picture, flat over the board. It is unlit, so that it keeps its colours.
 * @param {LevelData} level One that shows its backdrop.
 */
export function backdropMesh({ backdrop = "", size: [columns, rows] }) {
  const geometry = new PlaneGeometry(columns, rows).rotateX(-Math.PI / 2);
  return Object.assign(new Mesh(geometry, entries.get(backdrop)?.material), { name: "backdrop" });
}

/** @param {string} url */
async function textureAt(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`status ${response.status}`);
  const file = await response.arrayBuffer();
  const image = await createImageBitmap(new Blob([file]));
  const scale = Math.min(1, MAX_SIDE / Math.max(image.width, image.height));
  const canvas = new OffscreenCanvas(Math.ceil(image.width * scale), Math.ceil(image.height * scale));
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
    canvas.getContext("2d", { willReadFrequently: true })
  );
  // Transparent parts are white, as in every picture that Towerforge reads.
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  image.close();
  // The glTF exporter encodes it again, in this format.
  const userData = { mimeType: new Uint8Array(file)[0] === PNG_FIRST_BYTE ? "image/png" : "image/jpeg" };
  return Object.assign(new CanvasTexture(canvas), { colorSpace: SRGBColorSpace, anisotropy: 4, userData });
}
