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
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from towerforge.errors import InputError, errors_prefixed, unknown
from towerforge.files.disk import read_bytes
from towerforge.files.text import check_format, decode_text, parse_json
from towerforge.levels.kit_file import FORMAT, Amount, KitFile
from towerforge.limits import KIB, MAX_ASSET_BYTES
from towerforge.media.assets import Assets
from towerforge.media.glb import check_glb
from towerforge.media.skin_file import Skin

KIT_FOLDER = Path(__file__).parent.parent / "kit"
THREE_FOLDER = KIT_FOLDER.parent / "vendor" / "three"
DESCRIPTION = "kit.json"

_MAX_FILE_BYTES = 256 * KIB
_WITH_RULES = ("tower", "resource", "spawn", "base")
_ADDITIONS = ("attributes", "skins", "objects")
_UNITS = {"towers": "tower", "enemies": "enemy"}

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
    if not built_in and ("game" in data or ("extends" not in data and data.keys() & _UNITS)):
        raise InputError(f'only a kit with "extends": "{KIT.name}" has a game, with towers and enemies')
    file, files = KitFile.of(_extended(data) if "extends" in data else data), {}
    inherited = KIT.bundle.files if "extends" in data else {}
    for name, kind in file.objects.items() if "extends" in data else ():
        if name not in KIT.objects and (kind.span != (1, 1) or kind.statement in _WITH_RULES):
            raise InputError(
                f'objects.{name}: the game takes new objects only as scenery of one cell, such as a "prop"'
            )
    skins = [(f"skins.{name}", skin, Skin.decode) for name, skin in file.skins.items()]
    models = [(f"objects.{n}.model", kind.model, check_glb) for n, kind in file.objects.items() if kind.model]
    models += [(f"{place}.model", unit.model, check_glb) for place, unit in file.units().items()]
    for entry, name, check in (*skins, *models):
        with errors_prefixed(f"{entry}: {name}"):
            files[name] = _file_of(path.parent, name, inherited)
            check(files[name])
    return Kit(file, files, path.parent.resolve())


def _extended(data: dict[str, Any]) -> dict[str, Any]:
    """The rules know only the built-in terrain and towers, so a kit can add things but change no rule."""
    own, base, rules = dict(data), KIT.description(), json.loads((KIT_FOLDER / "rules.json").read_bytes())
    if own.pop("extends") != KIT.name:
        raise InputError(unknown("kit to extend", data["extends"], [KIT.name]))
    if fixed := [field for field in ("palette", "themes", "terrain") if field in own]:
        raise InputError(
            f'a kit that extends {KIT.name} can add {", ".join(_ADDITIONS)}, but no "{fixed[0]}"'
        )
    for field in (field for field in _ADDITIONS if isinstance(own.get(field), dict)):
        if taken := own[field].keys() & base[field]:
            advice = (
                'give its model under "towers"' if min(taken) in rules["towers"] else "choose another name"
            )
            raise InputError(f"{field}.{min(taken)} is already in {KIT.name}; {advice}")
        own[field] = base[field] | own[field]
    for field in (field for field in _UNITS if isinstance(own.get(field), dict)):
        if unknowns := own[field].keys() - rules[field]:
            raise InputError(f"{field}: {unknown(_UNITS[field], min(unknowns), rules[field])}")
    return base | {"name": None} | own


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
