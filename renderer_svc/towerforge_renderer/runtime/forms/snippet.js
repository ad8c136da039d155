/** What a snippet is given, and which scene and camera it leaves behind. */

import * as THREE from "three";
import { defaultRenderer } from "../scene/default-renderer.js";
import { drawables } from "../scene/drawables.js";
import { Framing } from "../scene/framing.js";
import { addStage, needsStage } from "../scene/model-stage.js";

/** @import { DrawnScene, RenderSpec } from "../types.js" */

export class Snippet {
  #spec;
  #scene = new THREE.Scene();
  #camera;
  /** @type {THREE.WebGLRenderer | undefined} */
  #renderer;
  /** @type {() => any[]} */
  #locals = () => [];
  /** @type {() => unknown} */
  #uncalled = () => null;

  /** @param {RenderSpec} spec */
  constructor(spec) {
    this.#spec = spec;
    this.#camera = new THREE.PerspectiveCamera(50, spec.width / spec.height, 0.1, 2000);
  }

  get globals() {
    return { scene: this.#scene, camera: this.#camera };
  }

  /** Sets the globals `scene`, `camera` and `renderer`, which the snippet may shadow with its own. */
  install() {
    Object.assign(window, this.globals);
    Object.defineProperty(window, "renderer", { get: () => this.renderer, set() {}, configurable: true });
  }

  /** Made on first use, since a WebGL context costs more than most snippets do. */
  get renderer() {
    if (!this.#renderer) {
      this.#renderer = defaultRenderer(this.#spec.quality === "fine");
      this.#renderer.setSize(this.#spec.width, this.#spec.height);
    }
    return this.#renderer;
  }

  /**
   * @param {() => unknown[]} variables Reads `scene` and `camera` as the snippet's top level sees them.
   * @param {() => unknown} uncalled Gives a function that the snippet defines and never calls, if it has one.
   */
  useLocals(variables, uncalled) {
    this.#locals = variables;
    this.#uncalled = uncalled;
  }

  /**
   * A snippet may leave the work to a function, which gets what its parameters' names ask for.
   * @param {unknown} exported
   */
  call(exported) {
    const builder = exported ?? (this.hasContent(null) ? null : this.#uncalled());
    if (typeof builder !== "function") return exported;
    /** @type {Record<string, unknown>} */
    const given = { scene: this.#sceneOf(null), THREE: Reflect.get(window, "THREE"), camera: this.#camera };
    const parameters = /\(([^)]*)/.exec(String(builder))?.[1].trim() ?? "";
    if (parameters.startsWith("{")) return builder(given);
    const names = parameters.split(",").map((name) => name.trim());
    const wanted = (/** @type {string} */ name) => (name === "renderer" ? this.renderer : given[name]);
    return builder(...names.map((name, at) => wanted(name) ?? (at || name.includes("=") ? undefined : given.scene)));
  }

  /** @param {any} result What the snippet exported or returned. */
  hasContent(result) {
    const scene = this.#sceneOf(result);
    return scene.background !== null || drawables(scene).length > 0;
  }

  /**
   * Without anything to look at, there is no camera.
   * @param {any} result
   * @param {DrawnScene | null} drawn What the snippet itself last drew.
   * @returns {{ scene: THREE.Scene, camera: THREE.Camera | null, framed: boolean }}
   */
  view(result, drawn) {
    const scene = drawn?.scene ?? this.#sceneOf(result);
    if (!drawn && !this.hasContent(result)) return { scene, camera: null, framed: false };
    if (!drawn && result?.isObject3D && !result.isScene && needsStage(scene)) addStage(scene);
    const candidates = [
      drawn?.camera,
      result?.camera,
      this.#variables()[1],
      scene.getObjectByProperty("isCamera", true),
    ];
    const camera = candidates.find((found) => found?.isCamera && !this.#isUnused(found));
    const aspect = this.#spec.width / this.#spec.height;
    if (!camera) return { scene, camera: new Framing(scene).camera(Framing.DEFAULT_ORBIT, aspect), framed: true };
    if (camera.isPerspectiveCamera) {
      camera.aspect = aspect;
      camera.updateProjectionMatrix();
    }
    return { scene, camera, framed: false };
  }

  /**
   * @param {any} result
   * @returns {THREE.Scene}
   */
  #sceneOf(result) {
    const scene = [result, result?.scene, this.#variables()[0], this.#scene].find((found) => found?.isScene);
    if (result?.isObject3D && !result.isScene && !result.parent) scene.add(result);
    return scene;
  }

  #variables() {
    try {
      return this.#locals();
    } catch {
      // The snippet returned before it reached its own declarations.
      return [];
    }
  }

  /** @param {THREE.Camera} camera */
  #isUnused(camera) {
    const unmoved = camera.position.lengthSq() === 0 && camera.quaternion.w === 1;
    return camera === this.#camera && unmoved && !camera.parent;
  }
}
