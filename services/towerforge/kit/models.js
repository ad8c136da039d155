/** Turns the parts listed in the kit into geometry. */

import * as THREE from "three";
import { mergeGeometries } from "three/addons/utils/BufferGeometryUtils.js";
import { partGeometry } from "./parts.js";

/** @import { Kit, Part, Placement } from "./kit.js" */

/**
 * A key for a placement's model: placements with one key share their geometry.
 * @param {Kit} kit
 * @param {Placement} placement
 */
export function modelName(kit, placement) {
  const attributes = kit.objects[placement.kind].attributes ?? [];
  const name = attributes.reduce((start, attribute) => `${start}-${placement[attribute]}`, placement.kind);
  return placement.skin ? `${name}-skinned` : name;
}

/**
 * The parts of a placement, standing on the origin. They leave room for its skin, and a tower's model replaces them.
 * @param {Kit} kit
 * @param {Placement} placement
 */
export function modelGeometry(kit, placement) {
  const kind = kit.objects[placement.kind];
  const bare = kit.towers?.[placement.kind]?.model ? [] : kind.parts;
  const parts = ((placement.skin ? kind.over_skin : bare) ?? []).flatMap((part) => {
    const color = Reflect.get(kit.attributes[part.color] ?? {}, placement[part.color]) ?? part.color;
    return heightsOf(kit, part, placement).map((height) => partGeometry({ ...part, color }).translate(0, height, 0));
  });
  return parts.length ? mergeGeometries(parts) : new THREE.BufferGeometry().setFromPoints([]);
}

/**
 * How far above its own place each copy of a part stands.
 * @param {Kit} kit
 * @param {Part} part
 * @param {Placement} placement
 */
function heightsOf(kit, { repeat, lift }, placement) {
  const stepOf = (/** @type {string} */ name) => Number(kit.attributes[name].step ?? 1);
  const lifted = lift ? Number(placement[lift]) * stepOf(lift) : 0;
  return repeat
    ? Array.from({ length: Number(placement[repeat]) }, (_, unit) => lifted + unit * stepOf(repeat))
    : [lifted];
}

/** A dark disc of radius 1 that fades towards its rim: a shadow that costs no shadow map. */
export function shadowGeometry() {
  const geometry = new THREE.RingGeometry(0, 1, 10, 2).rotateX(-Math.PI / 2);
  const point = new THREE.Vector3();
  const colors = [];
  for (let vertex = 0; vertex < geometry.attributes.position.count; vertex++) {
    const onRim = point.fromBufferAttribute(geometry.attributes.position, vertex).length() > 0.9;
    colors.push(0, 0, 0, onRim ? 0 : 0.42);
  }
  return geometry.setAttribute("color", new THREE.Float32BufferAttribute(colors, 4));
}
