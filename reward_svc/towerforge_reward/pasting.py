"""Tells a picture that a program pastes from a scene that it builds.

A pasted picture needs data, and its detail does not come from geometry. Both must hold: many honest scenes
are flat, and many have embedded textures.
"""

import contextlib
import re

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from towerforge import pictures
from towerforge.assets import Assets
from towerforge.client.renders import Statistics, View
from towerforge.errors import InputError
from towerforge.pictures import Pixels
from towerforge.sources.answers import find_code

Mask = NDArray[np.bool_]

_LEAST_PIXELS = 24 * 24
"""A picture of fewer has lost its edges, and earns little."""
_LEAST_NUMBERS = 800
"""Higher, since any program has some hundreds."""
_LEAST_COLORS = 128
_NUMBER = re.compile(r"#[0-9a-fA-F]{3,8}\b|(?<![\w.])\d[\w.]*")
_UNSPACED_STRING = re.compile(r"""(?<=["'`\s])[^\s"'`]{24,}+(?=["'`\s])""")
_CALL_OR_DOMAIN = re.compile(r"[A-Za-z]{3}[.(]")
_COLOR = re.compile(r"(?:#|0x)[0-9a-fA-F]{6}\b")
_THUMBNAIL = (32, 32)
_SAME_PICTURE = 16
"""The most by which thumbnails of one picture differ, after another scaling or compression."""

_LEAST_PIECE = 1 / 256
"""Of the picture's area. Smaller objects may be the tiles of a mosaic, so their outlines explain nothing."""
_LEAST_TILE, _MOST_TILE_COLORS = 1 / 2048, 12
"""A tile map may have smaller pieces, since it has few colours."""
_LARGEST_DOT = 1 / 4096
_SAME_DEPTH = 1e-4
_LEAST_FOLD = 0.4
"""The change of slope at a fold in a surface, for a field of view of about a radian."""
_MOST_ON_A_LAYER = 0.5
_LEAST_EXPLAINED = 0.05


def may_hold_picture(program: str, statistics: Statistics) -> bool:
    """Whether it decoded a picture of its own, or its source has enough numbers or encoded text for one."""
    code = "\n".join(find_code(program).texts)
    encoded = sum(len(text) for text in _UNSPACED_STRING.findall(code) if _looks_encoded(text))
    return (
        max(encoded, statistics.embedded_pixels) >= _LEAST_PIXELS
        or len(_NUMBER.findall(code)) >= _LEAST_NUMBERS
        or len(_COLOR.findall(code)) >= _LEAST_COLORS
    )


def is_among(picture: Pixels, assets: Assets) -> bool:
    """Whether an asset is that picture, in any format and size."""
    wanted = pictures.resized(picture, _THUMBNAIL).astype(int)
    for data in assets.files.values():
        with contextlib.suppress(InputError):
            if np.abs(pictures.resized(pictures.decode(data), _THUMBNAIL) - wanted).max() <= _SAME_PICTURE:
                return True
    return False


def is_pasted(picture: Pixels, view: View) -> bool:
    """Whether most detail lies inside one layer that faces the camera, or has nothing to do with outlines."""
    assert view.depth is not None and view.ids is not None
    detail = np.square(_spread(picture.astype(np.float32)).max(axis=2))
    if not detail.any():
        return False
    detail /= detail.sum()
    _, piece_of, areas = np.unique(view.ids, return_inverse=True, return_counts=True)
    area, is_empty = areas[piece_of] / view.ids.size, view.ids == 0

    least = _LEAST_TILE if _has_few_colors(picture) else _LEAST_PIECE
    on_an_outline = _near(_spread(np.where(area >= least, view.ids, 0)) > 0)
    faces_camera = (_spread(view.depth) <= _SAME_DEPTH * view.depth) | (area <= _LARGEST_DOT)
    layers, count = ndimage.label(ndimage.binary_closing(faces_camera & ~is_empty))
    layers[~_near(~is_empty)] = count + 1
    inside = np.bincount(layers.ravel(), (detail * ~on_an_outline).ravel())[1:]

    edges = _near((_spread(view.ids) > 0) | _folds(view.depth))
    by_chance = edges.mean()
    explained = detail[edges].sum() - by_chance
    return bool(inside.max(initial=0) > _MOST_ON_A_LAYER or explained <= _LEAST_EXPLAINED * (1 - by_chance))


def _looks_encoded(text: str) -> bool:
    """Unlike code, an address, or a rule across a comment."""
    return any(map(str.isalnum, text)) and 60 * len(_CALL_OR_DOMAIN.findall(text)) < len(text)


def _has_few_colors(picture: Pixels) -> bool:
    """Apart from those that anti-aliasing adds."""
    counts = np.unique(picture.reshape(-1, 3) @ np.array([1 << 16, 1 << 8, 1]), return_counts=True)[1]
    return bool(np.sort(counts)[-_MOST_TILE_COLORS:].sum() >= 0.9 * counts.sum())


def _spread(values: NDArray[np.generic]) -> NDArray[np.float32]:
    """Between the largest and the smallest of each 2×2 pixels."""
    return np.asarray(ndimage.morphological_gradient(values, (2, 2, 1)[: values.ndim]), np.float32)


def _near(mask: Mask) -> Mask:
    return np.asarray(ndimage.binary_dilation(mask))


def _folds(depth: NDArray[np.float32]) -> Mask:
    """Across a plane, the inverse of depth changes evenly."""
    inverse = np.reciprocal(depth, where=depth > 0, out=np.zeros_like(depth))
    bend = np.abs(ndimage.laplace(inverse)) * depth
    bend[[0, -1]] = bend[:, [0, -1]] = 0
    return np.asarray(bend > _LEAST_FOLD / max(depth.shape))
