"""`towerforge bench`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from towerforge.cli.arguments import options
from towerforge.cli.arguments.model_options import ModelOptions
from towerforge.cli.setup.extras import require_extra
from towerforge.cli.terminal import output
from towerforge.errors import InputError

if TYPE_CHECKING:
    from towerforge.bench.comparison import Comparison


def bench(
    *,
    targets: Annotated[
        Path,
        typer.Argument(
            metavar="TARGETS", help="A folder of programs, GLBs or pictures, or the frozen bench-v1."
        ),
    ],
    answers: Annotated[
        list[Path] | None,
        typer.Argument(metavar="ANSWERS", help="Folders with a file of the same stem for each target."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets report.html, CSV files and saved answers.")],
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Only the first targets.")] = None,
    preset: Annotated[str, typer.Option(metavar="NAME", help="picture, fast, code or model.")] = "",
    terms: Annotated[str, typer.Option(metavar="A,B", help="Only these, such as ssim,lpips.")] = "",
    size: Annotated[
        int | None, typer.Option(metavar="PIXELS", help="The longer side at which to compare.")
    ] = None,
    asking: ModelOptions,
    drawing: options.Drawing,
    shared: options.Shared,
) -> None:
    """Compare folders of answers, or ask models for them, and write a report. The same command resumes."""
    require_extra("bench", "httpx", "jinja2", "scipy", "tenacity")
    from towerforge.bench.output_folder import REPORT
    from towerforge.cli.bench_runner import BenchRunner
    from towerforge.cli.files import inputs
    from towerforge.cli.setup.reward_options import reward_options
    from towerforge.rpc.render_options import RenderSpec

    if not (answers or asking.models or asking.agents):
        raise InputError("give a folder of answers, --model or --agent")
    resolved = shared.resolve()
    RenderSpec(256, 256, **drawing.for_client()).checked()
    reward = reward_options(resolved, terms, preset) | {"size": size} | drawing.for_client()
    reward["assets"] = inputs.read_assets(drawing.assets or ())
    is_chosen = bool(preset or terms or size or drawing != options.Drawing()) or any(
        change.startswith("reward.") for change in shared.changes or ()
    )
    runner = BenchRunner(targets, answers or [], asking, out, limit)
    comparison = runner.run(resolved.settings, reward, is_chosen)
    if shared.as_json:
        output.print_json(list(map(comparison.data, comparison.rows)))
    else:
        _show(comparison)
        output.results.print(out / REPORT)
    if runner.bad_targets:
        raise typer.Exit(InputError.exit_status)


def _show(comparison: "Comparison") -> None:
    from towerforge.bench.comparison import with_margin

    best, terms = comparison.ranked[0], comparison.term_names
    rows = (
        [
            output.printable(row.label),
            f"{row.runs.mean:.1%}",
            with_margin(row.reward),
            "" if row is best else with_margin(row.minus(best), "+"),
            *(f"{row.terms[name].mean:.3f}" if name in row.terms else "" for name in terms),
        ]
        for row in comparison.ranked
    )
    output.print_table(["name", "runs", "reward", "minus the best", *terms], rows)
    about = f"Task set: {comparison.task_set}. Reward: {comparison.fingerprint}"
    output.results.print(f"Targets: {len(comparison.targets):,}. {about}. ± is a 95% interval.")
