// A spire of glossy ice, whose highlights move with the eye.
const sun = new THREE.DirectionalLight("#fff4e0", 2);
sun.position.set(-3, 6, 2.5);
scene.add(sun, new THREE.AmbientLight("#e4edff", 1.3));

function shard(color, radius, height, angle, lean) {
  const ice = new THREE.MeshPhongMaterial({ color, specular: "#b0c8d8", shininess: 8, flatShading: true });
  const shaft = new THREE.Mesh(new THREE.CylinderGeometry(radius, 0.8 * radius, 0.7 * height, 6), ice);
  const tip = new THREE.Mesh(new THREE.ConeGeometry(radius, 0.3 * height, 6), ice);
  const group = new THREE.Group().add(shaft.translateY(0.35 * height), tip.translateY(0.85 * height));
  scene.add(
    group
      .translateY(0.06)
      .rotateY(angle)
      .translateZ(0.45 * lean)
      .rotateX(lean),
  );
}

shard("#5fb4f0", 0.19, 1.15, 0, 0);
for (let n = 0; n < 7; n++) shard(n % 2 ? "#2f6fd0" : "#8fdcf5", 0.1, 0.45 + 0.12 * (n % 3), n * 0.9, 0.32);
const snow = new THREE.MeshLambertMaterial({ color: "#dfeaf5" });
scene.add(new THREE.Mesh(new THREE.CylinderGeometry(0.34, 0.42, 0.1, 12), snow).translateY(0.05));
