"""Views with their truth, and how a reading is held against a truth."""

import random
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from towerforge.levels import Level
from towerforge.levels.generator import ROAD, WATER
from towerforge.levels.level import Cell
from towerforge.pictures import Shape
from towerforge_trainer.copying.evaluation import faults_of
from towerforge_trainer.reading.styles.layouts import TOWERS, any_level
from towerforge_trainer.reading.styles.views import any_shape, staged
from towerforge_trainer.reading.turning import turned_like

PARTS = ("road", "water", "towers")


class View(NamedTuple):
    truth: Level
    shape: Shape


def held_out_view(number: int) -> View:
    rng = random.Random(f"benchmarks/views/{number}")
    size = rng.randint(8, 18), rng.randint(8, 18)
    shape = any_shape(rng, size, rng.uniform(16, 28))
    return View(staged(rng, any_level(rng, size), shape, rng.uniform(-180, 180)), shape)


def wrong_cells(level: Level, truth: Level) -> int:
    """Up to the board's rotation. At a wrong size, all are."""
    return len(faults_of(turned_like(level, truth), truth))


def f1_scores(pairs: Iterable[tuple[Level, Level]]) -> list[float]:
    """For each of `PARTS`, over the cells of all pairs together."""
    counts = np.array(
        [
            [
                (len(ours & right), len(ours) + len(right))
                for ours, right in zip(*map(_parts, pair), strict=True)
            ]
            for pair in pairs
        ]
    ).sum(axis=0)
    return (2 * counts[:, 0] / counts[:, 1]).tolist()


def _parts(level: Level) -> list[set[Cell]]:
    return [level.cells_of(ROAD), level.cells_of(WATER), {o.cell for o in level.objects if o.kind in TOWERS}]
