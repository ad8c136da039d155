"""Renders programs from their own view, and compares them with a picture."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from towerforge import Client
from towerforge.meshes.mesh import Floats, Mesh
from towerforge.models.meshing import triangles_of
from towerforge.models.printer import print_program
from towerforge.models.program import RED, STEPS, Program, color_bytes
from towerforge.models.shapes import TEMPLATES
from towerforge_trainer.tasks.model.camera import Camera
from towerforge_trainer.tasks.model.pictures import picture_of, rasterised

_SIDE = 96
# No colour token under the stage's light gives exactly this.
_KEY = (255, 0, 254)
_WEIGHTS = {"silhouette": 0.5, "color": 0.25, "edges": 0.25}
_COLOR_TOLERANCE = 0.12
_EDGE_TOLERANCE = 0.05
_EDGE_BLUR = 1.5
_LEAST_PIXELS = 6


class Attempt(NamedTuple):
    program: Program
    """With the colours that match the picture best."""
    similarity: float
    """From 0 to 1."""
    render: NDArray[np.uint8]
    """RGBA."""


def staged(program: Program, camera: Camera, background: Sequence[int]) -> str:
    """Its text, with a camera for `mesh_of(program)`."""
    backdrop = f'scene.background = new THREE.Color("#{bytes(background).hex()}");\n'
    return print_program(program) + camera.statements((0, program.size[1] / 2, 0)) + backdrop


class Comparison:
    """With one picture from `cut_out`. Its light is unknown, so edges count and shading hardly does."""

    def __init__(self, cutout: NDArray[np.uint8], client: Client) -> None:
        self.renders = 0
        self._client = client
        picture = picture_of(cutout, _SIDE)
        self._alpha = picture[..., 3]
        self._colors = picture[..., :3] / np.maximum(picture[..., 3:], 1e-3)
        self._edges = _edges_of(self._colors, self._alpha > 0.5)

    def attempts(self, programs: Sequence[Program], fixed: int = 0) -> list[Attempt]:
        """The first `fixed` parts of each keep their colours."""
        cameras, owners = zip(*map(_camera_and_owners, programs), strict=True)
        self.renders += len(programs)
        return list(map(partial(self._attempt, fixed), programs, self._render(programs, cameras), owners))

    def _render(self, programs: Sequence[Program], cameras: Sequence[Camera]) -> list[NDArray[np.uint8]]:
        texts = [staged(program, camera, _KEY) for program, camera in zip(programs, cameras, strict=True)]
        return [render.pixels for render in self._client.render(texts, size=_SIDE, quality="fast")]

    def _attempt(
        self, fixed: int, program: Program, pixels: NDArray[np.uint8], owners: NDArray[np.int32]
    ) -> Attempt:
        shown = (pixels[..., 0] != _KEY[0]) | (pixels[..., 1] != _KEY[1]) | (pixels[..., 2] != _KEY[2])
        shared = np.flatnonzero(shown & (self._alpha > 0.5) & (owners >= 0))
        own, wanted = (
            (pixels.reshape(-1, 3)[shared] + np.float32(1)) / 256,
            self._colors.reshape(-1, 3)[shared],
        )
        whose, count = owners.ravel()[shared], len(program.parts)

        # Light multiplies a colour, so a factor on a part's pixels is one on its material. The second pass
        # leaves out the pixels that belong to something else in the picture.
        weights = np.ones(len(shared), np.float32)
        members = (whose == np.arange(count)[:, None]).astype(np.float32)
        for _ in range(2):
            gains = (members * weights) @ wanted / ((members * weights) @ own + 1e-6)
            errors = np.square(own * gains[whose] - wanted) @ np.ones(3, np.float32)
            weights = 1 / (1 + errors / _COLOR_TOLERANCE**2)
        gains[members.sum(axis=1) < _LEAST_PIXELS] = gains[:fixed] = 1
        parts = program.parts.copy()
        parts[:, RED:] = np.rint((parts[:, RED:] + STEPS / 256) * gains).clip(0, STEPS)

        recolored = pixels * np.vstack([gains, np.ones((1, 3), np.float32)])[owners] / np.float32(255)
        edges = _edges_of(recolored, shown)
        overlap = self._alpha[shown].sum()
        union = self._alpha.sum() + shown.sum() - overlap
        measures = {
            "silhouette": overlap / union,
            "color": weights.sum() / union,
            "edges": 2 * np.minimum(edges, self._edges).sum() / (edges.sum() + self._edges.sum()),
        }
        similarity = float(sum(_WEIGHTS[name] * value for name, value in measures.items()))
        return Attempt(program._replace(parts=parts), similarity, np.dstack([pixels, shown * np.uint8(255)]))


def _camera_and_owners(program: Program) -> tuple[Camera, NDArray[np.int32]]:
    """And for each pixel, the index of the part that it will show, or -1."""
    triangles, owners = triangles_of(program.parts, program.size, TEMPLATES)
    mesh = Mesh(triangles, color_bytes(program.parts)[owners])
    camera = Camera.framing(mesh, program.header)
    return camera, np.append(owners, -1)[rasterised(mesh, camera, _SIDE)[1]]


def _edges_of(colors: NDArray[np.floating], shown: NDArray[np.bool_]) -> Floats:
    """How surely an edge runs down, and across, near each pixel. A crease counts as much as an outline."""
    values = np.where(shown, colors.transpose(2, 0, 1), np.float32(-1))
    changes = np.stack(
        [
            np.abs(values[:, 2:, 1:-1] - values[:, :-2, 1:-1]),
            np.abs(values[:, 1:-1, 2:] - values[:, 1:-1, :-2]),
        ]
    )
    strength = np.square(changes.max(axis=1) / _EDGE_TOLERANCE)
    edges = strength / (1 + strength.sum(axis=0))
    halved = edges[:, ::2, ::2] + edges[:, 1::2, ::2] + edges[:, ::2, 1::2] + edges[:, 1::2, 1::2]
    return ndimage.gaussian_filter(halved, _EDGE_BLUR / 2, axes=(1, 2), truncate=3)
