"""Pictures of one object, each with its camera, in a world whose +Y is up."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from towerforge.media.pictures import Pixels, Shape

Floats = NDArray[np.float32]


class View(NamedTuple):
    picture: Floats
    """`[height, width, 4]`, from 0 to 1: sRGB multiplied by alpha, and alpha."""
    camera_to_world: NDArray[np.float64]
    """`[4, 4]`. The camera looks along its -Z, with +Y up."""
    lens: NDArray[np.float64]
    """Focal lengths and the principal point, from the top left, as shares of the width and of the height."""

    @property
    def shape(self) -> Shape:
        return self.picture.shape[1], self.picture.shape[0]

    def on_white(self) -> Pixels:
        return np.rint(255 * (self.picture[..., :3] + 1 - self.picture[..., 3:]).clip(0, 1)).astype(np.uint8)


class Views(NamedTuple):
    training: list[View]
    held_out: list[View]

    @property
    def have_surroundings(self) -> bool:
        """Whether most pictures have no outline of the object."""
        return sum(view.picture[..., 3].min() > 0.5 for view in self.training) > len(self.training) / 2


def downscaled(color: Pixels, alpha: Pixels, longest: int) -> Floats:
    """As `View.picture`, with at most `longest` pixels a side. Each pixel is the mean of what it covers."""
    scale = min(1, longest / max(alpha.shape))
    shape = max(1, round(alpha.shape[1] * scale)), max(1, round(alpha.shape[0] * scale))
    cover = alpha.astype(np.float32) / 255
    planes = [*(color[..., channel] * cover / 255 for channel in range(3)), cover]
    return np.stack(
        [np.asarray(Image.fromarray(p).resize(shape, Image.Resampling.BOX)) for p in planes], axis=-1
    )


def save(views: Sequence[View], path: Path) -> None:
    """Saves views, to hand them to another process."""
    np.savez(path, *(array for view in views for array in view))


def load(path: Path) -> list[View]:
    with np.load(path) as stored:
        arrays = [stored[name] for name in stored.files]
    return list(map(View, arrays[::3], arrays[1::3], arrays[2::3]))
