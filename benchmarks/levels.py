"""`towerforge generate` at three difficulties, checked from its files and by a bot that had no part in it."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from towerforge.game import playtest, replay
from towerforge.javascript.v8 import new_engine
from towerforge.levels import Level, parse_program
from towerforge.levels.level_json import level_to_data
from towerforge.processes.system import usable_cores
from towerforge.programs import bundler

_BOT = Path(__file__).resolve().with_name("independent-bot.js")


def road_shape(level: Level) -> bytes:
    """The same for roads that are shifts, rotations or mirror images of each other."""
    road = np.array([list(row) for row in level.terrain]) == "="
    rows, columns = np.nonzero(road)
    road = road[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    images = [np.rot90(side, turns) for side in (road, road.T) for turns in range(4)]
    return min(bytes(image.shape) + image.tobytes() for image in images)


def independent_bot_losses(levels: Sequence[Level]) -> list[float]:
    with new_engine() as engine:
        engine.eval(f"const bot = {bundler.expression(_BOT)}; null")
        return [engine.call("bot.losses", level_to_data(level)) for level in levels]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    count, sample, difficulties = parser.parse_args().count, list[Level](), list[float]()
    print(f"\n{count:,} levels of 12×12 at each difficulty ({usable_cores()} cores)")
    for seed, wanted in enumerate((0.2, 0.5, 0.8)):
        with tempfile.TemporaryDirectory() as out:
            options = [f"--count={count}", f"--seed={seed}", f"--difficulty={wanted}", f"--out={out}"]
            command = [sys.executable, "-m", "towerforge", "generate", *options]
            start = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            seconds = time.perf_counter() - start
            levels = [parse_program(file.read_text()) for file in sorted(Path(out).glob("*/level.js"))]
        with ThreadPoolExecutor(usable_cores()) as pool:
            results = list(pool.map(playtest, levels))
        pairs = zip(levels, results, strict=True)
        proved = sum(r.playable and replay(level, r.replay or [])["phase"] == "won" for level, r in pairs)
        near = sum(abs(result.difficulty - wanted) <= 0.1 for result in results)
        distinct = len(set(map(road_shape, levels)))
        print(
            f"  {wanted}: {seconds:.0f} s, {proved} proved playable, {distinct} distinct, {near} within 0.1",
            flush=True,
        )
        sample += levels[:200]
        difficulties += [result.difficulty for result in results[:200]]
    correlation = spearmanr(difficulties, independent_bot_losses(sample)).statistic
    print(f"  Rank correlation with an outside bot's losses, on {len(sample)} of them: {correlation:.2f}")


if __name__ == "__main__":
    main()
