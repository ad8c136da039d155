"""Paints a map's ground, water and road, from straight above."""

import random

import numpy as np
from PIL import Image, ImageChops, ImageDraw

from towerforge.pictures import Shape
from towerforge_trainer.maps.polylines import resampled, smoothed
from towerforge_trainer.maps.records import Floats
from towerforge_trainer.maps.scenes import colors
from towerforge_trainer.maps.scenes.art import Art
from towerforge_trainer.maps.scenes.fields import Nearest, nearest, noise
from towerforge_trainer.maps.scenes.layouts import Layout, random_layout
from towerforge_trainer.maps.scenes.materials import material, repeated
from towerforge_trainer.maps.scenes.scene import Color, Scene, mask_of

_DISTINCT = 28
"""A road whose colour is nearer than this to the ground's always has a border."""


def paint_terrain(rng: random.Random, art: Art, shape: Shape, layout: Layout) -> tuple[Scene, Nearest]:
    ground, road = colors.ground_and_road(rng)
    scene = Scene("map", material(rng, art, shape, ground, layout.tile), layout.routes)
    field = nearest(layout.routes, shape, layout.square and rng.random() < 0.75)
    for _ in range(rng.choice((0, 0, 1, 1, 2, 3))):
        _patches(
            rng,
            art,
            scene,
            layout,
            field,
            rng.choice((colors.near(rng, ground, 18),) * 3 + (colors.any_color(rng), road)),
        )
    if rng.random() < 0.25:
        _thin_lines(
            rng, scene, layout, colors.shaded(rng.choice((ground, ground, road)), rng.uniform(0.3, 1.5))
        )
    if rng.random() < 0.4:
        _water(rng, art, scene, layout, field, may_flow=road[2] < road[0] + 30)
    if rng.random() < 0.04:
        _decoy(rng, art, scene, layout, ground)
    bare = scene.picture.copy()
    _road(rng, art, scene, layout, field, ground, road)
    if rng.random() < 0.08 and len(layout.routes[0]) > 20 * layout.width:
        _tunnel(rng, scene, layout, bare)
    if rng.random() < (0.3 if layout.tile else 0.06):
        grid_lines(
            scene,
            layout.tile or rng.randint(14, 40),
            (*rng.choice(((0, 0, 0), (255, 255, 255))), rng.randint(25, 220)),
        )
    return scene, field


def grid_lines(scene: Scene, spacing: float, color: tuple[int, ...], vertical: bool = True) -> None:
    draw, (width, height) = scene.draw, scene.shape
    for y in np.arange(0, height, spacing):
        draw.line((0, y, width, y), color)
    for x in np.arange(0, width * vertical, spacing):
        draw.line((x, 0, x, height), color)


def wandering_line(rng: random.Random, shape: Shape) -> Floats:
    """From one side of the picture to the opposite one."""
    points = np.array([(rng.uniform(0.05, 0.95), down) for down in np.linspace(-0.1, 1.1, 5)])
    points[:, 0] = (points[:, 0] + points[0, 0]) / 2
    return smoothed(resampled(points[:, :: rng.choice((1, 1, -1))] * shape, 2), 12)


def _by_tiles(values: Floats, tile: int) -> Floats:
    """Each tile gets the value at its middle."""
    if not tile:
        return values
    y, x = (np.minimum(np.arange(side) // tile * tile + tile // 2, side - 1) for side in values.shape)
    return values[np.ix_(y, x)]


def _patches(
    rng: random.Random, art: Art, scene: Scene, layout: Layout, field: Nearest, color: Color
) -> None:
    """Clearings, fields, plateaus and building sites."""
    if rng.random() < 0.55:
        depth = (noise(rng, scene.shape, rng.uniform(30, 130)) - rng.uniform(0.3, 1.2)) * 30
        depth = np.minimum(depth, field.distance - layout.width * rng.uniform(0.7, 1.5))
        mask = mask_of(_by_tiles(depth, layout.tile) / rng.choice((1, 1, 8, 20)))
    else:
        mask = Image.new("L", scene.shape)
        draw, size, same = ImageDraw.Draw(mask), layout.tile or rng.uniform(12, 34), rng.random() < 0.5
        outline, flat = rng.choice((draw.rectangle, draw.ellipse)), rng.choice((1, 0.7))
        for _ in range(rng.randint(6, 40) if same else rng.randint(3, 12)):
            extent = np.multiply(size, (1, flat) if same else (rng.randint(1, 4), rng.randint(1, 3)))
            corner = (
                np.array([rng.uniform(0, side) for side in scene.shape])
                // (layout.tile or 1)
                * (layout.tile or 1)
            )
            if field.at(corner + extent / 2) > layout.width / 2 + 0.49 * extent.max():
                outline((*corner, *(corner + extent)), 255)
    if rng.random() < 0.35:
        scene.paint(
            colors.shaded(color, rng.uniform(0.3, 0.8)), ImageChops.offset(mask, 0, rng.randint(1, 8))
        )
    scene.paint(material(rng, art, scene.shape, color, layout.tile), mask)


def _thin_lines(rng: random.Random, scene: Scene, layout: Layout, color: Color) -> None:
    """Cracks, fences, walls and pipes, which are much thinner than the road."""
    draw, width, square = (
        scene.draw,
        max(1, round(layout.width * rng.uniform(0.03, 0.22))),
        rng.random() < 0.5,
    )
    for _ in range(rng.randint(3, 16)):
        points = [np.array([rng.uniform(0, side) for side in scene.shape])]
        for turn in range(rng.randint(1, 4)):
            step = np.array([rng.gauss(0, 45), rng.gauss(0, 45)])
            points.append(points[-1] + step * (np.eye(2)[turn % 2] if square else 0.6))
        draw.line(np.ravel(points).tolist(), color, width)


def _water(
    rng: random.Random, art: Art, scene: Scene, layout: Layout, field: Nearest, may_flow: bool
) -> None:
    if may_flow and rng.random() < 0.4:
        river = nearest([wandering_line(rng, scene.shape)], scene.shape).distance
        depth = rng.uniform(6, 22) - river + noise(rng, scene.shape, 30) * rng.uniform(0, 4)
    else:
        depth = (noise(rng, scene.shape, rng.uniform(50, 140)) - rng.uniform(0.2, 1.3)) * 35
        depth = np.minimum(depth, field.distance - layout.width * rng.uniform(0.5, 1.2))
    depth, color = _by_tiles(depth, layout.tile * (rng.random() < 0.8)), colors.water_color(rng)
    if rng.random() < 0.5:
        shore = rng.choice(
            (colors.shaded(color, 2), colors.near(rng, (190, 160, 110), 25), colors.shaded(color, 0.5))
        )
        scene.paint(shore, mask_of(depth + rng.uniform(1, 5)))
    if rng.random() < 0.25:
        surface = repeated(art.picture(rng, "water"), scene.shape)
    else:
        surface = Image.blend(
            material(rng, art, scene.shape, color, layout.tile), Image.new("RGB", scene.shape, color), 0.5
        )
    scene.paint(surface, mask_of(depth), "water")


def _road(
    rng: random.Random, art: Art, scene: Scene, layout: Layout, field: Nearest, ground: Color, color: Color
) -> None:
    shape, half = scene.shape, layout.width / 2
    half *= rng.uniform(0.55, 0.9) if layout.tile > 18 and rng.random() < 0.2 else 1
    depth = half + 0.5 - field.distance
    if rng.random() < (0.25 if layout.tile else 0.55):
        depth = depth + noise(rng, shape, rng.uniform(2, 12)) * rng.uniform(0.3, 0.6 + 0.09 * half)
    if not layout.tile and rng.random() < 0.4:
        depth = depth + noise(rng, shape, rng.uniform(30, 90)) * half * rng.uniform(0.05, 0.2)
    faint = colors.apart(ground, color) < _DISTINCT
    softness = rng.uniform(2, 0.3 * half + 3) if rng.random() < 0.15 else 1
    mask = mask_of(depth / softness + 0.5)

    if rng.random() < 0.25:
        verge = mask_of((depth + rng.uniform(0.2, 0.9) * half) / rng.choice((1, 1, 6)))
        scene.paint(material(rng, art, shape, colors.near(rng, ground, 16), layout.tile), verge)
    relief = rng.choices(("flat", "raised", "sunken"), (8, 1, 1))[0]
    shifted = ImageChops.offset(mask, rng.randint(-2, 2), rng.randint(2, 3 + round(0.4 * half)))
    side = colors.shaded(rng.choice((ground, color)), rng.uniform(0.3, 0.75))
    if relief == "raised":
        scene.paint(side, shifted)
    if faint or rng.random() < 0.45:
        _borders(rng, art, scene, depth, half, color, faint)

    surface = material(rng, art, shape, color, layout.tile)
    if rng.random() < 0.12:
        _change_material(rng, art, scene, surface, layout.tile, color)
    if rng.random() < 0.09 and not faint:
        period = layout.width * rng.uniform(0.5, 1.2)
        slabs = mask_of((abs(field.along % period - period / 2) - rng.uniform(0.3, 0.13 * period)) * 2)
        scene.paint(surface, ImageChops.multiply(mask, slabs))
    else:
        scene.paint(surface, mask)
    if relief == "sunken":
        scene.paint(side, ImageChops.subtract(mask, shifted))
    if rng.random() < 0.35:
        _markings(rng, scene, field, half, color, mask)
    scene.label("road", mask)
    scene.unlabel("water", mask)


def _decoy(rng: random.Random, art: Art, scene: Scene, layout: Layout, ground: Color) -> None:
    """Another road, of another material, which the enemies do not take."""
    other = random_layout(rng, scene.shape, layout.width * rng.uniform(0.6, 1.1), bool(layout.tile))
    _road(rng, art, scene, other, nearest(other.routes, scene.shape), ground, colors.ground_and_road(rng)[1])
    del scene.masks["road"]
    scene.is_ambiguous = True


def _borders(
    rng: random.Random, art: Art, scene: Scene, depth: Floats, half: float, road: Color, faint: bool
) -> None:
    for reach in sorted(
        (rng.uniform(1, 2 + 0.35 * half) for _ in range(rng.choice((1, 1, 2)))), reverse=True
    ):
        factor = rng.choice((rng.uniform(0.1, 0.7), rng.uniform(0.4, 0.7), rng.uniform(1.6, 3)))
        color = colors.shaded(road, factor) if faint or rng.random() < 0.8 else colors.any_color(rng)
        if colors.apart(color, road) < _DISTINCT:
            color = colors.shaded(road, 0.65 if max(road) > 110 else 1.4)
        fill = material(rng, art, scene.shape, color) if reach > 3 and rng.random() < 0.5 else color
        scene.paint(fill, mask_of(depth + reach + 0.5))


def _change_material(
    rng: random.Random, art: Art, scene: Scene, surface: Image.Image, tile: int, road: Color
) -> None:
    """In one part of the map, as on a bridge or in another landscape."""
    region, ground = Image.new("L", scene.shape), colors.ground_and_road(rng)
    x, y, reach = rng.uniform(0, scene.shape[0]), rng.uniform(0, scene.shape[1]), rng.uniform(20, 150)
    ImageDraw.Draw(region).rectangle((x - reach, y - reach, x + reach, y + reach), 255)
    if reach > 60 and colors.apart(*ground) > 2 * _DISTINCT:
        scene.paint(material(rng, art, scene.shape, ground[0], tile), region)
        scene.unlabel("water", region)
        surface.paste(material(rng, art, scene.shape, ground[1], tile), mask=region)
    else:
        surface.paste(material(rng, art, scene.shape, colors.near(rng, road, 25), tile), mask=region)


def _markings(
    rng: random.Random, scene: Scene, field: Nearest, half: float, road: Color, mask: Image.Image
) -> None:
    """A middle line, ruts, planks or a worn middle."""
    style, period = rng.choice(("dashes", "ruts", "planks", "worn")), rng.uniform(0.4, 1.2) * half + 3
    if style == "dashes":
        coverage = (rng.uniform(0.8, 1.6) - field.distance) * (
            field.along % period < period * rng.choice((0.55, 1))
        )
    elif style == "ruts":
        coverage = rng.uniform(0.6, 1 + 0.1 * half) - abs(field.distance - half * rng.uniform(0.35, 0.8))
    elif style == "planks":
        coverage = 1.2 - field.along % period
    else:
        coverage = 1 - field.distance / half
    color = colors.shaded(road, rng.choice((rng.uniform(0.45, 0.85), rng.uniform(1.3, 4))))
    scene.paint(color, ImageChops.multiply(mask_of(coverage), mask))


def _tunnel(rng: random.Random, scene: Scene, layout: Layout, bare: Image.Image) -> None:
    route, mask = layout.routes[0], Image.new("L", scene.shape)
    for _ in range(rng.randint(1, 2)):
        middle = route[round(len(route) * rng.uniform(0.25, 0.75))]
        ImageDraw.Draw(mask).circle(middle.tolist(), min(layout.width * rng.uniform(0.7, 1.6), 36), 255)
    scene.paint(Image.eval(bare, lambda value: int(value * 0.8)) if rng.random() < 0.6 else bare, mask)
