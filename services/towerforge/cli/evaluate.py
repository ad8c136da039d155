"""`towerforge eval`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from towerforge.cli.arguments import options
from towerforge.cli.terminal import output
from towerforge.errors import InputError

if TYPE_CHECKING:
    from towerforge.v1.trainer_pb2 import EvaluateRunResponse

Levels = Annotated[
    int | None,
    typer.Option(
        metavar="N", min=1, max=4096, help="How many held-out levels. Default: the run's own number."
    ),
]
Checkpoint = Annotated[
    str | None, typer.Option(metavar="FILE", help="One of the run's checkpoints. Default: the latest.")
]


def evaluate(
    *,
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder, or one of its checkpoints.")],
    checkpoint: Checkpoint = None,
    levels: Levels = None,
    shared: options.Shared,
) -> None:
    """Measure a checkpoint on the frozen held-out set, with confidence intervals."""
    from towerforge.cli.setup import command_settings, services

    if run.is_file():
        if checkpoint or run.absolute().parent.name != "checkpoints":
            raise InputError(f"give the run's folder, and {run.name} as --checkpoint")
        run, checkpoint = run.absolute().parent.parent, run.name
    name, resolved = services.run_name(run), shared.resolve(run)
    command_settings.check_run_weights(resolved, run)
    with services.trainer_of(resolved.settings, run) as trainer, output.messages.status("Measuring"):
        result = trainer.evaluate(name, Path(checkpoint or "").name, levels or 0)
    print_evaluation(result, shared.as_json)


def print_evaluation(result: "EvaluateRunResponse", as_json: bool) -> None:
    from towerforge.client.trainer import evaluation_data

    if result.proxy:
        output.warn(output.PROXY_WARNING)
    if as_json:
        output.print_json(evaluation_data(result))
        return
    output.results.print(f"{result.checkpoint} on {result.levels:,} levels of the set {result.held_out_set}")
    rows = [(e.name, f"{e.mean:.3f}", f"{e.low:.3f} to {e.high:.3f}") for e in result.estimates]
    output.print_table(("measure", "mean", "95% interval"), rows)
