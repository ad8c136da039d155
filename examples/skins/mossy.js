// A round watchtower of rough stones, overgrown from its foot.
const sun = new THREE.DirectionalLight("#fff4e0", 2);
sun.position.set(-3, 6, 2.5);
scene.add(sun, new THREE.AmbientLight("#e4edff", 1.3));

function add(geometry, color, x, y, z) {
  const mesh = new THREE.Mesh(geometry, new THREE.MeshLambertMaterial({ color }));
  scene.add(mesh.translateX(x).translateY(y).translateZ(z));
  return mesh;
}

function around(radius, angle, y) {
  return [radius * Math.sin(angle), y, radius * Math.cos(angle)];
}

add(new THREE.CylinderGeometry(0.27, 0.36, 0.92, 20), "#55584f", 0, 0.46, 0);
for (let course = 0; course < 9; course++) {
  const radius = course > 6 ? 0.31 : 0.34 - 0.012 * course;
  for (let stone = 0; stone < 12; stone += course === 8 ? 2 : 1) {
    const angle = ((stone + (course % 2) / 2) * Math.PI) / 6;
    const color = new THREE.Color("#a9a99c").lerp(new THREE.Color("#4f7d32"), Math.random() * (1.1 - course / 9));
    add(new THREE.BoxGeometry(0.16, 0.105, 0.1), color, ...around(radius, angle, 0.055 + 0.115 * course)).rotateY(
      angle,
    );
  }
}
for (let tuft = 0; tuft < 36; tuft++) {
  const height = 0.8 * Math.random() ** 2;
  const color = new THREE.Color("#2f6b25").lerp(new THREE.Color("#8fc43c"), Math.random());
  const place = around(0.37 - 0.1 * height, 5 * height + 2.5 * Math.random() + (tuft % 2) * Math.PI, height + 0.07);
  add(new THREE.IcosahedronGeometry(0.045 + 0.03 * Math.random(), 1), color, ...place);
}
add(new THREE.SphereGeometry(0.24, 16, 8), "#3f8a2a", 0, 0.9, 0).scale.setY(0.6);
