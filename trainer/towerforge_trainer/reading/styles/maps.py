"""Maps from above: flat ones from a paint program, and textured ones from a tile editor."""

import random

import numpy as np
from PIL import Image, ImageChops, ImageDraw

from towerforge.levels.generator import HILL, ROAD, WATER
from towerforge_trainer.reading.example import Example, Kind
from towerforge_trainer.reading.pose import UNIT_SQUARE, Size
from towerforge_trainer.reading.styles import colors, wear
from towerforge_trainer.reading.styles.clutter import panels, words
from towerforge_trainer.reading.styles.colors import Color, shaded
from towerforge_trainer.reading.styles.layouts import TOWERS, Layout, layout
from towerforge_trainer.reading.styles.marks import mark_objects, painted_marks
from towerforge_trainer.reading.styles.sheet import Sheet, rim
from towerforge_trainer.reading.styles.textures import hatching, noise, tiled

_CHANCES = {("tree",): 0.7, ("rock",): 0.3, ("crystal",): 0.15, ("spawn", "base"): 0.55}


def painted_map(rng: random.Random, size: Size) -> Example:
    textured = rng.random() < 0.55
    ground, road, water = _palette(rng)
    outside = rng.choice(((255, 255, 255), colors.grey(rng, (0, 1)), colors.tone(rng)))
    sheet = Sheet(rng, size, rng.choice((0, 0, 0, 0.04, 0.08, 0.12, 0.25)), outside)
    if sheet.origin.any() and rng.random() < 0.4:
        panels(sheet)
    kinds = {
        *TOWERS,
        *(kind for group, chance in _CHANCES.items() if rng.random() < chance for kind in group),
    }
    drawn = layout(rng, size, kinds, hills=rng.random() < 0.35, curved=0.1 if textured else 0.4, round_=0.3)

    board, raised = sheet.spread(Image.new("L", (1, 1), 255)), rng.random() < 0.25

    def cover(mask: Image.Image, color: Color, edged: bool) -> None:
        if edged and raised:
            sheet.fill(
                ImageChops.multiply(board, ImageChops.offset(mask, 0, sheet.scale // 5)), shaded(color, -0.35)
            )
        sheet.fill(mask, tiled(rng, sheet, color) if textured else color)
        if edged:
            edge = rng.choice(
                (shaded(color, rng.uniform(-0.6, 0.6)), shaded(color, -0.3), (20, 20, 20), road)
            )
            sheet.fill(rim(mask, rng.uniform(0.05, 0.16) * sheet.scale), edge)

    cover(board, ground, edged=False)
    if rng.random() < 0.4:
        patches = rng.choice((noise(rng, board.size, rng.uniform(8, 80)), sheet.spread(_checker(sheet))))
        sheet.fill(ImageChops.multiply(board, patches), shaded(ground, rng.uniform(-0.2, 0.2)))
    if HILL in drawn.areas:
        hill = colors.mixed(
            shaded(ground, rng.choice((-0.25, 0.25))), (130, 120, 60), rng.choice((0, 0.5)) * rng.random()
        )
        cover(sheet.spread(drawn.areas[HILL]), hill, edged=rng.random() < 0.6)
    if WATER in drawn.areas:
        cover(mask := sheet.spread(drawn.areas[WATER]), water, edged=rng.random() < 0.5)
        if rng.random() < 0.35:
            sheet.fill(ImageChops.multiply(mask, hatching(rng, sheet, waves=True)), shaded(water, 0.5))
    cover(ImageChops.multiply(board, _road(sheet, drawn)), road, edged=rng.random() < 0.45)
    if rng.random() < 0.15:
        for line in drawn.roads:
            for start in range(0, len(line) - 3, 6):
                sheet.line(line[start : start + 4], shaded(road, 0.8), 0.06)
    if rng.random() < 0.35:
        _grid(sheet)
    level = mark_objects(sheet, drawn, painted_marks(sheet), 0 if textured else rng.uniform(0, 0.15))
    if sheet.origin.any() and (rng.random() < 0.4 or colors.apart(ground, outside) < 40):
        sheet.shape(UNIT_SQUARE * size, None, colors.tone(rng, value=(0, 0.5)), rng.uniform(0.06, 0.25))
    if rng.random() < 0.2:
        words(sheet, colors.grey(rng, (0, 1)))
    return wear.worn(rng, Example(sheet.image, Kind.MAP, level, sheet.pose), photographed=0.1)


def _palette(rng: random.Random) -> tuple[Color, Color, Color]:
    """Ground, road and water, which can be told apart."""
    while True:
        grass = colors.tone(rng, (60, 155), (0.15, 1), (0.3, 0.95))
        sand = colors.tone(rng, (25, 55), (0.05, 0.55), (0.7, 1))
        pale, dark = (
            colors.tone(rng, saturation=(0, 0.1), value=(0.85, 1)),
            colors.tone(rng, (0, 360), (0, 0.5), (0.12, 0.4)),
        )
        ground = rng.choices((grass, sand, pale, dark, colors.tone(rng)), (11, 3, 3, 2, 1))[0]
        earth = colors.tone(rng, (12, 52), (0.15, 0.8), (0.35, 0.98))
        road, water = earth if rng.random() < 0.65 else colors.grey(rng, (0.2, 0.95)), colors.blue(rng)
        if min(colors.apart(ground, road), colors.apart(ground, water) - 20, colors.apart(road, water)) > 38:
            return ground, road, water


def _road(sheet: Sheet, drawn: Layout) -> Image.Image:
    """Whole cells, or a band along the middle."""
    if drawn.on_grid and sheet.rng.random() < 0.45:
        cells = np.array(
            [[255 * (symbol == ROAD) for symbol in row] for row in drawn.level.terrain], np.uint8
        )
        return sheet.spread(Image.fromarray(cells.repeat(sheet.scale, 0).repeat(sheet.scale, 1)))
    mask, radius = Image.new("L", sheet.image.size), sheet.rng.uniform(0.13, 0.5) * sheet.scale
    draw = ImageDraw.Draw(mask)
    stamp = draw.rectangle if drawn.on_grid and sheet.rng.random() < 0.4 else draw.ellipse
    for x, y in sheet.pixels(np.concatenate(drawn.roads)).tolist():
        stamp((x - radius, y - radius, x + radius - 1, y + radius - 1), 255)
    return mask


def _checker(sheet: Sheet) -> Image.Image:
    cells = (np.indices(sheet.size[::-1]).sum(axis=0) % 2 * 255).astype(np.uint8)
    return Image.fromarray(cells.repeat(sheet.scale, 0).repeat(sheet.scale, 1))


def _grid(sheet: Sheet) -> None:
    (columns, rows), opacity = sheet.size, sheet.rng.uniform(0.1, 0.7)
    color = sheet.rng.choice(((0, 0, 0), (0, 0, 0), (255, 255, 255)))
    for x in range(columns + 1):
        sheet.line([(x, 0), (x, rows)], color, 0.06, opacity)
    for z in range(rows + 1):
        sheet.line([(0, z), (columns, z)], color, 0.06, opacity)
