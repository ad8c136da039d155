"""Reads a level's file for the commands that work on one, and gets them a renderer if they need it."""

import re
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from towerforge import game, limits, tiled
from towerforge.cli.files import inputs
from towerforge.cli.setup import services
from towerforge.cli.terminal import output
from towerforge.client import Client
from towerforge.client.trainer import build_data
from towerforge.errors import InputError, ProgramError, errors_prefixed
from towerforge.files.disk import read_bytes
from towerforge.files.text import decode_text, searchable_text
from towerforge.levels import Level, level_from_json, parse_program, print_program
from towerforge.levels.level import checked_backdrop
from towerforge.limits import MAX_TEXT_BYTES
from towerforge.media import gltf, pictures
from towerforge.media.backdrops import drawable_backdrop
from towerforge.settings import Settings
from towerforge.tiled.tiled_map import backdrop_name

_MAP_DIFFICULTY = 0.5
_BACKDROP_CALL = re.compile(r"""\.\s*backdrop\s*\(\s*["'`]([^"'`\n]{1,200})["'`]""")


@dataclass(frozen=True)
class LevelFile:
    level: Level
    assets: Mapping[str, bytes] = field(default_factory=dict)
    """The backdrop, unless the level has none or it is missing."""
    side_files: frozenset[Path] = frozenset()
    """The other files that it was read from, which no output may replace."""


@dataclass(frozen=True)
class ProgramFile:
    """Like `LevelFile`, for any program. It is not run."""

    source: str | bytes
    assets: Mapping[str, bytes]
    side_files: frozenset[Path]


class LevelReader(ExitStack):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings

    @cached_property
    def client(self) -> Client:
        """Starting a renderer takes seconds, and most levels need none."""
        return self.enter_context(services.client_for(self._settings, ["renderer"]))

    def read(self, path: Path, with_waves: bool = True) -> LevelFile:
        """`with_waves` balances another game's map. Errors name the file."""
        with errors_prefixed(path):
            if tiled.is_tiled_file(path):
                return self._from_map(path, _read_map(path), with_waves)
            if path.suffix.lower() == ".json":
                level = level_from_json(decode_text(read_bytes(path, MAX_TEXT_BYTES)))
            else:
                level = self.level_of(inputs.read_program(path))
            return LevelFile(level, *_backdrops_beside(path, [level.backdrop] if level.backdrop else []))

    def read_program(self, path: Path) -> ProgramFile:
        """Reads a model or a program to render, with its backdrop made small enough to send."""
        if tiled.is_tiled_file(path):
            read = self._from_map(path, _read_map(path), with_waves=False)
            return ProgramFile(print_program(read.level), read.assets, read.side_files)
        if inputs.is_model_file(path):
            model = gltf.read_model(path)
            return ProgramFile(model.glb, {}, model.side_files | {path})
        source = inputs.read_program(path)
        assets, files = _backdrops_beside(path, _BACKDROP_CALL.findall(source)[: limits.MAX_ASSETS])
        return ProgramFile(source, {name: drawable_backdrop(name, assets) for name in assets}, files)

    def read_either(self, path: Path) -> str | bytes:
        """Reads a program, a model or a picture to score. A map with no waypoints is a picture."""
        with errors_prefixed(path):
            if tiled.is_tiled_file(path):
                if (read := _read_map(path)).level is None and read.picture is not None:
                    return pictures.encode_png(read.picture)
                return print_program(
                    replace(self._from_map(path, read, with_waves=True).level, backdrop=None)
                )
        return inputs.read_either(path)

    def level_of(self, source: str) -> Level:
        try:
            return parse_program(source)
        except ProgramError as error:
            if error.kind != "unsupported" and "```" not in source:
                raise
        (render,) = self.client.render([source], size=16, backdrop=False)
        if render.level is None:
            raise InputError(f"this is a {render.form}, not a level made with `new Level(...)`")
        return render.level

    def _from_map(self, path: Path, read: tiled.TiledMap, with_waves: bool) -> LevelFile:
        if (level := read.level) is None:
            return self._built_from_picture(path, read)
        if with_waves and not read.is_export:
            with output.messages.status("Bots are playing"):
                level = game.balance(level, _MAP_DIFFICULTY).level
            output.notify("note", f"{path}: the map has no waves, so it gets ones of medium difficulty")
        return LevelFile(level, read.assets, read.files)

    def _built_from_picture(self, path: Path, read: tiled.TiledMap) -> LevelFile:
        assert read.picture is not None
        with (
            output.messages.status("Looking for the road"),
            services.any_trainer(self._settings, scores=False) as trainer,
        ):
            built = trainer.build(pictures.encode_png(read.picture), grid=read.size, backdrop=True)
        if build_data(built)["kind"] == "other":
            raise InputError('the map has no waypoints and shows no road; draw a polyline named "path" on it')
        found = f"with no waypoints, the road was read from the tiles (confidence {built.confidence:.0%})"
        for warning in filter(None, [found, *built.warnings]):
            output.warn(f"{path}: {warning}")
        if (level := parse_program(built.program)).backdrop is None:
            return LevelFile(level, {}, read.files)
        name = backdrop_name(path.stem, Path(level.backdrop).suffix)
        return LevelFile(replace(level, backdrop=name), {name: built.assets[level.backdrop]}, read.files)


def editable_source(path: Path) -> str:
    """A program that can be patched, with the line ends that its file has. Errors name the file."""
    with errors_prefixed(path):
        parse_program(source := inputs.read_program(path))
        has_returns = "\r\n" in searchable_text(read_bytes(path, limits.MAX_TILED_BYTES))
    return source.replace("\n", "\r\n") if has_returns else source


def _read_map(path: Path) -> tiled.TiledMap:
    read = tiled.read_tiled(path)
    for warning in read.warnings:
        output.warn(f"{path}: {warning}")
    return read


def _backdrops_beside(path: Path, names: list[str]) -> tuple[dict[str, bytes], frozenset[Path]]:
    """Reads backdrops with valid names, which cannot lead out of the level's folder."""
    files: dict[str, Path] = {}
    for name in names:
        with suppress(InputError):
            if (file := path.parent / checked_backdrop(name)).is_file():
                files[name] = file
    with errors_prefixed(f"its backdrop {', '.join(files)}"):
        return {name: inputs.read_picture(file) for name, file in files.items()}, frozenset(files.values())
