import { Level } from "towerforge/kit";

// A backdrop, a smooth route that crosses itself, and a straight, wide one that joins it from off the board.
const level = new Level({ size: [40, 12] });
level.backdrop("backdrop.png");
level.water([20, 0], [21, 11]);
level.route([[0, 6], [9, 6], [9, 2], [4.5, 2], [4.5, 9.25], [14, 9], [26, 4], [39, 6]], { smooth: true });
level.route([[30, 13], [30, 9.5], [39, 6]], { width: 2 });
level.tower("mage", [7, 4]);
level.start({ gold: 300, lives: 20 });
export default level;
