"""`towerforge build`."""

import json
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import typer

from towerforge.cli import options, output
from towerforge.cli.batch import Outcomes
from towerforge.errors import InputError
from towerforge.limits import BUILD_RENDERS, MAX_BUILD_RENDERS

if TYPE_CHECKING:
    from towerforge.client.trainer import TrainerClient

_DOUBTFUL = 0.7

Pictures = Annotated[list[Path], typer.Argument(metavar="PICTURE", help="Sketches, maps or screenshots.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Gets a folder <stem> for each picture.")]
Grid = Annotated[str | None, typer.Option(metavar="12x12", help="Columns and rows. Default: inferred.")]
Difficulty = Annotated[
    float | None,
    typer.Option(
        metavar="0..1", help="Default: 0.5, but with --from, a level that is still playable keeps its waves."
    ),
]
Budget = Annotated[
    int, typer.Option(metavar="RENDERS", min=0, max=MAX_BUILD_RENDERS, help="For the search on a view.")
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
    if settings.kit and not model:
        output.complain("the shipped reader knows only the built-in kit; for yours, give --model", "warning")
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
        from towerforge.levels import parse_program
        from towerforge.levels.level import board_for, checked_size

        size = checked_size(list(options.pair("--grid", grid))) if grid else None
        if difficulty is not None and not 0 <= difficulty <= 1:
            raise InputError(f"--difficulty must be from 0 to 1, not {difficulty:g}")
        source = editable_source(start) if start else ""
        size = board_for(size, parse_program(source) if source else None)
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
                try:
                    _build_one(trainer, order, pictures[index], out / stems[index], outcomes, index)
                except InputError as error:
                    outcomes.fail(index, error)
                bars.advance(bar)
    outcomes.finish()


def _build_one(
    trainer: "TrainerClient", order: Order, picture: Path, folder: Path, outcomes: Outcomes, index: int
) -> None:
    from towerforge.cli import built_folder, inputs
    from towerforge.client.trainer import build_data

    built = trainer.build(inputs.read_picture(picture), files=True, **order.options)
    facts = build_data(built) | {"size": json.loads(built.files["level.json"])["size"]}
    if facts["kind"] == "other":
        # The guess may still be of use, but not in place of an earlier level.
        if is_new := not (folder / "level.js").exists():
            built_folder.write(folder, built.files, facts, picture, order.start)
        cause = (
            f": {built.warnings[0]}" if built.warnings else ", which has a road on a board that shows whole"
        )
        problem = f"this does not look like a level{cause}"
        outcomes.fail(index, InputError(problem + f"; the best guess is in {folder}" * is_new), **facts)
        return
    kept = built_folder.write(folder, built.files, facts, picture, order.start)
    notes = [
        *_edits(order.options["start"], built.as_read),
        *facts["changes"],
        *(f"kept the earlier file as {path}" for path in kept),
    ]
    outcomes.succeed(index, "\n  ".join([_account(folder, facts), *notes]), output=str(folder), **facts)
    warnings = [*built.warnings, built.unplayable, output.PROXY_WARNING * built.proxy]
    if built.confidence < _DOUBTFUL:
        warnings.append(
            "it was hard to read, so look at comparison.png"
            + "; --grid may help" * (not order.options["grid"])
        )
    for warning in filter(None, warnings):
        output.complain(f"{picture}: {warning}", "warning")


def _edits(start: str, read: str) -> list[str]:
    from towerforge.levels import PlaceObject, RemoveObject, SetTerrain, edits_between, parse_program

    if not start:
        return []
    counts = Counter(map(type, edits_between(parse_program(start), parse_program(read))))
    return [
        f"cells of terrain changed: {counts[SetTerrain]}; objects placed: {counts[PlaceObject]}; "
        f"removed: {counts[RemoveObject]}"
    ]


def _account(folder: Path, facts: dict[str, Any]) -> str:
    playable = f", playable at difficulty {facts['difficulty']:.2f}" if facts["playable"] else ""
    what = "a {} of {}x{} cells".format(facts["kind"], *facts["size"])
    return f"{folder}: {what}, confidence {facts['confidence']:.0%}{playable}"
