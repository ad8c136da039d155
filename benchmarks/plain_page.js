/** The baseline: what a script of one's own would do. One warm page and canvas, one mesh for each thing. */

import * as THREE from "three";
import { Stage } from "towerforge/kit/stage.js";

/** @import { LevelData } from "towerforge/kit/kit.js" */

const stage = new Stage();
const renderer = new THREE.WebGLRenderer();
const plain = new THREE.Group();
stage.scene.remove(stage.board).add(plain);
document.body.style.margin = "0";
document.body.append(renderer.domElement);
renderer.setSize(innerWidth, innerHeight);

/**
 * Shows a level. Geometry and materials are shared between levels, as a careful script's would be.
 * @param {LevelData} level
 */
export function show(level) {
  stage.show(level, 1);
  plain.clear();
  for (const source of /** @type {THREE.Mesh[]} */ (stage.board.children)) {
    const instanced = source instanceof THREE.InstancedMesh;
    for (let instance = 0; instance < (instanced ? source.count : 1); instance++) {
      const mesh = new THREE.Mesh(source.geometry, source.material);
      if (instanced) mesh.applyMatrix4(source.getMatrixAt(instance, new THREE.Matrix4()));
      mesh.frustumCulled = false;
      plain.add(mesh);
    }
  }
  renderer.render(stage.scene, stage.camera);
}

/**
 * No baseline, but the ceiling: the renderer's own page, with the pixels going nowhere.
 * @param {{ pixelsOf: (levels: LevelData[], width: number, height: number, antialias: boolean) => unknown }} atlas
 * @param {string} text JSON of the levels.
 * @param {number} side
 */
export function drawAll(atlas, text, side) {
  const levels = JSON.parse(text);
  for (let start = 0; start < levels.length; start += 32)
    atlas.pixelsOf(levels.slice(start, start + 32), side, side, false);
  return levels.length;
}
