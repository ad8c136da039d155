"""`towerforge train` and `towerforge demo`."""

import itertools
import json
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from towerforge.cli.arguments import options
from towerforge.cli.terminal import output
from towerforge.errors import ConflictError, InputError, TowerforgeError, UnavailableError
from towerforge.files.disk import make_folder

if TYPE_CHECKING:
    from towerforge.settings import Settings

DEMO_RUN = Path("runs/demo")
_OUT_HELP = "The run's folder. The same command resumes it."
_STAGES = {"untrained": "untrained", "warm_start": "warm start", "rl": "after RL"}
_OWN_PICTURES = {
    "held_out_pictures": "your pictures that were kept out of training",
    "training_pictures": "your pictures, which were all trained on",
}
_SMOKE = (
    *(f"training.warm_start.{key}=2" for key in ("steps", "levels", "batch_size")),
    *(f"training.rl.{key}=2" for key in ("steps", "batch_size", "group_size")),
    *(f"training.evaluation.{key}=2" for key in ("levels", "validation_levels")),
    "training.evaluation.points=1",
)


def demo(
    *,
    out: Annotated[Path, typer.Option(metavar="DIR", help=_OUT_HELP)] = DEMO_RUN,
    levels: Annotated[
        bool, typer.Option("--levels", metavar="", help="Train the agent that copies levels, from scratch.")
    ] = False,
    shared: options.Shared,
) -> None:
    """Watch the agent that writes Three.js learn the game's models, and write a report."""
    from towerforge.cli.setup import command_settings

    # A run that is there already goes on with its own task.
    task = command_settings.manifest_of(out).get("training", {}).get("task", "level" if levels else "model")
    _train(out, [], None if levels or task != "model" else "model", False, shared)


def train(
    *,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help=_OUT_HELP)] = None,
    targets: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Learn from these pictures or 3D models, which need no labels."),
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="RUN", help="The run to start from. Default: the shipped network.")
    ] = None,
    smoke: Annotated[
        bool,
        typer.Option(
            "--smoke", metavar="", help="Only two steps through every service, to see that all works."
        ),
    ] = False,
    shared: options.Shared,
) -> None:
    """Train an agent: a supervised warm start, then RL on the render reward."""
    if not (out or smoke):
        raise InputError("give the run's folder with --out")
    own = [*_adapting(targets, model), *(_SMOKE if smoke else ())]
    _train(out, own, "adapt" if targets else None, smoke, shared)


def _train(
    out: Path | None, own: list[str], implied_profile: str | None, smoke: bool, shared: options.Shared
) -> None:
    from towerforge.cli.setup import command_settings
    from towerforge.settings import unprefixed, with_changes
    from towerforge.settings.given_weights import weight_assignments

    manifest = command_settings.manifest_of(out)
    # What the user changed while the run was under way outranks an unprefixed variable.
    kept = {key: manifest["given"][key] for key in manifest.get("changes", ()) if key in manifest["given"]}
    resolve = partial(
        unprefixed.for_run,
        shared.profile,
        shared.config,
        command_settings.assignments([*(shared.changes or ()), *own], shared.server),
        implied_profile=implied_profile,
        kept=kept,
    )
    resolved = resolve()
    command_settings.check_stack(resolved)
    settings = resolved.settings
    if smoke:
        settings = with_changes(settings, ["renderer.replicas=1"])
    training = settings.training
    if settings.trainer.targets and training.model.policy != "reader" and training.task != "model":
        raise InputError(
            "only a reader or the task `model` learns from files of your own; "
            "leave out the profile, or give --profile model"
        )
    with ExitStack() as resources:
        folder = out or Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="smoke-")))
        make_folder(folder)
        try:
            edits = _Edits(shared.config, resolved.settings, lambda: resolve().settings)
            _train_to_the_end(settings, weight_assignments(resolved), folder.resolve(), edits, kept=bool(out))
        except KeyboardInterrupt:
            output.messages.print("Stopped. The same command resumes the run.")
            raise
        summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))

    if smoke and not shared.as_json:
        output.results.print(f"All works: {summary['rl']['episodes']} episodes were played and learned from.")
    else:
        print_summary(summary, shared.as_json)
    if out and not shared.as_json:
        output.results.print(f"Report: {out / 'report.html'}")


def _adapting(targets: Path | None, model: Path | None) -> list[str]:
    from towerforge.cli.setup.services import run_name

    if model and not targets:
        raise InputError("--model is the run that learns from --targets; give both")
    if targets and not targets.is_dir():
        raise InputError(f"--targets: {targets} is not a folder")
    if model:
        run_name(model)
    given = {"targets": targets, "base_model": model}
    return [f"trainer.{key}={path.resolve()}" for key, path in given.items() if path]


def print_summary(summary: dict[str, Any], as_json: bool) -> None:
    from towerforge.stores.run_status import title_of

    if summary["proxy"]:
        output.warn(output.PROXY_WARNING)
    if as_json:
        output.print_json(summary)
        return
    is_reader = summary.get("policy") == "reader"
    is_continued = is_reader or not summary["warm_start"]["steps"]
    if is_reader and (rl := summary["rl"])["episodes"]:
        _print_practice(rl)
    headline = summary.get("headline_text", summary["headline"])
    output.results.print(f"{title_of(headline)}, out of {summary['held_out_levels']:,}:")
    for stage, measures in summary["held_out"].items():
        if stage != "untrained" and not summary[stage]["steps"]:
            continue
        name = "at first" if stage == "untrained" and is_continued else _STAGES[stage]
        output.results.print(f"  {name:<11}{measures[summary['headline']]:>7.1%}")
    for kind, which in _OWN_PICTURES.items():
        measure = f"{kind}_right_at_first"
        if shares := [f"{each[measure]:.1%}" for each in summary["held_out"].values() if measure in each]:
            output.results.print(f"Right at first, of {which}: {' to '.join(shares)}")


def _print_practice(rl: dict[str, Any]) -> None:
    events, passed_over = rl["events"], rl["failures"]
    output.results.print(
        f"Search corrected {events.get('readings_corrected', 0):,} readings, which were learned from."
    )
    for cause, count in passed_over.items():
        output.results.print(f"  {count:,} taught nothing: {cause}")
    if unreadable := events.get("unreadable_files"):
        output.warn(f"files that could not be read, and were skipped: {unreadable:,}")


class _Edits:
    """Passes edits of the `--config` file on to the run."""

    def __init__(self, file: Path | None, settings: "Settings", resolve: Callable[[], "Settings"]) -> None:
        self._file = file
        self._settings = settings
        self._resolve = resolve
        self._saved_at = file and file.stat().st_mtime_ns

    def pass_on(self, change: Callable[[list[str]], object]) -> None:
        from towerforge.settings.loading import differences

        try:
            # A pipe can be read only once.
            if (
                self._file
                and self._file.is_file()
                and self._saved_at != (now := self._file.stat().st_mtime_ns)
            ):
                self._saved_at = now
                edited = self._resolve()
                change(differences(self._settings, edited))
                self._settings = edited
        except (InputError, ConflictError, FileNotFoundError) as error:
            output.warn(f"an edit of {self._file} was refused, and the run goes on: {error}")


def _train_to_the_end(
    settings: "Settings", weights: list[str], folder: Path, edits: _Edits, kept: bool
) -> None:
    from towerforge.cli.setup import services
    from towerforge.cli.terminal.run_display import RunDisplay
    from towerforge.client.trainer import TrainerClient
    from towerforge.settings import with_changes
    from towerforge.settings.loading import to_assignments
    from towerforge.v1 import trainer_pb2 as pb

    settings = services.serving_runs_beside(settings, folder)
    if not kept:
        settings = with_changes(settings, ["trainer.checkpoint_dir=", "trainer.log_dir="])
    # A resumed run's logs stay where they are.
    log_dir = None if (folder / "run.json").exists() else settings.trainer.log_dir
    log = (log_dir / folder.name if log_dir else folder / "logs") / "services.log"
    with (
        services.local_stack(settings, services.trainer_roles(settings), services.append_to(log)) as stack,
        TrainerClient(stack.address_of("trainer"), stack.client_settings) as trainer,
        output.progress_bars() as bars,
    ):
        display = RunDisplay(bars)
        # If the trainer dies, the orchestrator restarts it, and starting the run again resumes it. The
        # trainer fails a run that keeps killing it.
        for restarts in itertools.count():
            run = trainer.start(folder.name, [*to_assignments(settings, "training."), *weights], stack.check)
            if run.state == pb.RUN_STATE_FINISHED and not restarts:
                output.notify(
                    "note", f"{folder} is already finished; to train further, raise training.rl.steps"
                )
            with suppress(UnavailableError):
                for run in trainer.watch(folder.name):
                    display.show(run)
                    edits.pass_on(partial(trainer.change, folder.name))
            if run.state == pb.RUN_STATE_FINISHED:
                return
            if run.state == pb.RUN_STATE_FAILED:
                raise TowerforgeError(f"the run failed: {run.error}")
