"""Kits: what can be on a board, and how it looks.

A program names its kit, as it would a module, and means the one of that name that this process has loaded.
"""

import hashlib
import importlib.util
import json
import re
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from towerforge.errors import InputError, errors_prefixed, unknown
from towerforge.files.disk import read_bytes
from towerforge.files.text import check_format, decode_text, parse_json
from towerforge.levels.kit_entries import files_of
from towerforge.levels.kit_extension import GAME_FIELDS, extended
from towerforge.levels.kit_file import FORMAT, Amount, KitFile
from towerforge.levels.rules import Rules, rules_of
from towerforge.limits import KIB, MAX_ASSET_BYTES
from towerforge.media.assets import Assets
from towerforge.media.glb import check_glb
from towerforge.media.gltf import read_model
from towerforge.media.skin_file import Skin

KIT_FOLDER = Path(__file__).parent.parent / "kit"
THREE_FOLDER = KIT_FOLDER.parent / "vendor" / "three"
DESCRIPTION = "kit.json"

_MAX_FILE_BYTES = 256 * KIB

_importing = threading.RLock()


class Kit:
    """Kits with equal content are equal. One that came as a `bundle` has no `folder`, and so no code."""

    def __init__(self, file: KitFile, files: Mapping[str, bytes], folder: Path | None = None) -> None:
        self.file = file
        self.name, self.palette, self.themes = file.name, file.palette, file.themes
        self.terrain, self.objects, self.skins = file.terrain, file.objects, file.skins
        self.symbols = "".join(kind.symbol for kind in file.terrain.values())
        self.bundle = Assets.of({**files, DESCRIPTION: file.model_dump_json(exclude_none=True).encode()})
        """The description and all the files that it names."""
        self._folder = folder

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Kit) and self.bundle.digest == other.bundle.digest

    def __hash__(self) -> int:
        return hash(self.bundle.digest)

    def __repr__(self) -> str:
        return f"<Kit {self.name}>"

    def __deepcopy__(self, _: object) -> Self:
        return self

    @cached_property
    def colors(self) -> Mapping[str, Mapping[str, str]]:
        """The colour of each value, for each attribute that is not numeric."""
        return {
            name: values for name, values in self.file.attributes.items() if not isinstance(values, Amount)
        }

    @cached_property
    def kinds_by_statement(self) -> Mapping[str, list[str]]:
        kinds: dict[str, list[str]] = {}
        for name, kind in self.objects.items():
            kinds.setdefault(kind.statement, []).append(name)
        return kinds

    @cached_property
    def rules(self) -> Rules:
        return rules_of(self.description())

    def description(self) -> dict[str, Any]:
        """The kit's description, as `addKit` in JavaScript takes it."""
        return json.loads(self.bundle.files[DESCRIPTION])

    def code(self, path: str) -> Any:
        """Imports `file.py:name`. This runs the file, so it is only for the operator's own kit."""
        file, _, name = path.partition(":")
        try:
            if self._folder is None:
                raise FileNotFoundError(file)
            return getattr(_module(self._folder / file), name)
        except Exception as error:
            raise InputError(f"the kit {self.name}: cannot load {path}: {error!r}") from error


def load_kit(path: str | Path) -> Kit:
    """Reads a kit's file, or the `kit.json` in a folder. Programs can then name it. It runs no code."""
    file = Path(path) / DESCRIPTION if Path(path).is_dir() else Path(path)
    with errors_prefixed(file):
        return _install(_read(file))


def receive_kit(bundle: Assets) -> Kit:
    """Registers a kit that another service has loaded."""
    return _install(Kit(KitFile.model_validate_json(bundle.files[DESCRIPTION]), bundle.files))


def kit_named(name: object) -> Kit:
    if not isinstance(name, str) or name not in _loaded:
        raise InputError(f"{unknown('kit', name, _loaded)}; give its file as the setting `kit`")
    return _loaded[name]


def kit_with(digest: str) -> Kit | None:
    return next((kit for kit in list(_loaded.values()) if kit.bundle.digest == digest), None)


def own_kits() -> list[Kit]:
    """The loaded kits, without the built-in one."""
    return [kit for kit in list(_loaded.values()) if kit != KIT]


def _module(file: Path) -> ModuleType:
    """Imports a file under a digest of its content. While it loads, it can import the files beside it."""
    name = f"towerforge_kit_{hashlib.sha256(file.read_bytes()).hexdigest()[:12]}"
    with _importing:
        if (module := sys.modules.get(name)) is None:
            spec = importlib.util.spec_from_file_location(name, file)
            assert spec and spec.loader
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            sys.path.append(str(file.parent))
            try:
                spec.loader.exec_module(module)
            except BaseException:
                del sys.modules[name]
                raise
            finally:
                sys.path.remove(str(file.parent))
    return module


def _install(kit: Kit) -> Kit:
    if kit.name == KIT.name and kit != KIT:
        raise InputError(f"the name {KIT.name} is the built-in kit's; choose another")
    _loaded[kit.name] = kit
    return kit


def _read(path: Path, built_in: bool = False) -> Kit:
    data = parse_json(decode_text(read_bytes(path, _MAX_FILE_BYTES)))
    if not isinstance(data, dict):
        raise InputError('a kit is an object with "format", "name", "terrain", "objects" and more')
    check_format(data.get("format"), FORMAT)
    if not (built_in or "extends" in data) and (field := next((f for f in GAME_FIELDS if f in data), None)):
        raise InputError(f'only a kit with "extends": "{KIT.name}" has a game, and so "{field}"')
    file, files = KitFile.of(extended(data, KIT.description()) if "extends" in data else data), {}
    inherited = KIT.bundle.files if "extends" in data else {}
    for name, skin in file.skins.items():
        with errors_prefixed(f"skins.{name}: {skin}"):
            files[skin] = _file_of(path.parent, skin, inherited)
            Skin.decode(files[skin])
    models = {name: place for place, model in file.models() for name in files_of(model)}
    models |= {
        name: f"by_theme.{theme}" for theme, swaps in (file.by_theme or {}).items() for name in swaps.values()
    }
    for name, place in models.items():
        with errors_prefixed(f"{place}: {name}"):
            files[name] = _model_of(path.parent / name, _file_of(path.parent, name, inherited))
    return Kit(file, files, path.parent.resolve())


def _model_of(path: Path, data: bytes) -> bytes:
    """A GLB that every renderer can load by itself. One that is so already stays as it is."""
    with suppress(InputError):
        check_glb(data)
        return data
    # V8 takes a while to import, and few kits need it.
    from towerforge.media.gltf_compression import decompressed

    check_glb(glb := decompressed(read_model(path).glb))
    return glb


def _file_of(folder: Path, name: str, inherited: Mapping[str, bytes]) -> bytes:
    if not re.fullmatch(r"[^/\\:?#%\0]+(/[^/\\:?#%\0]+)*", name) or {".", ".."} & set(name.split("/")):
        raise InputError('write a path inside the kit\'s folder, like "models/well.glb"')
    if (folder / name).is_file():
        if (data := read_bytes(folder / name, MAX_ASSET_BYTES)) != inherited.get(name, data):
            raise InputError("a built-in skin has that path; give yours another")
        return data
    if name in inherited:
        return inherited[name]
    beside = (
        file.relative_to(folder).as_posix() for file in (folder / name).parent.glob(f"*{Path(name).suffix}")
    )
    raise InputError(unknown("file", name, sorted(beside)))


KIT = _read(KIT_FOLDER / "tower-defense.json", built_in=True)
"""The built-in kit."""

_loaded = {KIT.name: KIT}
