"""Pen, pencil and marker on paper or a whiteboard."""

import random

import numpy as np
from PIL import Image, ImageChops

from towerforge.levels.generator import HILL, WATER
from towerforge_trainer.reading.example import Example, Kind
from towerforge_trainer.reading.pose import UNIT_SQUARE, Size
from towerforge_trainer.reading.styles import colors, wear
from towerforge_trainer.reading.styles.clutter import scribble, words
from towerforge_trainer.reading.styles.colors import Color
from towerforge_trainer.reading.styles.layouts import TOWERS, Layout, layout
from towerforge_trainer.reading.styles.marks import mark_objects, pen_marks
from towerforge_trainer.reading.styles.sheet import Sheet, rim
from towerforge_trainer.reading.styles.textures import hatching, noise


def sketch(rng: random.Random, size: Size) -> Example:
    framed = rng.random() < 0.7
    paper = colors.tone(
        rng, rng.choice(((25, 60), (25, 60), (0, 360))), (0, rng.choice((0.06, 0.06, 0.3))), (0.8, 1)
    )
    sheet = Sheet(rng, size, rng.uniform(0.04, 0.22) * framed, paper)
    _rule(sheet)
    blank = sheet.image.copy()

    ink = rng.choice((colors.grey(rng, (0.03, 0.45)), colors.grey(rng, (0.03, 0.3)), colors.warm(rng)))
    width = float(np.exp(rng.uniform(np.log(0.035), np.log(0.3))))
    kinds = {*TOWERS, *["tree"] * (rng.random() < 0.5), *["spawn", "base"] * (rng.random() < 0.55)}
    drawn = layout(rng, size, kinds, hills=rng.random() < 0.1, curved=0.35, round_=0.75)
    sheet.wobble = rng.uniform(0.01, 0.1)
    if framed:
        _frame(sheet, rng.choice((ink, colors.grey(rng, (0, 0.5)))), min(width, rng.uniform(0.04, 0.2)))
    if rng.random() < 0.15:
        _rim(sheet, framed)
    _water(sheet, drawn, width)
    for x, z in drawn.level.cells_of(HILL):
        sheet.line(np.add([(0.15, 0.75), (0.5, 0.25), (0.85, 0.75)], (x, z)), ink, min(width, 0.08))

    road = rng.choice((ink, ink, ink, colors.warm(rng), colors.tone(rng, (15, 40), (0.5, 0.9), (0.3, 0.7))))
    road = colors.green(rng) if rng.random() < 0.04 else road
    sheet.wobble, passes = rng.uniform(0.02, 0.2 if drawn.on_grid else 0.06), rng.choice((1, 1, 1, 2, 3))
    wide = rng.uniform(0.3, 0.7) if rng.random() < 0.12 else width * rng.uniform(1, 1.6)
    for line in drawn.roads * passes:
        sheet.line(line, road, wide)
    sheet.wobble = rng.uniform(0, 0.04)
    level = mark_objects(sheet, drawn, pen_marks(sheet, ink, width), rng.uniform(0, 0.25))
    for _ in range(rng.choice((0, 0, 2, 5, 10))):
        scribble(
            sheet, rng.choice((ink, colors.grey(rng, (0.2, 0.7)))), min(width, 0.07), rng.uniform(0.2, 0.9)
        )
    if rng.random() < 0.3:
        words(sheet, ink)

    grain = noise(rng, blank.size, rng.choice((1, 2, 12)), rng.choice((255, 200, 120, 60)))
    picture = Image.composite(sheet.image, blank, grain)
    return wear.worn(rng, Example(picture, Kind.SKETCH, level, sheet.pose), photographed=0.65)


def _rule(sheet: Sheet) -> None:
    """Printed lines or dots. They need not have anything to do with the board."""
    rng = sheet.rng
    ruling = rng.choices(("plain", "lined", "squared", "dotted"), (10, 3, 5, 1))[0]
    fits = ruling != "lined" and rng.random() < 0.6
    gap, shift = (rng.choice((1, 1, 1, 0.5)), 0) if fits else (rng.uniform(0.4, 1.6), rng.random())
    color = rng.choice((colors.blue(rng), colors.grey(rng, (0.2, 0.6)), colors.tone(rng, value=(0.4, 0.8))))
    (left, top), (right, bottom), opacity = *sheet.extent, rng.uniform(0.12, 0.5)
    xs, zs = (np.arange(low // gap * gap + shift, high, gap) for low, high in sheet.extent.T)
    for z in zs if ruling in ("lined", "squared") else ():
        sheet.line([(left, z), (right, z)], color, 0.05, opacity)
    for x in xs if ruling == "squared" else ():
        sheet.line([(x, top), (x, bottom)], color, 0.05, opacity)
    if ruling == "lined" and rng.random() < 0.5:
        x = left + rng.uniform(0.5, 3)
        sheet.line([(x, top), (x, bottom)], (220, 70, 80), 0.05, 1.4 * opacity)
    if ruling == "dotted":
        dots = sheet.pixels([(x, z) for x in xs for z in zs])
        sheet.draw.point(dots.ravel().tolist(), color)


def _frame(sheet: Sheet, ink: Color, width: float) -> None:
    corners, past = UNIT_SQUARE * sheet.size, sheet.rng.choice((0, 0, 0.3, 0.6))
    for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        onward = np.sign(end - start) * past
        sheet.line(
            [start - onward * sheet.rng.uniform(-0.3, 1), end + onward * sheet.rng.random()], ink, width
        )


def _rim(sheet: Sheet, framed: bool) -> None:
    """A whiteboard's, or the shadow along a page."""
    first, last = sheet.extent
    width = sheet.rng.uniform(0.1, 0.6 if framed else 0.2)
    sheet.shape(first + UNIT_SQUARE * (last - first), None, colors.grey(sheet.rng, (0.3, 0.8)), width)


def _water(sheet: Sheet, drawn: Layout, width: float) -> None:
    rng = sheet.rng
    if WATER not in drawn.areas:
        return
    mask, ink = sheet.spread(drawn.areas[WATER]), colors.blue(rng)
    manner = rng.choice(("filled", "hatched", "hatched", "waves", "ripples"))
    if manner == "filled" or rng.random() < 0.15:
        blotches = noise(rng, mask.size, rng.uniform(2, 20), rng.randint(90, 255))
        sheet.fill(
            ImageChops.multiply(mask, blotches), ink, rng.uniform(0.3, 1 if manner == "filled" else 0.4)
        )
    if manner in ("hatched", "waves"):
        sheet.fill(
            ImageChops.multiply(mask, hatching(rng, sheet, manner == "waves")), ink, rng.uniform(0.5, 1)
        )
    if manner == "ripples":
        steps, share = np.linspace(0.15, 0.85, 9), rng.choice((1, 1, 0.5))
        wave = np.column_stack([steps, 0.5 + 0.09 * np.sin(steps * rng.uniform(9, 18))])
        for cell in sorted(drawn.level.cells_of(WATER)):
            if rng.random() < share:
                sheet.line(wave + cell + (0, rng.uniform(-0.15, 0.15)), ink, min(width, 0.1))
    if rng.random() < (0.9 if manner in ("waves", "ripples") else 0.55):
        sheet.fill(rim(mask, max(1, min(width, 0.18) * sheet.scale)), ink, rng.uniform(0.5, 1))
