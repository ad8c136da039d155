"""Sketches as people make them, on paper, on a whiteboard or in a paint program."""

import math
import random

import numpy as np
from PIL import Image, ImageChops, ImageDraw

from towerforge.pictures import Shape
from towerforge_trainer.maps.polylines import resampled, smoothed, unit
from towerforge_trainer.maps.records import Floats
from towerforge_trainer.maps.scenes import colors, marks
from towerforge_trainer.maps.scenes.art import Art
from towerforge_trainer.maps.scenes.fields import Nearest, generator, nearest, noise
from towerforge_trainer.maps.scenes.layouts import Layout, random_layout
from towerforge_trainer.maps.scenes.materials import material
from towerforge_trainer.maps.scenes.objects import beside_road, mark_tower, sprite_of
from towerforge_trainer.maps.scenes.scene import SHAPE, Color, Scene, mask_of
from towerforge_trainer.maps.scenes.terrain import grid_lines, wandering_line
from towerforge_trainer.reading.pose import UNIT_SQUARE

_OVERSAMPLING = 2


class _Pen:
    """Strokes are collected in a larger mask, which smooths their edges."""

    def __init__(self, rng: random.Random, shape: Shape, width: float, wobble: float) -> None:
        self._rng, self._shape, self._width, self._wobble = rng, shape, width, wobble
        self._sheet = Image.new("L", (shape[0] * _OVERSAMPLING, shape[1] * _OVERSAMPLING))

    def stroke(self, points: Floats, filled: bool = False) -> None:
        line = resampled(points, 2)
        line = (
            line
            + smoothed(generator(self._rng).normal(0, 3 * self._wobble, line.shape), 3)
            * np.minimum(np.arange(len(line)) / 3, np.arange(len(line))[::-1] / 3).clip(0, 1)[:, None]
        )
        flat, draw = (line * _OVERSAMPLING).ravel().tolist(), ImageDraw.Draw(self._sheet)
        draw.line(
            flat, 255, max(1, round(self._width * _OVERSAMPLING)), "curve" if self._width > 2.5 else None
        )
        if filled:
            draw.polygon(flat, 255)

    def shape(self, at: Floats, radius: float | Floats, sides: int, filled: bool = False) -> None:
        angles = np.linspace(0, math.tau, sides + 1) + {3: -math.pi / 2, 4: math.pi / 4}.get(sides, 0)
        self.stroke(at + np.column_stack([np.cos(angles), np.sin(angles)]) * radius, filled)

    def lift(self) -> Image.Image:
        """What was drawn since the last time."""
        mask = self._sheet.reduce(_OVERSAMPLING)
        self._sheet.paste(0, (0, 0, *self._sheet.size))
        return mask


def sketch(rng: random.Random, art: Art) -> Scene:
    framed = rng.random() < 0.4
    margins = np.array([rng.uniform(8, 70), rng.uniform(8, 38)]) * (framed or rng.choice((0, 0, 0.6)))
    style = rng.choices(("line", "outlines", "band"), (4.5, 4.5, 1))[0]
    board = round(SHAPE[0] - 2 * margins[0]), round(SHAPE[1] - 2 * margins[1])
    layout = random_layout(
        rng, board, rng.uniform(12, 40 if style == "outlines" else 24), False, 0.2 if framed else 0.55
    )
    first, last = margins + rng.uniform(0, 8) * (margins.any() or rng.random() < 0.3), SHAPE - margins
    routes = [_within(route + margins, first, last) for route in layout.routes]
    layout = layout._replace(routes=routes, width=layout.width if style != "line" else 3)

    scene, ink = _paper(rng, art, routes)
    wobble, thickness = rng.choice((0, 0.3, 0.6, 1)), math.exp(rng.uniform(math.log(0.6), math.log(3.5)))
    pen, field = (
        _Pen(rng, SHAPE, thickness, wobble),
        nearest(routes, SHAPE, layout.square and rng.random() < 0.6),
    )
    if rng.random() < 0.5:
        _water(rng, scene, layout, field, thickness)
    _road(rng, scene, layout, field, style, thickness, wobble, ink if rng.random() < 0.7 else _crayon(rng))
    if framed:
        pen.stroke(margins + UNIT_SQUARE[[0, 1, 2, 3, 0]] * board)
        scene.paint(ink, pen.lift())
        scene.masks["board"] = Image.new("L", SHAPE)
        scene.masks["board"].paste(
            255, (*margins.round().astype(int), *(margins + board).round().astype(int))
        )
    _symbols(rng, art, scene, pen, layout, field, ink)
    _notes(rng, art, scene, pen, field, layout.width, ink)
    if rng.random() < 0.8:
        marks.name_ends(rng, art, scene, layout.width, rng.choice((ink, ink, _crayon(rng))))
    if rng.random() < 0.55:
        marks.point_the_way(rng, scene, layout.width, rng.choice((ink, ink, _crayon(rng))))
    if rng.random() < 0.3:
        askew = generator(rng).normal(0, rng.uniform(2, 11), (4, 2))
        table = material(rng, art, SHAPE, colors.near(rng, (120, 100, 80), 35))
        scene.place((0.5 + (UNIT_SQUARE - 0.5) * rng.uniform(0.78, 1.02)) * SHAPE + askew, table)
    return scene


def _within(route: Floats, first: Floats, last: Floats) -> Floats:
    (inside,) = np.nonzero(((route >= first) & (route <= last)).all(axis=1))
    return route[inside[0] : inside[-1] + 1] if len(inside) > 1 else route


def _paper(rng: random.Random, art: Art, routes: list[Floats]) -> tuple[Scene, Color]:
    """And an ink that shows on it."""
    dark = rng.random() < 0.06
    tone = (
        colors.near(rng, (35, 45, 42), 10)
        if dark
        else rng.choice(
            ((255, 255, 255), colors.near(rng, (235, 232, 222), 9), colors.near(rng, (200, 198, 195), 9))
        )
    )
    scene = Scene("sketch", Image.new("RGB", SHAPE, tone), routes)
    if rng.random() < 0.15:
        scene.picture = Image.blend(scene.picture, material(rng, art, SHAPE, tone), 0.25)
    if rng.random() < 0.4:
        ruling = (*rng.choice(((90, 130, 200), (110, 110, 110))), rng.randint(35, 150))
        grid_lines(scene, rng.uniform(8, 34), ruling, vertical=(squared := rng.random() < 0.55))
        if not squared:
            scene.draw.line((x := rng.uniform(20, 60), 0, x, SHAPE[1]), (220, 80, 90, 150))
    inks = ((0, 0, 0), (25, 25, 30), (85, 85, 90), (120, 120, 125), (25, 40, 150))
    return scene, (235, 235, 230) if dark else colors.near(rng, rng.choice(inks), 6)


def _crayon(rng: random.Random) -> Color:
    return colors.from_hsv(
        rng.choice((0, 0.03, 0.08, 0.1, 0.33, 0.78, 0.9)), rng.uniform(0.6, 1), rng.uniform(0.45, 0.95)
    )


def _hatching(rng: random.Random) -> Floats:
    angle, period = rng.uniform(0, math.pi), rng.uniform(4, 9)
    y, x = np.ogrid[: SHAPE[1], : SHAPE[0]]
    stripes = x * math.cos(angle) + y * math.sin(angle) + noise(rng, SHAPE, 18) * rng.uniform(0.3, 2.5)
    return rng.uniform(0.9, 2) - abs(stripes % period - period / 2)


def _filling(rng: random.Random, depth: Floats) -> Image.Image:
    """Solid, hatched or rubbed."""
    style = rng.choice(("solid", "solid", "hatched", "rubbed"))
    if style == "solid":
        return mask_of(np.minimum(depth, rng.uniform(0.45, 1.3)))
    return mask_of(
        np.minimum(depth, _hatching(rng) if style == "hatched" else 0.55 + 0.25 * noise(rng, SHAPE, 2))
    )


def _road(
    rng: random.Random,
    scene: Scene,
    layout: Layout,
    field: Nearest,
    style: str,
    thickness: float,
    wobble: float,
    ink: Color,
) -> None:
    if style == "line":
        pen, dash = (
            _Pen(rng, SHAPE, thickness * rng.choice((1, 1, 1.5, 2.2)), wobble),
            rng.randint(8, 18) * (rng.random() < 0.12),
        )
        for number, route in enumerate(layout.routes):
            own = route if not number else route[_apart_from(route, layout.routes[0])]
            for part in np.split(own, np.flatnonzero(np.linalg.norm(np.diff(own, axis=0), axis=1) > 3) + 1):
                for start in range(0, len(part) - 1, dash or len(part) or 1):
                    pen.stroke(part[start : start + (round(0.6 * dash) or len(part))])
        scene.paint(ink, pen.lift())
        scene.label("road", mask_of(2.5 - field.distance))
        return
    half = layout.width / 2
    depth = (
        half
        - field.distance
        + noise(rng, SHAPE, rng.uniform(18, 50)) * half * rng.uniform(0.03, 0.2) * (wobble + 0.2)
    )
    depth = np.minimum(depth, 9 * np.asarray(scene.masks["board"]))
    open_ends = Image.new("L", SHAPE, 255)
    for end in (
        end
        for route in layout.routes
        for end in (route[[0, min(4, len(route) - 1)]], route[[-1, -min(5, len(route))]])
    ):
        outward = unit(end[0] - end[1])
        ImageDraw.Draw(open_ends).line(
            (*end[0], *(end[0] + outward * (half * 1.6 + 3))), 0, round(layout.width * 1.4 + 4)
        )
    road = ImageChops.multiply(mask_of(depth + 0.5), open_ends)
    if style == "band" or rng.random() < 0.25:
        scene.paint(
            ink if style == "band" else rng.choice((_crayon(rng), (190, 160, 110), (150, 150, 150))),
            ImageChops.multiply(_filling(rng, depth), open_ends),
        )
    if style == "outlines":
        outline = mask_of(thickness / 2 + 0.5 - abs(depth))
        scene.paint(ink, outline if rng.random() < 0.15 else ImageChops.multiply(outline, open_ends))
        if rng.random() < 0.12:
            scene.paint(
                rng.choice((ink, _crayon(rng))), mask_of((1.3 - field.distance) * (field.along % 14 < 8))
            )
    scene.label("road", road)
    scene.unlabel("water", road)


def _apart_from(route: Floats, main: Floats) -> Floats:
    return np.linalg.norm(route[:, None] - main[::2], axis=2).min(axis=1) > 1.5


def _water(rng: random.Random, scene: Scene, layout: Layout, field: Nearest, thickness: float) -> None:
    if rng.random() < 0.3:
        depth = rng.uniform(5, 16) - nearest([wandering_line(rng, SHAPE)], SHAPE).distance
    else:
        y, x = np.ogrid[: SHAPE[1], : SHAPE[0]]
        middle = max(
            (np.array([rng.uniform(30, side - 30) for side in SHAPE]) for _ in range(8)), key=field.at
        )
        across, down = abs(x - middle[0]) * rng.uniform(0.55, 1), abs(y - middle[1])
        reach = np.maximum(across, down) if rng.random() < 0.2 else np.hypot(across, down)
        depth = np.minimum(
            rng.uniform(14, 42) - reach + noise(rng, SHAPE, 30) * rng.uniform(0, 5),
            field.distance - layout.width / 2 - 5,
        )
    blue, outlined = (
        colors.from_hsv(rng.uniform(0.53, 0.65), rng.uniform(0.5, 0.95), rng.uniform(0.65, 1)),
        rng.random() < 0.6,
    )
    if outlined:
        scene.paint(blue, mask_of(thickness / 2 + 0.6 - abs(depth)))
    if not outlined or rng.random() < 0.55:
        scene.paint(blue, _filling(rng, depth))
    elif rng.random() < 0.75:
        y, x = np.ogrid[: SHAPE[1], : SHAPE[0]]
        waves = 1.3 - abs((y + 2 * np.sin(x / 2.5)) % 12 - 6)
        scene.paint(blue, mask_of(np.minimum(np.minimum(waves, depth - 4), noise(rng, SHAPE, 12) * 4)))
    scene.label("water", mask_of(depth + 1))


def _symbols(
    rng: random.Random, art: Art, scene: Scene, pen: _Pen, layout: Layout, field: Nearest, ink: Color
) -> None:
    water, radius = np.asarray(scene.masks["water"]), rng.uniform(3.5, 12)
    sides, filled, doodled = rng.choice((16, 16, 16, 4, 0)), rng.random() < 0.5, rng.random() < 0.15
    taken = []

    def is_free(at: Floats, room: float) -> bool:
        inside = ((at > 4) & (at < np.subtract(SHAPE, 4))).all()
        return bool(
            inside
            and not water[int(at[1]), int(at[0])]
            and all(math.dist(at, other) > room for other in taken)
        )

    for at in beside_road(rng, layout, field, 2 * radius + 8, rng.choice((0, 4, 8, 14))):
        if not is_free(at, 0):
            continue
        if doodled:
            _doodle(rng, art, scene, at, 2.6 * radius + 6, ink)
        elif sides:
            pen.shape(
                at, radius * rng.uniform(0.85, 1.15) * np.array([1, rng.uniform(0.85, 1.15)]), sides, filled
            )
        else:
            for slope in (1, -1):
                pen.stroke(at + np.outer((-1, 1), (1, slope)) * radius)
        taken.append(at)
        mark_tower(scene, (at[0], at[1]))
    scene.paint(rng.choice((ink, _crayon(rng), (205, 35, 35))), pen.lift())

    radius, sides, filled = rng.uniform(6, 14), rng.choice((3, 3, 3, 9)), rng.random() < 0.35
    for at in generator(rng).random((rng.choice((0, 0, 6, 14, 30)), 2)) * SHAPE:
        if field.at(at) > layout.width / 2 + radius + 3 and is_free(at, radius + 12):
            pen.shape(at, radius, sides, filled)
            if sides > 3 or rng.random() < 0.4:
                pen.stroke(at + np.array([(0, 0.5), (0, 1.5)]) * radius)
            ImageDraw.Draw(scene.masks["obstacle"]).circle(at.tolist(), radius * 0.9, 255)
            taken.append(at)
    green = colors.from_hsv(rng.uniform(0.28, 0.42), rng.uniform(0.6, 1), rng.uniform(0.4, 0.75))
    scene.paint(green if rng.random() < 0.75 else ink, pen.lift())


def _doodle(rng: random.Random, art: Art, scene: Scene, at: Floats, size: float, ink: Color) -> None:
    outline = sprite_of(rng, art, "doodles", size)
    sprite = Image.new("RGB", outline.size, ink)
    sprite.putalpha(outline.getchannel("A"))
    scene.stamp(sprite, at)


def _notes(
    rng: random.Random, art: Art, scene: Scene, pen: _Pen, field: Nearest, width: float, ink: Color
) -> None:
    """Words, legends and arrows that say nothing of the route."""
    for _ in range(rng.choice((0, 0, 1, 2, 4, 7))):
        at = max((np.array([rng.uniform(0, side) for side in SHAPE]) for _ in range(4)), key=field.at)
        room, color = field.at(at) - width / 2, rng.choice((ink, ink, _crayon(rng)))
        style = rng.choices(("words", "doodle", "table", "pointer", "scribble"), (5, 1.5, 1.5, 1.5, 1))[0]
        if room < 14:
            continue
        if style == "doodle":
            _doodle(rng, art, scene, at, min(rng.uniform(18, 60), 1.8 * room), color)
            continue
        if style == "scribble":
            pen.stroke(
                smoothed(
                    resampled(at + generator(rng).normal(0, min(room / 2, 16), (rng.randint(3, 8), 2)), 2), 2
                )
            )
        else:
            marks.write(rng, art, scene, marks.any_words(rng), at, color)
        if style == "table":
            half = np.array([rng.uniform(22, 55), rng.uniform(10, max(11, min(room, 40)))])
            pen.stroke(at + (UNIT_SQUARE[[0, 1, 2, 3, 0]] * 2 - 1) * half)
            for share in np.linspace(-1, 1, rng.randint(2, 4))[1:-1]:
                pen.stroke(at + np.array([(-1, share), (1, share)]) * half)
            ImageDraw.Draw(scene.masks["panel"]).rectangle((*(at - half), *(at + half)), 255)
        elif style == "pointer":
            heading = unit(generator(rng).normal(size=2))
            marks.draw_arrow(
                rng,
                scene,
                at + heading * 16,
                at + heading * rng.uniform(30, 55),
                heading,
                color,
                rng.randint(1, 2),
            )
    scene.paint(ink, pen.lift())
