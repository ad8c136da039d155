/** A scene's outputs besides its main picture: more views, depth, ids, a turntable, a mesh and a GLB. */

import { hasShape } from "../page/layout.js";
import { Framing, snapshot } from "../scene/framing.js";
import { conventionsOf } from "../scene/old-releases.js";
import { GeometryPass } from "./geometry-pass.js";
import { toGlb } from "./glb.js";
import { toMesh } from "./mesh.js";

/** @import { Camera, Matrix4, WebGLRenderer } from "three" */
/** @import { DrawnScene, RenderSpec, Recorder, Report, Size } from "../types.js" */

/** @param {RenderSpec} spec */
export function wantsGeometry({ outputs }) {
  return outputs.includes("depth") || outputs.includes("ids");
}

/**
 * Records the colours of the extra views and of the turntable, and then each view's depth and ids.
 * @param {DrawnScene} drawn
 * @param {RenderSpec} spec
 * @param {Recorder} recorder
 * @param {() => void} afterEach Called after each image.
 * @param {boolean} mayRedraw Whether the first picture may be drawn again, to fill the frame.
 * @returns {Promise<Report>}
 */
export async function makeOutputs(drawn, spec, recorder, afterEach, mayRedraw = false) {
  if (!spec.cameras.length && !spec.outputs.length) return {};
  const { renderer, scene, exportScene = scene } = drawn;
  const [aspect, framing, own] = [spec.width / spec.height, new Framing(exportScene), snapshot(drawn.camera)];
  const reshaped = widen(own, drawn.shown ?? renderer.domElement, spec);
  const extra = spec.cameras.map((wanted) =>
    "fov" in wanted ? framing.camera(wanted, aspect) : framing.swing(own, wanted),
  );
  const cameras = [own, ...extra];
  const draw = (/** @type {Camera} */ camera) => {
    afterEach();
    renderer.render(scene, camera);
    renderer.setRenderTarget(null);
    recorder.color(renderer.getContext());
  };

  resetRenderer(renderer, spec);
  // Depth and ids must line up with the picture, which they would not with the black bars of a fitted canvas.
  const redrawn = mayRedraw && reshaped && wantsGeometry(spec);
  for (const camera of redrawn ? cameras : extra) draw(camera);
  if (spec.outputs.includes("turntable")) {
    for (const camera of framing.turntable(own, spec.turntable_frames, drawn.framed ?? false)) draw(camera);
  }
  const glb = spec.outputs.includes("glb") ? await toGlb(exportScene, own, renderer) : undefined;
  const mesh = spec.outputs.includes("mesh") ? toMesh(exportScene, own, conventionsOf(renderer).srgbColors) : undefined;

  const pass = wantsGeometry(spec) ? new GeometryPass(renderer, exportScene, spec) : null;
  for (const camera of cameras) {
    afterEach();
    pass?.draw(camera, () => recorder.geometry(renderer.getContext()));
  }
  afterEach();
  pass?.dispose();
  return {
    redrawn,
    glb,
    mesh,
    objects: spec.outputs.includes("ids") ? pass?.objects : [],
    cameras: cameras.map((camera) => ({
      camera_to_world: byRow(camera.matrixWorld),
      projection: byRow(camera.projectionMatrix),
    })),
  };
}

/**
 * Makes a camera for a canvas of another shape see the same, in the middle of the picture.
 * @param {Camera} camera
 * @param {Size} canvas
 * @param {RenderSpec} spec
 */
function widen(camera, canvas, spec) {
  if (hasShape(canvas, spec)) return false;
  const stretch = (canvas.width * spec.height) / (canvas.height * spec.width);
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
 * @param {RenderSpec} spec
 */
function resetRenderer(renderer, { width, height }) {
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
