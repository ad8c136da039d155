/** One set of vertex buffers for all meshes. Making and deleting buffers for each costs more than drawing it does. */

import { BufferAttribute, BufferGeometry, DynamicDrawUsage } from "three";
import { LIMITS } from "./budget.js";

/** @import { Camera, Scene, WebGLRenderer } from "three" */

const CAPACITY = 3 * LIMITS.triangles;

export class SharedBuffers {
  #positions = new BufferAttribute(new Float32Array(3 * CAPACITY), 3).setUsage(DynamicDrawUsage);
  #normals = this.#positions.clone();
  #index = new BufferAttribute(new Uint32Array(CAPACITY), 1).setUsage(DynamicDrawUsage);
  #geometry = new BufferGeometry()
    .setAttribute("position", this.#positions)
    .setAttribute("normal", this.#normals)
    .setIndex(this.#index);

  /**
   * Draws what `renderer.render` would: each mesh keeps its own draw call, matrix and place in the order.
   * @param {WebGLRenderer} renderer
   * @param {Scene} scene
   * @param {Camera} camera
   * @param {any[]} meshes Those of the scene, with their bounding spheres computed.
   */
  render(renderer, scene, camera, meshes) {
    // For a wireframe, three.js would list the edges of the whole buffer.
    const solid = meshes.filter(({ material }) => !material.wireframe);
    const own = solid.map(({ geometry }) => geometry);
    const ranges = this.#fill(new Set(own));
    for (const mesh of solid) {
      const range = ranges.get(mesh.geometry);
      mesh.boundingSphere = mesh.geometry.boundingSphere;
      mesh.geometry = this.#geometry;
      mesh.onBeforeRender = () => Object.assign(this.#geometry.drawRange, range);
      mesh.onBeforeShadow = mesh.onBeforeRender;
    }
    renderer.render(scene, camera);
    for (const [at, mesh] of solid.entries()) mesh.geometry = own[at];
  }

  /** @param {Set<BufferGeometry>} geometries */
  #fill(geometries) {
    const [ranges, indices] = [new Map(), this.#index.array];
    let [vertices, start] = [0, 0];
    for (const geometry of geometries) {
      const { position, normal } = geometry.attributes;
      const [index, { count }] = [geometry.index?.array, geometry.index ?? position];
      this.#positions.set(position.array, 3 * vertices);
      this.#normals.set(normal.array, 3 * vertices);
      for (let at = 0; at < count; at++) indices[start + at] = vertices + (index ? index[at] : at);
      ranges.set(geometry, { start, count });
      vertices += position.count;
      start += count;
    }
    upload(this.#positions, 3 * vertices);
    upload(this.#normals, 3 * vertices);
    upload(this.#index, start);
    return ranges;
  }
}

/**
 * @param {BufferAttribute} attribute
 * @param {number} length
 */
function upload(attribute, length) {
  attribute.clearUpdateRanges();
  attribute.addUpdateRange(0, length);
  attribute.needsUpdate = true;
}
