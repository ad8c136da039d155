/** The host's own WebGL contexts. They keep their shaders from job to job, so only data may reach them. */

import { Group, Mesh, MeshStandardMaterial, Scene } from "three";
import { assetMeshOf } from "towerforge/kit/asset-meshes.js";
import { loadAssets } from "towerforge/kit/assets.js";
import { backdropMesh, releaseBackdrop, showsBackdrop } from "towerforge/kit/backdrop.js";
import { keepKits, kitOf } from "towerforge/kit/kit.js";
import { modelGeometry, modelName } from "towerforge/kit/models.js";
import { walked } from "towerforge/kit/route.js";
import { footOf, shownObjects } from "towerforge/kit/shown-objects.js";
import { Stage } from "towerforge/kit/stage.js";
import { TerrainGeometry } from "towerforge/kit/terrain.js";
import { tilesOf } from "towerforge/kit/tiles.js";
import { LimitError } from "../limit-error.js";
import { toMesh } from "../outputs/mesh.js";
import { makeOutputs } from "../outputs/outputs.js";
import { defaultRenderer } from "../scene/default-renderer.js";
import { countDrawables } from "../scene/drawables.js";
import { Framing } from "../scene/framing.js";
import { deserializeScene } from "../scene/serialization.js";
import { DrawCounter } from "../trusted/draw-counter.js";
import { readColor, readGeometry } from "../trusted/readback.js";
import { loadModel } from "./model-file.js";

/** @import { BufferGeometry, WebGLRenderer } from "three" */
/** @import { LevelData } from "towerforge/kit/kit.js" */
/** @import { DrawnScene, DrawResult, Job, RenderSpec, Report, Pixels } from "../types.js" */

const MAX_SHADERS = 256;

export class WarmRenderer {
  /** @type {Map<boolean, WebGLRenderer>} */
  #renderers = new Map();
  #shaders = new Set();
  #step = 0;
  #counter = new DrawCounter(() => this.#step);
  #corrupted = false;
  #stage = new Stage();
  #terrain = new TerrainGeometry();
  #material = new MeshStandardMaterial({ vertexColors: true });
  /** @type {Map<string, BufferGeometry>} */
  #models = new Map();

  /** Waits for the graphics process. The first call also makes the usual context. */
  ping() {
    this.#renderer(false);
    this.state();
  }

  /** Waits for the graphics process to finish all that it was given, and says whether it is still usable. */
  state() {
    const contexts = [...this.#renderers.values()].map((renderer) => renderer.getContext());
    const failed = contexts.some((gl) => gl.getError() !== gl.NO_ERROR);
    if (contexts.some((gl) => gl.isContextLost())) return "lost";
    return failed || this.#corrupted || this.#shaders.size > MAX_SHADERS ? "restart" : "ok";
  }

  /**
   * @param {Report} report From a program's frame, and so possibly anything.
   * @param {Job} job
   * @returns {Promise<DrawResult>}
   */
  async drawSerialized({ serialized, framed }, { spec, max_triangles }) {
    const renderer = this.#prepare(spec, max_triangles);
    try {
      const { scene, camera, dispose } = deserializeScene(serialized);
      // A mesh alone comes without the cameras that other outputs add, as it does in the data lane.
      const views = { ...spec, outputs: spec.outputs.filter((output) => output !== "mesh") };
      const drawn = await this.#draw({ renderer, scene, camera, framed: framed === true }, views);
      if (spec.outputs.includes("mesh")) drawn.report.mesh = toMesh(scene, camera);
      dispose();
      return drawn;
    } catch (error) {
      return this.#failedDraw(error);
    }
  }

  /**
   * @param {Uint8Array<ArrayBuffer>} glb
   * @param {RenderSpec} spec
   * @param {number} maxTriangles
   * @returns {Promise<DrawResult>}
   */
  async drawModel(glb, spec, maxTriangles) {
    const model = await loadModel(glb).catch((error) => String(Object(error).message).slice(0, 300));
    if (typeof model === "string") return failed("unsupported", `the model cannot be read: ${model}`);
    const { scene, dispose } = model;
    const renderer = this.#prepare(spec, maxTriangles);
    try {
      if (!countDrawables(scene)) return failed("empty", "the model has no scene with a mesh in it");
      const camera = new Framing(scene).camera(Framing.DEFAULT_ORBIT, spec.width / spec.height);
      return await this.#draw({ renderer, scene, camera, framed: true }, spec);
    } catch (error) {
      return this.#failedDraw(error);
    } finally {
      dispose();
    }
  }

  /**
   * @param {LevelData} level
   * @param {RenderSpec} spec
   * @param {Job["kits"]} kits
   * @param {Record<string, string>} files Its backdrop, if it has one, in base64.
   * @returns {Promise<DrawResult>}
   */
  async drawLevel(level, spec, kits, files) {
    keepKits(kits);
    const failure = await loadAssets([level], files).catch((error) => {
      // The backdrop is loaded first. Unlike a kit's files, it is the request's own.
      if (!level.backdrop || showsBackdrop(level)) throw error;
      return error.message;
    });
    if (failure) return failed("unsupported", failure);
    const renderer = this.#prepare(spec, Infinity);
    const { scene, camera } = this.#stage.show(level, spec.width / spec.height);
    try {
      return await this.#draw({ renderer, scene, camera, exportScene: this.#namedMeshes(level), framed: true }, spec);
    } catch (error) {
      if (error instanceof LimitError) return failed("limit", error.message);
      throw error;
    } finally {
      if (level.backdrop) releaseBackdrop(level.backdrop);
    }
  }

  /**
   * @param {DrawnScene} drawn
   * @param {RenderSpec} spec
   * @returns {Promise<DrawResult>}
   */
  async #draw(drawn, spec) {
    const { renderer, scene, camera, exportScene = scene } = drawn;
    renderer.render(scene, camera);
    this.#keepShaders(renderer);
    const { counts } = this.#counter;
    const colors = [readColor(renderer.getContext())];
    /** @type {Pixels[]} */
    const geometries = [];
    const outputs = await makeOutputs(
      drawn,
      spec,
      { color: (gl) => colors.push(readColor(gl)), geometry: (gl) => geometries.push(readGeometry(gl)) },
      () => {
        this.#step++;
        this.#keepShaders(renderer);
      },
    );
    return { report: { ...outputs, count: countDrawables(exportScene) }, counts, colors, geometries };
  }

  /** @param {unknown} error */
  #failedDraw(error) {
    this.#corrupted = true;
    const overLimit = error instanceof LimitError || this.#counter.counts.triangles > this.#counter.maxTriangles;
    return failed(overLimit ? "limit" : "runtime", String(Object(error).message).slice(0, 1000));
  }

  /**
   * The level with a named mesh for each object, where the stage has one for each kind.
   * @param {LevelData} level
   */
  #namedMeshes(level) {
    this.#terrain.show(level);
    const kit = kitOf(level);
    const board = Object.assign(new Group(), { name: "level" });
    if (level.routes) board.userData.routes = level.routes.map(walked);
    board.add(
      tilesOf(level) ??
        Object.assign(new Mesh(this.#terrain, this.#material), { name: "terrain", frustumCulled: false }),
    );
    if (showsBackdrop(level)) board.add(backdropMesh(level));
    for (const placement of shownObjects(level)) {
      const [kind, x, z] = [placement.kind, Math.round(placement.x), Math.round(placement.z)];
      const name = `${kit.base} ${modelName(kit, placement)}`;
      const geometry = this.#models.get(name) ?? modelGeometry(kit, placement);
      this.#models.set(name, geometry);
      const mesh = Object.assign(new Mesh(geometry, this.#material), { name: `${kind}_${x}_${z}` });
      mesh.position.copy(footOf(placement, level));
      const worn = assetMeshOf(level, placement);
      board.add(
        worn ? mesh.add(Object.assign(worn, { name: `${mesh.name}_${placement.skin ? "skin" : "model"}` })) : mesh,
      );
    }
    return new Scene().add(board);
  }

  /**
   * @param {RenderSpec} spec
   * @param {number} maxTriangles
   */
  #prepare({ width, height, quality }, maxTriangles) {
    const renderer = this.#renderer(quality === "fine");
    const canvas = renderer.domElement;
    if (canvas.width !== width || canvas.height !== height) renderer.setSize(width, height, false);
    this.#counter.maxTriangles = maxTriangles;
    this.#step++;
    return renderer;
  }

  /** @param {boolean} antialias */
  #renderer(antialias) {
    let renderer = this.#renderers.get(antialias);
    if (!renderer) {
      renderer = defaultRenderer(antialias);
      this.#renderers.set(antialias, renderer);
    }
    return renderer;
  }

  /**
   * three.js deletes a shader with its last material, unless it seems to have one more user.
   * @param {WebGLRenderer} renderer
   */
  #keepShaders(renderer) {
    for (const program of renderer.info.programs ?? []) {
      if (!this.#shaders.has(program)) program.usedTimes++;
      this.#shaders.add(program);
    }
  }
}

/**
 * @param {string} kind
 * @param {string} message
 * @returns {DrawResult}
 */
function failed(kind, message) {
  return { report: { error: { kind, message, line: 0 } }, colors: [], geometries: [] };
}
