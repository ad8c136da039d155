"""`towerforge train` and `towerforge demo`."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from towerforge.cli import options, output
from towerforge.errors import TowerforgeError, UnavailableError

if TYPE_CHECKING:
    from towerforge.settings import Settings

DEMO_RUN = Path("runs/demo")
_MOST_INTERRUPTIONS = 5

_Out = Annotated[Path, typer.Option(metavar="DIR", help="The run's folder. The same command resumes it.")]


def demo(
    out: _Out = DEMO_RUN,
    server: options.Server = None,
    as_json: options.Json = False,
    profile: options.Profile = None,
    config: options.Config = None,
    changes: options.Set = None,
) -> None:
    """Train an agent from scratch in a few minutes, and write a report."""
    train(out, server, as_json, profile, config, changes)


def train(
    out: _Out,
    server: options.Server = None,
    as_json: options.Json = False,
    profile: options.Profile = None,
    config: options.Config = None,
    changes: options.Set = None,
) -> None:
    """Train an agent: a supervised warm start, then RL on the render reward."""
    from towerforge.cli import inputs

    settings = options.resolve(profile, config, changes, server)
    inputs.make_folder(out)
    try:
        _train_to_the_end(settings, out.resolve())
    except KeyboardInterrupt:
        output.messages.print("Stopped. The same command resumes the run.")
        raise

    print_summary(json.loads((out / "summary.json").read_text(encoding="utf-8")), as_json)
    if not as_json:
        output.results.print(f"Report: {out / 'report.html'}")


def print_summary(summary: dict[str, Any], as_json: bool) -> None:
    if as_json:
        output.print_json(summary)
        return
    output.results.print(f"Exactly right, of {summary['held_out_levels']} unseen levels:")
    for stage, title in (("untrained", "untrained"), ("warm_start", "warm start"), ("rl", "after RL")):
        output.results.print(f"  {title:<11}{summary['held_out'][stage]['exact']:>7.1%}")


def _train_to_the_end(settings: "Settings", folder: Path) -> None:
    from towerforge.cli import services
    from towerforge.cli.run_display import RunDisplay
    from towerforge.client.trainer import TrainerClient
    from towerforge.settings import with_changes
    from towerforge.settings.loading import to_assignments
    from towerforge.v1 import trainer_pb2 as pb

    settings = with_changes(settings, [f"trainer.runs_dir={folder.parent}", "trainer.resume=false"])
    with (
        services.local_stack(
            settings, services.trainer_roles(settings), services.append_to(folder / "services.log")
        ) as stack,
        TrainerClient(stack.address_of("trainer"), settings) as trainer,
        output.progress_bars() as bars,
    ):
        display = RunDisplay(bars)
        # The orchestrator restarts a trainer that dies, and starting a run again resumes it.
        for attempt in range(_MOST_INTERRUPTIONS):
            run = trainer.start(folder.name, to_assignments(settings, "training."), stack.check)
            if run.state == pb.RUN_STATE_FINISHED and not attempt:
                output.complain(
                    f"{folder} is already finished; to train again, remove it or choose another", "note"
                )
            with suppress(UnavailableError):
                for run in trainer.watch(folder.name):
                    display.show(run)
            if run.state == pb.RUN_STATE_FINISHED:
                return
            if run.state == pb.RUN_STATE_FAILED:
                raise TowerforgeError(f"the run failed: {run.error}")
    raise TowerforgeError(f"the trainer ended {_MOST_INTERRUPTIONS} times; see {folder / 'services.log'}")
