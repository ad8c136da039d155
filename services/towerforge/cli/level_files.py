"""Reads a level's file for the commands that work on one, and gets them a renderer if they need it."""

from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

from towerforge import limits
from towerforge.cli import inputs, services
from towerforge.client import Client
from towerforge.errors import InputError, ProgramError
from towerforge.files import decode_text, read_bytes
from towerforge.levels import Level, level_from_json, parse_program, patch_program, print_program
from towerforge.levels.parser import may_be_level
from towerforge.settings import Settings


class Workshop(ExitStack):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings

    @cached_property
    def client(self) -> Client:
        """Starting a renderer takes seconds, and most levels need none."""
        return self.enter_context(services.client_for(self._settings, ["renderer"]))

    def read(self, path: Path) -> Level:
        """Errors name the file."""
        try:
            if path.suffix.lower() == ".json":
                return level_from_json(decode_text(read_bytes(path, 4 * limits.MAX_PROGRAM_BYTES)))
            return self._level_of(inputs.read_program(path))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def _level_of(self, source: str) -> Level:
        try:
            return parse_program(source)
        except ProgramError as error:
            if error.kind != "unsupported" and "```" not in source:
                raise
        (render,) = self.client.render([source], size=16)
        if render.level is None:
            raise InputError(f"this is a {render.form}, not a level made with `new Level(...)`")
        return render.level


def editable_source(path: Path) -> str:
    """A program that can be patched, with the line ends that its file has. Errors name the file."""
    try:
        parse_program(source := inputs.read_program(path))
        has_returns = b"\r\n" in read_bytes(path, 4 * limits.MAX_PROGRAM_BYTES).replace(b"\0", b"")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return source.replace("\n", "\r\n") if has_returns else source


def refuse_to_overwrite(source: Path, out: Path, printed_too: bool) -> None:
    """Protects the input, and any other level program. A printed or patched one has nothing to lose."""
    if out.exists() and source.exists() and out.samefile(source):
        raise InputError(f"--out would replace {source}, with its comments and loops; name another file")
    if out.suffix.lower() != ".js" or not out.is_file():
        return
    text = ""
    with suppress(InputError):
        text = inputs.read_program(out)
        level = parse_program(text)
        if not printed_too and (
            print_program(level) == text or patch_program(inputs.read_program(source), level) == text
        ):
            return
    if may_be_level(text) and "towerforge/kit" in text:
        raise InputError(f"--out would replace the level program {out}; name another file, or remove it")
