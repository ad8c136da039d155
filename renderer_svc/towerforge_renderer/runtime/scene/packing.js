/** Data with typed arrays in it, as one text and one buffer. That crosses between frames far faster than objects. */

const ARRAY_TYPES = [
  Float32Array,
  Uint32Array,
  Uint16Array,
  Uint8Array,
  Uint8ClampedArray,
  Int32Array,
  Int16Array,
  Int8Array,
];

/** @typedef {{ text: string, buffer: ArrayBuffer }} Packed */

export class Packer {
  /** @type {[number, ArrayBufferView][]} */
  #arrays = [];
  #bytes = 0;

  /**
   * A reference to `array`, to put in the data. Null for a kind that WebGL does not take.
   * @param {any} array
   */
  array(array) {
    const kind = ARRAY_TYPES.findIndex((candidate) => array instanceof candidate);
    if (kind < 0) return null;
    const offset = this.#bytes;
    this.#arrays.push([offset, array]);
    this.#bytes += 4 * Math.ceil(array.byteLength / 4);
    return [kind, offset, array.length];
  }

  /**
   * @param {unknown} data Its numbers must have been through `number`.
   * @returns {Packed}
   */
  pack(data) {
    const bytes = new Uint8Array(this.#bytes);
    for (const [offset, array] of this.#arrays) {
      bytes.set(new Uint8Array(array.buffer, array.byteOffset, array.byteLength), offset);
    }
    return { text: JSON.stringify(data), buffer: bytes.buffer };
  }
}

/**
 * JSON has no NaN, Infinity or -0, but `Number` reads their names.
 * @param {any} value
 */
export function number(value) {
  if (Object.is(value, -0)) return "-0";
  return typeof value === "number" && !Number.isFinite(value) ? String(value) : value;
}

/**
 * @param {Packed} packed
 * @returns {{ data: any, array: (place: number[]) => any }}
 */
export function unpack({ text, buffer }) {
  if (!(buffer instanceof ArrayBuffer)) throw new TypeError("packed data needs a buffer");
  return {
    data: JSON.parse(text),
    array: ([kind, offset, length]) => new ARRAY_TYPES[kind >>> 0](buffer, offset, length),
  };
}
