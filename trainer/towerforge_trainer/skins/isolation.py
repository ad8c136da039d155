"""Masks for photographs of an object in its surroundings.

Depth maps vote on which points of a grid are solid. The wall or table is the plane that holds the most of
those, and the object is what stands out from it where the cameras look. Its outlines are the masks.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from towerforge.errors import InputError
from towerforge.skins.views import View
from towerforge_trainer.skins.hull import Grid, focus, projected, spanning
from towerforge_trainer.skins.stereo import depth_map, directions_of

Points = NDArray[np.float64]
Mask = NDArray[np.bool_]

_RESOLUTION = 112
_MAX_DEPTH_MAPS = 60
_LEAST_VOTES = 3
_PLANE_TRIES, _PLANE_POINTS = 500, 5000
_LEAST_ON_PLANE = 0.15
# These are in cells of the grid.
_SOLID_DEPTH = 4
_PLANE_CLEARANCE = 3


class _Plane(NamedTuple):
    normal: Points
    """Towards the cameras."""
    offset: float

    def height_of(self, points: Points) -> Points:
        return points @ self.normal - self.offset


def object_masks(
    views: Sequence[View], learned: int, device: torch.device, report: Callable[[float], None]
) -> list[Mask]:
    """For every view, from the pixels of the first `learned`. Raises InputError if no object stands out."""
    known = views[:learned]
    centre, reach = focus(known)
    grid = spanning(centre - reach, centre + reach, _RESOLUTION)
    points = grid.points().reshape(-1, 3)
    solid, empty, surface = np.zeros(len(points), int), np.zeros(len(points), int), []
    voters = known[:: -(-learned // _MAX_DEPTH_MAPS)]
    for number, view in enumerate(voters):
        depths = depth_map(view, [other for other in known if other is not view], centre, reach, device)
        behind = _behind_surface(points, view, depths) / grid.spacing
        solid += (behind > -0.5) & (behind < _SOLID_DEPTH)
        empty += behind < -1
        ends = view.camera_to_world[:3, 3] + depths[..., None] * directions_of(view, depths.shape[::-1])
        surface.append(ends[np.isfinite(depths)])
        report((number + 1) / len(voters))

    is_solid = (solid >= _LEAST_VOTES) & (solid > empty)
    eyes = np.array([view.camera_to_world[:3, 3] for view in known])
    if plane := _largest_plane(np.concatenate(surface), eyes, grid.spacing):
        is_solid &= plane.height_of(points) > _PLANE_CLEARANCE * grid.spacing
    body = _part_in_the_middle(is_solid.reshape(grid.size[::-1]), grid, known)
    return [_outline(body, grid, view) for view in views]


def _behind_surface(points: Points, view: View, depths: NDArray[np.float32]) -> Points:
    """How far each point is behind what its pixel shows. NaN where that is not known."""
    pixels, is_seen = projected(points, view)
    column, row = (pixels[is_seen] / view.shape * depths.shape[::-1]).astype(int).T
    behind = np.full(len(points), np.nan)
    eye, axis = view.camera_to_world[:3, 3], view.camera_to_world[:3, 2]
    behind[is_seen] = (eye - points[is_seen]) @ axis - depths[row, column]
    return behind


def _part_in_the_middle(solid: Mask, grid: Grid, views: Sequence[View]) -> Mask:
    """The connected part that has the most points in the middle of the pictures."""
    labels, count = ndimage.label(ndimage.binary_opening(solid))
    points, scores = grid.points()[labels > 0], np.zeros(count + 1)
    for view in views:
        pixels, is_seen = projected(points, view)
        is_central = is_seen & (np.abs(pixels / view.shape - 0.5) < 0.25).all(axis=1)
        scores += np.bincount(labels[labels > 0][is_central], minlength=count + 1)
    if not scores.any():
        raise InputError("no object stands out from the surroundings; give each frame a mask_path")
    # The opening cut off specks, but also tips and thin parts, which this gives back.
    part = ndimage.binary_dilation(labels == scores.argmax(), iterations=2, mask=solid)
    return part | ndimage.binary_closing(part, iterations=2)


def _outline(body: Mask, grid: Grid, view: View) -> Mask:
    eye = view.camera_to_world[:3, 3]
    depths = (eye - grid.points()[body]) @ view.camera_to_world[:3, 2]
    rays, smooth = directions_of(view, view.shape), body.astype(np.float32)
    mask = np.zeros(rays.shape[:2], bool)
    for depth in np.arange(max(depths.min(), 0), depths.max() + grid.spacing, 0.7 * grid.spacing):
        places = (eye + depth * rays - grid.origin)[..., ::-1] / grid.spacing
        mask |= ndimage.map_coordinates(smooth, np.moveaxis(places, -1, 0), order=1) > 0.75
    return mask | ndimage.binary_closing(mask, iterations=2)


def _largest_plane(points: Points, eyes: Points, spacing: float) -> _Plane | None:
    """By RANSAC, among those that have the cameras before them and next to nothing behind."""
    rng, best, most = np.random.default_rng(0), None, _LEAST_ON_PLANE
    points = rng.permutation(points)[:_PLANE_POINTS]
    for _ in range(_PLANE_TRIES if len(points) >= 3 else 0):
        plane = _plane_through(points[rng.choice(len(points), 3, replace=False)], eyes)
        heights = plane.height_of(points) / spacing
        is_on = np.abs(heights) < 1.5
        share = is_on.mean() - (heights < -2 * _PLANE_CLEARANCE).mean()
        if share > most and (plane.height_of(eyes) > 0).mean() > 0.9:
            best, most = points[is_on], share
    return None if best is None else _plane_through(best, eyes)


def _plane_through(points: Points, eyes: Points) -> _Plane:
    middle = points.mean(axis=0)
    normal = np.linalg.svd(points - middle, full_matrices=False)[2][-1]
    normal *= np.copysign(1, normal @ (eyes.mean(axis=0) - middle))
    return _Plane(normal, float(normal @ middle))
