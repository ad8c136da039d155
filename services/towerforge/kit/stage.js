/** A lit three.js scene that shows one level at a time, and can show the next without new buffers. */

import * as THREE from "three";
import { assetMeshOf } from "./asset-meshes.js";
import { backdropMesh, showsBackdrop } from "./backdrop.js";
import { aim, isOrthographic } from "./camera.js";
import { kitOf } from "./kit.js";
import { modelGeometry, modelName, shadowGeometry } from "./models.js";
import { footOf, shownObjects } from "./shown-objects.js";
import { TerrainGeometry } from "./terrain.js";
import { tilesOf } from "./tiles.js";

/** @import { Kit, LevelData, Placement } from "./kit.js" */

/** One object on each cell of the largest board, and one at each end of the most routes. */
const MAX_OBJECTS = 64 * 64 + 2 * 32;

export class Stage {
  scene = new THREE.Scene();
  /** @type {THREE.PerspectiveCamera | THREE.OrthographicCamera} */
  camera = new THREE.PerspectiveCamera();
  /** The level without the lights, centred on the origin, one unit to a cell. */
  board = new THREE.Group();

  #material = new THREE.MeshLambertMaterial({ vertexColors: true });
  #terrain = new TerrainGeometry();
  #terrainMesh;
  /** @type {THREE.Group | null} */
  #tiles = null;
  #shadows;
  /** @type {THREE.Mesh | undefined} */
  #backdrop;
  /** @type {THREE.InstancedMesh[]} */
  #models = [];
  #assetMeshes = Object.assign(new THREE.Group(), { name: "worn" });
  /** @type {Map<Kit, Map<string, THREE.InstancedMesh>>} */
  #modelsByKit = new Map();
  #matrix = new THREE.Matrix4();

  constructor() {
    const sun = new THREE.DirectionalLight("#fff4e0", 2.0);
    sun.position.set(-3, 6, 2.5);
    this.scene.add(this.board, sun, new THREE.AmbientLight("#e4edff", 1.5));
    this.#terrainMesh = this.#add("terrain", new THREE.Mesh(this.#terrain, this.#material));
    const shade = new THREE.MeshBasicMaterial({ vertexColors: true, transparent: true, depthWrite: false });
    this.#shadows = this.#add("shadows", new THREE.InstancedMesh(shadowGeometry(), shade, MAX_OBJECTS));
  }

  /**
   * Skins, models, tiles and a backdrop show only once `loadAssets` has them.
   * @param {LevelData} level
   * @param {number} aspect The picture's width over its height.
   */
  show(level, aspect) {
    this.scene.background = new THREE.Color(level.palette.sky);
    const Camera = isOrthographic(level.camera) ? THREE.OrthographicCamera : THREE.PerspectiveCamera;
    if (!(this.camera instanceof Camera)) this.camera = new Camera();
    aim(this.camera, level.camera, aspect);
    this.#showBoard(level);
    this.#showAssets(level);
    return this;
  }

  /**
   * Adds what `loadAssets` has loaded since `show`, and leaves the camera where it is.
   * @param {LevelData} level
   */
  showLoaded(level) {
    if (showsBackdrop(level)) this.#showBoard(level);
    this.#showAssets(level);
  }

  /** @param {LevelData} level */
  #showBoard(level) {
    this.#terrain.show(level);
    this.#backdrop?.removeFromParent().geometry.dispose();
    this.#backdrop = showsBackdrop(level) ? this.#add("backdrop", backdropMesh(level)) : undefined;
    const kit = kitOf(level);

    for (const mesh of this.#models) mesh.count = 0;
    this.#shadows.count = 0;
    for (const placement of shownObjects(level)) {
      const { x, y, z } = footOf(placement, level);
      const model = this.#model(kit, placement);
      model.setMatrixAt(model.count++, this.#matrix.makeTranslation(x, y, z));
      const radius = kit.objects[placement.kind].shadow ?? 0;
      this.#matrix.makeScale(radius, 1, radius).setPosition(x + 0.07, y + 0.01, z + 0.02);
      this.#shadows.setMatrixAt(this.#shadows.count++, this.#matrix);
    }
    for (const mesh of [this.#shadows, ...this.#models]) {
      mesh.visible = mesh.count > 0;
      if (!mesh.visible) continue;
      // three.js computes this once and sorts draws by it, so an earlier level's would change this one's pixels.
      mesh.boundingSphere = null;
      mesh.instanceMatrix.addUpdateRange(0, mesh.count * 16);
      mesh.instanceMatrix.needsUpdate = true;
    }
  }

  /** @param {LevelData} level */
  #showAssets(level) {
    this.#tiles?.removeFromParent().traverse((object) => object instanceof THREE.InstancedMesh && object.dispose());
    this.#tiles = tilesOf(level);
    this.#terrainMesh.visible = !this.#tiles;
    if (this.#tiles) this.board.add(this.#tiles);
    this.#assetMeshes.clear().removeFromParent();
    for (const placement of shownObjects(level)) {
      const mesh = assetMeshOf(level, placement);
      mesh?.position.copy(footOf(placement, level));
      if (mesh) this.board.add(this.#assetMeshes.add(mesh));
    }
  }

  /**
   * @param {Kit} kit
   * @param {Placement} placement
   */
  #model(kit, placement) {
    const [name, models] = [modelName(kit, placement), this.#modelsByKit.get(kit) ?? new Map()];
    /** @type {THREE.InstancedMesh | undefined} */
    let mesh = models.get(name);
    if (!mesh) {
      mesh = this.#add(name, new THREE.InstancedMesh(modelGeometry(kit, placement), this.#material, MAX_OBJECTS));
      mesh.count = 0;
      this.#models.push(mesh);
      this.#modelsByKit.set(kit, models.set(name, mesh));
    }
    return mesh;
  }

  /**
   * @template {THREE.Mesh} M
   * @param {string} name
   * @param {M} mesh
   */
  #add(name, mesh) {
    // Bounds would go stale with each new level.
    mesh.frustumCulled = false;
    mesh.name = name;
    this.board.add(mesh);
    return mesh;
  }
}
