"""Writes a frozen set of free-form tasks: `freeze_tasks.py HOST:PORT NAME`. It never replaces one."""

import dataclasses
import gzip
import json
import sys

from towerforge import Client
from towerforge.freeform import duplicates, frozen
from towerforge.freeform.generator import GRADES, Generated
from towerforge.freeform.task import PICTURE_SIZE, category_of

_EACH = 20
"""Of every kind and grade."""

address, name = sys.argv[1:]
candidates = Generated(["object", "scene"], GRADES, 3 * _EACH * 2 * len(GRADES), name)
with Client(address) as client:
    signatures = {
        task.name: duplicates.Signature.of(task.picture(client, PICTURE_SIZE, {}), str(task.target))
        for task in candidates.values()
    }
categories: dict[str, list[str]] = {}
for first, *_ in duplicates.groups_of(signatures):
    categories.setdefault(category_of(first), []).append(first)
tasks = (
    dataclasses.replace(candidates[names[number]], name=f"{category}-{number:02}")
    for number in range(_EACH)
    for category, names in categories.items()
)
lines = "".join(f"{json.dumps(dataclasses.asdict(task))}\n" for task in tasks)
with frozen.FILE.with_name(f"{name}.jsonl.gz").open("xb") as file:
    file.write(gzip.compress(lines.encode(), mtime=0))
