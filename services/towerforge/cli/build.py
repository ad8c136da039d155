"""`towerforge build`."""

from pathlib import Path
from typing import Annotated

import typer

from towerforge.cli.arguments import options
from towerforge.cli.arguments.build_options import BuildOptions
from towerforge.cli.terminal import output


def build(
    *,
    given: BuildOptions,
    model: Annotated[
        Path | None, typer.Option(metavar="RUN", help="A run's folder. Default: the shipped reader.")
    ] = None,
    shared: options.Shared,
) -> None:
    """Turn a sketch, a map or a screenshot into a playable level."""
    from towerforge.cli.builder import Builder
    from towerforge.cli.setup import services

    settings = shared.resolve(model).settings
    builder = Builder(settings, services.run_name(model) if model else "", given)
    if settings.kit and not model:
        output.warn("the shipped reader knows only the built-in kit; for yours, give --model")
    builder.build_all(
        lambda: (
            services.trainer_of(settings, model) if model else services.any_trainer(settings, scores=False)
        ),
        shared.as_json,
    )
