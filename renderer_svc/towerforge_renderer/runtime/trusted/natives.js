/**
 * The browser's own functions, taken before a program can replace them.
 *
 * The code in this folder shares a realm with the program, and has to work whatever that does to it. So once it has
 * loaded, it reads no global and no inherited property: it calls no array method, and uses no iterator or promise.
 */

export const { apply, getPrototypeOf } = Reflect;
export const { hasOwn } = Object;

/**
 * A method as a function whose first argument is `this`.
 * @param {any} prototype
 * @param {string} name
 * @returns {(self: unknown, ...values: unknown[]) => any}
 */
export function method(prototype, name) {
  const native = prototype[name];
  return (self, ...values) => apply(native, self, values);
}

/**
 * A getter as a function, which gives `undefined` for an object of another class.
 * @param {object} prototype
 * @param {string} name
 * @returns {(self: unknown) => any}
 */
export function getter(prototype, name) {
  const native = /** @type {Function} */ (Object.getOwnPropertyDescriptor(prototype, name)?.get);
  return (self) => {
    try {
      return apply(native, self, []);
    } catch {
      return undefined;
    }
  };
}

/**
 * Replaces a method, if `owner` has it, and leaves no way to the original.
 * @param {any} owner
 * @param {string} name
 * @param {(native: Function, self: unknown, values: any[]) => unknown} replacement Gets every required argument.
 */
export function intercept(owner, name, replacement) {
  if (!hasOwn(owner, name)) return;
  const native = owner[name];
  const required = native.length;
  owner[name] = function (/** @type {any[]} */ ...values) {
    return values.length < required ? apply(native, this, values) : replacement(native, this, values);
  };
}

export const WEBGL_PROTOTYPES = [WebGL2RenderingContext.prototype, WebGLRenderingContext.prototype];
