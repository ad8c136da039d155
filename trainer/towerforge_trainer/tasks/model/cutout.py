"""Cuts the object out of a render, a sprite, or a drawing on a plain background."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy import ndimage

from towerforge.errors import InputError
from towerforge.media.pictures import Pixels, upright_in_srgb

SIDE = 256
FILL = 0.92
"""The longer side of the silhouette's bounding box, as a share of the square's."""

Floats = NDArray[np.float32]
"""Levels from 0 to 255, as `[channel, height, width]` or `[height, width]`."""
Mask = NDArray[np.bool_]

_WORKING_SIDE = 512
_PIXEL_ART_SIDE = 64
_MIN_PLAIN_BORDER = 0.6
_MAX_NOISE = 8
_DARK = 110
_LOSSY_FORMATS = ("JPEG", "MPO", "WEBP", "AVIF", "HEIF")
_NEIGHBOURS = np.ones((3, 3), bool)


def cut_out(picture: Image.Image) -> Pixels:
    """The object as RGBA `[SIDE, SIDE, 4]` with straight alpha, centred and scaled to `FILL`.

    Raises InputError for a blank picture, or an opaque one that has no plain background.
    """
    image = upright_in_srgb(picture)
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    is_sprite = image.mode == "RGBA" and sum(image.getchannel("A").histogram()[:128]) > min(image.size) / 8
    image = image.crop(image.getbbox()) if is_sprite else image.convert("RGB")
    image = image.reduce(math.ceil(math.sqrt(image.width * image.height) / _WORKING_SIDE))
    pixels = np.ascontiguousarray(np.moveaxis(np.asarray(image), 2, 0), np.float32)
    is_lossy = picture.format in _LOSSY_FORMATS
    colors, alpha = _from_sprite(pixels[:3], pixels[3]) if is_sprite else _from_background(pixels, is_lossy)
    if not is_sprite and np.count_nonzero(alpha) > 0.9 * image.width * image.height:
        # What looked like the background was a frame around the picture.
        return cut_out(ImageOps.crop(image, math.ceil(0.03 * min(image.size))))
    return _framed(np.dstack([*colors, alpha]).round().astype(np.uint8))


def _from_sprite(colors: Floats, alpha: Floats) -> tuple[Floats, Floats]:
    """Drops shadows, which are dark and translucent, and faint glows."""
    alpha = alpha * (255 / max(alpha.max(), 1))
    body = _main_object(alpha > np.where(colors.max(axis=0) < _DARK, 200, 80))
    if max(alpha.shape) <= _PIXEL_ART_SIDE:
        return colors, alpha * body
    return colors, alpha * _grown(body, 1)


def _from_background(colors: Floats, is_lossy: bool) -> tuple[Floats, Floats]:
    background, noise = _fit_background(colors)
    distance = abs(colors - background).max(axis=0)
    # Compression leaves a flat background clean, but scatters specks beside edges.
    if not noise and (
        is_lossy or (np.bincount(ndimage.label(distance > 1, _NEIGHBOURS)[0].ravel()) < 6).sum() > 8
    ):
        noise = 1
    tolerance = 0.5 + 4 * noise
    box = _box(_main_object(_without_specks(distance > tolerance, noise)), margin=8)
    colors, background, distance = colors[:, *box], background[:, *box], distance[box]
    threshold = tolerance + (ndimage.maximum_filter(distance, 11) / 7 if noise else 0)

    if (shadow := _ground_shadow(colors, background, distance > tolerance, noise)).any():
        weight = ndimage.uniform_filter(shadow.astype(np.float32), 13)
        shaded = ndimage.uniform_filter(colors * shadow, (1, 13, 13)) / weight.clip(1e-3)
        near = weight > 1e-3
        distance = np.where(near, np.minimum(distance, abs(colors - shaded).max(axis=0)), distance) * ~shadow
        background, threshold = np.where(near, shaded, background), threshold + 15 * near

    mask = _main_object(_without_specks(distance > threshold, noise))
    mask |= _enclosed_parts(colors.mean(axis=0), mask, distance, tolerance, noise)
    if _is_pixel_art(colors, mask):
        return colors, mask * np.float32(255)
    return _unmixed(colors, background, distance, mask, width=2 if noise else 1)


def _fit_background(colors: Floats) -> tuple[Floats, float]:
    """A quadratic surface through the border's pixels, and their standard deviation from it."""
    _, height, width = colors.shape
    y, x = np.linspace(-1, 1, height, dtype=np.float32)[:, None], np.linspace(-1, 1, width, dtype=np.float32)
    border = np.ones((height, width), bool)
    border[1:-1, 1:-1] = False
    rows, columns = np.nonzero(border)
    samples, v, u = colors[:, rows, columns].T, y[rows, 0], x[columns]
    terms = np.stack([np.ones_like(u), u, v, u * v, u * u + v * v, u * u - v * v], axis=1)
    median = np.median(samples, axis=0)
    errors = abs(samples - median).max(axis=1)
    if (errors == 0).mean() > _MIN_PLAIN_BORDER:
        return np.broadcast_to(median[:, None, None], colors.shape), 0
    for _ in range(5):
        plain = errors <= 1 + 2.5 * np.median(errors)
        weights = np.linalg.lstsq(terms[plain], samples[plain], rcond=1e-3)[0]
        errors = abs(samples - terms @ weights).max(axis=1)
    noise = float(np.median(errors))
    if noise > _MAX_NOISE or (errors <= 2 + 3 * noise).mean() < _MIN_PLAIN_BORDER:
        raise InputError(
            "the picture has no plain background: put the object on one colour, with a margin all round, "
            "or make the rest transparent"
        )
    one, by_x, by_y, by_xy, by_sum, by_difference = weights[:, :, None, None]
    along_x = one + by_x * x + (by_sum + by_difference) * x * x
    along_y = by_y * y + (by_sum - by_difference) * y * y
    return along_x + along_y + by_xy * x * y, max(noise, 1)


def _ground_shadow(colors: Floats, background: Floats, mask: Mask, noise: float) -> Mask:
    """Regions low in the picture that are a darker shade of the background, and fade into it with no edge."""
    light = ndimage.uniform_filter(colors.mean(axis=0), 3)
    shade = light / background.mean(axis=0).clip(1)
    is_smooth = ~_grown(abs(light - ndimage.uniform_filter(light, 3)) > 0.6 + 0.6 * noise, 1)
    has_hue = abs(colors - shade * background).max(axis=0) < 2 + 4 * noise + 40 * (1 - shade)
    candidates = mask & is_smooth & has_hue & (shade > 0.3) & (shade < 1)
    # Shrunk, so that a gap in a grey object's edge does not join it to its shadow.
    labels, count = ndimage.label(~_grown(~candidates, 2))
    rim = (labels > 0) & _grown(labels == 0, 1)
    fading = rim & _grown(~mask & is_smooth, 3)
    high = labels[: len(labels) // 3]
    rims, fades, highs = (
        np.bincount(at.ravel(), minlength=count + 1) for at in (labels[rim], labels[fading], high)
    )
    return candidates & _grown(((fades > 0.15 * rims) & (rims > 30) & (highs == 0))[labels], 6)


def _enclosed_parts(light: Floats, mask: Mask, distance: Floats, tolerance: float, noise: float) -> Mask:
    """Holes that belong to the object: inside a drawing's thin dark outline, edgeless, or due to noise."""
    labels, count = ndimage.label(np.pad(~mask, 1, constant_values=True))
    if count == 1:
        return np.zeros_like(mask)
    labels = labels[1:-1, 1:-1]
    pen = max(5, round(0.035 * max(mask.shape)))
    is_line = (ndimage.grey_closing(light, pen) - light > 25) & (light < _DARK)
    rim, is_edge = _grown(mask, 1) & ~mask, _grown(distance > 2 * tolerance + 6, 2)
    areas, rims, outlined, edged, tinted = (
        np.bincount(labels[at], minlength=count + 1)
        for at in (~mask, rim, rim & _grown(is_line, 3), rim & is_edge, distance > tolerance)
    )
    is_drawing = outlined[1] > 0.6 * rims[1]
    is_small = areas < 0.01 * mask.sum()
    is_part = (is_drawing & (outlined > 0.3 * rims)) | (is_small & (edged < 0.7 * rims))
    if noise:
        is_part |= (areas < 0.002 * mask.sum()) | (tinted > 0.8 * areas)
    is_part[:2] = False
    return is_part[labels]


def _main_object(mask: Mask) -> Mask:
    """The large pieces, with the small ones near them. That leaves out a caption or a signature."""
    pieces, count = ndimage.label(mask, _NEIGHBOURS)
    areas = np.bincount(pieces[mask], minlength=1)
    if areas.max() < 4:
        raise InputError("the picture is blank: nothing stands out from its background")
    if count == 1:
        return mask
    large = (areas >= 0.15 * areas.max())[pieces]
    reach = math.ceil(0.025 * max(mask[_box(large)].shape))
    groups, count = ndimage.label(_grown(mask, reach))
    return mask & (np.bincount(groups[large], minlength=count + 1) > 0)[groups]


def _without_specks(mask: Mask, noise: float) -> Mask:
    if not noise:
        return mask
    pieces, _ = ndimage.label(mask)
    return mask & (np.bincount(pieces.ravel()) > 24)[pieces]


def _unmixed(
    colors: Floats, background: Floats, distance: Floats, mask: Mask, width: int
) -> tuple[Floats, Floats]:
    """Reads each edge pixel as a blend of the background and the neighbour that differs most from it."""
    rows, columns = np.nonzero(mask & _grown(~mask, width))
    down, right = np.mgrid[-width : width + 1, -width : width + 1].reshape(2, -1, 1)
    ys, xs = (rows + down).clip(0, mask.shape[0] - 1), (columns + right).clip(0, mask.shape[1] - 1)
    best = (distance * mask)[ys, xs].argmax(axis=0), np.arange(len(rows))
    pure, own, behind = colors[:, ys[best], xs[best]], colors[:, rows, columns], background[:, rows, columns]
    full, seen = pure - behind, own - behind
    cover = ((seen * full).sum(axis=0) / (full * full).sum(axis=0).clip(1)).clip(0, 1)
    is_blend = (cover < 0.9) & (abs(seen - cover * full).max(axis=0) < 4 + 0.2 * abs(full).max(axis=0))
    colors, alpha = colors.copy(), mask * np.float32(255)
    colors[:, rows, columns] = np.where(is_blend, pure, own)
    alpha[rows, columns] = np.where(is_blend, 255 * cover, 255)
    return colors, alpha


def _framed(rgba: Pixels) -> Pixels:
    alpha = rgba[..., 3]
    rows, columns = _box(alpha >= alpha.max() / 2)
    side = max(rows.stop - rows.start, columns.stop - columns.start) / FILL
    left, top = (columns.start + columns.stop - side) / 2, (rows.start + rows.stop - side) / 2
    x, y, whole = math.floor(left), math.floor(top), math.ceil(side) + 1
    square = Image.fromarray(rgba).crop((x, y, x + whole, y + whole))
    is_sharp = np.isin(alpha, (0, 255)).all() and _is_pixel_art(np.moveaxis(rgba, 2, 0), alpha > 0)
    resampling = Image.Resampling.NEAREST if is_sharp else Image.Resampling.BILINEAR
    box = (left - x, top - y, left - x + side, top - y + side)
    framed = np.asarray(square.resize((SIDE, SIDE), resampling, box))
    return framed * (framed[..., 3:] > 0)


def _is_pixel_art(colors: Floats | Pixels, mask: Mask) -> bool:
    is_small = max(mask[_box(mask)].shape) <= _PIXEL_ART_SIDE
    return is_small and np.unique(colors[:, mask], axis=1).shape[1] <= 32


def _grown(mask: Mask, radius: int) -> Mask:
    """Dilation by a square. SciPy's takes ten times as long."""
    grown = mask.copy()
    for lines in [grown, grown.T] * radius:
        lines[1:] |= lines[:-1]
        lines[:-1] |= lines[1:]
    return grown


def _box(mask: Mask, margin: int = 0) -> tuple[slice, slice]:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return (
        slice(max(rows[0] - margin, 0), rows[-1] + 1 + margin),
        slice(max(columns[0] - margin, 0), columns[-1] + 1 + margin),
    )
