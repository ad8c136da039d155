/** Reads a GLB as plain meshes, in the pose that they were saved in. */

import { Color, Group, Matrix4, Mesh, Vector3 } from "three";
import { specularGlossiness } from "./specular-glossiness.js";

/** With nothing to mirror, metal would be black. */
export const MAX_METALNESS = 0.2;

/**
 * @param {ArrayBuffer} data
 * @param {typeof import("three/addons/loaders/GLTFLoader.js").GLTFLoader} GLTFLoader
 */
export async function readModel(data, GLTFLoader) {
  const { scene } = await new GLTFLoader().register(specularGlossiness).parseAsync(data, "");
  const model = new Group();
  scene.updateMatrixWorld();
  scene.traverseVisible((/** @type {any} */ found) => {
    if (!found.isMesh) return;
    if ("metalness" in found.material) found.material.metalness = Math.min(found.material.metalness, MAX_METALNESS);
    const geometry = posed(found);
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
  return model;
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
