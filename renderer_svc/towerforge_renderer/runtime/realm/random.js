/** Seeded random numbers. */

/**
 * Gives whole numbers of 32 bits.
 * @param {number} seed
 */
export function mulberry32(seed) {
  let state = seed | 0;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    const hash = Math.imul(state ^ (state >>> 15), state | 1);
    const mixed = hash ^ (hash + Math.imul(hash ^ (hash >>> 7), hash | 61));
    return (mixed ^ (mixed >>> 14)) >>> 0;
  };
}

/**
 * Gives what `Math.random` does after `seedRandom`.
 * @param {number} seed
 */
export function randomOf(seed) {
  const next = mulberry32(seed);
  return () => next() / 2 ** 32;
}

/**
 * Makes `Math.random` the Mulberry32 sequence of `seed`, and has `crypto` draw from it too.
 * @param {number} seed
 */
export function seedRandom(seed) {
  const next = mulberry32(seed);
  const hex = () => next().toString(16).padStart(8, "0");

  Math.random = () => next() / 2 ** 32;
  Object.assign(Crypto.prototype, {
    /** @param {ArrayBufferView} array */
    getRandomValues(array) {
      const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
      for (let index = 0; index < bytes.length; index++) bytes[index] = next();
      return array;
    },
    randomUUID: () => (hex() + hex() + hex() + hex()).replace(/(.{8})(.{4}).(.{3}).(.{3})/, "$1-$2-4$3-8$4-"),
  });
}
