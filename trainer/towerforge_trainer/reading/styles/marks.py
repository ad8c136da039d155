"""What stands for an object in a drawing. Each drawing picks its own marks, and keeps to them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PIL import ImageColor

from towerforge.levels import Level, Placement
from towerforge.levels.kit import KIT
from towerforge_trainer.reading.pose import UNIT_SQUARE, Floats
from towerforge_trainer.reading.styles import colors
from towerforge_trainer.reading.styles.colors import Color, shaded
from towerforge_trainer.reading.styles.layouts import TOWERS, Layout
from towerforge_trainer.reading.styles.sheet import Sheet, polygon

Mark = Callable[[Floats], Color | None]
"""Draws around a point. A tower's returns its main colour."""


def mark_objects(sheet: Sheet, layout: Layout, marks: dict[str, Mark], astray: float) -> Level:
    """The level as it can be read: no drawing says what kind a tower is, so all are of the first."""
    rng, objects = sheet.rng, []
    astray = astray if layout.on_grid else rng.uniform(0.2, 0.4)
    for placed in layout.level.objects:
        at = np.array([side + 0.5 + rng.uniform(-astray, astray) for side in placed.cell])
        if color := marks[placed.kind](at):
            objects.append(Placement(TOWERS[0], *placed.cell, {"color": _nearest_name(color)}))
        else:
            objects.append(placed)
    return replace(layout.level, objects=tuple(objects))


def pen_marks(sheet: Sheet, ink: Color, width: float) -> dict[str, Mark]:
    rng, width = sheet.rng, min(width, 0.13)
    inks = [rng.choice((ink, colors.warm(rng), colors.warm(rng))) for _ in range(rng.choice((1, 1, 3)))]
    radius, leaves = rng.uniform(0.14, 0.44), colors.green(rng)
    manner = rng.choices(("solid", "scribbled", "ringed", "hollow"), (12, 5, 2, 1))[0]
    solid_trees, trunks, tree_size = rng.random() < 0.5, rng.random() < 0.4, rng.uniform(0.28, 0.5)

    def dot(at: Floats) -> Color:
        color, own = rng.choice(inks), radius * rng.uniform(0.8, 1.2)
        edge = polygon(at, own, 9, rng.random(), rng.uniform(0.8, 1.2))
        if manner == "scribbled":
            turns = np.linspace(0, 1, 30)[:, None]
            sheet.line(
                at + own * turns * np.cos(turns * rng.uniform(12, 26) + (0, 1.6)), color, max(width, 0.06)
            )
        else:
            sheet.shape(edge, color if manner == "solid" else None, color, max(width, 0.05))
        if manner == "ringed":
            sheet.shape(polygon(at, own / 2), color)
        return color

    def tree(at: Floats) -> None:
        sheet.shape(
            polygon(at, tree_size, 3, rng.uniform(-0.1, 0.1), 1.1),
            leaves if solid_trees else None,
            leaves,
            width,
        )
        if trunks:
            sheet.line(at + np.array([(0, 0.2), (0, 0.45)]), leaves, width)

    lettering = rng.choice((ink, ink, colors.warm(rng)))
    return dict.fromkeys(TOWERS, dot) | {
        "tree": tree,
        "spawn": _letter(sheet, "S", lettering, width, None),
        "base": _letter(sheet, "B", lettering, width, None),
    }


def painted_marks(sheet: Sheet) -> dict[str, Mark]:
    rng = sheet.rng
    shadow = rng.random() < 0.4
    towers = [_tower(sheet, shadow) for _ in range(rng.choice((1, 1, 2, 3)))]
    stone, gem = colors.grey(rng, (0.4, 0.75)), colors.tone(rng, (165, 200), (0.3, 0.8), (0.85, 1))
    stone_size, lettered = rng.uniform(0.18, 0.34), rng.random() < 0.6

    def rock(at: Floats) -> None:
        edge = polygon(at, stone_size, rng.randint(5, 7), rng.random(), 0.7)
        sheet.shape(
            edge + [(rng.uniform(-0.05, 0.05), 0.05) for _ in edge], stone, shaded(stone, -0.25), 0.04
        )
        sheet.shape(polygon(at - 0.05, stone_size / 2.5, 5), shaded(stone, 0.2))

    def end(letter: str) -> Mark:
        if not lettered:
            building = _tower(sheet, shadow)
            return lambda at: building(at) and None
        badge = colors.tone(rng) if rng.random() < 0.6 else None
        ink = rng.choice(((255, 255, 255), (20, 20, 20), colors.warm(rng)))
        return _letter(sheet, letter, ink, 0.1, badge)

    return {kind: rng.choice(towers) for kind in TOWERS} | {
        "tree": _tree(sheet, shadow),
        "rock": rock,
        "crystal": lambda at: sheet.shape(polygon(at, 0.22, 4, 0, 1.7), gem, shaded(gem, -0.4), 0.04),
        "spawn": end("S"),
        "base": end("B"),
    }


def _tower(sheet: Sheet, shadow: bool) -> Mark:
    rng = sheet.rng
    stone = rng.choice((colors.grey(rng, (0.2, 0.95)), colors.tone(rng, (20, 45), (0.2, 0.6), (0.4, 0.9))))
    accents = [
        colors.warm(rng) if rng.random() < 0.85 else colors.tone(rng) for _ in range(rng.choice((1, 3)))
    ]
    form = rng.choice(("mark", "mark", "mark", "turret", "turret", "house", "keep"))
    corners, turn = rng.choice(((12, 0), (12, 0), (12, 0), (4, 0.5), (4, 0.5), (4, 0), (6, 0), (8, 0.5)))
    radius = rng.uniform(0.25, 0.48) * (1.2 if turn and corners == 4 else 1)
    outline = rng.choice((None, (20, 20, 20), (20, 20, 20), (250, 250, 250), shaded(stone, -0.5)))
    plain, inner, barrel = rng.random() < 0.2, rng.uniform(0.25, 0.7), rng.random() < 0.5
    wide, dotted, flag = rng.uniform(0.2, 0.38), rng.random() < 0.3, rng.random() < 0.5

    def draw(at: Floats) -> Color:
        accent = rng.choice(accents)

        def box(
            left: float, top: float, right: float, bottom: float, fill: Color, edge: Color | None = None
        ) -> None:
            sheet.shape(at + (left, top) + UNIT_SQUARE * (right - left, bottom - top), fill, edge, 0.04)

        if shadow:
            _shadow(sheet, at, radius)
        if form in ("mark", "turret"):
            body = stone if plain or form == "turret" else accent
            sheet.shape(polygon(at, radius, corners, turn), body, outline)
            if form == "turret" or dotted:
                middle = accent if form == "turret" and not plain else outline or shaded(body, -0.5)
                sheet.shape(polygon(at, radius * inner), middle)
            if form == "turret" and barrel:
                sheet.line([at, polygon(at, 0.45, 1, rng.random())[0]], (35, 35, 40), 0.12)
            return accent
        box(-wide, -0.1 if form == "house" else -0.28, wide, 0.42, stone, outline)
        box(wide / 2, -0.1, wide, 0.42, shaded(stone, -0.15))
        box(-0.07, 0.18, 0.07, 0.42, shaded(stone, -0.7))
        if form == "house":
            sheet.shape(
                at + np.array([(-wide - 0.1, -0.05), (0, -0.48), (wide + 0.1, -0.05)]), accent, outline, 0.04
            )
            return accent
        for left in (-wide, -wide / 4, wide / 2):
            box(left, -0.42, left + wide / 2, -0.26, shaded(stone, 0.15), outline)
        if flag:
            box(-0.12, -0.15, 0.12, 0.05, accent)
        return accent

    return draw


def _tree(sheet: Sheet, shadow: bool) -> Mark:
    rng = sheet.rng
    leaves, form, radius = (
        colors.green(rng),
        rng.choice(("fir", "fir", "ball", "cloud")),
        rng.uniform(0.28, 0.48),
    )
    trunk, lit, outline = rng.random() < 0.5, rng.random() < 0.6, rng.choice((None, shaded(leaves, -0.6)))

    def draw(at: Floats) -> None:
        if shadow:
            _shadow(sheet, at, radius)
        if trunk:
            sheet.line([at, at + np.array([0, 0.42])], (105, 70, 40), 0.15)
        at = at - (0, 0.08 * trunk)
        for middle in polygon(at, radius / 2, 5, rng.random()) if form == "cloud" else [at]:
            edge = polygon(
                middle, radius * {"fir": 1.1, "ball": 0.9, "cloud": 0.55}[form], 3 if form == "fir" else 10
            )
            sheet.shape(edge, leaves, outline, 0.04)
        if lit:
            sheet.shape(
                polygon(at - (0.05, 0.12), radius / 2, 3 if form == "fir" else 8), shaded(leaves, 0.18)
            )

    return draw


def _letter(sheet: Sheet, letter: str, ink: Color, width: float, badge: Color | None) -> Mark:
    rng = sheet.rng
    height, typed = rng.uniform(0.6, 0.9 if badge else 1.3), rng.random() < (0.8 if badge else 0.4)
    bold, corners = rng.random() < 0.5, rng.choice((4, 12))
    strokes = {
        "S": [(3, -4), (0, -5), (-3, -3), (-2, -1), (2, 1), (3, 3), (0, 5), (-3, 4)],
        "B": [(-3, 5), (-3, -5), (1, -5), (3, -3), (1, -1), (-3, 0), (2, 0), (3, 3), (1, 5), (-3, 5)],
    }

    def draw(at: Floats) -> None:
        if badge:
            sheet.shape(polygon(at, 0.55 if corners == 4 else 0.45, corners, 0.5), badge)
        if typed:
            sheet.text(at, letter, ink, 1.2 * height, bold)
        else:
            sheet.line(at + np.array(strokes[letter]) * height / 11, ink, max(width, 0.05))

    return draw


def _shadow(sheet: Sheet, at: Floats, radius: float) -> None:
    sheet.draw.circle(sheet.pixels(at + 0.1).tolist(), radius * sheet.scale, (0, 0, 0, 70))


def _nearest_name(color: Color) -> str:
    named = KIT.colors["color"]
    return min(named, key=lambda name: colors.apart(color, ImageColor.getrgb(named[name])[:3]))
