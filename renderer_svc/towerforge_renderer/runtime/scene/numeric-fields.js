/** Copies the fields of three.js objects to and from plain numbers. */

import { number } from "./packing.js";

export class NotSerializable extends Error {}

/** @param {unknown} condition */
export function ensure(condition) {
  if (!condition) throw new NotSerializable();
}

/**
 * @param {any} source
 * @param {string[]} keys
 */
export function read(source, keys) {
  const present = keys.filter((key) => source[key] !== undefined);
  ensure(present.every((key) => isNumeric(source[key])));
  return Object.fromEntries(present.map((key) => [key, source[key].toArray?.().map(number) ?? number(source[key])]));
}

/**
 * Each value takes the type that `target` already has there.
 * @param {any} target
 * @param {any} values
 * @param {string[]} keys
 */
export function write(target, values, keys) {
  for (const key of keys.filter((key) => key in values && isNumeric(target[key]))) {
    if (typeof target[key] === "object") target[key].fromArray(numbers(values[key]));
    else target[key] = typeof target[key] === "number" ? Number(values[key]) : Boolean(values[key]);
  }
  return target;
}

/** @param {any} value */
export function isNumeric(value) {
  return (
    ["number", "boolean"].includes(typeof value) ||
    value?.isColor ||
    value?.isVector2 ||
    value?.isVector3 ||
    value?.isMatrix4
  );
}

/** @param {unknown[]} values */
export function numbers(values) {
  return Array.from(values, Number);
}
