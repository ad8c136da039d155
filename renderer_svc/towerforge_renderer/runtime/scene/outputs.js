/** All that can be made of a scene besides its own picture. */

import { readCanvas } from "./canvas.js";
import { Framing, snapshot } from "./framing.js";
import { GeometryPass } from "./geometry-pass.js";
import { toGlb } from "./glb.js";

/** @import { Camera, Matrix4, Scene, WebGLRenderer } from "three" */
/** @import { Look, Report } from "../types.js" */

/**
 * @typedef {object} Subject
 * @property {WebGLRenderer} renderer
 * @property {Scene} scene
 * @property {Camera} camera
 * @property {Scene} [solids] What to measure and export in place of `scene`.
 * @property {boolean} [framed] Whether the camera's purpose is to show everything.
 */

/** @param {Look} look */
export function wantsGeometry({ outputs }) {
  return outputs.includes("depth") || outputs.includes("ids");
}

/**
 * @param {Subject} subject
 * @param {Look} look
 * @param {Uint8Array | null} first The picture of the subject's own camera, unless Python has it.
 * @param {() => void} afterEach Called after each image.
 * @returns {Promise<Report>}
 */
export async function makeOutputs(subject, look, first, afterEach) {
  if (!look.cameras.length && !look.outputs.length) return { parts: first ? [first] : [] };
  const { renderer, scene, solids = scene } = subject;
  const [aspect, framing, own] = [look.width / look.height, new Framing(solids), snapshot(subject.camera)];
  const reshaped = widen(own, renderer.domElement, look);
  const further = look.cameras.map((wanted) =>
    "fov" in wanted ? framing.camera(wanted, aspect) : framing.swing(own, wanted),
  );
  const cameras = [own, ...further];
  const draw = (/** @type {Camera} */ camera) => {
    afterEach();
    renderer.render(scene, camera);
    return readCanvas(renderer, look);
  };

  takeOver(renderer, look);
  // Depth and ids must line up with the picture, which they would not with the black bars of a fitted canvas.
  const colors = [first && reshaped && wantsGeometry(look) ? draw(own) : first, ...further.map(draw)];
  const turning = look.outputs.includes("turntable") ? look.turntable_frames : 0;
  const turntable = turning ? framing.turn(own, turning, subject.framed ?? false).map(draw) : [];
  const glb = look.outputs.includes("glb") ? [await toGlb(solids, own)] : [];

  const pass = wantsGeometry(look) ? new GeometryPass(renderer, solids, look) : null;
  const views = cameras.flatMap((camera, view) => {
    afterEach();
    const { depth, ids } = pass?.draw(camera) ?? {};
    return [colors[view], look.outputs.includes("depth") && depth, look.outputs.includes("ids") && ids];
  });
  afterEach();
  pass?.dispose();
  return {
    parts: [...views.filter((part) => part instanceof Uint8Array), ...turntable, ...glb],
    objects: look.outputs.includes("ids") ? pass?.objects : [],
    cameras: cameras.map((camera) => ({
      camera_to_world: byRow(camera.matrixWorld),
      projection: byRow(camera.projectionMatrix),
    })),
  };
}

/**
 * Makes a camera for a canvas of another shape see the same, in the middle of the picture.
 * @param {Camera} camera
 * @param {{ width: number, height: number }} canvas
 * @param {Look} look
 */
function widen(camera, canvas, { width, height }) {
  const stretch = (canvas.width * height) / (canvas.height * width);
  if (!(Math.abs(stretch - 1) > 0.5 / Math.max(width, height))) return false;
  const { elements } = camera.projectionMatrix;
  for (let column = 0; column < 16; column += 4) {
    elements[column] *= Math.min(1, stretch);
    elements[column + 1] *= Math.min(1, 1 / stretch);
  }
  camera.projectionMatrixInverse.copy(camera.projectionMatrix).invert();
  return true;
}

/**
 * @param {WebGLRenderer} renderer
 * @param {Look} look
 */
function takeOver(renderer, { width, height }) {
  renderer.setDrawingBufferSize(width, height, 1);
  renderer.setRenderTarget(null);
  renderer.setScissorTest(false);
  Object.assign(renderer, { autoClear: true, autoClearColor: true, autoClearDepth: true });
}

/** @param {Matrix4} matrix */
function byRow(matrix) {
  return matrix
    .clone()
    .transpose()
    .toArray()
    .map((value) => (Number.isFinite(value) ? value : 0));
}
