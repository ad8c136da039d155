/** Reads a GLB that a request brings. It is data, so the host draws it, with shaders that are already compiled. */

import { Scene } from "three";
import { MAX_METALNESS } from "towerforge/kit/glb-model.js";
import { specularGlossiness } from "towerforge/kit/specular-glossiness.js";
import { installWorkers } from "../realm/worker.js";
import { addStage } from "../scene/model-stage.js";

/**
 * The model on the stage, without lights of its own. Throws for one that cannot be read.
 * @param {Uint8Array<ArrayBuffer>} glb It names no other file.
 */
export async function loadModel(glb) {
  const { GLTFLoader } = await import("three/addons/loaders/GLTFLoader.js");
  const loader = new GLTFLoader().register(specularGlossiness).register(withoutLights);
  try {
    await addDecoders(loader, glb);
    const { scene: model, parser } = await loader.parseAsync(glb.buffer, "");
    // The loader goes on without a texture that it cannot decode.
    const textures = await Promise.all(Object.values(Object(parser).textureCache));
    if (textures.includes(null)) throw new Error("one of its textures is damaged");
    return staged(model);
  } finally {
    loader.dracoLoader?.dispose();
    loader.ktx2Loader?.dispose();
  }
}

/** @param {any} parser */
function withoutLights(parser) {
  for (const node of parser.json.nodes ?? []) delete node.extensions?.KHR_lights_punctual;
  return { name: "withoutLights" };
}

/**
 * @param {import("three/addons/loaders/GLTFLoader.js").GLTFLoader} loader
 * @param {Uint8Array} glb
 */
async function addDecoders(loader, glb) {
  const text = glb.subarray(20, 20 + new DataView(glb.buffer).getUint32(12, true));
  const extensions = String(JSON.parse(new TextDecoder().decode(text)).extensionsUsed);
  installWorkers();
  if (extensions.includes("meshopt")) {
    loader.setMeshoptDecoder((await import("three/addons/libs/meshopt_decoder.module.js")).MeshoptDecoder);
  }
  if (extensions.includes("draco")) {
    const { DRACOLoader } = await import("three/addons/loaders/DRACOLoader.js");
    loader.setDRACOLoader(new DRACOLoader().setWorkerLimit(1));
  }
  if (extensions.includes("basisu")) {
    const { KTX2Loader } = await import("three/addons/loaders/KTX2Loader.js");
    // With no compressed format on offer, textures become RGBA, which the outputs can read.
    loader.setKTX2Loader(Object.assign(new KTX2Loader().setWorkerLimit(1), { workerConfig: {} }));
  }
}

/** @param {import("three").Object3D | undefined} model */
function staged(model) {
  const scene = new Scene();
  if (model) scene.add(model);
  /** @type {Set<any>} */
  const resources = new Set();
  scene.traverse((/** @type {any} */ object) => {
    const { material } = object;
    if (!material) return;
    // three.js puts the name into a shader, which later jobs would get too.
    material.name = "";
    if ("metalness" in material) material.metalness = Math.min(material.metalness, MAX_METALNESS);
    const textures = Object.values(material).filter((value) => value?.isTexture);
    for (const texture of textures.filter(({ isCompressedTexture }) => isCompressedTexture)) {
      Object.assign(texture, { isCompressedTexture: false, isDataTexture: true, image: texture.mipmaps[0] });
    }
    for (const resource of [object, object.geometry, object.skeleton, material, ...textures]) resources.add(resource);
  });
  addStage(scene);
  const dispose = () => {
    for (const resource of resources) {
      resource?.dispose?.();
      resource?.image?.close?.();
    }
  };
  return { scene, dispose };
}
