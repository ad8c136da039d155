"""Where enemies die, and by which way those came that got through."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont

from towerforge.game import tiles
from towerforge.game.playtesting import Playtest
from towerforge.game.tiles import SIDE
from towerforge.levels import Level
from towerforge.pictures import Pixels

_GAP = 16
_HEADING = 30
_LEAST_WIDTH = 260
_PALE, _DEEP = np.array([255, 236, 160]), np.array([176, 16, 38])


def heat_map(level: Level, result: Playtest) -> Pixels:
    """Two maps side by side. Each road cell shows its count over all the bots' games."""
    games = sum(bot.games for bot in result.bots)
    panels = {
        f"Enemies killed, in {games} games": result.deaths,
        "Enemies that got through, by route": result.leaks,
    }
    width, height = max(_LEAST_WIDTH, level.size[0] * SIDE), level.size[1] * SIDE
    sheet = Image.new("RGB", (2 * width + 3 * _GAP, height + _HEADING + 2 * _GAP), "white")
    for number, (title, counts) in enumerate(panels.items()):
        left = _GAP + number * (width + _GAP)
        ImageDraw.Draw(sheet).text((left, _GAP), title, "#20242c", ImageFont.load_default(16))
        sheet.paste(_panel(level, counts), (left, _GAP + _HEADING))
    return np.asarray(sheet)


def _panel(level: Level, counts: Sequence[Sequence[int]]) -> Image.Image:
    picture = ImageEnhance.Color(tiles.ground_of(level)).enhance(0.35)
    draw, most, font = ImageDraw.Draw(picture), max(map(max, counts)), ImageFont.load_default(12)
    for z, row in enumerate(counts):
        for x, count in enumerate(row):
            if count:
                heat = count / most
                color = tuple(int(value) for value in _PALE + (_DEEP - _PALE) * heat)
                draw.rectangle((x * SIDE, z * SIDE, (x + 1) * SIDE - 1, (z + 1) * SIDE - 1), color)
                middle = (x + 0.5) * SIDE, (z + 0.5) * SIDE
                draw.text(middle, str(count), "white" if heat > 0.55 else "black", font, anchor="mm")
    tiles.add_objects(picture, level)
    return picture
