/** Turns the parts listed in the kit into geometry. */

import * as THREE from "three";
import { mergeGeometries } from "three/addons/utils/BufferGeometryUtils.js";
import { kit } from "./kit.js";
import { partGeometry } from "./parts.js";

/** @import { Placement } from "./kit.js" */

/**
 * Names a placement's look: two placements with one name share their geometry.
 * @param {Placement} placement
 */
export function modelName(placement) {
  const attributes = kit.objects[placement.kind].attributes ?? [];
  return (
    attributes.reduce((name, attribute) => `${name}-${placement[attribute]}`, placement.kind) +
    (placement.skin ? "-skinned" : "")
  );
}

/**
 * The model of a placement, standing on the origin. It leaves room for the skin, if that has one.
 * @param {Placement} placement
 */
export function modelGeometry(placement) {
  const kind = kit.objects[placement.kind];
  const parts = ((placement.skin && kind.over_skin) || kind.parts).map((part) =>
    partGeometry(part, kit.attributes[part.color]?.[placement[part.color]] ?? part.color),
  );
  return mergeGeometries(parts);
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
