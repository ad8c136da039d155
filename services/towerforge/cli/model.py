"""`towerforge model`."""

from pathlib import Path
from typing import Annotated

import typer

from towerforge.cli.arguments import options
from towerforge.limits import MAX_MODEL_RENDERS


def model(
    pictures: Annotated[
        list[Path],
        typer.Argument(metavar="PICTURE", help="Renders, sprites or concept art, or folders of them."),
    ],
    *,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets a folder <stem> for each picture.")],
    budget: Annotated[
        int | None,
        typer.Option(metavar="RENDERS", min=1, max=MAX_MODEL_RENDERS, help="The most for each picture."),
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="Each gives another model.")
    ] = 0,
    run: Annotated[
        Path | None,
        typer.Option("--model", metavar="RUN", help="A run's folder. Default: the shipped policy."),
    ] = None,
    revise: Annotated[
        Path | None, typer.Option(metavar="MODEL.JS", help="A model of which only --part is written anew.")
    ] = None,
    part: Annotated[
        str, typer.Option(metavar="NAME", help="A part's name in that model.", show_default=False)
    ] = "",
    shared: options.Shared,
) -> None:
    """Write a Three.js model from a picture of a tower, a prop or an enemy."""
    from towerforge.cli.model_writer import ModelWriter
    from towerforge.cli.setup import services

    settings = shared.resolve(run).settings
    writer = ModelWriter(pictures, out, services.run_name(run) if run else "", budget, seed, revise, part)
    writer.write_all(
        lambda: services.trainer_of(settings, run) if run else services.any_trainer(settings), shared.as_json
    )
