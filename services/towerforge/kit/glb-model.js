/** Reads a GLB as plain meshes, in the pose that they were saved in. */

import { Color, DoubleSide, FrontSide, Group, Matrix4, Mesh, NearestFilter, Vector3 } from "three";
import { specularGlossiness } from "./specular-glossiness.js";

/** With nothing to mirror, metal would be black. */
export const MAX_METALNESS = 0.2;
/** Comparing more would delay a game's start by seconds. */
const MAX_COMPARED_FACES = 50_000;

/**
 * @param {ArrayBuffer} data
 * @param {import("three/addons/loaders/GLTFLoader.js").GLTFLoader} loader
 * @param {string} [folder] The address of the textures and buffers that it names.
 */
export async function readModel(data, loader, folder = "") {
  const { scene } = await loader.register(specularGlossiness).parseAsync(data, folder);
  const [model, palettes] = [new Group(), new Set()];
  scene.updateMatrixWorld();
  scene.traverseVisible((/** @type {any} */ found) => {
    if (!found.isMesh) return;
    if ("metalness" in found.material) found.material.metalness = Math.min(found.material.metalness, MAX_METALNESS);
    if (found.material.map?.magFilter === NearestFilter) palettes.add(found.material.map);
    const geometry = posed(found);
    // Drawn double-sided, a face and its copy fight for each pixel, and the copy lies in its own shadow.
    if (found.material.side === DoubleSide && hasOwnBackFaces(geometry))
      found.material = Object.assign(found.material.clone(), { side: FrontSide });
    for (let instance = 0; instance < (found.isInstancedMesh ? found.count : 1); instance++) {
      const mesh = new Mesh(geometry, found.instanceColor ? found.material.clone() : found.material);
      if (found.instanceColor)
        mesh.material.color.multiply(new Color().fromBufferAttribute(found.instanceColor, instance));
      // Position, rotation and scale could not hold the shear that nested nodes make.
      mesh.matrix.copy(found.matrixWorld);
      if (found.isInstancedMesh) mesh.matrix.multiply(found.getMatrixAt(instance, new Matrix4()));
      const flags = { matrixAutoUpdate: false, matrixWorldNeedsUpdate: true, castShadow: true, receiveShadow: true };
      model.add(Object.assign(mesh, flags));
    }
  });
  // Packs aim at the very edge of a palette's texel, where rounding would stripe a face with the two colours.
  for (const palette of palettes) palette.offset.addScalar(2 ** -14);
  return model;
}

/**
 * Whether nearly every face has a copy that looks the other way, as in many game packs.
 * @param {import("three").BufferGeometry} geometry
 */
function hasOwnBackFaces({ index, attributes: { position } }) {
  const [faces, point] = [Math.floor((index ?? position).count / 3), new Vector3()];
  if (faces > MAX_COMPARED_FACES) return false;
  const corner = (/** @type {number} */ at) =>
    String(point.fromBufferAttribute(position, index?.getX(at) ?? at).toArray());
  const corners = Array.from({ length: faces }, (_, face) => [0, 1, 2].map((place) => corner(3 * face + place)));
  const windings = new Set(corners.flatMap(([a, b, c]) => [`${a} ${b} ${c}`, `${b} ${c} ${a}`, `${c} ${a} ${b}`]));
  return corners.filter(([a, b, c]) => windings.has(`${a} ${c} ${b}`)).length >= 0.9 * faces;
}

/**
 * Its geometry, without bones or morph targets. A clone of a rigged mesh would follow the original's bones.
 * @param {Mesh} mesh
 */
function posed(mesh) {
  const geometry = mesh.geometry.clone();
  const points = Array.from({ length: geometry.attributes.position.count }, (_, vertex) =>
    mesh.getVertexPosition(vertex, new Vector3()),
  );
  for (const name of ["position", "skinIndex", "skinWeight"]) geometry.deleteAttribute(name);
  Object.assign(geometry.setFromPoints(points), { morphAttributes: {}, boundingBox: null, boundingSphere: null });
  return geometry;
}
