"""`dataset.json`, which holds a dataset's options so that a folder never mixes two datasets."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from towerforge.errors import InputError
from towerforge.files.disk import read_bytes
from towerforge.files.text import decode_text, parse_json

NAME = "dataset.json"

_FORMAT = 1


def text_of(options: Mapping[str, Any], count: int) -> str:
    return json.dumps({"format": _FORMAT, **options, "count": count}) + "\n"


def recorded_count(out: Path, options: Mapping[str, Any], outputs: Sequence[str]) -> int | None:
    """None for a new dataset. Refuses one with other options, and others' files that match `outputs`."""
    path, wanted = out / NAME, json.loads(text_of(options, 0))
    if not path.exists():
        if taken := [file for pattern in outputs for file in out.glob(pattern)]:
            raise InputError(f"{taken[0]} is not from `towerforge dataset`; choose another --out")
        return None
    try:
        found = dict(cast(Any, parse_json(decode_text(read_bytes(path, 4096)))))
        count = int(found.pop("count"))
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    except (ValueError, TypeError, KeyError, OverflowError) as error:
        raise InputError(f"{path} is damaged: {error!r}") from None
    # A dataset of levels has no `kind`.
    if found.get("kind") != wanted.get("kind") or any(found.get(k, v) != v for k, v in wanted.items()):
        raise InputError(
            f"{out} was begun with {json.dumps(found)}; give the same options and files, or another --out"
        )
    return count
