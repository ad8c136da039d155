"""From a clean drawing to the file that a person would send."""

import io

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter

from benchmarks.drawings.layouts import Array


def saved(image: Image.Image, rng: Generator, jpeg: bool) -> bytes:
    file = io.BytesIO()
    if jpeg:
        image.save(file, "JPEG", quality=int(rng.integers(55, 93)))
    else:
        image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def clouds(rng: Generator, size: tuple[int, int], across: int) -> Array:
    """Smooth noise from -1 to 1, with about `across` patches to a side."""
    coarse = Image.fromarray(rng.uniform(-1, 1, (across, across)).astype(np.float32))
    return np.asarray(coarse.resize(size, Image.Resampling.BICUBIC))


def shaded(image: Image.Image, light: Array) -> Image.Image:
    pixels = np.asarray(image) * light.astype(np.float32, copy=False)[..., None]
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def scanned(image: Image.Image, rng: Generator, paper: str) -> bytes:
    image = image.rotate(rng.uniform(-0.8, 0.8), Image.Resampling.BILINEAR, fillcolor=paper)
    return saved(shaded(image, 0.99 + 0.015 * clouds(rng, image.size, 200)), rng, jpeg=True)


def photographed(image: Image.Image, rng: Generator, behind: str, askew: float) -> bytes:
    """Each corner moves by up to `askew` of the picture; `behind` is what the sheet lies on."""
    corners = np.array([(0, 0), (0, 1), (1, 1), (1, 0)])
    quad = (corners + (2 * corners - 1) * rng.uniform(-0.3, 1, (4, 2)) * askew) * image.size
    image = image.transform(
        image.size, Image.Transform.QUAD, quad.ravel().tolist(), Image.Resampling.BILINEAR, fillcolor=behind
    )
    image = image.filter(ImageFilter.BoxBlur(rng.uniform(0.2, 0.9)))
    warmth = rng.uniform(-0.04, 0.09)
    image = image.point([int(v * gain) for gain in (1, 1 - warmth / 3, 1 - warmth) for v in range(256)])
    light = rng.uniform(0.74, 0.9) + rng.uniform(0.05, 0.14) * clouds(rng, image.size, 3)
    light += 0.05 * rng.random(light.shape, np.float32)
    return saved(shaded(image, light), rng, jpeg=True)
