import itertools

import numpy as np
import pytest

from towerforge.freeform.generator import GRADES, Generated
from towerforge.freeform.task import category_of
from towerforge.models.descriptions import describe
from towerforge.models.program import Program


def test_tasks_draw_and_have_more_parts_at_each_grade(client):
    tasks = list(Generated(["object", "scene"], GRADES, 30, 0).values())
    renders = client.render([task.target for task in tasks], size=32)
    assert all(np.ptp(render.pixels, axis=(0, 1)).any() for render in renders)
    parts = {}
    for task in tasks:
        parts.setdefault(category_of(task.name), []).append(task.target.count("new THREE.Mesh("))
        assert task.description.count("centred at") == parts[category_of(task.name)][-1] - (
            "scene" in task.name
        )
    for kind in ("object", "scene"):
        assert all(a < b for a, b in itertools.pairwise(sum(parts[f"{kind}-grade{n}"]) for n in GRADES))


@pytest.mark.unit
def test_a_task_depends_only_on_its_name_and_the_seed():
    name = "scene-grade2-00001"
    first, again, other = (
        Generated(*options)[name]
        for options in ((["scene"], [2], 2, 0), (["object", "scene"], GRADES, 99, 0), (["scene"], [2], 2, 1))
    )
    assert first == again != other


@pytest.mark.unit
def test_a_description_gives_each_part_s_colour_size_place_and_copies():
    box, wheels = [0, 1, 0, 0, 12, 48, 0, 48, 0, 48, 48, 0, 0], [1, 4, 2, 1, 0, 24, 42, 48, 12, 36, 0, 0, 48]
    assert describe(Program(np.array([0, 0, 0, 48, 48, 24]), np.array([box, wheels]))) == (
        "A #0000ff cylinder, with 8 sides, pointing +X, 0.13 by 0.5 by 0.25, centred at (0.44, 0.25, 0), "
        "2 in a row to its mirror image in X. A #ff0000 box, 1 by 0.75 by 0.5, centred at (0, 0.62, 0)."
    )
