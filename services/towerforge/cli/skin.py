"""`towerforge skin`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from towerforge.cli.arguments import options
from towerforge.cli.terminal import output
from towerforge.errors import InputError, TowerforgeError, errors_prefixed
from towerforge.files.disk import FileSet, make_folder, read_bytes

if TYPE_CHECKING:
    from towerforge.client import Client
    from towerforge.skins.fitter import Report
    from towerforge.skins.views import Views

_POOR_PSNR = 20

app = typer.Typer(help="Make skins: radiance fields that objects wear.", no_args_is_help=True)


@app.command()
@options.with_groups
def fit(
    *,
    source: Annotated[
        Path,
        typer.Argument(
            metavar="DATASET",
            help="Posed pictures in Blender's or nerfstudio's layout, a GLB, or a Three.js program.",
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The skin. A turntable and a comparison go beside it.")
    ],
    size: Annotated[
        int, typer.Option(min=32, max=512, metavar="PIXELS", help="The most that a picture has a side.")
    ] = 128,
    resolution: Annotated[
        int, typer.Option(min=16, max=128, metavar="N", help="Grid points along the longest side.")
    ] = 64,
    steps: Annotated[int, typer.Option(min=1, max=1_000_000, metavar="N", help="Optimiser steps.")] = 800,
    assets: Annotated[
        list[Path] | None, typer.Option("--assets", metavar="PATH", help="Files that the program loads.")
    ] = None,
    shared: options.Shared,
) -> None:
    """Fit a radiance field to pictures of an object, and measure it on views that it never saw."""
    import numpy as np

    from towerforge.cli.setup import services
    from towerforge.media.pictures import encode_png, resized
    from towerforge.skins import datasets, evaluation, fitter

    began, settings = time.monotonic(), shared.resolve().settings
    gif, comparison = out.with_name(f"{out.name}.gif"), out.with_name(f"{out.name}.png")
    if not source.exists():
        raise InputError(f"there is no {source}")
    if out.suffix.lower() != ".skin" or out.is_dir():
        raise InputError(f"--out must end in .skin, as {source.resolve().stem}.skin does")
    fitter.check_installed()
    make_folder(out.parent)
    views = None
    if source.is_dir() or source.suffix.lower() == ".json":
        if assets:
            raise InputError("--assets is for a program, and has no effect on a folder of pictures")
        views = datasets.read_dataset(source, size, output.warn)
        if views.have_surroundings:
            with _progress("Finding the object") as report:
                views = fitter.isolate(settings, views, report)

    with services.client_for(settings, ["renderer"]) as client:
        views = views or _render_views(client, source, assets or [], size)
        with _progress("Fitting") as report:
            fitted = fitter.fit(settings, views.training, resolution, steps, report)
        try:
            drawn = evaluation.redraw(client, fitted.file, fitted.world_to_skin, views.held_out)
            turntable = evaluation.turntable(client, fitted.file)
        except (TowerforgeError, KeyboardInterrupt):
            # The fit took long, so it is kept, but not beside pictures of an earlier one.
            with FileSet() as outputs:
                outputs.remove(gif)
                outputs.remove(comparison)
                outputs.write(out, fitted.file)
            raise
    shape, psnr = views.held_out[0].shape, evaluation.psnr(drawn, views.held_out)
    rows = [view.on_white() for view in views.held_out], drawn
    sheet = np.vstack([np.hstack([resized(picture, shape) for picture in row]) for row in rows])
    with FileSet() as outputs:
        outputs.write(gif, turntable)
        outputs.write(comparison, encode_png(sheet))
        outputs.write(out, fitted.file)

    if psnr < _POOR_PSNR:
        output.warn(
            f"the skin matches the pictures poorly; see {comparison}, and check the cameras and masks"
        )
    summary = {
        "psnr": psnr,
        "output": str(out),
        "turntable": str(gif),
        "comparison": str(comparison),
        "bytes": len(fitted.file),
        "training_views": len(views.training),
        "held_out_views": len(drawn),
        "seconds": round(time.monotonic() - began, 1),
    }
    headline = f"{out}  {len(fitted.file) // 1024:,} KiB, {psnr:.1f} dB on held-out views"
    output.print_result(shared.as_json, summary, headline, gif, comparison)


@contextmanager
def _progress(title: str) -> Iterator["Report"]:
    with output.progress_bars() as bars:
        bar = bars.add_task(title, total=100, note="")

        def report(done: float, note: str) -> None:
            is_new_quarter = int(4 * done) > bars.tasks[0].completed // 25
            bars.update(bar, completed=int(100 * done), note=note)
            if not output.messages.is_terminal and is_new_quarter:
                output.messages.print(f"{title} {done:.0%}  {note}")

        yield report


def _render_views(client: "Client", source: Path, assets: list[Path], size: int) -> "Views":
    from towerforge.cli.files import inputs
    from towerforge.limits import MAX_ASSET_BYTES
    from towerforge.skins import rendered_views

    with errors_prefixed(source), output.messages.status("Taking pictures"):
        data = read_bytes(source, MAX_ASSET_BYTES)
        if data.startswith(b"glTF") or source.suffix.lower() in (".glb", ".gltf"):
            return rendered_views.of_glb(client, data, size)
        return rendered_views.of_program(
            client, inputs.read_program(source), inputs.read_assets(assets), size
        )
