"""`towerforge score`."""

import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from towerforge.cli.arguments import options
from towerforge.cli.terminal import output
from towerforge.cli.terminal.batch_report import BatchReport
from towerforge.errors import InputError

if TYPE_CHECKING:
    from towerforge.client import Score, ScoreOptions


def score(
    *,
    candidates: Annotated[
        list[Path], typer.Argument(metavar="CANDIDATE", help="Pictures, programs, 3D models or Tiled maps.")
    ],
    target: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The picture, program, 3D model or map to match.")
    ] = None,
    terms: Annotated[str, typer.Option(metavar="A,B", help="Only these, such as ssim,lpips.")] = "",
    preset: Annotated[
        str, typer.Option(metavar="NAME", help="picture, fast, code, level, design or model.")
    ] = "",
    baseline: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="What earns 0. Default: the target's empty board, or a blank frame."
        ),
    ] = None,
    size: Annotated[
        int | None, typer.Option(metavar="PIXELS", help="The longer side at which to compare.")
    ] = None,
    difficulty: Annotated[
        float | None, typer.Option(metavar="0..1", help="For the term of that name.")
    ] = None,
    drawing: options.Drawing,
    shared: options.Shared,
) -> None:
    """Say how closely candidates match a target: 1 is perfect, 0 the baseline, -1 a broken program."""
    from towerforge.cli.files import inputs
    from towerforge.cli.files.level_reader import LevelReader
    from towerforge.cli.setup import services
    from towerforge.cli.setup.reward_options import reward_options, without_unused_network
    from towerforge.media.gltf import is_model
    from towerforge.rpc.render_options import RenderSpec

    if not (target or terms.strip(", ") or preset):
        raise InputError("give --target, or with --terms or --preset name terms that need none")
    resolved = shared.resolve()
    RenderSpec(256, 256, **drawing.for_client()).checked()
    asked: ScoreOptions = {"size": size} | drawing.for_client()
    asked["assets"] = inputs.read_assets(drawing.assets or ())
    report, read = BatchReport(candidates, shared.as_json), dict[int, str | bytes]()
    with LevelReader(resolved.settings) as reader:
        wanted, asked["baseline"] = (
            reader.read_either(path) if path else None for path in (target, baseline)
        )
        for index, path in enumerate(candidates):
            try:
                read[index] = reader.read_either(path)
            except InputError as error:
                if len(candidates) == 1:
                    raise
                report.fail(index, InputError(str(error).removeprefix(f"{path}: ")))
    asked |= reward_options(resolved, terms, preset)
    asked["group"] = uuid.uuid4().hex
    if difficulty is not None:
        asked["difficulty"] = difficulty

    scores: list[Score] = []
    if read:
        sources = *read.values(), wanted, asked["baseline"]
        has_program = any(isinstance(s, str) or (isinstance(s, bytes) and is_model(s)) for s in sources)
        settings = without_unused_network(resolved.settings, asked)
        with services.client_for(settings, services.SCORING if has_program else ["reward"]) as client:
            scores = client.score(list(read.values()), wanted, **asked)
    if difficulty is not None and any(not (each.error or "difficulty" in each.terms) for each in scores):
        raise InputError(
            "--difficulty has no effect without that term; use --preset level, or name it in --terms"
        )
    for index, result in zip(read, scores, strict=True):
        report.show_console(index, result.console)
        if len(candidates) == 1:
            return _show_alone(result, candidates[0], shared.as_json)
        if result.error:
            report.fail(index, result.error)
        pasted = "  (a pasted picture)" if result.pasted else ""
        report.succeed(index, f"{result.reward:7.4f}  {candidates[index]}{pasted}", **_json_fields(result))
    return report.finish()


def _json_fields(result: "Score") -> dict[str, object]:
    """For `--json`."""
    fields = "reward terms shares hidden_terms pasted backends fingerprint console three_release"
    json_fields = {field: getattr(result, field) for field in fields.split()}
    if error := result.error:
        json_fields |= {"error": str(error), "kind": error.kind, "line": error.line}
    return json_fields


def _show_alone(result: "Score", path: Path, as_json: bool) -> None:
    if as_json:
        output.print_json(_json_fields(result))
    else:
        output.results.print(f"reward {result.reward:.4f}")
        if result.pasted:
            output.results.print("It shows a pasted picture, not a scene, and so earns no more than a blank.")
        shares = {name: f"{share:+.4f}" for name, share in result.shares.items()}
        rows = ([name, f"{value:.4f}", shares.get(name, "")] for name, value in result.terms.items())
        if result.terms:
            output.print_table(["term", "value", "share"], rows)
    if result.error:
        raise InputError(f"{path}: {result.error}")
