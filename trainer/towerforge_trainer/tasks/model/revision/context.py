"""Turns what stays of a user's program into prompts, and places the policy's new parts in that program."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from towerforge import Client
from towerforge.errors import InputError
from towerforge.meshes.mesh import Floats, Mesh
from towerforge.models.meshing import mesh_of
from towerforge.models.printer import number
from towerforge.models.program import (
    HEIGHT,
    MAX_PARTS,
    MIDDLE,
    PART_COLUMNS,
    STEPS,
    WIDTH,
    X1,
    Y0,
    Y1,
    Z1,
    Program,
    Tokens,
    size_tokens,
)
from towerforge_trainer.tasks.model.camera import Camera
from towerforge_trainer.tasks.model.prompts import Prompt
from towerforge_trainer.tasks.model.revision.source import Source
from towerforge_trainer.tasks.model.search import shape_fitting

Doubles = np.typing.NDArray[np.float64]

_FITTING_ROUNDS = 300
_MOST_KEPT = MAX_PARTS - 4
# A small box in each of these colours shows where the part's parent puts that point.
_PROBES = {"#fe01fd": (0, 0, 0), "#fd01fe": (1, 0, 0), "#fe02fe": (0, 1, 0), "#fd02fd": (0, 0, 1)}


class Context(NamedTuple):
    low: Floats
    high: Floats
    """The corners of the whole model's bounding box."""
    kept: Mesh
    """All but the part."""
    to_world: Doubles
    """The matrix of the part's parent."""

    @classmethod
    def of(cls, source: Source, program: str, part: str, client: Client) -> Self:
        """Raises ProgramError if the program fails."""
        probes = [
            f"{part}.add(new THREE.Mesh(new THREE.BoxGeometry(0.01, 0.01, 0.01).translate{at}, "
            f'new THREE.MeshBasicMaterial({{ color: "{color}" }})));'
            for color, at in _PROBES.items()
        ]
        renders = client.render([program, source.replaced(part, probes)], size=16, outputs=["mesh"])
        whole, probed = (render.mesh for render in renders)
        assert whole and probed
        is_probe = [(probed.colors == list(bytes.fromhex(color[1:]))).all(axis=1) for color in _PROBES]
        if not (len(whole.triangles) and all(each.any() for each in is_probe)):
            raise InputError(f"the program does not show its part {part}")
        if is_probe[0].sum() > 12:
            raise InputError(f"the program makes {part} several times; revise the group that holds them")
        origin, *ends = (probed.triangles[each].mean(axis=(0, 1), dtype=float) for each in is_probe)
        to_world = np.vstack([np.transpose([*np.subtract(ends, origin), origin]), (0, 0, 0, 1)])
        stays = ~np.any(is_probe, axis=0)
        return cls(*whole.bounds(), Mesh(probed.triangles[stays], probed.colors[stays]), to_world)

    def prompts(self, headers: Sequence[Tokens], rng: np.random.Generator) -> list[Prompt]:
        """One for each of the policy's guesses at the view, and at the height if the part was on top."""
        sides, middle = self.high - self.low, (self.low + self.high) / 2
        box = np.zeros((1, PART_COLUMNS), np.int64)
        box[0, [X1, Y1, Z1]] = STEPS
        kept = self.kept._replace(triangles=(self.kept.triangles - middle) / sides.max())
        start = Program(np.array([0, 0, 0, *size_tokens(sides)]), box)
        parts = shape_fitting.fitted(start, kept, _FITTING_ROUNDS, rng).parts[:_MOST_KEPT]
        kept_height, prompts = self.kept.bounds()[1][1] - self.low[1], []
        for header in headers:
            height = sides[1]
            if kept_height < 0.98 * height:
                height = max(1.02 * kept_height, sides[::2].max() * header[HEIGHT] / header[WIDTH::2].max())
            own = parts.copy()
            own[:, [Y0, Y1]] = np.rint(own[:, [Y0, Y1]] * sides[1] / height)
            size = size_tokens(np.array([sides[0], height, sides[2]]))
            program = Program(np.concatenate([header[:WIDTH], size]), own).repaired()
            prompts.append(Prompt.of(program, _camera_before_the_part(program)))
        return prompts

    def placement(self, program: Program) -> tuple[Floats, float]:
        """Where the origin of the printed program lies in the user's, and its scale there."""
        origin = np.array([(self.low[0] + self.high[0]) / 2, self.low[1], (self.low[2] + self.high[2]) / 2])
        return origin, float((self.high - self.low)[::2].max() / program.size[::2].max())

    def statements(self, program: Program, part: str) -> list[str]:
        """Those that put the group `part` there."""
        origin, scale = self.placement(program)
        wanted = np.diag([scale, scale, scale, 1])
        wanted[:3, 3] = origin
        matrix = np.linalg.pinv(self.to_world) @ wanted
        if not np.allclose(matrix[:3, :3], matrix[0, 0] * np.eye(3), atol=1e-3 * abs(matrix[0, 0])):
            elements = ", ".join(f"{round(value, 6) + 0.0:g}" for value in matrix.T.flat)
            return [f"{part}.applyMatrix4(new THREE.Matrix4().fromArray([{elements}]));"]
        position = f"{part}.position.set({', '.join(map(number, matrix[:3, 3]))});"
        moves, scales = np.abs(matrix[:3, 3]).max() >= 5e-4, abs(matrix[0, 0] - 1) >= 5e-3
        return [position] * bool(moves) + [f"{part}.scale.setScalar({matrix[0, 0]:.4g});"] * bool(scales)


def _camera_before_the_part(kept: Program) -> Camera:
    """The part is not known yet. A mast to the top of the bounding box stands in for it."""
    mast = np.zeros((1, PART_COLUMNS), np.int64)
    mast[0, Y0 : Z1 + 1] = 0, STEPS, MIDDLE - 4, MIDDLE + 4, MIDDLE - 4, MIDDLE + 4
    whole = kept._replace(parts=np.vstack([kept.parts, mast])).repaired()
    return Camera.framing(mesh_of(whole), kept.header)
