/**
 * Serializes a scene to plain numbers, for the host to draw.
 *
 * A new WebGL context and its shaders cost more than all the rest of a snippet. Most scenes need nothing of their
 * own realm once they are built, so they go to a context that is warm. Any other scene is drawn where it is.
 * No text from a program reaches the host's objects, since three.js puts some text into shaders that it keeps.
 */

import * as THREE from "three";
import { snapshot } from "./framing.js";
import { ensure, isNumeric, NotSerializable, numbers, read, write } from "./numeric-fields.js";
import { number, Packer, unpack } from "./packing.js";
import { MAPS, packTexture, unpackTexture } from "./serialized-textures.js";

/**
 * Subclasses come before their bases. A kind travels as its place in these lists.
 * @type {any[]}
 */
const DRAWN = [THREE.InstancedMesh, THREE.Mesh, THREE.LineSegments, THREE.LineLoop, THREE.Line, THREE.Points];
const LIGHTS = [THREE.AmbientLight, THREE.HemisphereLight, THREE.DirectionalLight, THREE.PointLight, THREE.SpotLight];
const MATERIALS = [
  THREE.MeshPhysicalMaterial,
  THREE.MeshStandardMaterial,
  THREE.MeshPhongMaterial,
  THREE.MeshLambertMaterial,
  THREE.MeshToonMaterial,
  THREE.MeshBasicMaterial,
  THREE.MeshNormalMaterial,
  THREE.ShadowMaterial,
  THREE.LineDashedMaterial,
  THREE.LineBasicMaterial,
  THREE.PointsMaterial,
];
const ATTRIBUTES = ["position", "normal", "color", "uv", "tangent", "lineDistance"];
const OBJECT_FIELDS = ["castShadow", "receiveShadow", "frustumCulled", "renderOrder"];
const LIGHT_FIELDS = ["castShadow", "color", "groundColor", "intensity", "distance", "decay", "angle", "penumbra"];
const SHADOW_FIELDS = [
  "intensity",
  "bias",
  "normalBias",
  "radius",
  "mapSize",
  "focus",
  "aspect",
  "autoUpdate",
  "needsUpdate",
];
const CAMERA_FIELDS = [
  "left",
  "right",
  "top",
  "bottom",
  "near",
  "far",
  "fov",
  "aspect",
  "zoom",
  "up",
  "projectionMatrix",
];
const FOG_FIELDS = ["color", "near", "far", "density"];
const HOOKS = ["onBeforeRender", "onAfterRender", "onBeforeShadow", "onAfterShadow"];
const UNSUPPORTED_KEYS = [
  ...["isSprite", "isLOD", "isSkinnedMesh", "isBatchedMesh", "isClippingGroup", "isLightProbeGrid", "morphTexture"],
  ...["customDepthMaterial", "customDistanceMaterial", "map", "environment", "overrideMaterial"],
];
const IGNORED_MATERIAL_KEYS = /^(is[A-Z].*|uuid|name|type|userData|version|envMapRotation|wireframeLine(cap|join))$/;

/**
 * Null for a scene with custom shaders, callbacks, loaded pictures or anything else that is not a number.
 * @param {THREE.Scene} scene
 * @param {THREE.Camera} camera
 */
export function serializeScene(scene, camera) {
  try {
    return pack(scene, camera);
  } catch (error) {
    if (error instanceof NotSerializable) return null;
    throw error;
  }
}

/**
 * @param {any} scene
 * @param {any} camera
 */
function pack(scene, camera) {
  ensure(camera.isOrthographicCamera || (camera.isPerspectiveCamera && !camera.isArrayCamera));
  ensure(camera.layers.mask === 1);
  ensure(!scene.background || scene.background.isColor);
  if (scene.matrixWorldAutoUpdate) scene.updateMatrixWorld();
  /** @type {any[]} */
  const visible = [];
  scene.traverseVisible((/** @type {any} */ object) => {
    ensure(HOOKS.every((hook) => object[hook] === Reflect.get(THREE.Object3D.prototype, hook)));
    ensure(UNSUPPORTED_KEYS.every((key) => !object[key]) && !(object.isGroup && object.renderOrder));
    // Other cameras would see, or be placed by, what this one does not.
    ensure(object.layers.mask === 1);
    visible.push(object);
  });
  const drawn = visible.filter((object) => object.isMesh || object.isLine || object.isPoints);
  // three.js breaks ties in its drawing order by id, so the copies are made in the order of the originals.
  const byId = (/** @type {any[]} */ things) => [...new Set(things)].sort((a, b) => a?.id - b?.id);
  const [materials, geometries] = [
    byId(drawn.flatMap((object) => object.material)),
    byId(drawn.map((object) => object.geometry)),
  ];
  const textures = [...new Set(materials.flatMap((material) => MAPS.map((key) => material?.[key])))].filter(Boolean);
  const [materialAt, geometryAt, orderOf] = [materials, geometries, drawn].map(
    (list) => new Map(list.map((thing, at) => [thing, at])),
  );
  // This also updates the camera's `matrixWorld`, which is read below.
  const [view, packer] = [snapshot(camera), new Packer()];

  return packer.pack({
    background: scene.background?.toArray().map(number),
    fog: scene.fog && read(scene.fog, FOG_FIELDS),
    camera: {
      perspective: camera.isPerspectiveCamera,
      matrix: camera.matrixWorld.elements.map(number),
      ...read(view, CAMERA_FIELDS),
    },
    textures: textures.map((texture) => packTexture(texture, packer)),
    materials: materials.map((material) => packMaterial(material, textures)),
    geometries: geometries.map((geometry) => packGeometry(geometry, packer)),
    lights: visible.filter((object) => object.isLight).map(packLight),
    objects: byId(drawn).map((object) => ({
      kind: kindOf(object, DRAWN),
      order: orderOf.get(object),
      matrix: object.matrixWorld.elements.map(number),
      geometry: geometryAt.get(object.geometry),
      material: Array.isArray(object.material)
        ? object.material.map((/** @type {any} */ m) => materialAt.get(m))
        : materialAt.get(object.material),
      instances: object.isInstancedMesh && [
        object.count,
        ...[object.instanceMatrix, object.instanceColor].map((attribute) => packAttribute(attribute, packer)),
      ],
      ...read(object, OBJECT_FIELDS),
    })),
  });
}

/** @type {Map<number, any>} */
const defaults = new Map();

/**
 * @param {any} material
 * @param {unknown[]} textures
 */
function packMaterial(material, textures) {
  const kind = kindOf(material, MATERIALS);
  if (!defaults.has(kind)) defaults.set(kind, new MATERIALS[kind]());
  const initial = defaults.get(kind);
  ensure(Object.getPrototypeOf(material) === MATERIALS[kind].prototype && !material.transmission);
  const maps = MAPS.map((key) => (key in initial ? textures.indexOf(material[key]) : -1));
  const keys = Object.keys(material).filter(
    (key) => !IGNORED_MATERIAL_KEYS.test(key) && material[key] !== initial[key] && !(maps[MAPS.indexOf(key)] >= 0),
  );
  for (const key of keys) {
    if (key === "defines") ensure(JSON.stringify(material.defines) === JSON.stringify(initial.defines));
    else ensure(isNumeric(initial[key]) && typeof material[key] === typeof initial[key]);
  }
  return {
    kind,
    maps,
    ...read(
      material,
      keys.filter((key) => key !== "defines"),
    ),
  };
}

/**
 * @param {any} attribute
 * @param {Packer} packer
 */
function packAttribute(attribute, packer) {
  if (!attribute) return null;
  ensure(attribute.isBufferAttribute && !attribute.isFloat16BufferAttribute);
  const place = packer.array(attribute.array);
  ensure(place);
  return [place, attribute.itemSize, attribute.normalized];
}

/**
 * @param {any} geometry
 * @param {Packer} packer
 */
function packGeometry(geometry, packer) {
  ensure(
    geometry.isBufferGeometry && !geometry.isInstancedBufferGeometry && !Object.keys(geometry.morphAttributes).length,
  );
  ensure(ATTRIBUTES.every((name) => !geometry.attributes[name]?.isInstancedBufferAttribute));
  return {
    attributes: ATTRIBUTES.map((name) => packAttribute(geometry.attributes[name], packer)),
    index: packAttribute(geometry.index, packer),
    groups: geometry.groups.map((/** @type {any} */ group) =>
      [group.start, group.count, group.materialIndex].map(number),
    ),
    range: [geometry.drawRange.start, geometry.drawRange.count].map(number),
  };
}

/** @param {any} light */
function packLight(light) {
  return {
    kind: kindOf(light, LIGHTS),
    matrix: light.matrixWorld.elements.map(number),
    target: light.target?.matrixWorld.elements.map(number),
    shadow: light.shadow && read(light.shadow, SHADOW_FIELDS),
    camera: light.shadow && read(light.shadow.camera, CAMERA_FIELDS),
    ...read(light, LIGHT_FIELDS),
  };
}

/**
 * Throws for data that `serializeScene` would not give.
 * @param {any} serialized
 */
export function deserializeScene(serialized) {
  const { data, array } = unpack(serialized);
  /** @type {(packed: any[], Kind?: typeof THREE.BufferAttribute) => any} */
  const attribute = (packed, Kind = THREE.BufferAttribute) =>
    packed && new Kind(array(packed[0]), packed[1] >>> 0, Boolean(packed[2]));
  const scene = new THREE.Scene();
  if (data.background) scene.background = new THREE.Color().fromArray(numbers(data.background));
  if (data.fog)
    scene.fog = write("density" in data.fog ? new THREE.FogExp2(0) : new THREE.Fog(0), data.fog, FOG_FIELDS);
  const camera = data.camera.perspective ? new THREE.PerspectiveCamera() : new THREE.OrthographicCamera();
  place(write(camera, data.camera, CAMERA_FIELDS), data.camera.matrix);

  const textures = [...data.textures].map((packed) => unpackTexture(packed, array));
  const materials = [...data.materials].map((packed) => {
    const material = new MATERIALS[packed.kind >>> 0]();
    for (const [at, key] of MAPS.entries()) {
      if (key in material) Reflect.set(material, key, textures[Number(packed.maps[at])] ?? null);
    }
    return write(
      material,
      packed,
      Object.keys(material).filter((key) => !IGNORED_MATERIAL_KEYS.test(key)),
    );
  });
  const geometries = [...data.geometries].map((packed) => unpackGeometry(packed, attribute));
  const lights = [...data.lights].map(unpackLight);
  const objects = [...data.objects].map((packed) => {
    const material = Array.isArray(packed.material)
      ? numbers(packed.material).map((at) => materials[at])
      : materials[packed.material >>> 0];
    const object = new DRAWN[packed.kind >>> 0](geometries[packed.geometry >>> 0], material, 0);
    if (object instanceof THREE.InstancedMesh) {
      const [count, matrices, colors] = packed.instances;
      object.count = count >>> 0;
      object.instanceMatrix = attribute(matrices, THREE.InstancedBufferAttribute);
      object.instanceColor = colors ? attribute(colors, THREE.InstancedBufferAttribute) : null;
    }
    return { object: place(write(object, packed, OBJECT_FIELDS), packed.matrix), order: Number(packed.order) };
  });
  const ordered = objects.sort((a, b) => a.order - b.order).map(({ object }) => object);
  for (const object of [...lights, ...ordered]) scene.add(object);

  const dispose = () => {
    for (const thing of [...ordered, ...lights, ...geometries, ...materials, ...textures]) thing.dispose?.();
  };
  return { scene, camera, dispose };
}

/**
 * @param {any} packed
 * @param {(packed: any[]) => THREE.BufferAttribute} attribute
 */
function unpackGeometry({ attributes, index, groups, range }, attribute) {
  const geometry = new THREE.BufferGeometry();
  ATTRIBUTES.forEach((name, at) => void (attributes[at] && geometry.setAttribute(name, attribute(attributes[at]))));
  if (index) geometry.setIndex(attribute(index));
  for (const [start, count, material] of [...groups].map(numbers)) geometry.addGroup(start, count, material);
  geometry.setDrawRange(Number(range[0]), Number(range[1]));
  return geometry;
}

/** @param {any} packed */
function unpackLight(packed) {
  const light = place(write(new LIGHTS[packed.kind >>> 0](), packed, LIGHT_FIELDS), packed.matrix);
  light.target?.matrixWorld.fromArray(numbers(packed.target));
  if (light.shadow) write(write(light.shadow, packed.shadow, SHADOW_FIELDS).camera, packed.camera, CAMERA_FIELDS);
  return light;
}

/**
 * @param {any} object
 * @param {unknown[]} matrix
 */
function place(object, matrix) {
  object.matrix.fromArray(numbers(matrix));
  return Object.assign(object, { matrixAutoUpdate: false, matrixWorldNeedsUpdate: true });
}

/**
 * @param {unknown} thing
 * @param {Function[]} kinds
 */
function kindOf(thing, kinds) {
  const kind = kinds.findIndex((candidate) => thing instanceof candidate);
  ensure(kind >= 0);
  return kind;
}
