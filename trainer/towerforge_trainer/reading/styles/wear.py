"""What happens to a picture on its way to us: a camera held askew, poor light, blur and compression."""

import io
import random

import numpy as np
from PIL import Image, ImageChops, ImageFilter

from towerforge_trainer.reading.example import Example
from towerforge_trainer.reading.pose import UNIT_SQUARE, homography
from towerforge_trainer.reading.styles import colors
from towerforge_trainer.reading.styles.textures import noise


def worn(rng: random.Random, example: Example, photographed: float, untouched: float = 0.2) -> Example:
    """The last two are chances."""
    photo = rng.random() < photographed
    if not photo and rng.random() < untouched:
        return example
    if photo and rng.random() < 0.8:
        example = _askew(rng, example)
    picture = example.picture
    if photo or rng.random() < 0.2:
        light = noise(rng, (32, 32), rng.choice((16, 16, 10, 6)), rng.randint(130 if photo else 190, 250))
        if rng.random() < 0.2:
            shadow = noise(rng, (32, 32), 16).point(lambda value: 255 if value > 90 else 195)
            light = ImageChops.multiply(light, shadow)
        cast = [light.point((np.arange(256) * rng.uniform(0.88, 1)).round().tolist()) for _ in range(3)]
        picture = ImageChops.multiply(
            picture, Image.merge("RGB", cast).resize(picture.size, Image.Resampling.BILINEAR)
        )
    if rng.random() < 0.6:
        picture = picture.filter(ImageFilter.BoxBlur(rng.uniform(0.2, 1.1)))
    if rng.random() < 0.4:
        grain = noise(rng, picture.size, 1, 0, depth := rng.randint(4, 28)).convert("RGB")
        picture = ImageChops.add(picture, grain, offset=-depth // 2)
    if rng.random() < 0.6:
        picture.save(
            file := io.BytesIO(), "JPEG", quality=rng.randint(40, 95), subsampling=rng.choice((0, 0, 2))
        )
        picture = Image.open(file).convert("RGB")
    return example._replace(picture=picture)


def _askew(rng: random.Random, example: Example) -> Example:
    """The page lies on a table. If it has a margin, it may also fill the photograph."""
    page, has_margin = np.array(example.picture.size), example.pose.corners.min() > 0
    angle, skew = rng.gauss(0, 0.06), rng.uniform(0, 0.09) * page.min()
    turn = np.array([(np.cos(angle), np.sin(angle)), (-np.sin(angle), np.cos(angle))])
    corners = UNIT_SQUARE * page @ turn + [
        (rng.uniform(-skew, skew), rng.uniform(-skew, skew)) for _ in range(4)
    ]
    fills = has_margin and rng.random() < 0.35
    shown = example.pose.through(homography(UNIT_SQUARE * page, corners)).corners if fills else corners
    most = rng.uniform(0.02, 0.2)
    first, last = (page.max() * most * np.array([rng.uniform(0.15, 1) for _ in "xy"]) for _ in range(2))
    origin = shown.min(axis=0) - first
    shape = (shown.max(axis=0) + last - origin).round().astype(int).tolist()
    warp, back = (
        homography(UNIT_SQUARE * page, corners - origin),
        homography(corners - origin, UNIT_SQUARE * page),
    )

    table = rng.choice(
        (
            colors.tone(rng, (15, 45), (0.2, 0.7), (0.2, 0.8)),
            colors.tone(rng, (0, 360), (0, 0.3), (0.05, 0.8)),
        )
    )
    table = example.picture.getpixel((0, 0)) if fills and rng.random() < 0.7 else table  # type: ignore[assignment]
    picture = Image.new("RGB", shape, table)
    if not fills:
        grain = noise(rng, (rng.choice((4, 64)), 64), 1, rng.randint(170, 255)).resize(
            shape, Image.Resampling.BILINEAR
        )
        picture = ImageChops.multiply(picture, grain.convert("RGB"))
    laid = example.picture.convert("RGBA").transform(
        shape, Image.Transform.PERSPECTIVE, back.ravel()[:8].tolist(), Image.Resampling.BILINEAR
    )
    picture.paste(laid, (0, 0), laid)
    return example._replace(picture=picture, pose=example.pose.through(warp))
