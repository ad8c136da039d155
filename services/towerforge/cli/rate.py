"""`towerforge rate`."""

import dataclasses
import getpass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from towerforge.cli.arguments import options
from towerforge.cli.terminal import output
from towerforge.errors import InputError, NotFoundError, unknown
from towerforge.files.disk import read_bytes, write_atomically
from towerforge.limits import MAX_MESSAGE_BYTES

if TYPE_CHECKING:
    from towerforge.feedback.store import RatingStore
    from towerforge.settings import Settings
    from towerforge.stores.run_status import EpisodeSamples


def rate(
    *,
    runs: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="RUN", help="A run's folder, or its name in a running stack. Default: all in runs/."
        ),
    ] = None,
    stars: Annotated[
        bool, typer.Option("--stars", metavar="", help="Give stars, in place of comparing two.")
    ] = False,
    rater: Annotated[str | None, typer.Option(metavar="NAME", help="Default: your user name.")] = None,
    imported: Annotated[
        list[Path] | None,
        typer.Option("--import", metavar="FILE", help="Only add or correct ratings from a file."),
    ] = None,
    exported: Annotated[
        Path | None,
        typer.Option("--export", metavar="FILE", help="Only write all ratings, as .jsonl or .csv."),
    ] = None,
    shared: options.Shared,
) -> None:
    """Rate a run's episodes in the terminal, or import or export ratings."""
    from towerforge.cli.setup import services
    from towerforge.cli.terminal.rating_session import RatingSession
    from towerforge.feedback.store import RatingStore

    if (imported or exported) and (runs or stars or rater):
        raise InputError("--import and --export take all ratings, so give no RUN, --stars or --rater")
    settings = shared.resolve(same_weights=not (imported or exported)).settings
    store = RatingStore(settings.data_dir)
    if imported or exported:
        counts = _transfer(store, imported or [], exported)
    else:
        samples_by_run = _samples_by_run(settings, runs or [])
        with (
            services.client_for(settings, services.SCORING) as client,
            RatingSession(
                client, store, (rater or getpass.getuser()).strip(), "stars" if stars else "pairs"
            ) as session,
        ):
            counts = {"rated": session.run(samples_by_run)}
    counts["in_store"] = store.count()
    phrases = (f"{what.replace('_', ' ')}: {n:,}" for what, n in counts.items())
    output.print_result(shared.as_json, counts, ", ".join(phrases))


def _transfer(store: "RatingStore", imported: list[Path], exported: Path | None) -> dict[str, int]:
    from towerforge.feedback import tables

    if exported and exported.suffix.lower() not in (".jsonl", ".csv"):
        raise InputError(f"--export: {unknown('ending', exported.suffix, ('.jsonl', '.csv'))}")
    counts, read = dict[str, int](), []
    for path in imported:
        try:
            read += tables.read(read_bytes(path, tables.MAX_FILE_BYTES))
        except InputError as error:
            raise InputError(f"{path}: {error}; nothing was imported") from None
    if imported:
        counts |= dataclasses.asdict(store.merge(read))
        counts["already_known"] = counts.pop("known")
    if exported:
        ratings = store.all()
        write_atomically(
            exported, tables.write(ratings, "csv" if exported.suffix.lower() == ".csv" else "jsonl")
        )
        counts["exported"] = len(ratings)
    return counts


def _samples_by_run(settings: "Settings", runs: list[Path]) -> dict[str, "EpisodeSamples"]:
    from towerforge.cli.setup.services import running_trainer
    from towerforge.client.trainer import TrainerClient
    from towerforge.stores.run_status import EpisodeSamples

    found = {}
    for run in runs or sorted(
        file.parent for file in settings.trainer.runs_dir.glob(f"*/{EpisodeSamples.file}")
    ):
        files = (folder / EpisodeSamples.file for folder in (run, settings.trainer.runs_dir / run))
        if file := next(filter(Path.is_file, files), None):
            found[file.parent.resolve().name] = read_bytes(file, MAX_MESSAGE_BYTES)
        elif not run.exists() and len(run.parts) == 1 and (address := running_trainer(settings)):
            with TrainerClient(address, settings) as trainer:
                found[run.name] = trainer.file(run.name, EpisodeSamples.file)
        else:
            raise NotFoundError(f"{run} is not a run that has played episodes")
    samples_by_run = {name: EpisodeSamples.read(data) for name, data in found.items()}
    if not any(samples.exhibits for samples in samples_by_run.values()):
        raise NotFoundError("there are no episodes to rate; name a run, or run `towerforge demo --levels`")
    return samples_by_run
