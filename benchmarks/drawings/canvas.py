"""An Agg surface on which everything is measured in cells, with row 0 at the top."""

import numpy as np
from contourpy import contour_generator
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, TransformedPath
from numpy.random import Generator
from numpy.typing import ArrayLike
from PIL import Image

from benchmarks.drawings.layouts import FINE, Array, Layout


class Canvas:
    def __init__(self, size: tuple[int, int], cell: float, color: str, margin: ArrayLike = 0) -> None:
        """`margin` is left, top, right and bottom, or one for all."""
        left, top, right, bottom = np.broadcast_to(margin, 4)
        width, height = round((size[0] + left + right) * cell), round((size[1] + top + bottom) * cell)
        self.cell = cell
        self._clip: TransformedPath | None = None
        self._agg = RendererAgg(width, height, 72)  # type: ignore[no-untyped-call]
        self._to_pixels = Affine2D().translate(left, top).scale(cell, -cell).translate(0, height)
        self.fill([box(-50, -50, 150, 150)], color)

    def clip(self, rings: list[Array]) -> None:
        """Keeps later lines inside `rings`, if there are any."""
        self._clip = TransformedPath(_closed(rings), self._to_pixels) if rings else None

    def line(
        self, points: ArrayLike, color: str, width: float, alpha: float = 1, sharp: bool = False
    ) -> None:
        pen = self._agg.new_gc()
        pen.set_foreground(to_rgba(color, alpha))
        pen.set_linewidth(width * self.cell)
        pen.set_capstyle("projecting" if sharp else "round")
        pen.set_joinstyle("miter" if sharp else "round")
        pen.set_snap(False)
        pen.set_clip_path(self._clip)
        self._agg.draw_path(pen, Path(points), self._to_pixels)  # type: ignore[no-untyped-call]

    def fill(self, rings: list[Array], color: str, edge: str = "", alpha: float = 1) -> None:
        pen = self._agg.new_gc()
        pen.set_foreground(edge or color)
        pen.set_linewidth(0.05 * self.cell if edge else 0)
        self._agg.draw_path(pen, _closed(rings), self._to_pixels, to_rgba(color, alpha))  # type: ignore[no-untyped-call]

    def image(self, mode: str = "RGB") -> Image.Image:
        return Image.fromarray(np.asarray(self._agg.buffer_rgba())).convert(mode)  # type: ignore[no-untyped-call]


def sheet(rng: Generator, size: tuple[int, int], color: str, framed: bool, most: int = 1000) -> Canvas:
    """A canvas of 400 to `most` pixels, with uneven margins if it is to have a frame."""
    margin = rng.uniform(0.06, 0.14, 4) * max(size) * framed
    return Canvas(
        size, rng.uniform(max(400, 24 * max(size)), most) / max(size + margin[:2] + margin[2:]), color, margin
    )


def pick(rng: Generator, words: str) -> str:
    return str(rng.choice(words.split()))


def box(x: float, z: float, width: float, height: float) -> Array:
    return np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * (width, height) + (x, z)


def ngon(centre: ArrayLike, radius: ArrayLike, sides: int = 20, turn: float = 0) -> Array:
    """Closed, with a corner at the top unless it is turned."""
    angles = np.linspace(0, 2 * np.pi, sides + 1) + turn
    return np.c_[np.sin(angles), -np.cos(angles)] * np.asarray(radius) + np.asarray(centre)


def shores(layout: Layout) -> list[Array]:
    lines = contour_generator(z=np.pad(layout.water, 1)).lines(0.5)
    return [(np.asarray(line) - 0.5) / FINE for line in lines]


def letter(kind: str) -> Array:
    """The stroke of an S for a spawn or a B for a base, one unit tall."""
    s = [(3, -4), (0, -5), (-3, -4), (-3, -1.5), (3, 1.2), (3, 4), (0, 5), (-3, 4)]
    b = [(-3, 5), (-3, -5), (1, -5), (3, -3), (1.5, -1), (-2, 0), (2, 0.3), (3.6, 2.5), (2, 4.7), (-3, 5)]
    return np.array(s if kind == "spawn" else b) / 10


def _closed(rings: list[Array]) -> Path:
    return Path.make_compound_path(*(Path(ring, closed=True) for ring in rings))
