/** Gives a loader the decoders that a model needs, from the app's own three.js. */

/**
 * @param {import("three/addons/loaders/GLTFLoader.js").GLTFLoader} loader
 * @param {ArrayBuffer} data A GLB or a glTF.
 */
export async function addDecoders(loader, data) {
  const text = new TextDecoder().decode(data);
  if (text.includes("_meshopt_compression")) {
    loader.setMeshoptDecoder((await import("three/addons/libs/meshopt_decoder.module.js")).MeshoptDecoder);
  }
  if (text.includes("KHR_draco_mesh_compression")) {
    const { DRACOLoader } = await import("three/addons/loaders/DRACOLoader.js");
    draco ??= new DRACOLoader().setWorkerLimit(1);
    loader.setDRACOLoader(draco);
  }
}

/** @type {import("three/addons/loaders/DRACOLoader.js").DRACOLoader | undefined} */
let draco;
