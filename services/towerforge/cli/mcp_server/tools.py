"""The MCP tools. Their docstrings and argument descriptions are what an agent reads."""

import dataclasses
import json
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from mcp.server.mcpserver import Image
from pydantic import Field

from towerforge import game, limits
from towerforge.cli.files import build_folder, inputs
from towerforge.cli.files.level_reader import LevelReader
from towerforge.cli.setup import services
from towerforge.client import Client, Orbit
from towerforge.client.configured import client_of
from towerforge.client.trainer import Hints, TrainerClient, build_data
from towerforge.errors import InputError, ProgramError, errors_prefixed, quote
from towerforge.freeform.task import PICTURE_SIZE, Task, reduced
from towerforge.game.heat_map import heat_map
from towerforge.media.pictures import Pixels, decode, encode_png
from towerforge.settings import Settings

Reply = list[str | Image]

# Larger pictures are refused or scaled down by the models that read them.
_MAX_SIDE = 1024
_ELEVATION = 25

_Code = Annotated[str, Field(description="A Three.js snippet, HTML page or level program. Or give `file`.")]
_File = Annotated[str, Field(description="The path of a file that holds it, in place of `code`.")]
_Time = Annotated[float, Field(description="Seconds into the animation.", ge=0, le=limits.MAX_CLOCK_SECONDS)]
_Assets = Annotated[Sequence[str], Field(description="Paths of files or folders that the program loads.")]
_Fraction = Annotated[float, Field(ge=0, le=1)]
_Point = tuple[_Fraction, _Fraction]


class Tools(ExitStack):
    """Services start at the first call that needs them. Calls come on threads of their own."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        super().__init__()
        self.folder = folder.resolve()
        self._given = settings
        self._starting = threading.Lock()

    def render(
        self,
        code: _Code = "",
        file: _File = "",
        size: Annotated[int, Field(ge=limits.MIN_RENDER_SIDE, le=_MAX_SIDE)] = 512,
        time: _Time = 0,
        azimuths: Annotated[
            Sequence[float], Field(description="Further views around the scene, in degrees.", max_length=8)
        ] = (),
        assets: _Assets = (),
    ) -> Reply:
        """Draw a Three.js program or a GLB, offline. Returns its picture and console, or its error.

        A snippet has the globals THREE, scene and camera. An exported object gets lights and a camera.
        """
        client, sent = self._client(), self._assets(assets)
        source: str | bytes = code
        if path := self._file_or_code(file, code):
            with LevelReader(self._settings) as reader, errors_prefixed(file):
                read = reader.read_program(path)
            source, sent = read.source, {**read.assets, **sent}
        cameras = [Orbit(azimuth, _ELEVATION) for azimuth in azimuths]
        (render,) = client.render([source], size=size, time=time, cameras=cameras, assets=sent)
        if render.error:
            return [_json(error=_error_data(render.error), console=render.console)]
        about = _json(form=render.form, **dataclasses.asdict(render.statistics), console=render.console)
        return [about, *(_image(view.pixels) for view in render.views)]

    def score(
        self,
        target: Annotated[str, Field(description="The path of the picture, program or GLB to match.")],
        code: _Code = "",
        file: _File = "",
        preset: Annotated[
            str,
            Field(
                description="`picture` compares pixels, `code` adds code quality, `model` compares shapes."
            ),
        ] = "picture",
        time: _Time = 0,
        assets: _Assets = (),
    ) -> Reply:
        """Say how closely a program matches a target: 1 is perfect, 0 a blank picture, -1 a broken program.

        Returns the reward and its terms, then a picture of the target and one of the program.
        """
        client, path = self._client(), self._file_or_code(file, code)
        with LevelReader(self._settings) as reader:
            wanted, source = (
                reader.read_either(self._path(target)),
                reader.read_either(path) if path else code,
            )
        drawing: Any = {"time": time, "assets": self._assets(assets)}
        (score,) = client.score([source], wanted, preset=preset, **drawing)
        shown = [Task("", each) for each in (wanted, *([] if score.error else [source]))]
        about = {name: getattr(score, name) for name in ("reward", "terms", "shares", "pasted", "console")}
        return [
            _json(**about, error=score.error and _error_data(score.error)),
            *(_image(each.picture(client, 2 * PICTURE_SIZE, drawing)) for each in shown),
        ]

    def playtest(self, code: _Code = "", file: _File = "") -> Reply:
        """Have bots play a tower-defense level: a `new Level(...)` program, a level.json or a Tiled map.

        Returns whether it can be won, how hard it is from 0 to 1, and a heat map of deaths and leaks.
        """
        path = self._file_or_code(file, code)
        with LevelReader(self._given) as reader:
            level = reader.read(path).level if path else reader.level_of(code)
        result = game.playtest(level, bounded=True)
        data = dataclasses.asdict(result)
        about = {
            name: data[name]
            for name in ("playable", "difficulty", "reason", "cell", "line", "bots", "warnings")
        }
        return [_json(**about), *([] if result.replay is None else [_image(heat_map(level, result))])]

    def build(
        self,
        picture: Annotated[str, Field(description="The path of a map, a sketch or a screenshot.")],
        out: Annotated[str, Field(description="Gets a folder with level.js, game.html and more.")] = "out",
        difficulty: _Fraction | None = None,
        start: Annotated[
            _Point | None,
            Field(description="Where enemies come from, as [x, y] fractions from the top left."),
        ] = None,
        end: Annotated[_Point | None, Field(description="Where they go.")] = None,
        through: Annotated[
            Sequence[_Point],
            Field(description="Points they pass, in order.", max_length=limits.MAX_HINT_POINTS),
        ] = (),
    ) -> Reply:
        """Turn a picture into a playable tower-defense level. Returns its program, and it beside the picture.

        If the route is wrong, call again with `start`, `end` or `through`. Edited files are kept.
        """
        path = self._path(picture)
        folder = self._path(str(Path(out, path.stem)))
        with errors_prefixed(picture):
            data = inputs.read_picture(path)
        self._client()
        with self._starting:
            trainer = self._trainer
        built = trainer.build(data, difficulty=difficulty, hints=Hints(start, end, through), files=True)
        summary = build_data(built)
        if summary["kind"] == "other":
            cause = [*built.warnings, "no road was found; if it has one, give start and end"][0]
            raise InputError(f"this does not look like a level: {cause}")
        kept = build_folder.write(folder, built.files, built.assets, summary, [path], [])
        about = {name: value for name, value in summary.items() if name not in ("routes_in_picture", "gaps")}
        comparison = reduced(decode(built.files["comparison.png"]), _MAX_SIDE)
        return [
            _json(folder=str(folder), kept=list(map(str, kept)), **about),
            built.program,
            _image(comparison),
        ]

    def _client(self) -> Client:
        with self._starting:
            return self._connected

    @cached_property
    def _settings(self) -> Settings:
        return self.enter_context(services.scoring_stack(self._given))

    @cached_property
    def _connected(self) -> Client:
        return self.enter_context(client_of(self._settings.reward.address or "", self._settings))

    @cached_property
    def _trainer(self) -> TrainerClient:
        return self.enter_context(services.any_trainer(self._settings))

    def _file_or_code(self, file: str, code: str) -> Path | None:
        if bool(file) == bool(code):
            raise InputError("give either `code` or `file`")
        return self._path(file) if file else None

    def _assets(self, names: Sequence[str]) -> dict[str, bytes]:
        paths = list(map(self._path, names))
        for link in (each for path in paths for each in path.rglob("*") if each.is_symlink()):
            self._path(str(link))
        return inputs.read_assets(paths)

    def _path(self, text: str) -> Path:
        """An agent may be misled, so it gets neither the whole disk nor hidden files, which hold keys."""
        path = Path("/") if "\0" in text else (self.folder / text).resolve()
        if not path.is_relative_to(self.folder) or any(
            part[0] == "." for part in path.relative_to(self.folder).parts
        ):
            raise InputError(f"{quote(text)} is hidden, or outside {self.folder}")
        return path


def _json(**fields: object) -> str:
    return json.dumps(fields, ensure_ascii=False)


def _error_data(error: ProgramError) -> dict[str, object]:
    return {"kind": error.kind, "message": error.message, "line": error.line}


def _image(pixels: Pixels) -> Image:
    return Image(data=encode_png(pixels), format="png")
