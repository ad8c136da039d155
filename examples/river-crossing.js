import { Level } from "towerforge/kit";

const level = new Level({ size: [12, 12] });

// A river from the far edge to the near one, which the road crosses twice.
level.water([6, 0], [7, 4]);
level.water([5, 4], [6, 11]);
level.road([
  [0, 2],
  [9, 2],
  [9, 6],
  [2, 6],
  [2, 9],
  [4, 9],
]);
level.hill([2, 3], [4, 4]);
level.hill([8, 8], [11, 11]);
level.spawn([0, 2]);
level.base([4, 9]);

level.tower("archer", [3, 3], { color: "red" });
level.tower("mage", [4, 4], { color: "purple" });
level.tower("cannon", [8, 4], { color: "blue" });
level.tower("archer", [10, 5], { color: "yellow" });
level.tower("mage", [8, 8], { color: "blue" });
level.tower("cannon", [3, 7], { color: "red" });

level.resource("crystal", [10, 10]);
level.prop("rock", [4, 0]);
level.prop("rock", [1, 11]);
level.prop("tree", [0, 5]);
level.prop("tree", [0, 7]);
level.prop("tree", [10, 0]);
level.prop("tree", [11, 1]);
level.prop("tree", [11, 8]);

level.wave("grunt", { count: 8, strength: 2.2 });
level.wave("runner", { count: 12, strength: 2.7 });
level.wave("swarm", { count: 24, strength: 3.6 });
level.wave("knight", { count: 6, strength: 4 });
level.wave("runner", { count: 16, strength: 5.8 });
level.wave("grunt", { count: 18, strength: 7.2 });

export default level;
