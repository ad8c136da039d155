"""`towerforge runs`: drives a trainer that is already running."""

import itertools
import json
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from towerforge.cli import evaluate
from towerforge.cli.arguments import options
from towerforge.cli.arguments.build_options import BuildOptions
from towerforge.cli.terminal import output
from towerforge.cli.train import print_summary
from towerforge.errors import TowerforgeError, UnavailableError, quote
from towerforge.files.disk import FileSet

if TYPE_CHECKING:
    from towerforge.client.trainer import TrainerClient
    from towerforge.settings.loading import Resolved
    from towerforge.v1.trainer_pb2 import Run

_COMPOSE_ADDRESS = "127.0.0.1:7711"

app = typer.Typer(
    help="Start, watch, stop and fetch the runs of a running stack's trainer.", no_args_is_help=True
)

_Name = Annotated[str, typer.Argument(metavar="NAME", help="The run's name.")]


@dataclass
class _Remote:
    """The options of every command here."""

    trainer: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT", help=f"The trainer. Default: `towerforge up`'s, or {_COMPOSE_ADDRESS}."
        ),
    ] = None
    as_json: options.Json = False
    config: options.Config = None

    @cached_property
    def located(self) -> tuple["Resolved", str]:
        """The settings, and the trainer's address."""
        from towerforge.cli.setup.services import running_trainer
        from towerforge.settings.loading import resolve_settings

        resolved = resolve_settings(config=self.config)
        return resolved, self.trainer or running_trainer(resolved.settings) or _COMPOSE_ADDRESS

    def connect(self) -> "TrainerClient":
        from towerforge.client.trainer import TrainerClient

        resolved, address = self.located
        return TrainerClient(address, resolved.settings)


@app.command()
@options.with_groups
def start(
    *,
    name: _Name,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting under training. or reward.weights."),
    ] = None,
    follow: Annotated[bool, typer.Option("--watch", metavar="", help="Then watch it.")] = False,
    remote: _Remote,
) -> None:
    """Start a run, or resume the run of that name."""
    from towerforge.cli.setup import command_settings

    assignments = command_settings.for_running_trainer(*remote.located, changes or ())
    with remote.connect() as trainer:
        run = trainer.start(name, assignments)
        if follow:
            _follow(trainer, name, remote.as_json)
        else:
            _print(run, remote.as_json)


@app.command()
@options.with_groups
def watch(name: _Name, remote: _Remote) -> None:
    """Show a run's progress until it ends. Ctrl-C leaves it running."""
    with remote.connect() as trainer:
        _follow(trainer, name, remote.as_json)


@app.command()
@options.with_groups
def stop(name: _Name, remote: _Remote) -> None:
    """Stop a run after saving a checkpoint."""
    with remote.connect() as trainer:
        _print(trainer.stop(name), remote.as_json)


@app.command("set")
@options.with_groups
def change(
    name: _Name,
    changes: Annotated[
        list[str], typer.Argument(metavar="KEY=VALUE", help="Such as training.rl.learning_rate=0.0005.")
    ],
    remote: _Remote,
) -> None:
    """Change the learning rate, entropy bonus, preset, weights or log level of the run under way."""
    with remote.connect() as trainer:
        _print(trainer.change(name, changes), remote.as_json)


@app.command("eval")
@options.with_groups
def evaluate_run(
    *, name: _Name, checkpoint: evaluate.Checkpoint = None, levels: evaluate.Levels = None, remote: _Remote
) -> None:
    """Measure a run's checkpoint on the frozen held-out set."""
    from towerforge.cli.setup import command_settings

    command_settings.check_trainer(*remote.located)
    with remote.connect() as trainer:
        evaluate.print_evaluation(trainer.evaluate(name, checkpoint or "", levels or 0), remote.as_json)


@app.command("list")
@options.with_groups
def list_runs(remote: _Remote) -> None:
    """List all runs."""
    with remote.connect() as trainer:
        runs = trainer.runs()
    if remote.as_json:
        output.print_json(list(map(_data, runs)))
    elif runs:
        rows = ((run.name, _state(run), run.preset or "-", f"{run.held_out_levels:,}") for run in runs)
        output.print_table(("name", "state", "preset", "held out"), rows)
    else:
        output.messages.print("There are no runs yet; `towerforge runs start demo` starts one.")


@app.command()
@options.with_groups
def fetch(
    *,
    name: _Name,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets the files. `build --model` takes it.")],
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="PATH", help="Such as report.html. Default: all.")
    ] = None,
    remote: _Remote,
) -> None:
    """Copy a run's files to this machine."""
    written = []
    with remote.connect() as trainer, FileSet() as files:
        trainer.runs()  # Unlike a stream, this waits for a trainer that is restarting.
        for path, parts in itertools.groupby(trainer.files(name, paths or ()), key=lambda part: part.path):
            if Path(path).is_absolute() or ".." in Path(path).parts:
                raise TowerforgeError(f"the trainer sent the path {quote(path)}, which leads out of {out}")
            with files.open(out / path) as file:
                file.writelines(part.data for part in parts)
            written.append(str(out / path))
    output.print_result(remote.as_json, written, *written)


@app.command()
@options.with_groups
def build(name: _Name, given: BuildOptions, remote: _Remote) -> None:
    """Turn pictures into level programs with a run's latest checkpoint."""
    from towerforge.cli.builder import Builder
    from towerforge.cli.setup import command_settings

    resolved, address = remote.located
    command_settings.check_trainer(resolved, address)
    Builder(resolved.settings, name, given).build_all(remote.connect, remote.as_json)


def _follow(trainer: "TrainerClient", name: str, as_json: bool) -> None:
    from towerforge.cli.terminal.run_display import RunDisplay
    from towerforge.v1 import trainer_pb2 as pb

    with output.progress_bars() as bars:
        display, run = RunDisplay(bars), pb.Run(state=pb.RUN_STATE_RUNNING)
        while run.state == pb.RUN_STATE_RUNNING:
            trainer.runs()  # Waits for a trainer that is restarting, and raises if it stays away.
            try:
                for run in trainer.watch(name):
                    display.show(run)
            except UnavailableError:
                time.sleep(0.5)
    if run.state != pb.RUN_STATE_FINISHED:
        raise TowerforgeError(f"the run is {_state(run)}")
    print_summary(json.loads(trainer.file(name, "summary.json")), as_json)
    if not as_json:
        output.results.print(f"The report is report.html among the files of `towerforge runs fetch {name}`.")


def _data(run: "Run") -> dict[str, Any]:
    from towerforge.client.trainer import run_data

    return run_data(run)


def _state(run: "Run") -> str:
    detail = f"{run.phase} {run.progress:.0%}" if run.phase else run.error
    return _data(run)["state"] + (f": {detail}" if detail else "")


def _print(run: "Run", as_json: bool) -> None:
    output.print_result(as_json, _data(run), f"{run.name} is {_state(run)}")
