/** Sizes, turns and stacks loaded models and skins. Each result stands on the origin, and is null until it is loaded. */

import { Box3, Group, MathUtils, Raycaster, Vector3 } from "three";
import { loadedModel, loadedSkin, modelOf, piecesOf } from "./assets.js";
import { kitOf } from "./kit.js";

/** @import { Object3D } from "three" */
/** @import { AnyPiece, LevelData, Model, Piece, Placement } from "./kit.js" */

/** How much of its cells' width a fitted asset may take, and how high it may be for each cell of the shorter side. */
const [WIDTH, SKIN_HEIGHT, MODEL_HEIGHT] = [0.92, 0.9, 1.3];
/** A model that is wider or higher than this many cells was not made with a cell as its unit. */
const [WIDEST, HIGHEST] = [1.25, 4];

/**
 * A placement's skin or else its model.
 * @param {LevelData} level
 * @param {Placement} placement
 */
export function assetMeshOf(level, placement) {
  const kit = kitOf(level);
  const span = kit.objects[placement.kind].span;
  if (!placement.skin) return modelMeshOf(level, modelOf(kit, placement), kit.towers?.[placement.kind]?.head, span);
  const skin = loadedSkin(kit, placement.skin);
  const mesh = skin?.mesh();
  if (skin) mesh?.scale.setScalar(fitted(skin.extent, span, SKIN_HEIGHT));
  return mesh ?? null;
}

/**
 * Its pieces, each on the middle of the one below. A head comes last, as a child named "head".
 * @param {LevelData} level
 * @param {Model | undefined} model
 * @param {AnyPiece} [head]
 * @param {number[]} [span]
 */
export function modelMeshOf(level, model, head, span) {
  const [pieces, stack] = [piecesOf(level, model), new Group()];
  if (!pieces.length) return null;
  for (const piece of [...pieces, ...piecesOf(level, head)]) {
    const mesh = pieceMeshOf(level, piece, span);
    if (!mesh) return null;
    stack.add(mesh.translateY(stack.children.length ? heightInTheMiddle(stack) : 0));
  }
  if (head) stack.children[pieces.length].name = "head";
  return stack;
}

/**
 * @param {LevelData} level
 * @param {Piece} piece
 * @param {number[]} span
 */
function pieceMeshOf(level, { file, scale = 1, turn = 0, at = [0, 0, 0] }, span = [1, 1]) {
  const loaded = loadedModel(kitOf(level), file);
  if (!loaded) return null;
  const [{ min, max }, extent, posed] = [loaded.box, loaded.box.getSize(new Vector3()), new Group()];
  const isInCells = extent.x <= WIDEST * span[0] && extent.z <= WIDEST * span[1] && extent.y <= HIGHEST;
  const own = packScaleOf(level) ?? (isInCells ? 1 : null);
  // A pack's pivot is where its maker meant the model to stand and turn, unless it is at a corner or outside.
  const hasPivot =
    own !== null &&
    min.x < -0.1 * extent.x &&
    max.x > 0.1 * extent.x &&
    min.z < -0.1 * extent.z &&
    max.z > 0.1 * extent.z;
  const object = loaded.object.clone();
  if (!hasPivot) object.position.sub(loaded.box.getCenter(new Vector3()));
  const [x, y, z] = (Array.isArray(turn) ? turn : [0, turn, 0]).map(MathUtils.degToRad);
  posed.add(object).rotation.set(x, y, z);
  posed.scale.setScalar(scale * (own ?? fitted(extent, span, MODEL_HEIGHT)));
  posed.position.set(at[0], at[1] - boundsOf(posed).min.y, at[2]);
  return new Group().add(posed);
}

/**
 * The kit's own, or else the one at which its ground tile is a cell wide.
 * @param {LevelData} level
 */
function packScaleOf(level) {
  const kit = kitOf(level);
  const [ground] = piecesOf(level, kit.tiles?.ground);
  const box = ground && loadedModel(kit, ground.file)?.box;
  return kit.scale ?? (box && 1 / (box.max.x - box.min.x));
}

/**
 * @param {Vector3} extent
 * @param {number[] | undefined} span
 * @param {number} height
 */
function fitted({ x, y, z }, [columns, rows] = [1, 1], height = MODEL_HEIGHT) {
  return Math.min((WIDTH * columns) / x, (height * Math.min(columns, rows)) / y, (WIDTH * rows) / z);
}

/** @param {Object3D} object */
export function boundsOf(object) {
  // A model's meshes have fixed matrices, and are otherwise not moved along.
  object.updateMatrixWorld(true);
  return new Box3().setFromObject(object, true);
}

/**
 * That of a tower's floor, and not of its battlements.
 * @param {Object3D} object
 */
export function heightInTheMiddle(object) {
  const top = boundsOf(object).max.y;
  const [hit] = new Raycaster(new Vector3(0.01, top + 1, 0.02), new Vector3(0, -1, 0)).intersectObject(object);
  return hit?.point.y ?? top;
}
