"""Levels laid out from textured tiles and sprites."""

import numpy as np
from matplotlib.colors import to_rgb
from numpy.random import Generator
from PIL import Image, ImageOps
from scipy import ndimage

from benchmarks.drawings.canvas import Canvas, box, letter, ngon, pick
from benchmarks.drawings.capture import saved
from benchmarks.drawings.layouts import Array, Layout, make_layout
from towerforge.levels import Level

STYLES = {
    "pixel art": ("#58a840 #7cb850 #488850", "#c89c5c #a87848", "#3878d8 #48a0e0"),
    "tile editor": ("#6c9c48 #88a858 #d8c890", "#8c8c90 #94704c", "#3c74b0 #4890c4"),
    "casual game": ("#38c070 #90cc48 #e4ecf0", "#bc8848 #d8b478 #949ca0", "#50b4ec #3c94e0"),
    "strategy game": ("#4c6434 #5c6c3c #3c5838", "#8c7454 #848078", "#2c5480 #38688c"),
}
"""Choices for the ground, the road and water."""


def draw(style: str, rng: Generator) -> tuple[bytes, Layout]:
    odds = {"tree": 0.9, "rock": 0.4, "base": 0.4, "spawn": 0.3}
    layout = make_layout(rng, False, {kind for kind in odds if rng.random() < odds[kind]})
    level = layout.level
    cell = int(rng.integers(max(24, -(-400 // max(level.size))), 920 // max(level.size) + 1))
    tile = 16 if style == "pixel art" else min(cell, 36)
    pixels = _terrain(style, level, tile, rng)
    image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    sprites = {kind: [_sprite(kind, style, tile, rng) for _ in range(3)] for kind in (*odds, "cannon")}
    for placed in level.objects:
        sprite = sprites[placed.kind][rng.integers(3)]
        image.paste(sprite, (placed.x * tile, placed.z * tile), sprite)
    scaling = Image.Resampling.NEAREST if style == "pixel art" else Image.Resampling.BILINEAR
    image = image.resize((level.size[0] * cell, level.size[1] * cell), scaling)
    if rng.random() < (0.7 if style == "tile editor" else 0.2):
        image = ImageOps.expand(image, int(rng.integers(6, 41)), pick(rng, "#3c3c40 #808080 #101014"))
    return saved(image, rng, style != "pixel art" and rng.random() < 0.7), layout


def _terrain(style: str, level: Level, tile: int, rng: Generator) -> Array:
    grid = np.array([list(row) for row in level.terrain])
    rough = {"casual game": 0.015, "strategy game": 0.09}.get(style, 0.05)
    layers = []
    for symbol, choices in zip(".=~", STYLES[style], strict=True):
        color = np.array(to_rgb(pick(rng, choices)), np.float32) * 255
        variants = np.stack([_texture(symbol, tile, rough, rng) for _ in range(3)])
        light = np.hstack(list(np.hstack(list(variants[rng.integers(3, size=grid.shape)]))))
        layers.append((symbol, color, light))
    light, colors = layers[0][2], [layers[0][1]]
    which = np.zeros(light.shape, np.uint8)
    if style == "casual game" and rng.random() < 0.5:
        light *= np.kron(1 - 0.05 * (np.indices(grid.shape).sum(0) % 2), np.ones((tile, tile), np.float32))
    for symbol, color, texture in layers[1:]:
        cover = (grid == symbol).astype(np.float32).repeat(tile, 0).repeat(tile, 1)
        inset = 0.5
        if style != "tile editor":
            cover, inset = ndimage.uniform_filter(cover, tile // 2 | 1), rng.uniform(0.5, 0.78)
            cover += (texture - 1) * (cover > 0.2) * (cover < 0.95)
        inside, rim = cover > inset, 1.25 if symbol == "~" else 0.8
        light = np.where(inside, np.where(cover < inset + 0.13, texture * rim, texture), light)
        which[inside] = len(colors)
        colors.append(color)
    if style == "tile editor":
        light[::tile] *= 0.72
        light[:, ::tile] *= 0.72
    return np.array(colors).take(which, 0) * light[..., None]


def _texture(symbol: str, tile: int, rough: float, rng: Generator) -> Array:
    """Brightness: grain, with tufts, pebbles or ripples."""
    grain = ndimage.gaussian_filter(rng.normal(size=(tile, tile)), tile / 40, mode="wrap")
    light, dot = 1 + rough * grain / grain.std(), max(1, tile // 14)
    height, width, gain = {".": (2, 1, 0.84), "=": (1, 2, 0.82), "~": (1, 4, 1.28)}[symbol]
    for z, x in rng.integers(0, tile - dot, (rng.integers(1, 5), 2)):
        light[z : z + height * dot, x : x + width * dot] *= gain
    return light.astype(np.float32)


def _sprite(kind: str, style: str, tile: int, rng: Generator) -> Image.Image:
    canvas, dark = Canvas((1, 1), tile, "none"), "#28242c"
    stone, team = pick(rng, "#b4b0a8 #8c8c94 #c8b898"), pick(rng, "#c83c34 #e0a028 #8c48a8 #685048")
    canvas.fill([ngon((0.54, 0.72), (0.4, 0.22))], "#000000", alpha=0.25)
    if kind == "tree":
        leaf = pick(rng, "#246c30 #2c8038 #1c5430")
        canvas.fill([box(0.43, 0.6, 0.14, 0.3)], "#644020")
        if rng.random() < 0.5:
            for z, radius in ((0.56, 0.42), (0.35, 0.31)):
                canvas.fill([ngon((0.5, z), radius, 3)], leaf, "#143c1c")
        else:
            canvas.fill([ngon((0.5, 0.43), 0.36, 11) + rng.normal(0, 0.02, (12, 2))], leaf, "#143c1c")
            canvas.fill([ngon((0.42, 0.34), 0.17)], "#a0e070", alpha=0.35)
    elif kind == "rock":
        canvas.fill([ngon((0.5, 0.62), (0.28, 0.2), 6) + rng.normal(0, 0.03, (7, 2))], "#8c8880", "#58544c")
    elif kind in ("spawn", "base"):
        canvas.fill([ngon((0.5, 0.5), 0.44)], "#b02828" if kind == "spawn" else "#f0e8d0", dark)
        canvas.line(0.5 + 0.5 * letter(kind), "#ffffff" if kind == "spawn" else dark, 0.09)
    elif style == "casual game" or (style != "pixel art" and rng.random() < 0.4):
        canvas.fill([ngon((0.5, 0.5), 0.45, int(rng.choice([4, 8])), np.pi / 4)], stone, dark)
        canvas.line([(0.5, 0.5), ngon((0.5, 0.5), 0.4)[rng.integers(20)]], dark, 0.13)
        canvas.fill([ngon((0.5, 0.5), 0.2)], team, dark)
    else:
        canvas.fill([box(0.26, 0.34, 0.48, 0.54)], stone, dark)
        canvas.fill([box(0.43, 0.65, 0.14, 0.23)], dark)
        if rng.random() < 0.6:
            canvas.fill([ngon((0.5, 0.29), (0.4, 0.26), 3)], team, dark)
        else:
            canvas.fill([box(0.2 + 0.23 * i, 0.16, 0.14, 0.2) for i in range(3)], stone, dark)
    return canvas.image("RGBA")
