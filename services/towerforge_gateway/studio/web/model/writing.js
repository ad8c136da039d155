/** Asks for a model, and keeps it: the program in the URL, and the picture in this browser. */

import { call } from "../api.js";
import { pack, unpack } from "../build/compression.js";
import { link } from "../router.js";
import { loadPictures, savePictures } from "./pictures.js";

/**
 * @typedef {object} Model
 * @property {string} id Of its stored picture.
 * @property {string} name
 * @property {string} program
 * @property {string[]} parts
 * @property {number} similarity
 * @property {string} [picture] As it was given. Another browser has neither picture.
 * @property {string} [cutout]
 */

const MAX_NAME = 100;

/**
 * Each result is a new entry in the browser's history.
 * @param {{ name: string, picture?: string, revise?: string, part?: string, seed?: number }} request
 * @param {string} [id] Of the picture, if it is stored already.
 */
export async function writeModel(request, id) {
  const name = [...request.name].slice(0, MAX_NAME).join("");
  const [written] = await Promise.all([call("/v1/model", { ...request, name }), import("./workspace.js")]);
  const cutout = `data:image/png;base64,${written.cutout}`;
  const picture = id ?? (await savePictures({ picture: request.picture, cutout }));
  const { program, parts, similarity } = written;
  location.hash = link("model", { name, picture, code: await pack(JSON.stringify({ program, parts, similarity })) });
}

/**
 * @param {import("../router.js").Params} params
 * @returns {Promise<Model>}
 */
export async function loadModel({ name = "model", picture: id = "", code = "" }) {
  const [text, pictures] = await Promise.all([unpack(code), loadPictures(id)]);
  const { program, parts, similarity } = JSON.parse(text);
  const written = { program: String(program), parts: Array.from(parts, String), similarity: Number(similarity) };
  return { id, name, ...written, ...pictures };
}
