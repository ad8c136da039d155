"""What is in pictures besides levels, and pictures of no level at all."""

import random
import string

import numpy as np
from PIL import Image, ImageFilter

from towerforge.levels import Level
from towerforge_trainer.reading.example import Example, Kind
from towerforge_trainer.reading.pose import UNIT_SQUARE, Size
from towerforge_trainer.reading.styles import colors, wear
from towerforge_trainer.reading.styles.colors import Color
from towerforge_trainer.reading.styles.sheet import Sheet, polygon
from towerforge_trainer.reading.styles.textures import noise, tiled


def scribble(sheet: Sheet, color: Color, width: float, opacity: float) -> None:
    rng, reach = sheet.rng, sheet.rng.choice((0.08, 0.3, 0.6, 1.2))
    steps = [(rng.uniform(-reach, reach), rng.uniform(-reach, reach)) for _ in range(rng.randint(2, 4))]
    sheet.line(sheet.anywhere() + np.cumsum(steps, axis=0), color, width, opacity)


def words(sheet: Sheet, color: Color) -> None:
    """A title or a note: in the margin if there is room, and else now and then on the board."""
    rng, room = sheet.rng, -sheet.extent[0, 1]
    if room > 0.6 or rng.random() < 0.3:
        x, z = sheet.anywhere()
        sheet.text((x, -room / 2 if room > 0.6 else z), _nonsense(rng, 14), color, rng.uniform(0.4, 0.8))


def panels(sheet: Sheet) -> None:
    """An editor's toolbars and swatches, for the board to be painted over."""
    rng = sheet.rng
    for _ in range(rng.randint(2, 14)):
        sides = (rng.uniform(0.5, 1.2), rng.choice((0.7, 0.7, 3, 40)))[:: rng.choice((1, -1))]
        at = sheet.anywhere()
        axis = rng.randrange(2)
        at[axis] = rng.choice((sheet.extent[0, axis], sheet.extent[1, axis] - min(sides)))
        sheet.shape(at + UNIT_SQUARE * sides, rng.choice((colors.grey(rng, (0, 1)), colors.tone(rng))))


def no_level(rng: random.Random, size: Size) -> Example:
    """Text, a texture, a blank, or heaps of shapes, which have the statistics of a photograph."""
    sheet = Sheet(rng, size, 0.1, rng.choice((colors.tone(rng), colors.grey(rng, (0, 1)), (255, 255, 255))))
    subject = rng.choices(("heaps", "text", "clouds", "tiles", "blank"), (6, 2, 2, 1, 1))[0]
    if subject == "heaps":
        shades, spread = (
            [colors.tone(rng, saturation=(0, rng.random())) for _ in range(4)],
            rng.uniform(0.1, 0.7),
        )
        for number in range(1, rng.choice((4, 30, 150))):
            edge = polygon(
                sheet.anywhere(),
                max(size) / number**0.7,
                rng.choice((3, 4, 14)),
                rng.random(),
                rng.uniform(0.2, 1),
            )
            sheet.shape(edge, colors.shaded(rng.choice(shades), rng.uniform(-spread, spread)))
    elif subject == "text":
        ink, height = colors.tone(rng, value=(0, 0.6)), rng.uniform(0.4, 2)
        for z in np.arange(0, size[1], 1.5 * height):
            sheet.text((size[0] / 2, z), _nonsense(rng, round(2 * size[0] / height)), ink, height)
    elif subject == "tiles":
        sheet.image = tiled(rng, sheet, colors.tone(rng))
    picture = sheet.image.filter(ImageFilter.BoxBlur(rng.choice((0, 0, 1, 3))))
    for grain in (rng.uniform(1, 8), rng.uniform(8, 120)) if subject in ("heaps", "clouds") else ():
        cloud = [noise(rng, picture.size, grain) for _ in range(3)]
        cloud = cloud if rng.random() < 0.3 else cloud[:1] * 3
        picture = Image.blend(
            picture, Image.merge("RGB", cloud), rng.uniform(0, 0.3 if subject == "heaps" else 0.9)
        )
    if rng.random() < 0.25:
        picture = picture.convert("L").convert("RGB")
    return wear.worn(rng, Example(picture, Kind.OTHER, Level.empty(size), sheet.pose), photographed=0.2)


def _nonsense(rng: random.Random, most: int) -> str:
    return "".join(rng.choices(string.ascii_lowercase + "    AT2", k=rng.randint(most // 3 + 1, most + 1)))
