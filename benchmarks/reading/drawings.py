"""Sketches and maps in styles that training never saw, and pictures of no level, through the trainer."""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import skimage.data

from benchmarks.drawings import STYLES, drawn
from benchmarks.reading.cases import PARTS, f1_scores
from benchmarks.tables import print_table
from towerforge.client.trainer import TrainerClient
from towerforge.game import playtest
from towerforge.levels import Level, parse_program
from towerforge.processes.stack import LocalStack
from towerforge.settings import load_settings
from towerforge.v1.trainer_pb2 import PICTURE_KIND_OTHER


class Outcome(NamedTuple):
    read: Level
    truth: Level
    confidence: float
    playable: bool
    size_inferred: bool
    curved: bool


def outcome(trainer: TrainerClient, style: str, number: int) -> Outcome:
    picture, layout = drawn(style, number)
    truth = layout.level
    built = trainer.build(picture, grid=truth.size)
    inferred = parse_program(trainer.build(picture, budget=0).as_read).size
    playable = playtest(parse_program(built.program)).playable
    return Outcome(
        parse_program(built.as_read), truth, built.confidence, playable, inferred == truth.size, layout.curved
    )


def groups_of(style: str, found: Outcome) -> list[str]:
    columns, rows = found.truth.size
    return [
        "All",
        STYLES[style].capitalize(),
        f"{STYLES[style].capitalize()}: {style}",
        f"Board: {'square' if columns == rows else 'oblong'}",
        f"Board: longer side {'8 to 16' if max(columns, rows) <= 16 else '17 to 24'}",
        f"Road: {'curved' if found.curved else 'straight'}",
        f"Confidence {'of 70% or more' if found.confidence >= 0.7 else 'below 70%'}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=20, help="pictures in each style")
    count, groups = parser.parse_args().count, defaultdict(list)
    settings = load_settings(assignments=["reward.weights.lpips=0"])
    with (
        LocalStack(settings, ["redis", "renderer", "reward", "trainer"]) as stack,
        TrainerClient(stack.address_of("trainer"), settings) as trainer,
    ):
        for style in STYLES:
            for found in (outcome(trainer, style, number) for number in range(count)):
                for name in groups_of(style, found):
                    groups[name].append(found)
        others = sorted(Path(skimage.data.__file__).parent.glob("*.[jp][pn]g"))
        taken = [file.name for file in others if trainer.build(file.read_bytes()).kind != PICTURE_KIND_OTHER]
    rows = (
        (
            name,
            len(own),
            *f1_scores((each.read, each.truth) for each in own),
            f"{fmean(each.playable for each in own):.0%}",
            f"{fmean(each.size_inferred for each in own):.0%}",
        )
        for name, own in sorted(groups.items())
    )
    print_table(("", "Pictures", *(f"F1, {part}" for part in PARTS), "Playable", "Size inferred"), rows)
    print(f"Of scikit-image's {len(others)} sample pictures, these were taken for levels: {taken}")


if __name__ == "__main__":
    main()
