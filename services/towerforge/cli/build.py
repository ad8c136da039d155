"""`towerforge build`."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import typer

from towerforge.cli import options, output
from towerforge.cli.batch import Outcomes
from towerforge.errors import InputError, ProgramError
from towerforge.files import write_atomically
from towerforge.limits import BUILD_RENDERS, MAX_BUILD_RENDERS

if TYPE_CHECKING:
    from towerforge.client.trainer import TrainerClient
    from towerforge.v1.trainer_pb2 import BuildLevelResponse

_FILES = ("level.js", "level.json", "render.png", "comparison.png", "edits.gif", "level.glb", "game.html")
_DOUBTFUL = 0.7

Pictures = Annotated[list[Path], typer.Argument(metavar="PICTURE...", help="Sketches, maps or screenshots.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Gets a folder <stem> for each picture.")]
Grid = Annotated[str | None, typer.Option(metavar="12x12", help="Columns and rows. Default: inferred.")]
Difficulty = Annotated[
    float | None,
    typer.Option(
        metavar="0..1", help="Default: 0.5, but with --from, a level that is still playable keeps its waves."
    ),
]
Budget = Annotated[
    int, typer.Option(metavar="RENDERS", min=0, max=MAX_BUILD_RENDERS, help="For each picture's search.")
]
Start = Annotated[
    Path | None,
    typer.Option("--from", metavar="LEVEL", help="A level to edit. Its other lines stay as they are."),
]


def build(
    pictures: Pictures,
    out: Out,
    grid: Grid = None,
    difficulty: Difficulty = None,
    start: Start = None,
    budget: Budget = BUILD_RENDERS,
    model: Annotated[
        Path | None, typer.Option(metavar="RUN", help="A run's folder. Default: the shipped reader.")
    ] = None,
    server: options.Server = None,
    as_json: options.Json = False,
    profile: options.Profile = None,
    config: options.Config = None,
    changes: options.Set = None,
) -> None:
    """Turn a sketch, a map or a screenshot into a playable level."""
    from towerforge.cli import services

    settings = options.resolve(profile, config, changes, server)
    order = Order.of(services.run_name(model) if model else "", grid, difficulty, start, budget)
    build_all(
        lambda: services.trainer_of(settings, model) if model else services.any_trainer(settings),
        order,
        pictures,
        out,
        as_json,
    )


@dataclass(frozen=True)
class Order:
    options: dict[str, Any]
    """For `TrainerClient.build`."""
    start: Path | None

    @classmethod
    def of(
        cls, run: str, grid: str | None, difficulty: float | None, start: Path | None, budget: int
    ) -> Self:
        """Refuses what it can before any service starts."""
        from towerforge.cli.level_files import editable_source
        from towerforge.levels.level import checked_size

        size = checked_size(list(options.pair("--grid", grid))) if grid else None
        if difficulty is not None and not 0 <= difficulty <= 1:
            raise InputError(f"--difficulty must be from 0 to 1, not {difficulty:g}")
        source = editable_source(start) if start else ""
        return cls(
            {"run": run, "grid": size, "difficulty": difficulty, "budget": budget, "start": source}, start
        )


def build_all(
    open_trainer: Callable[[], AbstractContextManager["TrainerClient"]],
    order: Order,
    pictures: list[Path],
    out: Path,
    as_json: bool,
) -> None:
    from towerforge.cli import inputs
    from towerforge.client.trainer import build_data

    outcomes, stems, readable = Outcomes(pictures, as_json), inputs.distinct_stems(pictures), []
    for index, path in enumerate(pictures):
        try:
            inputs.read_picture(path)
            readable.append(index)
        except InputError as error:
            outcomes.fail(index, error)

    if readable:
        inputs.make_folder(out)
        with open_trainer() as trainer, output.progress_bars() as bars:
            bar = bars.add_task("Building", total=len(readable), note="")
            for index in readable:
                path, folder = pictures[index], out / stems[index]
                built = trainer.build(inputs.read_picture(path), files=True, **order.options)
                if built.proxy and index == readable[0]:
                    output.complain(output.PROXY_WARNING, "warning")
                try:
                    _write(folder, built, path, order.start)
                except InputError as error:
                    outcomes.fail(index, error)
                else:
                    facts = build_data(built) | {"size": _size_of(built)}
                    outcomes.succeed(index, _account(folder, facts), output=str(folder), **facts)
                    _warn(path, facts, order)
                bars.advance(bar)
    outcomes.finish()


def _write(folder: Path, built: "BuildLevelResponse", picture: Path, start: Path | None) -> None:
    from towerforge.cli.inputs import read_program
    from towerforge.levels import parse_program, print_program

    program = folder / "level.js"
    if program.is_file() and not (start and program.samefile(start)):
        old, printed = read_program(program), None
        with suppress(ProgramError):
            printed = print_program(parse_program(old))
        if old not in (printed, built.program.replace("\r\n", "\n")):
            raise InputError(
                f"{program} has edits of yours; keep them with --from {program}, or choose another --out"
            )
    if any((folder / name).exists() and (folder / name).samefile(picture) for name in _FILES):
        raise InputError("the result would replace this picture; choose another --out")
    for name in _FILES:
        if name in built.files:
            write_atomically(folder / name, built.files[name])
        else:
            (folder / name).unlink(missing_ok=True)


def _size_of(built: "BuildLevelResponse") -> list[int]:
    return json.loads(built.files["level.json"])["size"]


def _account(folder: Path, facts: dict[str, Any]) -> str:
    what = (
        "no level"
        if facts["kind"] == "other"
        else "a {} of {}x{} cells".format(facts["kind"], *facts["size"])
    )
    playable = f", playable at difficulty {facts['difficulty']:.2f}" if facts["playable"] else ""
    return "\n  ".join(
        [f"{folder}: {what}, confidence {facts['confidence']:.0%}{playable}", *facts["changes"]]
    )


def _warn(picture: Path, facts: dict[str, Any], order: Order) -> None:
    if facts["kind"] == "other":
        advice = "it needs a road, drawn as a line or a band, on a board that shows whole"
        output.complain(f"{picture} does not look like a level: {advice}", "warning")
    elif facts["unplayable"]:
        output.complain(f"{picture}: {facts['unplayable']}", "warning")
    elif facts["confidence"] < _DOUBTFUL:
        advice = "" if order.options["grid"] or order.start else "; --grid may help"
        output.complain(f"{picture} was hard to read, so look at comparison.png{advice}", "warning")
