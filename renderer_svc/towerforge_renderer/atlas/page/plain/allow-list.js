/**
 * All of three.js and `Math` that a plain program can reach: classes, properties and methods, with the type of each value.
 * A program's names are looked up only in Maps, so none finds a prototype.
 */

import * as THREE from "three";
import { ensure } from "./tokens.js";

/** @import { Budget } from "./budget.js" */
/** @typedef {(value: any) => boolean} Check */
/** @typedef {Check[][]} Overloads */

const MAX_SEGMENTS = 256;

/** @type {(low: number, high: number) => Check} */
const between = (low, high) => (value) => typeof value === "number" && value >= low && value <= high;
/** @type {(low: number, high: number) => Check} */
const whole = (low, high) => (value) => Number.isInteger(value) && value >= low && value <= high;
/** @type {(...classes: Function[]) => Check} */
const instance =
  (...classes) =>
  (value) =>
    classes.some((kind) => value instanceof kind);

const real = between(-1e9, 1e9);
/** At most one turn, so that a surface does not cover itself. */
const arc = between(-6.3, 6.3);
const segments = whole(1, MAX_SEGMENTS);
/** @type {Check} */
const flag = (value) => typeof value === "boolean";
/** @type {Check} */
const text = (value) => typeof value === "string";
/** @type {Check} */
const order = (value) => ["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"].includes(value);
/** @type {Check} */
const color = (value) =>
  text(value)
    ? /^(#|rgb\(|hsl\()/.test(value) || Object.hasOwn(THREE.Color.NAMES, value.toLowerCase())
    : real(value) || value instanceof THREE.Color;
/** @type {Check} */
const profile = (value) =>
  Array.isArray(value) && whole(2, MAX_SEGMENTS)(value.length) && value.every(instance(THREE.Vector2));
const [vector, geometry, material] = [THREE.Vector3, THREE.BufferGeometry, THREE.Material].map((kind) =>
  instance(kind),
);
const part = instance(THREE.Mesh, THREE.Group, THREE.Light);
const fog = instance(THREE.Fog, THREE.FogExp2);
const xyz = [real, real, real];

/** @type {<T>(entries: Record<string, T>) => Map<string, T>} */
const table = (entries) => new Map(Object.entries(entries));

/** @type {Record<string, Check>} */
const MATERIAL_FIELDS = {
  ...{ color, emissive: color, specular: color, name: text, side: whole(0, 2) },
  ...{ roughness: real, metalness: real, shininess: real, emissiveIntensity: real, opacity: real },
  ...{ flatShading: flag, transparent: flag, wireframe: flag },
};
const MATERIAL_OPTIONS = table(MATERIAL_FIELDS);
/** @type {Check} */
const options = (value) => value instanceof Map && [...value].every(([key, item]) => MATERIAL_OPTIONS.get(key)?.(item));

/** @type {(detail: number) => number} */
const polyhedron = (detail = 0) => 36 * (detail + 1) ** 2;

/**
 * Each geometry's parameters, and from its arguments the most triangles that it can have. `layers` is about how often
 * it can cover one pixel, if that is more than a torus can.
 * @type {Map<string, { takes: Check[], triangles: (values: any[]) => number, layers?: (values: any[]) => number }>}
 */
const GEOMETRIES = table({
  BoxGeometry: {
    takes: [...xyz, segments, segments, segments],
    triangles: ([, , , x = 1, y = 1, z = 1]) => 4 * (x * y + y * z + z * x),
  },
  CapsuleGeometry: {
    takes: [real, real, segments, segments, segments],
    triangles: ([, , cap = 4, around = 8, along = 1]) => 2 * (around + 2) * (2 * cap + along),
  },
  CircleGeometry: { takes: [real, segments, real, arc], triangles: ([, around = 32]) => around + 2 },
  ConeGeometry: {
    takes: [real, real, segments, segments, flag, real, arc],
    triangles: ([, , around = 32, along = 1]) => 2 * around * (along + 1),
  },
  CylinderGeometry: {
    takes: [...xyz, segments, segments, flag, real, arc],
    triangles: ([, , , around = 32, along = 1]) => 2 * around * (along + 1),
  },
  LatheGeometry: {
    takes: [profile, segments, real, arc],
    triangles: ([points = Array(3), around = 12]) => 2 * around * points.length,
    layers: ([points = Array(3)]) => 2 * points.length,
  },
  PlaneGeometry: { takes: [real, real, segments, segments], triangles: ([, , x = 1, y = 1]) => 2 * x * y },
  RingGeometry: {
    takes: [real, real, segments, segments, real, arc],
    triangles: ([, , around = 32, across = 1]) => 2 * (around + 2) * across,
  },
  SphereGeometry: {
    takes: [real, segments, segments, real, arc, real, arc],
    triangles: ([, around = 32, along = 16]) => 2 * (around + 2) * (along + 1),
  },
  TorusGeometry: {
    takes: [real, real, segments, segments, arc],
    triangles: ([, , around = 12, along = 48]) => 2 * around * along,
  },
  TorusKnotGeometry: {
    takes: [real, real, segments, segments, whole(1, 16), whole(1, 16)],
    triangles: ([, , along = 64, around = 8]) => 2 * around * along,
    layers: ([, , , , p = 2, q = 3]) => 4 * (p + q),
  },
  ...Object.fromEntries(
    ["Tetra", "Octa", "Dodeca", "Icosa"].map((name) => [
      `${name}hedronGeometry`,
      { takes: [real, whole(0, 32)], triangles: (/** @type {any[]} */ values) => polyhedron(values[1]) },
    ]),
  ),
});

/** The other classes' parameters. Any number of them may be left off the end. */
const CONSTRUCTORS = table({
  Scene: [[]],
  Group: [[]],
  Mesh: [[geometry, material]],
  MeshBasicMaterial: [[options]],
  MeshLambertMaterial: [[options]],
  MeshPhongMaterial: [[options]],
  MeshStandardMaterial: [[options]],
  AmbientLight: [[color, real]],
  HemisphereLight: [[color, color, real]],
  DirectionalLight: [[color, real]],
  PointLight: [[color, ...xyz]],
  SpotLight: [[color, ...xyz, real, real]],
  PerspectiveCamera: [[...xyz, real]],
  OrthographicCamera: [[...xyz, ...xyz]],
  Fog: [[color, real, real]],
  FogExp2: [[color, real]],
  Color: [[color], xyz],
  Vector2: [[real, real]],
  Vector3: [xyz],
});

/** @type {Check} */
const readOnly = () => false;
const OBJECT_FIELDS = { position: readOnly, rotation: readOnly, scale: readOnly, name: text, visible: flag };
const LIGHT_FIELDS = { ...OBJECT_FIELDS, color: readOnly, intensity: real };
const OBJECT_METHODS = { lookAt: [xyz, [vector]], rotateX: [[real]], rotateY: [[real]], rotateZ: [[real]] };

/**
 * By class: the fields that can be read, with what each can be set to, and the methods, with all their parameters.
 * @type {{ kind: Function, fields: Map<string, Check>, methods: Map<string, Overloads> }[]}
 */
const MEMBERS = /** @type {[Function, Record<string, Check>, Record<string, Overloads>][]} */ ([
  [
    THREE.Vector3,
    { x: real, y: real, z: real },
    { set: [xyz], setScalar: [[real]], multiplyScalar: [[real]], copy: [[vector]] },
  ],
  [THREE.Euler, { x: real, y: real, z: real, order }, { set: [xyz, [...xyz, order]] }],
  [THREE.Mesh, { ...OBJECT_FIELDS, material, castShadow: flag, receiveShadow: flag }, OBJECT_METHODS],
  [THREE.Group, OBJECT_FIELDS, OBJECT_METHODS],
  [THREE.Scene, { ...OBJECT_FIELDS, background: instance(THREE.Color), fog }, OBJECT_METHODS],
  [THREE.DirectionalLight, { ...LIGHT_FIELDS, castShadow: flag }, OBJECT_METHODS],
  [THREE.Light, LIGHT_FIELDS, OBJECT_METHODS],
  [
    THREE.Camera,
    { ...OBJECT_FIELDS, up: readOnly, fov: real, near: real, far: real, zoom: real },
    { ...OBJECT_METHODS, updateProjectionMatrix: [[]] },
  ],
  [THREE.Material, { ...MATERIAL_FIELDS, color: readOnly, emissive: readOnly, specular: readOnly }, {}],
  [THREE.Color, {}, { set: [[color]], setHSL: [xyz], setRGB: [xyz] }],
  [THREE.Vector2, { x: real, y: real }, {}],
  [Array, { length: readOnly }, { push: [[() => true]] }],
]).map(([kind, fields, methods]) => ({ kind, fields: table(fields), methods: table(methods) }));

/** @type {(owner: any, prefix: string, names: string) => [string, any][]} */
const members = (owner, prefix, names) => names.split(" ").map((name) => [`${prefix}.${name}`, owner[name]]);
const CONSTANTS = new Map([
  ...members(Math, "Math", "PI E SQRT2 SQRT1_2"),
  ...members(THREE, "THREE", "FrontSide BackSide DoubleSide"),
]);
const FUNCTIONS = new Map([
  ...members(Math, "Math", "sin cos tan asin acos atan atan2 sqrt pow exp log hypot abs sign min max floor ceil round"),
  ...members(THREE.MathUtils, "THREE.MathUtils", "degToRad"),
]);

/**
 * @template T
 * @param {T | undefined | null} value
 */
function present(value) {
  ensure(value !== undefined && value !== null);
  return value;
}

/** @param {unknown} value */
export function number(value) {
  ensure(typeof value === "number");
  return value;
}

/** @type {(path: string) => number} */
export const constant = (path) => present(CONSTANTS.get(path));
/** @type {(path: string) => (...values: number[]) => number} */
export const mathFunction = (path) => present(FUNCTIONS.get(path));

/** @param {unknown} object */
const membersOf = (object) => present(MEMBERS.find(({ kind }) => object instanceof kind));
/** @type {(values: unknown[], checks: Check[]) => boolean} */
const fit = (values, checks) => values.length <= checks.length && values.every((value, at) => checks[at](value));

/** @type {(object: any, key: string) => unknown} */
export function read(object, key) {
  if (object instanceof Map) return present(object.get(key));
  ensure(membersOf(object).fields.has(key));
  return present(object[key]);
}

/** @type {(object: any, key: string, value: unknown) => void} */
export function assign(object, key, value) {
  ensure(membersOf(object).fields.get(key)?.(value) && key in object);
  object[key] = value;
}

/** @type {(object: any, key: string, values: any[]) => unknown} */
export function call(object, key, values) {
  if (key === "add") {
    ensure(object instanceof THREE.Scene || part(object));
    ensure(values.length && values.every(part));
    // A cycle would never finish drawing.
    for (let above = object; above; above = above.parent) ensure(!values.includes(above));
  } else {
    const overloads = present(membersOf(object).methods.get(key));
    ensure(overloads.some((checks) => checks.length === values.length && fit(values, checks)));
  }
  return object[key](...values);
}

/** @type {(name: string, values: any[], budget: Budget) => unknown} */
export function construct(name, values, budget) {
  const shape = GEOMETRIES.get(name);
  ensure(shape ? fit(values, shape.takes) : CONSTRUCTORS.get(name)?.some((checks) => fit(values, checks)));
  ensure(["Mesh", "Fog", "FogExp2"].includes(name) ? values.length : name !== "Color" || values.length !== 2);
  if (shape) budget.spend("triangles", 32 + shape.triangles(values));
  const parameters = values.map((value) => (value instanceof Map ? Object.fromEntries(value) : value));
  const made = new (Reflect.get(THREE, name))(...parameters);
  if (shape) made.userData.layers = shape.layers?.(values) ?? 4;
  if (made.isObject3D) budget.spend("objects");
  if (made.isLight) budget.spend("lights");
  if (made.isMaterial) budget.spend("materials");
  return made;
}
