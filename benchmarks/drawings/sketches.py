"""Levels drawn by hand."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy import ndimage

from benchmarks.drawings.canvas import Canvas, box, letter, ngon, pick, sheet, shores
from benchmarks.drawings.capture import photographed, scanned
from benchmarks.drawings.layouts import FINE, Array, Layout, make_layout


@dataclass(frozen=True)
class _Tools:
    papers: str
    inks: str
    """The first draws the frame."""
    blues: str
    green: str
    waters: str
    nib: float
    """In thousandths of the board's longer side."""
    alpha: float
    photos: float


STYLES = {
    "ballpoint": _Tools(
        "#fbfaf5 #f6f2e2",
        "#26242b #26242b #bb2a38",
        "#2840a8 #3558bd",
        "#2b8450",
        "hatch waves",
        3.6,
        0.85,
        0.5,
    ),
    "pencil": _Tools(
        "#f8f6f0 #efe9da",
        "#555558 #555558 #86522f #cc4636",
        "#4a88cc #3c6ab8",
        "#4c9a48",
        "shade hatch waves",
        5.5,
        0.8,
        0.4,
    ),
    "felt tip": _Tools(
        "#ffffff #faf5e8",
        "#1f1d1e #74421f #dc2c2c #ee8420 #8c2c88 #e0489a",
        "#1e78d8 #38aae2",
        "#22a044",
        "fill shade",
        11,
        0.88,
        0.3,
    ),
    "whiteboard": _Tools(
        "#f3f6f7 #eceeea", "#25282c #25282c #cc3038 #e07428", "#2454b8", "#1c8a62", "waves hatch", 8, 0.8, 1
    ),
}


@dataclass(frozen=True)
class _Hand:
    canvas: Canvas
    rng: Generator
    nib: float
    alpha: float

    def stroke(
        self, points: Array, color: str, wobble: float = 0.04, weight: float = 1, ease: float = 0.6
    ) -> None:
        """A shaky line, whose corners are rounded by `ease` and whose pressure varies."""
        gone = np.r_[0, np.hypot(*np.diff(points, axis=0).T).cumsum()]
        steps = np.linspace(0, gone[-1], int(gone[-1] / 0.07) + 3)
        line = np.stack([np.interp(steps, gone, axis) for axis in points.T], 1)
        line = ndimage.gaussian_filter1d(line, ease, axis=0, mode="nearest")
        line += ndimage.gaussian_filter1d(
            self.rng.normal(0, 5 * wobble, line.shape), 8, axis=0, mode="constant"
        )
        for start in range(0, len(line) - 1, 70):
            press = self.rng.uniform(0.85, 1.12)
            self.canvas.line(line[start : start + 71], color, self.nib * weight * press, self.alpha * press)


def draw(style: str, rng: Generator) -> tuple[bytes, Layout]:
    tools = STYLES[style]
    extras = {kind for kinds in (["tree"], ["spawn", "base"]) if rng.random() < 0.6 for kind in kinds}
    layout = make_layout(rng, rng.random() < 0.5, extras, loose=0.14)
    size, paper, framed = layout.level.size, pick(rng, tools.papers), rng.random() < 0.65
    canvas = sheet(rng, size, paper, framed, most=860)
    hand = _Hand(canvas, rng, min(0.2, tools.nib * max(size) / 1000 * rng.uniform(0.8, 1.3)), tools.alpha)
    black = tools.inks.split()[0]
    if style == "ballpoint":
        _rule(canvas, rng, pick(rng, "plain lined squared"))
    for _ in range(rng.integers(4)):
        stray = rng.uniform(0, size) + rng.normal(0, 0.35, (3, 2)).cumsum(0)
        canvas.line(stray, black, hand.nib * (4 if style == "whiteboard" else 0.6), rng.uniform(0.04, 0.16))
    if framed:
        corners = box(0, 0, *size)[:4] + rng.normal(0, 0.06, (4, 2))
        for a, b in zip(corners, np.roll(corners, 1, 0), strict=True):
            hand.stroke(a + np.outer([-rng.uniform(0, 0.015), rng.uniform(0.995, 1.02)], b - a), black)
    _water(hand, layout, pick(rng, tools.blues), pick(rng, tools.waters))
    ink, weight, passes = (
        pick(rng, tools.inks),
        rng.uniform(1, 1.6),
        1 + (tools.nib < 6 and rng.random() < 0.5),
    )
    for road in layout.roads * passes:
        hand.stroke(_short_of_letters(road, layout), ink, 0.05, weight, ease=rng.uniform(1, 3.5))
    dots, radius, filled = pick(rng, tools.inks), rng.uniform(0.17, 0.3), rng.random() < 0.5
    for kind, at in layout.marks:
        if kind == "cannon":
            reach, turns = radius * rng.uniform(0.85, 1.15, 2), np.linspace(0, 1, 60)
            canvas.fill([ngon(at, reach * 0.9, 9, rng.random())], dots, alpha=0.9 if tools.nib > 6 else 0.55)
            spiral = np.c_[np.cos(25 * turns), np.sin(25 * turns)] * np.minimum(1, 1.3 * turns)[:, None]
            hand.stroke(at + spiral * (reach - hand.nib / 3), dots, 0.015)
        elif kind == "tree":
            triangle = ngon(at, 0.38, 3, rng.normal(0, 0.12)) + rng.normal(0, 0.025, (4, 2)) + (0, 0.05)
            canvas.fill([triangle], tools.green, alpha=0.65 * filled)
            hand.stroke(triangle, tools.green, 0.015, 0.8)
        else:
            shape = letter(kind) @ (np.eye(2) + rng.normal(0, 0.07, (2, 2)))
            hand.stroke(at + shape * rng.uniform(0.65, 0.85), black, 0.015, min(1, 0.11 / hand.nib))
    image = canvas.image()
    if style == "pencil":
        tooth = Image.fromarray(rng.integers(0, 120, image.size[::-1], np.uint8))
        image.paste(paper, mask=tooth)
    if rng.random() >= tools.photos:
        return scanned(image, rng, paper), layout
    behind = pick(rng, "#7a5a3c #4a4a4e #c4b59a") if framed and style != "whiteboard" else paper
    return photographed(image, rng, behind, 0.04 if framed else 0.008), layout


def _short_of_letters(road: Array, layout: Layout) -> Array:
    """People stop a line at a letter, and do not write over it."""
    if len(road) < 200:
        road = ndimage.zoom(road, (10, 1), order=1)
    clear = np.ones(len(road), bool)
    for kind, at in layout.marks:
        if kind in ("spawn", "base") and min(np.hypot(*(road[[0, -1]] - at).T)) < 0.8:
            clear &= np.hypot(*(road - at).T) > 0.5
    return road[clear] if clear.sum() > 1 else road


def _rule(canvas: Canvas, rng: Generator, ruling: str) -> None:
    gap = 1 if ruling == "squared" else rng.uniform(22, 34) / canvas.cell
    for at in np.arange(-8, 40) * gap if ruling != "plain" else ():
        canvas.line([(-9, at), (40, at)], "#9db4cc", 1 / canvas.cell, 0.5)
        if ruling == "squared":
            canvas.line([(at, -9), (at, 40)], "#9db4cc", 1 / canvas.cell, 0.5)


def _water(hand: _Hand, layout: Layout, blue: str, manner: str) -> None:
    rng, rings = hand.rng, shores(layout)
    for ring in rings:
        hand.stroke(ring, blue, ease=1.5)
    if manner in ("fill", "shade"):
        hand.canvas.fill(rings, blue, alpha=0.7 if manner == "fill" else 0.22)
    if manner == "waves":
        inside, t = (
            np.argwhere(ndimage.binary_erosion(layout.water > 0.5, iterations=3)),
            np.linspace(-1, 1, 16),
        )
        spots = (rng.permutation(inside)[:, ::-1] + 0.5) / FINE
        while len(spots):
            hand.canvas.line(
                spots[0] + np.c_[0.28 * t, 0.06 * np.sin(6 * t)], blue, hand.nib * 0.8, hand.alpha
            )
            spots = spots[(abs(spots - spots[0]) > (0.95, 0.6)).any(1)]
        return
    gap = max(rng.uniform(0.22, 0.4), 2.5 * hand.nib) if manner == "hatch" else max(0.09, hand.nib)
    hand.canvas.clip([ring + rng.normal(0, 0.04, 2) for ring in rings])
    lean, shore = rng.choice([-1, 1]) * rng.uniform(0.5, 1.1), np.vstack(rings)
    starts = shore[:, 0] - lean * shore[:, 1]
    for x in np.arange(starts.min(), starts.max(), gap * 1.3):
        if len(met := shore[abs(starts - x) < 0.2, 1]):
            z = np.array([met.min() - 0.2, met.max() + 0.2])
            ends = np.c_[x + lean * z, z] + rng.normal(0, gap / 6, (2, 2))
            hand.canvas.line(ends, blue, hand.nib * 0.85, hand.alpha * rng.uniform(0.5, 1))
    hand.canvas.clip([])
