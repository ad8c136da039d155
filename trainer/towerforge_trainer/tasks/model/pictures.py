"""Draws meshes on the CPU as the policy sees them, in the many styles that users' pictures have."""

import random
from typing import NamedTuple

import numpy as np
from PIL import Image

from towerforge.meshes.mesh import LINEAR, Floats, Mesh
from towerforge.meshes.raster import FAR, Faces, normals_of, rasterise
from towerforge_trainer.tasks.model.camera import Camera

SIDE = 64
"""Of the pictures that the policy sees."""
POINTS_SIDE = 32
_DRAWN_SIDE = 2 * SIDE


class Style(NamedTuple):
    """The defaults are the renderer's stage for models."""

    light: tuple[float, float, float] = (0.18, 0.45, 0.36)
    """The direction to the light, times its strength."""
    ambient: float = 0.43
    sky: float = 0.12
    """The further ambient light on a face that points up."""
    tint: tuple[float, float, float] = (1, 1, 1)
    gradient: float = 0
    """How much brighter the top of the picture is than its middle."""
    outline: float = 0
    """How much darker edges are."""
    grain: float = 0
    """The strength of a random texture."""
    grain_side: int = 16
    pixel_art: bool = False

    @classmethod
    def random(cls, rng: random.Random) -> "Style":
        def sometimes(share: float, least: float, most: float) -> float:
            return rng.uniform(least, most) if rng.random() < share else 0

        direction = np.array([rng.gauss(0.35, 0.45), rng.uniform(0.5, 1.2), rng.gauss(0.5, 0.35)])
        exposure, ambient = rng.lognormvariate(0, 0.17), rng.uniform(0.15, 0.65)
        x, y, z = direction * exposure * (1 - ambient) * 1.1 / np.linalg.norm(direction)
        red, green, blue = (rng.gauss(1, 0.015) for _ in range(3))
        return cls(
            light=(x, y, z),
            ambient=ambient * exposure,
            sky=rng.uniform(0, 0.45) * ambient,
            tint=(red, green, blue),
            gradient=sometimes(0.3, -0.05, 0.2),
            outline=sometimes(0.12, 0.3, 1),
            grain=sometimes(0.25, 0.01, 0.08),
            grain_side=rng.choice((4, 8, 16, 32)),
            pixel_art=rng.random() < 0.05,
        )


class Drawing(NamedTuple):
    picture: Floats
    """`[row, column, channel]`: RGBA from 0 to 1, with premultiplied alpha."""
    points: Floats
    """`[row, column, axis]`, at `POINTS_SIDE`: what each pixel shows, or NaN."""


def draw(mesh: Mesh, camera: Camera, style: Style, rng: random.Random) -> Drawing:
    depths, faces = rasterised(mesh, camera, _DRAWN_SIDE)
    return Drawing(_shaded(mesh, camera, faces, style, rng), _points(camera, depths))


def rasterised(mesh: Mesh, camera: Camera, side: int) -> tuple[Floats, Faces]:
    """Each pixel's depth, and its triangle or -1."""
    right, up, depth = camera.project(mesh.triangles.reshape(-1, 3))
    in_pixels = (np.stack([1 - up, 1 + right, depth], axis=1) * (side / 2)).astype(np.float32)
    depths, faces = np.full((2, side, side), FAR), np.full((2, side, side), -1, np.int32)
    rasterise(in_pixels.reshape(-1, 3, 3), 2, depths, faces)
    return depths[0], faces[0]


def picture_of(cutout: np.typing.NDArray[np.uint8], side: int = SIDE) -> Floats:
    """A picture from `cut_out`, as the policy sees it."""
    small = Image.fromarray(cutout).convert("RGBa").resize((side, side), Image.Resampling.BOX)
    return np.divide(np.asarray(small), 255, dtype=np.float32)


def _shaded(mesh: Mesh, camera: Camera, faces: Faces, style: Style, rng: random.Random) -> Floats:
    normals = normals_of(mesh.triangles)
    normals *= np.sign(np.einsum("ij,ij->i", normals, camera.position - mesh.triangles[:, 0]))[:, None]
    light = style.ambient + style.sky * normals[:, 1] + (normals @ np.array(style.light, np.float32)).clip(0)
    # The last row is for the pixels that show no face.
    colors = np.zeros((len(normals) + 1, 4), np.float32)
    colors[:-1, :3], colors[:-1, 3] = (LINEAR[mesh.colors] * light[:, None]) ** (1 / 2.2) * style.tint, 1
    if style.pixel_art:
        faces = faces[2::4, 2::4].repeat(4, axis=0).repeat(4, axis=1)
    drawn = colors.take(faces, axis=0)
    if style.outline:
        change = np.abs(drawn[1:, 1:] - drawn[:-1, 1:]) + np.abs(drawn[1:, 1:] - drawn[1:, :-1])
        is_edge = change @ np.ones(4, np.float32) > 0.2
        drawn[1:, 1:][is_edge] *= np.array([*[1 - style.outline] * 3, 1], np.float32)
    picture = drawn[::2, ::2] + drawn[1::2, ::2] + drawn[::2, 1::2] + drawn[1::2, 1::2]
    picture /= 4
    brightness = 1 + style.gradient * np.linspace(1, -1, SIDE, dtype=np.float32)[:, None]
    if style.grain:
        noise = np.random.default_rng(rng.getrandbits(63)).standard_normal(
            (style.grain_side,) * 2, np.float32
        )
        smooth = Image.fromarray(noise).resize((SIDE, SIDE), Image.Resampling.BILINEAR)
        brightness = brightness + style.grain * np.asarray(smooth)
    picture[..., :3] = np.minimum(picture[..., :3] * brightness[..., None], picture[..., 3:])
    return picture


def _points(camera: Camera, depths: Floats) -> Floats:
    stride = _DRAWN_SIDE // POINTS_SIDE
    depth = depths[stride // 2 :: stride, stride // 2 :: stride].ravel()
    down, right = (np.indices((POINTS_SIDE,) * 2, np.float32).reshape(2, -1) * stride + stride // 2 + 0.5) * (
        2 / _DRAWN_SIDE
    ) - 1
    projected = np.stack([right, -down, np.where(depth < FAR, depth * (2 / _DRAWN_SIDE), np.nan)])
    return camera.unproject(projected).reshape(POINTS_SIDE, POINTS_SIDE, 3)
