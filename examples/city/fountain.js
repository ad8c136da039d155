// The source of fountain.glb: towerforge render fountain.js --outputs glb --out .
function add(geometry, color, y) {
  scene.add(new THREE.Mesh(geometry, new THREE.MeshStandardMaterial({ color, roughness: 1 })).translateY(y));
}

add(new THREE.CylinderGeometry(5, 5, 1.6, 10), "#f1ede2", 0.8);
add(new THREE.CylinderGeometry(4.1, 4.1, 0.2, 10), "#45b4ee", 1.7);
add(new THREE.CylinderGeometry(2, 0.7, 2.6, 8), "#f1ede2", 3);
add(new THREE.ConeGeometry(1.4, 2.6, 8), "#9fe2ff", 5.6);
