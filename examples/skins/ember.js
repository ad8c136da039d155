// A stepped furnace of black iron, with fire between its steps and in its bowl.
const sun = new THREE.DirectionalLight("#fff4e0", 2);
sun.position.set(-3, 6, 2.5);
scene.add(sun, new THREE.AmbientLight("#e4edff", 1.3));

const iron = new THREE.MeshPhongMaterial({ color: "#3a3238", specular: "#8a6a5a", shininess: 12, flatShading: true });
const fire = (color) => new THREE.MeshBasicMaterial({ color });

function add(geometry, material, y) {
  const mesh = new THREE.Mesh(geometry, material);
  scene.add(mesh.translateY(y));
  return mesh;
}

for (let step = 0; step < 4; step++) {
  const radius = 0.42 - 0.06 * step;
  add(new THREE.CylinderGeometry(radius - 0.04, radius, 0.13, 6), iron, 0.065 + 0.18 * step);
  add(new THREE.CylinderGeometry(radius - 0.07, radius - 0.06, 0.06, 6), fire("#ff5a14"), 0.155 + 0.18 * step);
}
add(new THREE.CylinderGeometry(0.3, 0.16, 0.14, 6), iron, 0.78);
for (let horn = 0; horn < 6; horn++) {
  add(new THREE.ConeGeometry(0.05, 0.22, 4), iron, 0.92)
    .rotateY((horn * Math.PI) / 3)
    .translateZ(0.26)
    .rotateX(0.3);
}
add(new THREE.SphereGeometry(0.19, 16, 12), fire("#ff8a1f"), 0.9);
add(new THREE.ConeGeometry(0.14, 0.3, 12), fire("#ffd84a"), 1.12);
