"""Levels made in a paint or vector program."""

import numpy as np
from numpy.random import Generator

from benchmarks.drawings.canvas import Canvas, box, letter, ngon, pick, sheet, shores
from benchmarks.drawings.capture import clouds, saved, shaded
from benchmarks.drawings.layouts import Array, Layout, make_layout

STYLES = {
    "paint": (
        "#ffffff #b5e61d #22b14c #efe4b0",
        "#b97a57 #7f7f7f #9c5a2c",
        "#00a2e8 #3f48cc #7ac8ea",
        "#ed1c24 #000000 #a349a4 #ff7f27",
        "#12702c",
    ),
    "vector": (
        "#8cc66a #a9d48c #5f9e58",
        "#e2c48c #c49a62 #a4a6aa",
        "#4aa4e0 #6cc0ea",
        "#d8483c #f0b830 #565a66 #f4f0e8",
        "#2c7040",
    ),
    "diagram": (
        "#ffffff #f2f2ee #d5e8d4",
        "#b0b0b0 #808488 #d2b48c",
        "#a8ccf4 #6c9ce0",
        "#e46c64 #303438 #f0a030 #9673a6",
        "#58a850",
    ),
    "parchment": (
        "#e8d8ac #d0d09a #b4c488",
        "#94683c #a88054 #847c70",
        "#74a4c0 #5488b4",
        "#8c3428 #4c4440 #6c4468",
        "#4c783c",
    ),
}
"""Choices for the ground, the road, water and towers, and the colour of trees."""


def draw(style: str, rng: Generator) -> tuple[bytes, Layout]:
    ground, earth, blue, mark, green = (pick(rng, choices) for choices in STYLES[style])
    extras = {
        kind
        for kinds, odds in ((["tree"], 0.7), (["spawn", "base"], 0.35))
        if rng.random() < odds
        for kind in kinds
    }
    curved = rng.random() < (0.2 if style == "diagram" else 0.6)
    layout = make_layout(rng, curved, extras, loose=0.15 * (style in ("paint", "parchment")))
    size, framed = layout.level.size, rng.random() < 0.4
    canvas = sheet(
        rng, size, pick(rng, "#ffffff #f0ece0" if style != "vector" else "#ffffff #2c3038"), framed
    )
    canvas.fill([box(0, 0, *size)], ground)
    outlined, width = style != "paint" and rng.random() < 0.65, rng.uniform(0.45, 0.9)
    blocky = not curved and (style == "diagram" or rng.random() < 0.3)
    if blocky:
        wet = np.argwhere(np.array([list(row) for row in layout.level.terrain]) == "~")
        canvas.fill([box(x, z, 1, 1) for z, x in wet], blue)
    else:
        canvas.fill(shores(layout), blue, "#3c6c9c" * outlined)
    for color, breadth in [("#6c5c48", width + 0.1)] * outlined + [(earth, width)]:
        for road in layout.roads:
            shake = np.sin(road[:, ::-1] * rng.uniform(1, 3)) * 0.06 * (style == "paint" and not blocky)
            canvas.line(road + shake, color, breadth, sharp=blocky)
    if style == "diagram" and rng.random() < 0.7:
        for x in range(size[0]):
            canvas.line([(x, 0), (x, size[1])], "#000000", 1 / canvas.cell, 0.16)
        for z in range(size[1]):
            canvas.line([(0, z), (size[0], z)], "#000000", 1 / canvas.cell, 0.16)
    sides, radius, crown = int(rng.choice([4, 24])), rng.uniform(0.28, 0.42), int(rng.choice([3, 3, 24]))
    varied = rng.random() < 0.35
    for kind, at in layout.marks:
        if kind == "cannon":
            color = pick(rng, STYLES[style][3]) if varied else mark
            _tower(
                canvas,
                style,
                ngon(at, radius * (1.2 if sides == 4 else 1), sides, np.pi / 4),
                color,
                outlined,
            )
        elif kind == "tree":
            if style != "diagram" and crown == 3:
                canvas.line([at, np.add(at, (0, 0.38))], "#6c4828", 0.11)
            canvas.fill([ngon(at, 0.44 if crown == 3 else 0.35, crown)], green, "#24502c" * outlined)
        else:
            canvas.line(at + 0.6 * letter(kind), "#181818", 0.1)
    if framed:
        canvas.line(box(0, 0, *size), "#28241f", rng.uniform(1.5, 5) / canvas.cell, sharp=True)
    image = canvas.image()
    if style == "parchment":
        image = shaded(image, 0.97 + 0.06 * clouds(rng, image.size, 7) + 0.035 * clouds(rng, image.size, 120))
    return saved(image, rng, style == "parchment" or rng.random() < 0.25), layout


def _tower(canvas: Canvas, style: str, shape: Array, color: str, outlined: bool) -> None:
    centre = shape[:-1].mean(0)
    if style == "vector":
        canvas.fill([shape + 0.07], "#000000", alpha=0.25)
    canvas.fill([shape], color, "#2c2828" * outlined)
    if style in ("vector", "parchment"):
        canvas.fill(
            [centre + (shape - centre) * 0.5], "#ffffff" if style == "parchment" else "#000000", alpha=0.3
        )
