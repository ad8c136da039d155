/** Makes a frame repeatable. This comes before three.js, which draws random numbers as it loads. */

import { seedChance } from "./chance.js";
import { installClock } from "./clock.js";
import { job } from "./job.js";
import { orderLoading } from "./loading.js";
import { furnish } from "./surroundings.js";

// A frame inside a program's frame has no job, so its clock stands still.
if (window !== top) {
  seedChance(job?.look.seed ?? 0);
  installClock();
  orderLoading();
  furnish();
}
