/* A snippet: it fills the `scene` that it is given, and leaves the camera to the renderer. */

/** @type {(geometry: object, color: string, y: number, name: string) => any} */
function part(geometry, color, y, name) {
  const mesh = new THREE.Mesh(geometry, new THREE.MeshStandardMaterial({ color, flatShading: true }));
  mesh.position.y = y;
  scene.add(Object.assign(mesh, { name, castShadow: true, receiveShadow: true }));
  return mesh;
}

part(new THREE.CircleGeometry(60).rotateX(-Math.PI / 2), "#2f7fbf", 0, "sea");
part(new THREE.CylinderGeometry(2.2, 3, 0.8, 9), "#7d8a6a", 0.3, "island");
for (let band = 0; band < 5; band++) {
  const radius = 0.9 - 0.07 * band;
  part(
    new THREE.CylinderGeometry(radius - 0.07, radius, 0.8, 14),
    band % 2 ? "#d64541" : "#f4f1e8",
    1.1 + 0.8 * band,
    "tower",
  );
}
part(new THREE.CylinderGeometry(0.8, 0.8, 0.1, 14), "#2a2d36", 4.75, "gallery");
part(new THREE.CylinderGeometry(0.4, 0.4, 0.6, 8), "#ffe082", 5.1, "lamp").material.emissive.set("#ffb300");
part(new THREE.ConeGeometry(0.6, 0.5, 8), "#d64541", 5.65, "roof");
for (let rock = 0; rock < 9; rock++) {
  const { position } = part(new THREE.DodecahedronGeometry(0.25 + 0.3 * Math.random()), "#80858f", 0.1, "rock");
  position.setFromCylindricalCoords(3.1, 0.7 * rock, 0.1);
}

const sun = new THREE.DirectionalLight("#fff4e0", 2.5);
sun.position.set(-4, 9, 7);
sun.castShadow = true;
scene.add(sun, new THREE.HemisphereLight("#cfe8ff", "#35506b", 1.2));
scene.background = new THREE.Color("#cfe8ff");
scene.fog = new THREE.Fog("#cfe8ff", 18, 55);
