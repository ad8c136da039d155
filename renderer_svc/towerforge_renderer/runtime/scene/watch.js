/** Sees what renderers draw: which scene and camera, how many triangles, and which shaders fail. */

import { Vector4 } from "three";
import { drawables, instancesOf } from "./contents.js";

/** @import { Camera, Object3D, Scene, WebGLRenderer } from "three" */
/** @import { Failure, Statistics } from "../types.js" */
/** @import { Subject } from "./outputs.js" */

/** For each way to draw, which arguments hold the number of vertices and of instances. */
const DRAWS = { drawArrays: [2], drawElements: [1], drawArraysInstanced: [2, 3], drawElementsInstanced: [1, 4] };

export class Watch {
  renderers = 0;
  overLimit = false;
  /**
   * Made where the program last gave up a context on purpose.
   * @type {Error | null}
   */
  loss = null;
  #stepNow;
  #fail;
  #step = NaN;
  #draws = 0;
  #work = { draw_calls: 0, triangles: 0 };
  /** @type {Map<Object3D, Subject & { area: number }>} */
  #drawn = new Map();
  /**
   * Contexts that asked to keep their picture from frame to frame.
   * @type {WeakSet<object>}
   */
  #preserving = new WeakSet();

  /**
   * @param {number} maxTriangles In one step.
   * @param {() => number} stepNow Counts start again when this changes.
   * @param {(error: Error, kind: string, details?: Partial<Failure>) => void} [fail]
   */
  constructor(maxTriangles, stepNow, fail = () => {}) {
    this.maxTriangles = maxTriangles;
    this.#stepNow = stepNow;
    this.#fail = fail;
  }

  /** Watches each renderer that this realm makes from now on, and takes real time out of their contexts. */
  everyRenderer() {
    const announcements = new EventTarget();
    Object.assign(window, { __THREE_DEVTOOLS__: announcements });
    announcements.addEventListener("observe", (/** @type {any} */ { detail }) => {
      if (detail.isWebGLRenderer) this.observe(detail);
    });
    for (const { prototype } of [HTMLCanvasElement, OffscreenCanvas]) {
      // Otherwise the browser would wipe the picture at real frames, which fall anywhere between virtual ones.
      /** @type {any} */ (prototype).getContext = new Proxy(prototype.getContext, {
        apply: (getContext, canvas, [type, options]) => {
          const context = Reflect.apply(getContext, canvas, [type, { ...options, preserveDrawingBuffer: true }]);
          if (context && options?.preserveDrawingBuffer) this.#preserving.add(context);
          if (context?.getExtension && !Object.hasOwn(context, "getExtension")) this.#watchExtensions(context);
          return context;
        },
      });
    }
  }

  /** @param {WebGL2RenderingContext} gl */
  #watchExtensions(gl) {
    gl.getExtension = new Proxy(gl.getExtension, {
      apply: (getExtension, _, [name]) => {
        // With that one, when a shader is ready would depend on real time.
        const extension = name === "KHR_parallel_shader_compile" ? null : Reflect.apply(getExtension, gl, [name]);
        if (extension?.loseContext) {
          extension.loseContext = () => {
            this.loss = new Error("the program gives up its WebGL context");
            Object.getPrototypeOf(extension).loseContext.call(extension);
          };
        }
        return extension;
      },
    });
  }

  /** @param {WebGLRenderer} renderer */
  observe(renderer) {
    this.renderers++;
    const gl = /** @type {any} */ (renderer.getContext());
    let shownAt = NaN;
    renderer.debug.onShaderError = (_, program, ...shaders) => this.#shaderFailed(gl, program, shaders);
    renderer.render = new Proxy(renderer.render, {
      apply: (render, _, [scene, camera]) => {
        this.#begin();
        const target = renderer.getRenderTarget();
        if (!target && shownAt !== this.#step) {
          // A browser would have shown the last frame by now, and wiped it.
          if (!renderer.autoClear && shownAt >= 0 && !this.#preserving.has(gl)) renderer.clear();
          shownAt = this.#step;
        }
        const { z, w } = target?.viewport ?? renderer.getViewport(new Vector4());
        render.call(renderer, scene, camera);
        const forLighting = "isCubeTexture" in Object(target?.texture);
        if (!forLighting) this.#note(renderer, scene, camera, z * w);
      },
    });
    for (const [name, [vertices, instances]] of Object.entries(DRAWS)) {
      gl[name] = new Proxy(gl[name], {
        apply: (draw, _, values) => {
          this.#count(values[0] === gl.TRIANGLES, values[vertices] * (values[instances] ?? 1));
          draw.apply(gl, values);
        },
      });
    }
    // Batched meshes are drawn through an extension, which only three.js's own count sees.
    let counted = 0;
    renderer.info.update = new Proxy(renderer.info.update, {
      apply: (update, _, [vertices, mode, instances]) => {
        if (counted === this.#draws) this.#count(mode === gl.TRIANGLES, vertices * instances);
        counted = this.#draws;
        update(vertices, mode, instances);
      },
    });
  }

  /**
   * Of all that the latest frame drew, the scene with the most in it.
   * @returns {Subject | null}
   */
  main() {
    const ranked = [...this.#drawn.values()].map((subject) => ({ subject, size: drawables(subject.scene).length }));
    const rank = (/** @type {(typeof ranked)[number]} */ { subject, size }) =>
      size + (subject.scene.isScene ? 0.5 : -0.75);
    return ranked.sort((a, b) => rank(a) - rank(b)).at(-1)?.subject ?? null;
  }

  /**
   * @param {Object3D} scene
   * @returns {Statistics}
   */
  statistics(scene) {
    return { ...this.#work, objects: drawables(scene).reduce((sum, object) => sum + instancesOf(object), 0) };
  }

  #begin() {
    if (this.#step === this.#stepNow()) return;
    this.#step = this.#stepNow();
    this.#work = { draw_calls: 0, triangles: 0 };
    this.#drawn.clear();
  }

  /**
   * A scene that is drawn twice, for a mirror or a small map, counts with its largest view.
   * @param {WebGLRenderer} renderer
   * @param {Scene} scene
   * @param {Camera} camera
   * @param {number} area
   */
  #note(renderer, scene, camera, area) {
    if (area >= (this.#drawn.get(scene)?.area ?? 0)) this.#drawn.set(scene, { renderer, scene, camera, area });
  }

  /**
   * @param {boolean} triangles
   * @param {number} vertices
   */
  #count(triangles, vertices) {
    this.#draws++;
    this.#work.draw_calls++;
    if (triangles) this.#work.triangles += Math.floor(vertices / 3);
    if (this.#work.triangles <= this.maxTriangles) return;
    this.overLimit = true;
    const error = new Error(
      `one frame draws more than the limit of ${this.maxTriangles.toLocaleString("en")} triangles`,
    );
    this.#fail(error, "limit");
    throw error;
  }

  /**
   * three.js puts its own code before the user's, so the line is found by its text.
   * @param {WebGL2RenderingContext} gl
   * @param {WebGLProgram} program
   * @param {WebGLShader[]} shaders
   */
  #shaderFailed(gl, program, shaders) {
    for (const shader of shaders) {
      const [, line, reason] = /ERROR: \d+:(\d+): (.*)/.exec(gl.getShaderInfoLog(shader) ?? "") ?? [];
      const quote = gl.getShaderSource(shader)?.split("\n")[Number(line) - 1]?.trim();
      if (reason) return this.#fail(new Error(`a shader does not compile: ${reason}`), "shader", { quote });
    }
    if (!gl.isContextLost())
      this.#fail(new Error(`a shader does not link: ${gl.getProgramInfoLog(program)}`), "shader");
  }
}
