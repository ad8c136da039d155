/** Geometry in the form that glTF demands. */

import { BufferGeometry, Float32BufferAttribute, Vector3 } from "three";

/**
 * What `object` draws of one group, in its present pose, with only finite vertices. Null if that is nothing.
 * @param {any} object
 * @param {{ start: number, count: number }} group
 * @param {{ vertexColors: boolean, flatShading?: boolean }} material
 */
export function tidyGeometry(object, group, material) {
  const { attributes, index, drawRange } = object.geometry;
  if (!attributes.position) return null;
  const corners = object.isMesh ? 3 : object.isLineSegments ? 2 : 1;
  const start = Math.max(group.start, drawRange.start);
  const end = Math.min(
    group.start + group.count,
    drawRange.start + drawRange.count,
    (index ?? attributes.position).count,
  );
  const point = new Vector3();
  const positionOf = (/** @type {number} */ vertex) =>
    object.isMesh ? object.getVertexPosition(vertex, point) : point.fromBufferAttribute(attributes.position, vertex);

  /** @type {Map<number, number>} */
  const renumbered = new Map();
  const indices = [];
  for (let at = start; at + corners <= end; at += corners) {
    const vertices = Array.from({ length: corners }, (_, corner) => (index ? index.getX(at + corner) : at + corner));
    if (!vertices.every((vertex) => positionOf(vertex).length() < 1e30)) continue;
    for (const vertex of vertices) {
      if (!renumbered.has(vertex)) renumbered.set(vertex, renumbered.size);
      indices.push(/** @type {number} */ (renumbered.get(vertex)));
    }
  }
  if (indices.length < (object.isLine ? 2 : 1)) return null;

  const geometry = new BufferGeometry().setIndex(indices);
  /** @type {(name: string, size: number, read: (vertex: number) => number[]) => void} */
  const copy = (name, size, read) =>
    void geometry.setAttribute(name, new Float32BufferAttribute([...renumbered.keys()].flatMap(read), size));
  /** @type {(attribute: any, vertex: number, size: number) => number[]} */
  const finite = (attribute, vertex, size) =>
    Array.from({ length: size }, (_, axis) => attribute.getComponent(vertex, axis)).map((v) =>
      Number.isFinite(v) ? v : 0,
    );

  copy("position", 3, (vertex) => positionOf(vertex).toArray());
  // Without normals, a glTF viewer shades each face flat. A skeleton would have left them pointing the wrong way.
  if (attributes.normal && object.isMesh && !material.flatShading && !object.isSkinnedMesh) {
    copy("normal", 3, (vertex) => {
      const length = point.fromArray(finite(attributes.normal, vertex, 3)).length();
      return length > 1e-20 ? point.normalize().toArray() : [0, 1, 0];
    });
  }
  if (attributes.uv) copy("uv", 2, (vertex) => finite(attributes.uv, vertex, 2));
  if (attributes.color?.itemSize >= 3 && material.vertexColors) {
    const size = Math.min(4, attributes.color.itemSize);
    copy("color", size, (vertex) => finite(attributes.color, vertex, size).map((v) => Math.min(1, Math.max(0, v))));
  }
  return geometry;
}
