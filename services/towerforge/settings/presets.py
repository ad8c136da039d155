"""Named sets of reward weights: those that are built in, and those in the data folder."""

import itertools
import json
import os
import re
import uuid
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from towerforge.errors import InputError, quote, unknown
from towerforge.files.disk import read_bytes, write_atomically
from towerforge.files.text import decode_text, parse_json
from towerforge.limits import KIB, MAX_WEIGHT, PRESET_NAME
from towerforge.settings.reward import Reward

FORMAT = 1

Weights = Mapping[str, float]

_PICTURE = Reward().all_weights
_CODE = _PICTURE | {"correctness": 0.3, "quality": 0.3, "cost": 0.1}
BUILT_IN: Mapping[str, Weights] = {
    "picture": _PICTURE,
    "fast": {name: weight for name, weight in _PICTURE.items() if name != "lpips"},
    "code": _CODE,
    "level": _CODE | {"playable": 1, "difficulty": 0.5},
    "design": {"playable": 1, "difficulty": 1, "correctness": 0.2, "diversity": 0.2, "repetition": 0.4},
    "model": {"shape": 3, "surface_color": 1},
}


class CalibrationRecord(BaseModel):
    """What the calibration that made a preset found."""

    time: AwareDatetime
    earlier_weights: dict[str, float]
    preferences: int
    agreement_before: float
    agreement_after: float


class SavedPreset(BaseModel):
    format: int = Field(FORMAT, ge=1, le=FORMAT)
    weights: dict[str, Annotated[float, Field(ge=0, le=MAX_WEIGHT)]]
    calibration: CalibrationRecord | None = None


class Presets:
    """A saved preset is never replaced, since a run that uses it would fail on meeting another reward."""

    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "presets"

    def path(self, name: str) -> Path:
        if not re.fullmatch(PRESET_NAME, name):
            raise InputError(
                f"a preset's name has up to 64 lower-case letters, digits, - and _, unlike {quote(name)}"
            )
        return self._folder / f"{name}.json"

    def get(self, name: str) -> Weights:
        if name in BUILT_IN:
            return BUILT_IN[name]
        try:
            return _read(self.path(name), self.path(name).stat().st_mtime_ns).weights
        except OSError:
            raise InputError(unknown("preset", name, self.all())) from None

    def all(self) -> dict[str, Weights]:
        return {**BUILT_IN, **{name: preset.weights for name, preset in self.saved().items()}}

    def saved(self) -> dict[str, SavedPreset]:
        """A file that cannot be read is left out here, and is an error for whoever names it."""
        found = {}
        for file in sorted(self._folder.glob("*.json")):
            with suppress(InputError, OSError):
                if file.stem not in BUILT_IN:
                    found[file.stem] = _read(self.path(file.stem), file.stat().st_mtime_ns)
        return found

    def check_free(self, name: str) -> None:
        if self.path(name).exists() or name in BUILT_IN:
            raise InputError(f"there already is a preset {name!r}; choose another name")

    def save(self, name: str | None, weights: Weights, calibration: CalibrationRecord | None = None) -> str:
        """Returns its name, which by default is the first free `calibrated-N`."""
        if name is not None:
            self.check_free(name)
        draft = self._folder / f".{uuid.uuid4().hex}"
        record = {"calibration": calibration.model_dump(mode="json")} if calibration else {}
        write_atomically(draft, json.dumps({"format": FORMAT, "weights": weights, **record}, indent=2) + "\n")
        try:
            for free in [name] if name else (f"calibrated-{number}" for number in itertools.count(1)):
                with suppress(FileExistsError):
                    os.link(draft, self.path(free))
                    return free
        finally:
            draft.unlink()
        raise InputError(f"there already is a preset {name!r}; choose another name")


@lru_cache(maxsize=256)
def _read(path: Path, _version: int) -> SavedPreset:
    try:
        return SavedPreset.model_validate(parse_json(decode_text(read_bytes(path, 64 * KIB))))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
