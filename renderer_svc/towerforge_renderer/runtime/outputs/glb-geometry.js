/** Geometry in the form that glTF requires. */

import { BackSide, BufferGeometry, Float32BufferAttribute, Vector2, Vector3 } from "three";
import { vertexPosition } from "../scene/old-releases.js";
import { unit } from "./glb-materials.js";
import { isExportable, mappingOf, sampler } from "./glb-textures.js";

/** @import { Matrix4 } from "three" */
/** @import { Mapping } from "./glb-textures.js" */

/**
 * What `object` draws of one group, in its present pose, with only finite vertices. Null if that is nothing.
 * @param {any} object
 * @param {{ start: number, count: number }} group
 * @param {any} material
 * @param {Mapping[]} mappings Each becomes a set of texture coordinates.
 * @param {boolean} insideOut Whether the other side of each face is drawn, though lit as this one.
 */
export function exportableGeometry(object, group, material, mappings, insideOut) {
  const { attributes, index } = object.geometry;
  if (!attributes.position) return null;
  const corners = object.isMesh || object.isSprite ? 3 : object.isLineSegments ? 2 : 1;
  const { start, end } = rangeOf(object.geometry, group);
  const [point, positionOf] = [new Vector3(), positionsOf(object, material)];
  // glTF has no material for the back alone, so the faces turn round.
  const facing = material.side === BackSide ? -1 : 1;
  const reversed = corners === 3 && facing < 0 !== insideOut;

  /** @type {Map<number, number>} */
  const renumbered = new Map();
  const indices = [];
  for (let at = start; at + corners <= end; at += corners) {
    const vertices = Array.from({ length: corners }, (_, corner) => (index ? index.getX(at + corner) : at + corner));
    if (!vertices.every((vertex) => positionOf(vertex).length() < 1e30)) continue;
    if (reversed) vertices.reverse();
    const drawn = object.isMesh && material.wireframe ? [0, 1, 1, 2, 2, 0].map((corner) => vertices[corner]) : vertices;
    for (const vertex of drawn) {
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
    Array.from({ length: size }, (_, axis) => attribute[`get${"XYZW"[axis]}`](vertex)).map((v) =>
      Number.isFinite(v) ? v : 0,
    );

  copy("position", 3, (vertex) => positionOf(vertex).toArray());
  // Without normals, a glTF viewer shades each face flat. A skeleton would have left them pointing the wrong way.
  if (attributes.normal && object.isMesh && !material.flatShading && !object.isSkinnedMesh) {
    /** @type {(attribute: any, vertex: number) => number[]} */
    const direction = (attribute, vertex) =>
      point.fromArray(finite(attribute, vertex, 3)).length() > 1e-20 ? point.setLength(facing).toArray() : [0, 1, 0];
    copy("normal", 3, (vertex) => direction(attributes.normal, vertex));
    const { tangent } = attributes;
    if (tangent?.itemSize === 4 && material.normalMap)
      copy("tangent", 4, (vertex) => [...direction(tangent, vertex), tangent.getW(vertex) < 0 ? -1 : 1]);
  }
  if (attributes.uv) copy("uv", 2, (vertex) => finite(attributes.uv, vertex, 2));
  mappings.forEach(({ attribute, matrix }, set) => {
    const mapped = (/** @type {number} */ vertex) =>
      new Vector2().fromArray(finite(attributes[attribute], vertex, 2)).applyMatrix3(matrix);
    copy(`uv${set || ""}`, 2, (vertex) =>
      mapped(vertex)
        .toArray()
        .map((v) => (Math.abs(v) < 1e30 ? v : 0)),
    );
  });
  if (attributes.color?.itemSize >= 3 && material.vertexColors) {
    const size = Math.min(4, attributes.color.itemSize);
    copy("color", size, (vertex) => finite(attributes.color, vertex, size).map(unit));
  }
  return geometry;
}

/**
 * The places in a geometry's index, or else its vertices, that are drawn of one group.
 * @param {BufferGeometry} geometry
 * @param {{ start: number, count: number }} group
 */
export function rangeOf({ attributes, index, drawRange }, group) {
  const { count } = index ?? attributes.position;
  const end = Math.min(group.start + group.count, drawRange.start + drawRange.count, count);
  return { start: Math.max(group.start, drawRange.start), end };
}

/**
 * A copy of an exportable geometry, with `matrix` applied to it.
 * @param {BufferGeometry} geometry
 * @param {Matrix4} matrix
 * @param {boolean} hasFaces
 */
export function transformed(geometry, matrix, hasFaces) {
  const [copy, determinant] = [geometry.clone(), matrix.determinant()];
  // Flattening leaves normals no direction.
  if (determinant === 0) copy.deleteAttribute("normal").deleteAttribute("tangent");
  const corners = copy.index?.array ?? new Uint16Array();
  if (determinant < 0 && hasFaces)
    for (let at = 0; at < corners.length; at += 3) corners.subarray(at, at + 3).reverse();
  return copy.applyMatrix4(matrix);
}

/**
 * Where each vertex is, after morphing, skinning and displacement.
 * @param {any} object
 * @param {any} material
 * @returns {(vertex: number) => Vector3} Valid until the next call.
 */
export function positionsOf(object, { displacementMap, displacementScale, displacementBias }) {
  const [{ attributes }, point] = [object.geometry, new Vector3()];
  if (!object.isMesh) return (vertex) => point.fromBufferAttribute(attributes.position, vertex);
  if (!attributes.normal || !isExportable(displacementMap, object.geometry))
    return (vertex) => vertexPosition(object, vertex, point);
  const [sample, { attribute, matrix }] = [sampler(displacementMap), mappingOf(displacementMap)];
  return (vertex) => {
    const { x, y } = new Vector2().fromBufferAttribute(attributes[attribute], vertex).applyMatrix3(matrix);
    const normal = new Vector3().fromBufferAttribute(attributes.normal, vertex);
    return vertexPosition(object, vertex, point).add(
      normal.setLength(sample(x, y)[0] * displacementScale + displacementBias),
    );
  };
}
