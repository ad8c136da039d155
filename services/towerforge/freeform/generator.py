"""Generated tasks: single objects and scenes of several, in five grades of difficulty."""

import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from towerforge.freeform.scenes import random_scene
from towerforge.freeform.task import Task
from towerforge.models.descriptions import describe
from towerforge.models.generator import random_program_with
from towerforge.models.printer import print_program

Kind = Literal["object", "scene"]

_OBJECT_PARTS = {1: range(1, 2), 2: range(2, 3), 3: range(3, 5), 4: range(5, 8), 5: range(8, 13)}
GRADES = tuple(_OBJECT_PARTS)


class Generated(Mapping[str, Task]):
    """Takes the kinds and grades in turn. A task depends only on the seed and its name."""

    def __init__(self, kinds: Sequence[Kind], grades: Sequence[int], count: int, seed: int | str) -> None:
        categories = [(kind, grade) for grade in grades for kind in kinds]
        self._seed = seed
        self._categories: dict[str, tuple[Kind, int]] = {}
        for index in range(count):
            number, place = divmod(index, len(categories))
            kind, grade = categories[place]
            self._categories[f"{kind}-grade{grade}-{number:05}"] = kind, grade

    def __len__(self) -> int:
        return len(self._categories)

    def __iter__(self) -> Iterator[str]:
        return iter(self._categories)

    def __getitem__(self, name: str) -> Task:
        (kind, grade), rng = self._categories[name], random.Random(f"freeform/{self._seed}/{name}")
        if kind == "scene":
            scene = random_scene(rng, objects=grade + 1, parts=range((grade + 1) // 2, grade + 2))
            return Task(name, scene.program(), scene.description())
        program = random_program_with(rng, _OBJECT_PARTS[grade])
        return Task(name, print_program(program), describe(program))
