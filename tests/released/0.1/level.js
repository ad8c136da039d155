import { Level } from "towerforge/kit";

// A comment, and every kind of statement.
const level = new Level({ size: [8, 6] });
level.theme("desert");
level.camera({ azimuth: 20, elevation: 50, distance: 24, fov: 40 });
level.palette({ sky: "#203040" });
level.road([[0, 1], [5, 1], [5, 4], [7, 4]]);
level.water([0, 4], [1, 5]);
level.hill([3, 3]);
level.spawn([0, 1]);
level.base([7, 4]);
level.tower("archer", [4, 2], { color: "blue", skin: "mossy" });
level.prop("rock", [7, 0]);
level.resource("crystal", [2, 3]);
level.wave("grunt", { count: 8, strength: 1.05 });
level.wave("runner", { count: 12, strength: 1.26 });
level.wave("swarm", { count: 24, strength: 1.68 });
level.wave("knight", { count: 6, strength: 1.89 });
level.wave("runner", { count: 16, strength: 2.73 });
level.wave("grunt", { count: 18, strength: 3.35 });
export default level;
