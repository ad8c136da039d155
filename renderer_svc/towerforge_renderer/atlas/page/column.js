/** A column of pictures in one texture, which is read back at once. */

import { uprightRgb } from "../../runtime/pixels.js";

/** @import { WebGLRenderer } from "three" */
/** @import { Size } from "../../runtime/types.js" */

/**
 * Each picture is drawn at the canvas's origin and then copied to its slot. Drawn in place, its edges would round
 * differently from slot to slot, and a picture would depend on its batch.
 */
export class Column {
  #renderer;
  #gl;
  #framebuffer;
  #texture;
  #size = { width: 0, height: 0, slots: 0 };
  length = 0;

  /** @param {WebGLRenderer} renderer */
  constructor(renderer) {
    this.#renderer = renderer;
    this.#gl = /** @type {WebGL2RenderingContext} */ (renderer.getContext());
    this.#framebuffer = this.#gl.createFramebuffer();
    this.#texture = this.#gl.createTexture();
  }

  /**
   * Empties it, and gives the canvas the pictures' size.
   * @param {Size} size
   * @param {number} slots
   */
  begin({ width, height }, slots) {
    const gl = this.#gl;
    this.length = 0;
    const sameShape = width === this.#size.width && height === this.#size.height;
    if (sameShape && slots <= this.#size.slots) return;
    if (!sameShape) this.#renderer.setSize(width, height, false);
    this.#renderer.state.bindTexture(gl.TEXTURE_2D, this.#texture);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA8, width, height * slots, 0, gl.RGBA, gl.UNSIGNED_BYTE, null);
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.#framebuffer);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, this.#texture, 0);
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    this.#size = { width, height, slots };
  }

  /** Copies the canvas to the next slot. */
  push() {
    const [gl, { width, height }] = [this.#gl, this.#size];
    this.#renderer.state.bindTexture(gl.TEXTURE_2D, this.#texture);
    gl.copyTexSubImage2D(gl.TEXTURE_2D, 0, 0, height * this.length++, 0, 0, width, height);
  }

  /** The pictures, one below the other, as RGB. */
  read() {
    const [gl, { width, height }] = [this.#gl, this.#size];
    const pixels = new Uint8Array(width * height * this.length * 4);
    gl.bindFramebuffer(gl.READ_FRAMEBUFFER, this.#framebuffer);
    gl.readPixels(0, 0, width, height * this.length, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
    gl.bindFramebuffer(gl.READ_FRAMEBUFFER, null);
    // A failed context reads back blank, which must not pass for a picture.
    const error = gl.getError();
    if (error !== gl.NO_ERROR || gl.isContextLost()) throw new Error(`WebGL failed with error ${error}`);
    return uprightRgb(pixels, this.#size);
  }
}
