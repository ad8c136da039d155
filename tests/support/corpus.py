"""The programs in tests/programs."""

import io
import json
import re
from pathlib import Path
from typing import NamedTuple

from PIL import Image


class Example(NamedTuple):
    name: str
    form: str
    source: str
    notes: dict

    @property
    def options(self):
        return {key: self.notes[key] for key in ("time", "seed") if key in self.notes}


def examples(form):
    text = (Path(__file__).parent.parent / "programs" / f"{form}.txt").read_text(encoding="utf-8")
    parts = re.split(r"^=== ([^{\n]+?)(?: (\{.*))?\n", text, flags=re.MULTILINE)[1:]
    return [
        Example(name, form.removesuffix("s"), source.strip() + "\n", json.loads(notes or "{}"))
        for name, notes, source in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]


def stripes():
    picture = Image.new("RGB", (8, 8))
    picture.putdata([(255, 32 * y, 0) if x % 2 else (0, 128, 255) for y in range(8) for x in range(8)])
    picture.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


GOOD = [*examples("levels"), *examples("snippets"), *examples("pages")]
BROKEN = examples("broken")
ASSETS = {
    "textures/stripes.png": stripes(),
    "palette.json": b'{"colors": ["#e53935", "#43a047", "#1e88e5"]}',
    "wedge.obj": b"v -1 -1 0\nv 1 -1 0\nv 0 1 0\nv 0 0 1\nf 1 2 4\nf 2 3 4\nf 3 1 4\n",
}


def render(client, example, **options):
    """Assets go only to programs that name one, since a request with assets takes another route."""
    assets = {name: data for name, data in ASSETS.items() if name in example.source}
    return client.render([example.source], assets=assets, **example.options, **options)[0]
