"""Finds near-duplicate targets, and splits tasks so that those stay together."""

import math
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter
from scipy import ndimage

from towerforge.freeform.task import digest_of
from towerforge.media.pictures import Pixels
from towerforge.meshes.mesh import Mesh

Vector = NDArray[np.float32]

_WORKING_SIDE = 96
_OUTLINE_SIDE = 24
# A step in colour, of 255, at which an edge counts half. Stronger ones count alike, whatever their colours.
_EDGE_CONTRAST = 20
_MARGIN_CONTRAST = 12
_SAME_OUTLINE = 0.93
# Lower, since a picture has no content to compare, and may have been compressed.
_SAME_PICTURE = 0.87

_CONTENT_SIZE = 512
_SAME_CONTENT = 0.9
_TOKENS_IN_A_RUN = 5
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z)|(?<!:)//[^\n]*", re.DOTALL)


class Signature(NamedTuple):
    """Unit vectors, or zeros where there is nothing to compare."""

    outline: Vector
    """Where the picture has edges. Size, margins, compression and colours change it little."""
    content: Vector
    """A program's runs of tokens, or a model's triangles, whatever the camera."""

    @classmethod
    def of(cls, picture: Pixels, source: str | Mesh | None) -> "Signature":
        features = _token_runs(source) if isinstance(source, str) else _triangles(source) if source else []
        return cls(_outline(picture), _hashed(features))


def groups_of(signatures: Mapping[str, Signature]) -> Iterator[list[str]]:
    """Names that are linked by a chain of near-duplicates, mirror images included."""
    names = list(signatures)
    outlines, contents = map(np.stack, zip(*signatures.values(), strict=True))
    mirrored = outlines.reshape(-1, _OUTLINE_SIDE, _OUTLINE_SIDE)[..., ::-1].reshape(len(names), -1)
    least = np.where(contents.any(axis=1), _SAME_OUTLINE, _SAME_PICTURE)
    group = np.arange(len(names))
    for start in range(0, len(names), 256):
        rows, earlier = slice(start, start + 256), slice(start + 256)
        looks = np.maximum(outlines[rows] @ outlines[earlier].T, mirrored[rows] @ outlines[earlier].T)
        alike = looks >= np.minimum.outer(least[rows], least[earlier])
        alike |= contents[rows] @ contents[earlier].T >= _SAME_CONTENT
        for index, row in enumerate(alike, start):
            if len(linked := np.unique([group[index], *group[earlier][row]])) > 1:
                group[np.isin(group, linked)] = linked[0]
    order = np.argsort(group, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(group[order])) + 1):
        yield [names[member] for member in members]


def held_out(groups: Iterable[list[str]], share: float, seed: int) -> set[str]:
    """Whole groups, chosen at random, that together have at most that share of the names, rounded up.

    Only a share of 1 takes all.
    """
    shuffled = sorted(groups, key=lambda group: digest_of(str(seed), min(group)))
    count, chosen = sum(map(len, shuffled)), set[str]()
    wanted = min(math.ceil(round(share * count, 6)), count - (share < 1))
    for group in shuffled:
        if len(chosen) + len(group) <= wanted:
            chosen.update(group)
    return chosen


def _outline(picture: Pixels) -> Vector:
    image = Image.fromarray(picture)
    # Blurred, so that compression noise does not widen the box.
    soft = np.asarray(image.filter(ImageFilter.BoxBlur(1)), int)
    box = Image.fromarray(np.abs(soft - soft[0, 0]).max(axis=2) > _MARGIN_CONTRAST).getbbox()
    small = np.asarray(image.resize((_WORKING_SIDE,) * 2, Image.Resampling.LANCZOS, box), np.float32)
    steps = np.hypot(*np.gradient(small, axis=(0, 1))).max(axis=2) ** 2
    edges = ndimage.gaussian_filter(steps / (steps + (_EDGE_CONTRAST / 2) ** 2), 1.5)
    cells = edges.reshape(_OUTLINE_SIDE, -1, _OUTLINE_SIDE, _WORKING_SIDE // _OUTLINE_SIDE).mean(axis=(1, 3))
    return _unit((cells - cells.mean()).ravel())


def _token_runs(program: str) -> list[str]:
    tokens = re.findall(r"[\w.]+", _COMMENT.sub(" ", program))
    return [" ".join(tokens[start : start + _TOKENS_IN_A_RUN]) for start in range(len(tokens))]


def _triangles(mesh: Mesh) -> list[str]:
    """Each triangle's sides, as shares of the model's longest, which turning and scaling leave alone."""
    sides = np.sort(np.linalg.norm(mesh.triangles - np.roll(mesh.triangles, 1, axis=1), axis=2))
    # An odd number of steps, so that halves and quarters do not fall where rounding changes.
    return list(map(str, np.unique(np.rint(199.3 * sides / (sides.max(initial=0) or 1)), axis=0).tolist()))


def _hashed(features: Iterable[str]) -> Vector:
    """The dot product of two such vectors estimates the cosine of the two sets."""
    hashes = np.array([zlib.crc32(each.encode(errors="replace")) for each in set(features)], np.int64)
    return _unit(np.bincount(hashes % _CONTENT_SIZE, 1 - 2 * (hashes >> 31), _CONTENT_SIZE))


def _unit(vector: NDArray[np.number]) -> Vector:
    return (vector / (np.linalg.norm(vector) or 1)).astype(np.float32)
