"""The tables that TRL, verl and OpenRLHF load. Each has the columns of all three."""

import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from towerforge.files.disk import FileSet
from towerforge.limits import MIB

Row = dict[str, Any]

# With this note in a Parquet file, the `datasets` library gives the column as Pillow images.
_IMAGES = {"huggingface": json.dumps({"info": {"features": {"images": [{"_type": "Image"}]}}})}
_ROWS_IN_A_GROUP = 256
_TARGET_BYTES_IN_A_GROUP = 32 * MIB


class Sample(NamedTuple):
    number: int
    instructions: str
    text_request: str
    """Without one, the sample is only in the vision table."""
    picture_request: str
    picture: Path
    target: str
    """A program, or a data URL."""
    solution: str | None
    columns: Mapping[str, str] = {}


def write(
    files: FileSet, folder: Path, samples: Iterable[Sample], prefix: str = "", with_text: bool = True
) -> list[Path]:
    """There must be a sample. Holds one group of rows in memory at a time."""
    paths = [folder / f"{prefix}{name}" for name in ("text.jsonl", "text.parquet", "vision.parquet")]
    groups = _in_groups(samples)
    first = next(groups)
    example = first[0]._replace(solution="")
    text_schema = pa.Table.from_pylist([_text_row(example)]).schema
    vision_schema = pa.Table.from_pylist([_vision_row(example)]).schema.with_metadata(_IMAGES)
    with ExitStack() as opened:

        def parquet(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
            return opened.enter_context(pq.ParquetWriter(opened.enter_context(files.open(path)), schema))

        if with_text:
            lines, text = opened.enter_context(files.open(paths[0])), parquet(paths[1], text_schema)
        vision = parquet(paths[2], vision_schema)
        for group in itertools.chain([first], groups):
            if with_text and (rows := [_text_row(sample) for sample in group if sample.text_request]):
                lines.writelines(f"{json.dumps(row)}\n".encode() for row in rows)
                text.write_table(pa.Table.from_pylist(rows, text_schema))
            vision.write_table(pa.Table.from_pylist(list(map(_vision_row, group)), vision_schema))
    return paths if with_text else paths[2:]


def _text_row(sample: Sample) -> Row:
    return _row(sample, sample.text_request)


def _vision_row(sample: Sample) -> Row:
    """TRL places the picture by itself. verl and OpenRLHF need a mark where it goes."""
    image = {"bytes": sample.picture.read_bytes(), "path": f"{sample.number:06}.png"}
    marked = _prompt(sample, f"<image>{sample.picture_request}")
    return _row(sample, sample.picture_request) | {"marked_prompt": marked, "images": [image]}


def _row(sample: Sample, request: str) -> Row:
    answer = {"role": "assistant", "content": f"```js\n{sample.solution}```"}
    return {
        "prompt": _prompt(sample, request),
        "completion": None if sample.solution is None else [answer],
        "target": sample.target,
        "data_source": "towerforge",
        "reward_model": {"style": "rule", "ground_truth": sample.target},
        "extra_info": {"index": sample.number},
        **sample.columns,
    }


def _prompt(sample: Sample, request: str) -> list[dict[str, str]]:
    return [{"role": "system", "content": sample.instructions}, {"role": "user", "content": request}]


def _in_groups(samples: Iterable[Sample]) -> Iterator[list[Sample]]:
    group, size = list[Sample](), 0
    for sample in samples:
        group.append(sample)
        size += len(sample.target)
        if len(group) == _ROWS_IN_A_GROUP or size > _TARGET_BYTES_IN_A_GROUP:
            yield group
            group, size = [], 0
    if group:
        yield group
