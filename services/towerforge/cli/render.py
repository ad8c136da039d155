"""`towerforge render`."""

import re
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from towerforge.cli.arguments import options
from towerforge.cli.terminal.batch_report import BatchReport
from towerforge.errors import InputError, quote
from towerforge.files.disk import is_among, make_folder

if TYPE_CHECKING:
    from towerforge.rpc.render_options import Orbit, Pose

_MORE = "More than a picture"
_TURNTABLE_FRAMES = 36


def render(
    *,
    programs: Annotated[
        list[Path],
        typer.Argument(metavar="PROGRAM", help="Levels, Tiled maps, snippets, pages, answers, GLB or glTF."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets <stem>.png for each program.")],
    size: Annotated[str, typer.Option(metavar="PIXELS", help="A side, or WIDTHxHEIGHT.")] = "256",
    drawing: options.Drawing,
    cameras: Annotated[
        list[str] | None,
        typer.Option(
            "--camera",
            metavar="VIEW",
            help="One more view: AZIMUTH,ELEVATION[,DISTANCE] or X,Y,Z:X,Y,Z (from:to).",
            rich_help_panel=_MORE,
        ),
    ] = None,
    outputs: Annotated[
        list[str] | None,
        typer.Option(
            "--outputs", metavar="KINDS", help="Any of depth,ids,turntable,glb,mesh.", rich_help_panel=_MORE
        ),
    ] = None,
    turntable_frames: Annotated[
        int, typer.Option(metavar="N", help="How many it has.", rich_help_panel=_MORE)
    ] = _TURNTABLE_FRAMES,
    shared: options.Shared,
) -> None:
    """Draw Three.js programs and 3D models as PNG files."""
    from towerforge.cli.files import inputs, render_saver
    from towerforge.rpc.render_options import RenderSpec

    reader, shape = shared.level_reader(), options.pair("--size", size)
    wanted: dict[str, Any] = {
        **drawing.for_client(),
        "cameras": [_camera(text) for text in cameras or ()],
        "outputs": re.findall(r"[^,\s]+", ",".join(outputs or ()).lower()),
        "turntable_frames": turntable_frames,
    }
    RenderSpec(*shape, **wanted).checked()
    if turntable_frames != _TURNTABLE_FRAMES and "turntable" not in wanted["outputs"]:
        raise InputError("--turntable-frames needs --outputs turntable")
    given, stems = inputs.read_assets(drawing.assets or ()), inputs.distinct_stems(programs)
    report, read = BatchReport(programs, shared.as_json), {}
    with reader:
        for index, path in enumerate(programs):
            with report.catching(index):
                read[index] = reader.read_program(path)
        used = {file for program in read.values() for file in program.side_files}
        for index, kind in product(list(read), ["png", *({"glb"} & set(wanted["outputs"]))]):
            if index in read and is_among(file := out / f"{stems[index]}.{kind}", used):
                what = "picture" if kind == "png" else "GLB"
                problem = f"its {what} would replace {file}, which a level or a model uses"
                report.fail(index, InputError(f"{problem}; choose another --out"))
                del read[index]

        if read:
            make_folder(out)
            saver = render_saver.RenderSaver(stems, out, report)
            saver.render_all(reader.client, read, given, {"size": shape, **wanted})
    report.finish()


def _camera(text: str) -> "Orbit | Pose":
    from towerforge.rpc.render_options import Orbit, Pose

    try:
        points = [[float(number) for number in point.split(",")] for point in text.split(":")]
    except ValueError:
        points = []
    match points:
        case [[x, y, z], [to_x, to_y, to_z]]:
            return Pose((x, y, z), (to_x, to_y, to_z))
        case [[_, _] | [_, _, _] as orbit]:
            return Orbit(*orbit)
    raise InputError(
        f"--camera takes an orbit like 45,30 or 45,30,12, or a pose like 4,3,5:0,1,0, not {quote(text)}"
    )
