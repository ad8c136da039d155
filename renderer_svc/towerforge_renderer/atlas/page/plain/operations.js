/** What the interpreter's closures do: operators, arrays, and running statements in order. */

import { number } from "./allow-list.js";
import { ensure } from "./tokens.js";

/** @typedef {() => any} Code A statement's gives `Returned` if it ends its function. */

const MAX_STRING = 200;

/** @type {(operate: (a: number, b: number) => unknown) => (a: Code, b: Code) => Code} */
const numeric = (operate) => (a, b) => () => operate(number(a()), number(b()));

/** @type {Map<string, [precedence: number, (a: Code, b: Code) => Code]>} */
export const BINARY = new Map([
  ["||", [1, (a, b) => () => a() || b()]],
  ["&&", [2, (a, b) => () => a() && b()]],
  ["===", [3, numeric((a, b) => a === b)]],
  ["!==", [3, numeric((a, b) => a !== b)]],
  ["<", [4, numeric((a, b) => a < b)]],
  [">", [4, numeric((a, b) => a > b)]],
  ["<=", [4, numeric((a, b) => a <= b)]],
  [">=", [4, numeric((a, b) => a >= b)]],
  ["+", [5, (a, b) => () => sum(a(), b())]],
  ["-", [5, numeric((a, b) => a - b)]],
  ["*", [6, numeric((a, b) => a * b)]],
  ["/", [6, numeric((a, b) => a / b)]],
  ["%", [6, numeric((a, b) => a % b)]],
]);

export class Returned {
  /** @param {unknown} value */
  constructor(value) {
    this.value = value;
  }
}

/** @type {(value: unknown) => unknown} */
export const identity = (value) => value;
/** @type {(value: unknown) => Code} */
export const literal = (value) => () => value;
/** @type {(items: Code[]) => () => unknown[]} */
export const each = (items) => () => items.map((code) => code());

/** @type {(statements: Code[]) => Code} */
export const inOrder = (statements) => () => {
  for (const statement of statements) {
    const result = returned(statement());
    if (result) return result;
  }
};

/** @param {unknown} result */
export const returned = (result) => (result instanceof Returned ? result : undefined);

/** @param {unknown} value */
export function array(value) {
  ensure(Array.isArray(value));
  return /** @type {unknown[]} */ (value);
}

/** @type {(items: unknown, index: unknown) => unknown} */
export function item(items, index) {
  const found = array(items)[number(index)];
  ensure(found !== undefined);
  return found;
}

/** @type {(a: any, b: any) => number | string} */
function sum(a, b) {
  const total = (typeof a === "string" ? a : number(a)) + /** @type {any} */ (typeof b === "string" ? b : number(b));
  ensure(typeof total === "number" || total.length <= MAX_STRING);
  return total;
}
