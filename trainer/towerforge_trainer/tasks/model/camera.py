"""The camera that a program's header names. It frames a model as `cut_out` frames a picture."""

import math
import random
from typing import NamedTuple, Self

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from towerforge import Pose
from towerforge.meshes.mesh import Floats, Mesh
from towerforge.models.program import STEPS, Tokens
from towerforge_trainer.tasks.model.cutout import FILL

# A picture cannot tell which side is the front. So of four azimuths a quarter turn apart, one is in range.
_LEAST = np.array([-10, 0, 0.02])
_MOST = np.array([80, 60, 0.5])
"""Azimuth and elevation in degrees, and perspective: the model's radius over the camera's distance."""


class Camera(NamedTuple):
    position: Floats
    axes: Floats
    """Its right, up and backward directions, as rows."""
    distance: float
    """From the origin."""
    half_side: float
    """Of what it sees at that distance."""

    @classmethod
    def framing(cls, mesh: Mesh, view: Tokens) -> Self:
        """`view` begins with a header's three camera tokens. The mesh must be about the origin."""
        azimuth, elevation, perspective = view_of(view)
        distance = float(np.linalg.norm(np.abs(mesh.bounds()).max(axis=0))) / perspective
        position = distance * axes_of(azimuth, elevation)[2]
        # The first pass finds the silhouette, and the second sees it from the camera that points at it.
        for _ in range(2):
            camera = cls(position, axes_of(azimuth, elevation), distance, 1)
            flat = camera.project(mesh.triangles.reshape(-1, 3))[:2]
            low, high = flat.min(axis=1), flat.max(axis=1)
            right, up = (low + high) / (2 * distance)
            azimuth, elevation = azimuth - right / math.cos(elevation), elevation - up
        return cls(position, axes_of(azimuth, elevation), distance, float((high - low).max()) / (2 * FILL))

    def project(self, points: Floats) -> Floats:
        """`[axis, point]`: right and up from -1 to 1, and a depth that is linear across the picture."""
        local = self.axes @ points.T - (self.axes @ self.position)[:, None]
        shrink = -self.distance / (local[2] * self.half_side)
        local[2] = -local[2] - self.distance
        return local * shrink

    def unproject(self, projected: Floats) -> Floats:
        """The inverse of `project`."""
        local = projected * self.half_side / (1 - projected[2] * self.half_side / self.distance)
        local[2] = -local[2] - self.distance
        return local.T @ self.axes + self.position

    def pose(self, origin: ArrayLike, scale: float = 1) -> Pose:
        """Where the mesh has been scaled, and then moved to `origin`."""
        position, target = (
            tuple(np.add(origin, scale * (self.position - ahead * self.axes[2])).round(5).tolist())
            for ahead in (0, self.distance)
        )
        return Pose(position, target, max(2 * math.degrees(math.atan(self.half_side / self.distance)), 1))

    def statements(self, origin: ArrayLike) -> str:
        """Three.js that declares it as `camera`."""
        pose, near, far = self.pose(origin), 0.4 * self.distance, 1.6 * self.distance
        return (
            f"const camera = new THREE.PerspectiveCamera({pose.fov:.4f}, 1, {near:.4g}, {far:.4g});\n"
            f"camera.position.set{pose.position};\ncamera.lookAt{pose.target};\n"
        )


def random_view(rng: random.Random) -> Tokens:
    """Mostly from above a corner, as models are shown. Also isometric, and from the front as sprites are."""
    kind = rng.random()
    view: tuple[float, float, float]
    if kind < 0.1:
        view = 45, rng.choice((30, 35.3)), 0.02
    elif kind < 0.16:
        view = 0, rng.choice((0, 0, rng.uniform(0, 45))), rng.choice((0.02, rng.uniform(0.02, 0.4)))
    else:
        azimuth = rng.gauss(38, 12) if kind < 0.85 else rng.uniform(-10, 80)
        view = (
            azimuth,
            rng.gauss(26, 9),
            rng.gauss(0.33, 0.07) if rng.random() < 0.7 else rng.uniform(0.02, 0.3),
        )
    return view_tokens(*view)


def view_tokens(azimuth: float, elevation: float, perspective: float) -> Tokens:
    shares = (np.array([azimuth, elevation, perspective]) - _LEAST) / (_MOST - _LEAST)
    return np.rint(STEPS * shares.clip(0, 1)).astype(np.int64)


@njit(cache=True, nogil=True)
def view_of(view: Tokens) -> tuple[float, float, float]:
    """Azimuth and elevation in radians, and perspective."""
    azimuth, elevation, perspective = _LEAST + (_MOST - _LEAST) * view[:3] / STEPS
    return math.radians(azimuth), math.radians(elevation), perspective


@njit(cache=True, nogil=True)
def axes_of(azimuth: float, elevation: float) -> Floats:
    sin_a, cos_a, sin_e, cos_e = (
        math.sin(azimuth),
        math.cos(azimuth),
        math.sin(elevation),
        math.cos(elevation),
    )
    rows = (
        (cos_a, 0.0, -sin_a),
        (-sin_a * sin_e, cos_e, -cos_a * sin_e),
        (sin_a * cos_e, sin_e, cos_a * cos_e),
    )
    return np.array(rows, np.float32)
