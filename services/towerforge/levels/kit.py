"""What can be on a board. The same file tells the JavaScript kit how each thing looks."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

KIT_FOLDER = Path(__file__).parent.parent / "kit"
KIT_FILE = KIT_FOLDER / "tower-defense.json"
THREE_FOLDER = KIT_FOLDER.parent / "vendor" / "three"


@dataclass(frozen=True)
class TerrainKind:
    symbol: str
    shape: Literal["area", "path"]
    """Whether its statement takes two corners or a list of points."""


@dataclass(frozen=True)
class ObjectKind:
    statement: str
    """The method that places it. A method named after the kind takes no kind argument."""
    attributes: tuple[str, ...]
    wears_skins: bool
    """Whether it also takes the option `skin`."""


@dataclass(frozen=True)
class Kit:
    """Order matters: the first terrain covers an empty board, and a first value is the default."""

    palette: Mapping[str, str]
    themes: Mapping[str, Mapping[str, str]]
    """Each one's changes to the palette."""
    terrain: Mapping[str, TerrainKind]
    objects: Mapping[str, ObjectKind]
    attributes: Mapping[str, Mapping[str, str]]
    """Attribute to value to that value's colour."""
    skins: Mapping[str, Path]

    @classmethod
    def load(cls, path: Path) -> Self:
        data = json.loads(path.read_text(encoding="utf-8"))
        return cls(
            palette=data["palette"],
            themes=data["themes"],
            terrain={name: TerrainKind(t["symbol"], t["shape"]) for name, t in data["terrain"].items()},
            objects={
                name: ObjectKind(o["statement"], tuple(o.get("attributes", ())), "over_skin" in o)
                for name, o in data["objects"].items()
            },
            attributes=data["attributes"],
            skins={name: path.parent / file for name, file in data["skins"].items()},
        )

    @cached_property
    def symbols(self) -> str:
        return "".join(kind.symbol for kind in self.terrain.values())

    @cached_property
    def kinds_by_statement(self) -> Mapping[str, list[str]]:
        kinds: dict[str, list[str]] = {}
        for name, kind in self.objects.items():
            kinds.setdefault(kind.statement, []).append(name)
        return kinds


KIT = Kit.load(KIT_FILE)
