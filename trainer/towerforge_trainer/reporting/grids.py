"""Pictures of the agent's work: targets above renders, and those as an animation."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from towerforge import Client
from towerforge.levels.differences import Ring
from towerforge.media.pictures import Pixels
from towerforge_trainer.training.progress import Evaluation, Progress
from towerforge_trainer.training.task import Task

_COLUMNS = 4
_SIDE = 288
_HEADER = 52
_CAPTION = 22
_MOST_FRAMES = 16
_BACKGROUND = "#1b2433"
_TEXT, _FAINT, _GOOD, _BAD = "#f2f4f8", "#9aa7bd", "#7fd98a", "#ff6b6b"


def grid(client: Client, task: Task[Any, Any], evaluation: Evaluation, progress: Progress) -> Pixels:
    """Shows the first held-out problems."""
    picks = range(len(evaluation.shown))[: _COLUMNS if progress.truths else 2 * _COLUMNS]
    return np.asarray(_sheet(client, task, evaluation, progress, picks))


def hardest(task: Task[Any, Any], progress: Progress) -> list[int]:
    """The problems on which the policy did worst before RL, or without targets the first ones."""
    before_rl = progress.before_rl
    if not progress.truths:
        return list(range(len(before_rl.shown))[: 2 * _COLUMNS])
    wrong = [each.number for each in map(task.mistakes, before_rl.shown, progress.truths)]
    return sorted(sorted(range(len(wrong)), key=lambda n: -wrong[n])[:_COLUMNS])


def animation(client: Client, task: Task[Any, Any], progress: Progress) -> bytes:
    """A GIF of the hardest problems, with a frame for each evaluation."""
    kept = np.unique(np.linspace(0, len(progress.evaluations) - 1, _MOST_FRAMES).round().astype(int))
    picks = hardest(task, progress)
    sheets = [_sheet(client, task, progress.evaluations[index], progress, picks) for index in kept]
    # One palette for all frames keeps colours from flickering, and the file small.
    palette = Image.fromarray(np.concatenate([np.asarray(sheet) for sheet in sheets])).quantize(
        method=Image.Quantize.MAXCOVERAGE, kmeans=2000
    )
    first, *rest = (sheet.quantize(palette=palette, dither=Image.Dither.NONE) for sheet in sheets)
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=[1000] * len(rest) + [3000], loop=0)
    return file.getvalue()


def picture_of(client: Client, program: str, side: int, rings: Sequence[Ring] = ()) -> Image.Image:
    """Blank if the program fails."""
    (render,) = client.render([program], size=side)
    image = Image.new("RGB", (side, side), _BACKGROUND) if render.error else Image.fromarray(render.pixels)
    for across, down, radius in np.multiply(rings, side):
        ImageDraw.Draw(image).circle((across, down), radius, outline=_BAD, width=3)
    return image


def target_picture(client: Client, task: Task[Any, Any], target: str, side: int) -> Image.Image:
    pixels = task.target_picture(client, target, side)
    return Image.new("RGB", (side, side), _BACKGROUND) if pixels is None else Image.fromarray(pixels)


def _sheet(
    client: Client, task: Task[Any, Any], evaluation: Evaluation, progress: Progress, picks: Sequence[int]
) -> Image.Image:
    """Targets above the agent's renders, or two rows of renders that have no target."""
    tiles = [
        (target_picture(client, task, progress.truths[n], _SIDE), "target", _FAINT)
        for n in picks
        if progress.truths
    ]
    for n in picks:
        program, caption = evaluation.shown[n], "".join(evaluation.captions[n : n + 1])
        if progress.truths:
            wrong, rings = task.mistakes(program, progress.truths[n])
            image = picture_of(client, program, _SIDE, rings)
            tiles.append((image, f"agent's program: {caption}".removesuffix(": "), _BAD if wrong else _GOOD))
        else:
            tiles.append((picture_of(client, program, _SIDE), caption, _TEXT))

    columns, row = min(len(picks), _COLUMNS) or _COLUMNS, _SIDE + _CAPTION
    sheet = Image.new("RGB", (_SIDE * columns, _HEADER + row * -(-len(tiles) // columns)), _BACKGROUND)
    draw, large, small = ImageDraw.Draw(sheet), ImageFont.load_default(22), ImageFont.load_default(15)
    draw.text((20, 18), evaluation.title + " (proxy renderer)" * progress.proxy, _TEXT, large)
    if columns > 2:
        score = f"{evaluation.held_out[task.headline]:.0%} {task.headline_text}"
        draw.text((sheet.width - 20, 18), score, _TEXT, large, anchor="ra")
    for index, (image, caption, color) in enumerate(tiles):
        left, top = index % columns * _SIDE, _HEADER + index // columns * row
        sheet.paste(image, (left, top))
        draw.text((left + _SIDE / 2, top + _SIDE + 2), caption, color, small, anchor="ma")
    return sheet
