"""The command line's entry point."""

import atexit
import gc
import sys

import typer

from towerforge.cli import (
    bench,
    build,
    calibrate,
    config,
    dataset,
    doctor,
    evaluate,
    export,
    game,
    generate,
    mcp,
    model,
    rate,
    render,
    runs,
    score,
    skin,
    stack,
    token,
    train,
)
from towerforge.cli.arguments.options import with_groups
from towerforge.cli.terminal.output import notify
from towerforge.errors import TowerforgeError

app = typer.Typer(
    help="Train an agent to write Three.js tower-defense levels from a picture.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    train.demo,
    train.train,
    build.build,
    model.model,
    render.render,
    score.score,
    generate.generate,
    game.playtest,
    game.balance,
    export.export,
    dataset.dataset,
    bench.bench,
    mcp.mcp,
    rate.rate,
    calibrate.calibrate,
    stack.up,
    stack.status,
    token.token,
    doctor.doctor,
    config.config,
):
    app.command()(with_groups(command))
app.command("eval")(with_groups(evaluate.evaluate))
app.add_typer(runs.app, name="runs")
app.add_typer(skin.app, name="skin")


def main() -> None:
    # Most of a short command's objects are modules', and searching them for garbage is wasted time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="towerforge")
    except TowerforgeError as error:
        notify("error", str(error))
        sys.exit(error.exit_status)
    except OSError as error:
        notify("error", f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(1)
