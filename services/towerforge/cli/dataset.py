"""`towerforge dataset`."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from towerforge.cli.arguments import options
from towerforge.cli.setup.extras import require_extra
from towerforge.cli.terminal import output
from towerforge.errors import InputError, quote
from towerforge.limits import MAX_DATASET_LEVELS, MAX_DATASET_TASKS

if TYPE_CHECKING:
    from towerforge.freeform.generator import Kind
    from towerforge.freeform.task import Tasks
    from towerforge.settings import Settings

_GENERATED: Mapping[str, "list[Kind]"] = {
    "objects": ["object"],
    "scenes": ["scene"],
    "mixed": ["object", "scene"],
}
_OPTIONS = {
    "levels": ("--count", "--grid", "--views"),
    **dict.fromkeys(_GENERATED, ("--count", "--grades", "--test-share")),
    "bench-v1": (),
    "folder": ("--from", "--test-share"),
}
_LEVELS, _FREEFORM = "Levels", "Free-form tasks"


def dataset(
    *,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets the tables, and each sample's files.")],
    kind: Annotated[
        Literal["levels", "objects", "scenes", "mixed", "bench-v1"] | None,
        typer.Option(help="All but levels, the default, are free-form. bench-v1 is the frozen set."),
    ] = None,
    count: Annotated[
        int | None,
        typer.Option(metavar="N", help="How many to generate. Default: 1000.", min=1, max=MAX_DATASET_LEVELS),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="S", help="Another seed gives other samples.")] = 0,
    size: Annotated[
        str, typer.Option(metavar="PIXELS", help="A side; for levels also WIDTHxHEIGHT.")
    ] = "256",
    source: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="DIR", help="Your programs, GLBs or pictures.", rich_help_panel=_FREEFORM
        ),
    ] = None,
    grades: Annotated[
        str | None,
        typer.Option(
            metavar="1..5", help="One difficulty, or a range. Default: all.", rich_help_panel=_FREEFORM
        ),
    ] = None,
    test_share: Annotated[
        float | None,
        typer.Option(metavar="0..1", help="How much to hold out. Default: 0.1.", rich_help_panel=_FREEFORM),
    ] = None,
    grid: Annotated[
        str | None, typer.Option(metavar="12x12", help="The board. Default: 12x12.", rich_help_panel=_LEVELS)
    ] = None,
    views: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Further views, with depth, ids and cameras.",
            min=0,
            max=64,
            rich_help_panel=_LEVELS,
        ),
    ] = None,
    shared: options.Shared,
) -> None:
    """Write prompts, pictures and programs for training and `bench`. The same command resumes."""
    from towerforge.settings.command_checks import refuse_unused

    require_extra("dataset", "pyarrow")
    chosen = kind or ("folder" if source else "levels")
    given = {"--from": source, "--count": count, "--grades": grades, "--test-share": test_share}
    for name, value in (given | {"--grid": grid, "--views": views}).items():
        if value is not None and name not in _OPTIONS[chosen]:
            with_what = "--from" if chosen == "folder" else f"--kind {chosen}"
            raise InputError(f"{name} has no effect with {with_what}")
    resolved = shared.resolve()
    if (settings := resolved.settings).kit:
        refuse_unused(resolved, ("kit",), "a dataset is always of the built-in kit")
        output.notify("note", "a dataset is always of the built-in kit, whatever the setting `kit` says")

    shape = options.pair("--size", size)
    if chosen == "levels":
        from towerforge.cli.dataset_writers import levels

        plan = levels.Plan(seed, options.pair("--grid", grid or "12x12"), shape, views or 0)
        return levels.write(plan, count or 1000, out, settings, shared.as_json)

    require_extra("dataset", "scipy", "numba")
    if shape[0] != shape[1]:
        raise InputError("--size takes one number for free-form tasks, which are scored as squares")
    share = 1.0 if chosen == "bench-v1" else 0.1 if test_share is None else test_share
    if not 0 <= share <= 1:
        raise InputError(f"--test-share must be from 0 to 1, not {share}")
    tasks, recorded = _tasks(chosen, source, out, count or 1000, grades, seed)
    return _write(
        tasks, out, shape[0], share, {"kind": chosen, "seed": seed, **recorded}, settings, shared.as_json
    )


def _tasks(
    kind: str, source: Path | None, out: Path, count: int, grades: str | None, seed: int
) -> tuple["Tasks", dict[str, Any]]:
    """With what determines them, besides the kind and the seed."""
    from towerforge.freeform import folder, frozen, generator, task

    if kind == frozen.NAME:
        return frozen.tasks(), {}
    if source and source.resolve() == out.resolve():
        raise InputError("--out must be another folder than --from")
    tasks = folder.TaskFolder(source, nested=True) if source else None
    if (len(tasks) if tasks else count) > MAX_DATASET_TASKS:
        raise InputError(f"a dataset has at most {MAX_DATASET_TASKS:,} free-form tasks")
    if tasks:
        digest = ""
        for name in tasks:
            # The writer reports those that cannot be read.
            with suppress(InputError):
                digest = task.digest_of(digest, name, (each := tasks[name]).target, each.description)
        return tasks, {"files": digest}

    match = re.fullmatch(r"\s*([1-5])\s*(?:(?:\.\.|-)\s*([1-5])\s*)?", grades or "1..5")
    if not match or not (chosen := list(range(int(match[1]), int(match[2] or match[1]) + 1))):
        raise InputError(f"--grades takes a grade from 1 to 5, or a range like 1..3, not {quote(grades)}")
    return generator.Generated(_GENERATED[kind], chosen, count, seed), {"grades": chosen}


def _write(
    tasks: "Tasks",
    out: Path,
    size: int,
    share: float,
    recorded: dict[str, Any],
    settings: "Settings",
    as_json: bool,
) -> None:
    from towerforge.cli.dataset_writers.freeform import FreeformWriter
    from towerforge.cli.setup import services
    from towerforge.rpc.render_options import RenderSpec

    RenderSpec(size, size).checked()
    writer = FreeformWriter(tasks, out, size, share, recorded)
    with services.client_for(settings, ["renderer"]) as client:
        writer.draw(client)
    with output.messages.status("Writing the tables"):
        summary = writer.write(recorded["seed"])
    lines = [f"{summary['train']:,} tasks to train on and {summary['test']:,} to test on"]
    if groups := summary["near_duplicates"]:
        lines.append(
            f"{sum(map(len, groups)):,} near-duplicates, in {len(groups):,} groups, stay on one side"
        )
    output.print_result(as_json, summary, *lines, *summary["files"])
    if summary["test"] < share * summary["count"] / 2:
        output.warn("few tasks are held out, because most are near-duplicates of each other")
    if writer.failures:
        raise typer.Exit(InputError.exit_status)
