/** Shows a level in a scene of your own, and walks an enemy along its route. */

import * as THREE from "three";
import { routesOf } from "towerforge/game";
import { Level } from "towerforge/kit";

const CELLS_A_SECOND = 2;

const level = new Level({ size: [12, 8] });
level.route(
  [
    [0, 1],
    [4, 2],
    [5, 6],
    [11, 6],
  ],
  { smooth: true },
);
level.water([8, 0], [10, 2]).tower("cannon", [6, 4]).prop("tree", [1, 5]);

const { board, camera, loaded } = level.build({ aspect: innerWidth / innerHeight });
await loaded;
const scene = new THREE.Scene().add(board, new THREE.HemisphereLight("white", "gray", 3));

const enemy = new THREE.Mesh(
  new THREE.ConeGeometry(0.3, 0.8).rotateX(Math.PI / 2),
  new THREE.MeshBasicMaterial({ color: "magenta" }),
);
board.add(enemy);
const [route] = routesOf(level.toJSON());

const renderer = new THREE.WebGLRenderer({ antialias: true });
renderer.setSize(innerWidth, innerHeight);
document.body.append(renderer.domElement);
renderer.setAnimationLoop((milliseconds) => {
  const { x, y, z, heading } = route.at(((milliseconds / 1000) * CELLS_A_SECOND) % route.length);
  enemy.position.set(x, y + 0.3, z);
  enemy.rotation.y = heading;
  renderer.render(scene, camera);
});

export { board, enemy };
