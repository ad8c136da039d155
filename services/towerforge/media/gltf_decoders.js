/** Decodes a glTF's compressed data, in embedded V8. Bytes come and go as base64. */

/** @type {(text: string) => Uint8Array} */
const bytesOf = (text) => Object(Uint8Array).fromBase64(text);
/** @type {(values: ArrayBufferView) => string} */
const textOf = ({ buffer, byteOffset, byteLength }) =>
  Object(new Uint8Array(buffer, byteOffset, byteLength)).toBase64();

/**
 * @param {any} decoder three.js's MeshoptDecoder.
 * @param {string} data
 * @param {{ count: number, byteStride: number, mode: string, filter?: string }} view
 */
// biome-ignore lint/correctness/noUnusedVariables: Python calls it.
function decodeMeshopt(decoder, data, { count, byteStride, mode, filter }) {
  const decoded = new Uint8Array(count * byteStride);
  decoder.decodeGltfBuffer(decoded, count, byteStride, bytesOf(data), mode, filter);
  return textOf(decoded);
}

/** By glTF's component type: Draco's name for it, and its size. */
const COMPONENTS = /** @type {Record<number, [string, number]>} */ ({
  5120: ["DT_INT8", 1],
  5121: ["DT_UINT8", 1],
  5122: ["DT_INT16", 2],
  5123: ["DT_UINT16", 2],
  5125: ["DT_UINT32", 4],
  5126: ["DT_FLOAT32", 4],
});

/**
 * A primitive's number of points, its 32-bit indices, and the values of each attribute.
 * @param {any} draco Its decoder's module.
 * @param {string} data
 * @param {[id: number, componentType: number][]} attributes
 */
// biome-ignore lint/correctness/noUnusedVariables: Python calls it.
function decodeDraco(draco, data, attributes) {
  const [decoder, mesh, bytes] = [new draco.Decoder(), new draco.Mesh(), bytesOf(data)];
  const status = decoder.DecodeArrayToMesh(new Int8Array(bytes.buffer), bytes.length, mesh);
  if (!status.ok()) throw new Error(status.error_msg());
  /** @type {(size: number, fill: (address: number) => void) => string} */
  const read = (size, fill) => {
    const address = draco._malloc(size);
    fill(address);
    const text = textOf(draco.HEAPU8.subarray(address, address + size));
    draco._free(address);
    return text;
  };
  const indexBytes = 12 * mesh.num_faces();
  const indices = read(indexBytes, (address) => decoder.GetTrianglesUInt32Array(mesh, indexBytes, address));
  const values = attributes.map(([id, componentType]) => {
    const [attribute, [type, width]] = [decoder.GetAttributeByUniqueId(mesh, id), COMPONENTS[componentType]];
    const size = mesh.num_points() * attribute.num_components() * width;
    return read(size, (address) =>
      decoder.GetAttributeDataArrayForAllPoints(mesh, attribute, draco[type], size, address),
    );
  });
  return { points: mesh.num_points(), indices, values };
}
