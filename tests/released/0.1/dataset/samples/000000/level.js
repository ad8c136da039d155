import { Level } from "towerforge/kit";

const level = new Level({ size: [6, 6] });
level.camera({ azimuth: -12, elevation: 57, distance: 16 });
level.theme("meadow");
level.road([[1, 0], [1, 3], [3, 3], [3, 5]]);
level.water([2, 0], [3, 0]);
level.hill([4, 5], [5, 5]);
level.tower("cannon", [4, 5], { color: "blue" });
level.prop("rock", [5, 1]);
level.spawn([3, 5]);
level.base([1, 0]);
export default level;
