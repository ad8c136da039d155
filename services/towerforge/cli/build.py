"""`towerforge build`."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from towerforge.cli import options, output
from towerforge.cli.batch import Outcomes
from towerforge.cli.train import DEMO_RUN
from towerforge.errors import InputError
from towerforge.files import write_atomically

if TYPE_CHECKING:
    from towerforge.client.trainer import TrainerClient
    from towerforge.v1.trainer_pb2 import BuildLevelResponse

# Below this, the level is more likely a misreading than a near miss.
_DOUBTFUL_REWARD = 0.5
_ADVICE = "The agent reads renders with the default camera and palette; for another board size, give --grid"

Pictures = Annotated[list[Path], typer.Argument(metavar="PICTURE...", help="Pictures of levels.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Gets a folder <stem> for each picture.")]
Grid = Annotated[str | None, typer.Option(metavar="12x12", help="The board. Default: the model's own.")]


def build(
    pictures: Pictures,
    out: Out,
    model: Annotated[Path, typer.Option(metavar="RUN", help="A run's folder.")] = DEMO_RUN,
    grid: Grid = None,
    server: options.Server = None,
    as_json: options.Json = False,
    profile: options.Profile = None,
    config: options.Config = None,
    changes: options.Set = None,
) -> None:
    """Turn pictures into level programs with a trained agent."""
    from towerforge.cli import services

    settings, size = options.resolve(profile, config, changes, server), board_size(grid)
    build_all(
        lambda: services.trainer_of(settings, model), services.run_name(model), pictures, size, out, as_json
    )


def board_size(grid: str | None) -> tuple[int, int]:
    from towerforge.levels.level import checked_size

    return checked_size(list(options.pair("--grid", grid))) if grid else (0, 0)


def build_all(
    open_trainer: Callable[[], AbstractContextManager["TrainerClient"]],
    run: str,
    pictures: list[Path],
    size: tuple[int, int],
    out: Path,
    as_json: bool,
) -> None:
    from towerforge.cli import inputs

    outcomes, stems, readable = Outcomes(pictures, as_json), inputs.distinct_stems(pictures), []
    for index, path in enumerate(pictures):
        try:
            inputs.read_picture(path)
            readable.append(index)
        except InputError as error:
            outcomes.fail(index, error)

    if readable:
        inputs.make_folder(out)
        with open_trainer() as trainer, output.progress_bars() as bars:
            bar = bars.add_task("Building", total=len(readable), note="")
            for index in readable:
                picture, folder = inputs.read_picture(pictures[index]), out / stems[index]
                built = trainer.build(run, picture, size)
                _write_level(folder, built, picture)
                line = f"{folder}  reward {built.reward:.3f}"
                outcomes.succeed(index, line, output=str(folder), reward=built.reward, renders=built.renders)
                if built.proxy and index == readable[0]:
                    output.complain(output.PROXY_WARNING, "warning")
                if built.reward < _DOUBTFUL_REWARD:
                    output.complain(f"{pictures[index]}: the match is poor. {_ADVICE}", "warning")
                bars.advance(bar)
    outcomes.finish()


def _write_level(folder: Path, built: "BuildLevelResponse", picture: bytes) -> None:
    import numpy as np
    from PIL import Image, ImageOps

    from towerforge.levels import level_to_json, parse_program
    from towerforge.pictures import decode, encode_png

    target = ImageOps.fit(Image.fromarray(decode(picture)), (built.render.width, built.render.height))
    write_atomically(folder / "level.js", built.program)
    write_atomically(folder / "level.json", level_to_json(parse_program(built.program)))
    write_atomically(folder / "render.png", built.render.data)
    write_atomically(
        folder / "comparison.png", encode_png(np.hstack([np.asarray(target), decode(built.render.data)]))
    )
