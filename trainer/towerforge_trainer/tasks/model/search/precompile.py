"""Fills numba's cache, so that the first model does not wait for the compiler. `make setup` runs this."""

import random
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from towerforge.meshes.surface import Surface, compare
from towerforge.models.generator import random_program
from towerforge.models.meshing import mesh_of
from towerforge_trainer.tasks.model.search import picture_fitting, shape_fitting


def _fit_a_picture() -> None:
    program, picture = (
        random_program(random.Random(0)),
        np.ones((picture_fitting.SIDE,) * 2 + (4,), np.float32),
    )
    picture_fitting.fitted(picture_fitting.Fit(program), picture, 1, np.random.default_rng(0), program.header)


def _fit_a_shape() -> None:
    mesh = mesh_of(program := random_program(random.Random(0)))
    compare(
        Surface.of(mesh_of(shape_fitting.fitted(program, mesh, 1, np.random.default_rng(0)))),
        Surface.of(mesh),
    )


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        for job in [pool.submit(_fit_a_picture), pool.submit(_fit_a_shape)]:
            job.result()
