"""Depth maps from posed pictures, by a plane sweep with normalised cross-correlation."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from towerforge.skins.views import View

_LONGEST_SIDE = 128
_PLANES = 96
_WINDOW = 5
_NEIGHBOURS = 5
# Only the best neighbours count, since the others may not see the point.
_AGREEING = 2
_BEST_DEGREES = 12
_LEAST_CORRELATION = 0.6
# Added to a window's variance, so that noise on a plain surface matches nothing.
_NOISE = 1e-4


def depth_map(
    view: View, others: Sequence[View], centre: NDArray[np.float64], reach: float, device: torch.device
) -> NDArray[np.float32]:
    """`[height, width]`, at most 128 a side: along the camera's axis, and NaN where nothing matches.

    Depths are tried from `reach` before `centre` to somewhat more behind it.
    """
    distance = float(np.linalg.norm(view.camera_to_world[:3, 3] - centre))
    depths = np.geomspace(max(distance - reach, 0.3 * distance), distance + 1.5 * reach, _PLANES)
    own = _colors(view, device)
    rays = directions_of(view, (own.shape[3], own.shape[2]))
    points = torch.from_numpy(view.camera_to_world[:3, 3] + depths[:, None, None, None] * rays)
    points = points.float().to(device)
    scores = [_correlation(own, other, points) for other in _neighbours(view, others, centre)]
    best, plane = torch.stack(scores).topk(min(_AGREEING, len(scores)), dim=0).values.mean(dim=0).max(dim=0)
    # The best of the first or last plane stands for anything beyond it.
    is_found = (best > _LEAST_CORRELATION) & (plane > 0) & (plane < _PLANES - 1)
    return np.where(is_found.cpu().numpy(), depths[plane.cpu().numpy()], np.nan).astype(np.float32)


def directions_of(view: View, shape: tuple[int, int]) -> NDArray[np.float64]:
    """`[height, width, 3]`: each pixel's ray in the world, one unit deep."""
    uv = (np.moveaxis(np.indices(shape[::-1])[::-1], 0, -1) + 0.5) / shape
    local = (uv - view.lens[2:]) / view.lens[:2] * (1, -1)
    return np.dstack([local, -np.ones(shape[::-1])]) @ view.camera_to_world[:3, :3].T


def _neighbours(view: View, others: Sequence[View], centre: NDArray[np.float64]) -> list[View]:
    """Those from near enough to look alike, and far enough to tell depth."""
    ways = np.array([each.camera_to_world[:3, 3] - centre for each in (view, *others)])
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    degrees = np.degrees(np.arccos((ways[1:] @ ways[0]).clip(-1, 1)))
    order = np.abs(np.log((degrees + 1e-6) / _BEST_DEGREES)).argsort()
    return [others[index] for index in order[:_NEIGHBOURS]]


def _correlation(own: Tensor, other: View, points: Tensor) -> Tensor:
    """`[plane, height, width]`: how alike the two pictures are around each point."""
    pose, lens = (torch.from_numpy(each).to(points) for each in (other.camera_to_world, other.lens))
    local = (points - pose[:3, 3]) @ pose[:3, :3]
    uv = local[..., :2] / -local[..., 2:].clamp(max=-1e-9) * lens[:2] * lens.new_tensor([1, -1]) + lens[2:]
    colors = _colors(other, points.device).expand(len(points), -1, -1, -1)
    warped = functional.grid_sample(colors, 2 * uv - 1, padding_mode="border", align_corners=False)
    own_mean, mean = _windowed(own), _windowed(warped)

    def covariance(a: Tensor, b: Tensor, a_mean: Tensor, b_mean: Tensor) -> Tensor:
        return _windowed((a * b).mean(dim=1)) - (a_mean * b_mean).mean(dim=1)

    spread = (covariance(own, own, own_mean, own_mean) + _NOISE) * (
        covariance(warped, warped, mean, mean) + _NOISE
    )
    is_seen = ((uv > 0) & (uv < 1)).all(dim=-1)
    return torch.where(is_seen, covariance(own, warped, own_mean, mean) / spread.sqrt(), -1)


def _windowed(pictures: Tensor) -> Tensor:
    """The mean around each pixel. Two small matrix products are several times as fast as pooling."""
    down, across = (
        (torch.arange(side)[:, None] - torch.arange(side)).abs() <= _WINDOW // 2
        for side in pictures.shape[-2:]
    )
    down, across = ((near / near.sum(dim=1, keepdim=True)).to(pictures) for near in (down, across))
    return down @ pictures @ across.T


def _colors(view: View, device: torch.device) -> Tensor:
    scale = min(1, _LONGEST_SIDE / max(view.shape))
    colors = torch.from_numpy(view.picture[..., :3]).to(device).permute(2, 0, 1)[None]
    return functional.interpolate(
        colors, [max(1, round(scale * side)) for side in colors.shape[2:]], mode="area"
    )
