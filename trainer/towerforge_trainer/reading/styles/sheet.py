"""A page with a board on it, drawn on in cells."""

import random
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont

from towerforge_trainer.reading.pose import UNIT_SQUARE, Floats, Pose, Size
from towerforge_trainer.reading.styles.colors import Color
from towerforge_trainer.reading.styles.layouts import evenly

Point = Sequence[float] | Floats


class Sheet:
    """`margin` is the most that lies around the board, as a share of its longer side."""

    def __init__(self, rng: random.Random, size: Size, margin: float, color: Color) -> None:
        self.rng, self.size = rng, size
        self.scale = rng.randint(max(14, 180 // max(size)), max(16, 360 // max(size)))
        """Pixels for each cell."""
        most = margin * max(size) * self.scale
        margins = np.array([round(most * rng.uniform(0.3, 1)) for _ in range(4)])
        self.origin = margins[:2]
        self.image = Image.new(
            "RGB", (self.origin + margins[2:] + np.multiply(size, self.scale)).tolist(), color
        )
        self.draw = ImageDraw.Draw(self.image, "RGBA")
        self.wobble = 0.0
        """How far lines stray, in cells."""

    @property
    def pose(self) -> Pose:
        return Pose.flat(self.size, self.pixels(UNIT_SQUARE * self.size))

    @property
    def extent(self) -> Floats:
        """The page's first and last corner, in cells."""
        return (np.array([(0, 0), self.image.size]) - self.origin) / self.scale

    def pixels(self, points: Point | Sequence[Point]) -> Floats:
        return np.asarray(points, float) * self.scale + self.origin

    def anywhere(self) -> Floats:
        return np.array([self.rng.uniform(*ends) for ends in self.extent.T])

    def line(self, points: Floats | Sequence[Point], color: Color, width: float, opacity: float = 1) -> None:
        """One that is thinner than a pixel is drawn fainter."""
        pixels, wide = self.pixels(self._shaken(np.asarray(points, float))) - 0.5, width * self.scale
        fill = (*color, round(255 * opacity * min(1, wide)))
        self.draw.line(pixels.round().ravel().tolist(), fill, max(1, round(wide)))
        for x, y in pixels.tolist() if wide > 3.5 and opacity == 1 else ():
            self.draw.circle((x, y), wide / 2 - 0.5, fill)

    def shape(
        self,
        points: Floats | Sequence[Point],
        fill: Color | None,
        outline: Color | None = None,
        width: float = 0.06,
    ) -> None:
        if fill:
            self.draw.polygon((self.pixels(points) - 0.5).round().ravel().tolist(), fill)
        if outline:
            self.line([*points, points[0]], outline, width)

    def text(self, at: Point, words: str, color: Color, height: float, bold: bool = False) -> None:
        font = _font(max(5, round(height * self.scale)))
        self.draw.text(self.pixels(at).tolist(), words, color, font, "mm", stroke_width=int(bold))

    def spread(self, mask: Image.Image) -> Image.Image:
        """A mask over the board, as one over the page."""
        whole = Image.new("L", self.image.size)
        board = mask.resize((self.size[0] * self.scale, self.size[1] * self.scale), Image.Resampling.BILINEAR)
        whole.paste(board, self.origin.tolist())
        return whole

    def fill(self, mask: Image.Image, paint: Color | Image.Image, opacity: float = 1) -> None:
        self.image.paste(paint, (0, 0), mask if opacity == 1 else mask.point(lambda v: round(v * opacity)))

    def _shaken(self, points: Floats) -> Floats:
        if not self.wobble:
            return points
        line, rng = evenly(points), self.rng
        steps = np.arange(len(line))[:, None]
        for period, share in ((rng.uniform(14, 50), 0.7), (rng.uniform(4, 10), 0.2)):
            phases = (rng.uniform(0, 7), rng.uniform(0, 7))
            line = line + share * self.wobble * np.sin(2 * np.pi * steps / period + phases)
        return line


def polygon(at: Point, radius: float, corners: int = 12, turn: float = 0, squash: float = 1) -> Floats:
    """A regular one, with a corner at the top before it is turned by `turn` of a side."""
    angles = (np.arange(corners) + turn) * 2 * np.pi / corners
    return at + radius * np.column_stack([np.sin(angles), -squash * np.cos(angles)])


def rim(mask: Image.Image, pixels: float) -> Image.Image:
    """The band just inside a mask's edge."""
    inner = mask.filter(ImageFilter.BoxBlur(pixels)).point(lambda value: 255 * (value > 245))
    return ImageChops.subtract(mask, inner)


@lru_cache(maxsize=64)
def _font(pixels: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(pixels)
