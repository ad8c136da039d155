"""An overview of many levels: a contact sheet, and a table of their statistics."""

import csv
import io
import math
from collections import Counter
from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from towerforge.game import engine
from towerforge.game.balancing import Balanced
from towerforge.levels import Level
from towerforge.media.pictures import Pixels

_CAPTION = 18


def statistics(entry: Balanced) -> dict[str, object]:
    level, routes = entry.level, engine.call("routes", entry.level)
    kinds = Counter(level.kit.objects[placed.kind].statement for placed in level.objects)
    return {
        "difficulty": entry.difficulty,
        "theme": level.theme,
        **_board_statistics(level),
        "routes": len(routes),
        "shortest_route": 1 + round(min(sum(map(math.dist, line, line[1:])) for line in routes)),
        "spawns": kinds["spawn"] or len({route.points[0] for route in level.routes}),
        **{f"{statement}s": kinds[statement] for statement in ("tower", "resource")},
        "waves": len(level.waves),
        "enemies": sum(wave.count for wave in level.waves),
        "gold": level.gold,
        "lives": level.lives,
    }


def contents(level: Level) -> dict[str, object]:
    """Counts of terrain and objects, for a level of any kit."""
    kinds = Counter(placed.kind for placed in level.objects)
    return _board_statistics(level) | {f"{name}_count": kinds[name] for name in level.kit.objects}


def _board_statistics(level: Level) -> dict[str, object]:
    cells = {f"{name}_cells": len(level.cells_of(kind.symbol)) for name, kind in level.kit.terrain.items()}
    return {"columns": level.size[0], "rows": level.size[1], **cells}


def table(rows: Mapping[str, Mapping[str, object]]) -> str:
    """CSV, with each level's name first."""
    writer = csv.DictWriter(file := io.StringIO(), ["name", *next(iter(rows.values()))], lineterminator="\n")
    writer.writeheader()
    writer.writerows({"name": name, **row} for name, row in rows.items())
    return file.getvalue()


def contact_sheet(pictures: Mapping[str, Pixels]) -> Pixels:
    """A grid of pictures of one size, each above its caption."""
    height, width, _ = next(iter(pictures.values())).shape
    across = math.ceil(len(pictures) ** 0.5)
    sheet = Image.new(
        "RGB", (across * width, math.ceil(len(pictures) / across) * (height + _CAPTION)), "#14181f"
    )
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(12)
    for number, (caption, pixels) in enumerate(pictures.items()):
        left, top = number % across * width, number // across * (height + _CAPTION)
        sheet.paste(Image.fromarray(pixels), (left, top))
        draw.text((left + width / 2, top + height + _CAPTION / 2), caption, "#dfe5ee", font, anchor="mm")
    return np.asarray(sheet)
