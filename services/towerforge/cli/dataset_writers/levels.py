"""Writes generated levels: a folder for each, and the tables."""

import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from towerforge.cli.dataset_writers import record
from towerforge.cli.files import render_files
from towerforge.cli.setup import services
from towerforge.cli.terminal import output
from towerforge.client import Client, Orbit, RenderOptions
from towerforge.client.requests import render_requests
from towerforge.errors import InputError
from towerforge.files.disk import FileSet, make_folder, write_atomically
from towerforge.files.text import searchable_text
from towerforge.integrations.dataset import tables
from towerforge.integrations.dataset.prompts import INSTRUCTIONS, describe
from towerforge.levels import Level, generate_level, print_program
from towerforge.limits import MAX_DATASET_LEVELS
from towerforge.settings import Settings

_PNG_END = b"IEND\xaeB`\x82"
_BATCH = 32
_BATCHES_AT_ONCE = 4


class Plan(NamedTuple):
    """The options that, with a sample's number, determine the sample."""

    seed: int
    grid: tuple[int, int]
    size: tuple[int, int]
    views: int

    def level(self, number: int) -> Level:
        return generate_level(f"dataset/{self.seed}/{number}", self.grid)

    def render_options(self, number: int) -> RenderOptions:
        rng = random.Random(f"views/{self.seed}/{number}")
        turns = [360 * (view + rng.random()) / self.views for view in range(self.views)]
        cameras = [Orbit(azimuth, rng.uniform(20, 75)) for azimuth in turns]
        return {
            "size": self.size,
            "cameras": cameras,
            "outputs": ("depth", "ids") if cameras else (),
            "cache": False,
        }


def write(plan: Plan, count: int, out: Path, settings: Settings, as_json: bool) -> None:
    # Refuses bad options before anything is written.
    render_requests([plan.level(0)], plan.render_options(0))
    make_folder(out)
    recorded = record.recorded_count(out, plan._asdict(), ("samples", "text.*", "vision.*"))
    if recorded is None:
        write_atomically(out / record.NAME, record.text_of(plan._asdict(), 0))
    # The tables never get fewer rows than they had.
    count = min(max(count, recorded or 0), MAX_DATASET_LEVELS)

    if missing := [number for number in range(count) if not _is_complete(out, number, plan)]:
        step = 1 if plan.views else _BATCH
        batches = [missing[start : start + step] for start in range(0, len(missing), step)]
        pool = ThreadPoolExecutor(_BATCHES_AT_ONCE)
        with services.client_for(settings, ["renderer"]) as client, output.progress_bars() as bars:
            bar = bars.add_task("Drawing", total=count, completed=count - len(missing), note="")
            try:
                for done in pool.map(lambda numbers: _draw(client, out, plan, numbers), batches):
                    bars.advance(bar, done)
            finally:
                pool.shutdown(cancel_futures=True)
    with output.messages.status("Writing the tables"), FileSet() as outputs:
        files = tables.write(outputs, out, (_sample(out, plan, number) for number in range(count)))
        outputs.write(out / record.NAME, record.text_of(plan._asdict(), count))
    summary = {"count": count, "new": len(missing), "files": list(map(str, files))}
    output.print_result(as_json, summary, f"{count:,} samples, {len(missing):,} of them new", *files)


def _sample(out: Path, plan: Plan, number: int) -> tables.Sample:
    program, (columns, rows) = print_program(level := plan.level(number)), plan.grid
    return tables.Sample(
        number,
        INSTRUCTIONS,
        f"Write this level. {describe(level)}",
        f"Write the level in this picture. The board has {columns} columns and {rows} rows.",
        _folder(out, number) / "level.png",
        program,
        program,
    )


def _folder(out: Path, number: int) -> Path:
    return out / "samples" / f"{number:06}"


def _is_complete(out: Path, number: int, plan: Plan) -> bool:
    """The program is written last. One that someone has edited is never replaced."""
    folder = _folder(out, number)
    if not (program := folder / "level.js").is_file():
        return False
    if searchable_text(program.read_bytes()).splitlines() != print_program(plan.level(number)).splitlines():
        raise InputError(
            f"{program} is not what this command makes; move it away to have the sample drawn again"
        )
    names = ["level.png", "level.txt", *(["level.scene.json"] if plan.views else [])]
    has_files = all((folder / name).is_file() for name in names)
    return has_files and (folder / "level.png").read_bytes().endswith(_PNG_END)


def _draw(client: Client, out: Path, plan: Plan, numbers: Sequence[int]) -> int:
    levels = list(map(plan.level, numbers))
    for number, level, render in zip(
        numbers, levels, client.render(levels, **plan.render_options(numbers[0])), strict=True
    ):
        with FileSet() as files:
            render_files.write(files, render, _folder(out, number), "level")
            files.write(_folder(out, number) / "level.txt", describe(level) + "\n")
            files.write(_folder(out, number) / "level.js", print_program(level))
    return len(numbers)
