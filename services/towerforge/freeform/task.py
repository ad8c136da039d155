"""A task, and the picture that shows its target."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from PIL import Image

from towerforge.client import Client, RenderOptions, ScoreOptions
from towerforge.limits import MIN_RENDER_SIDE
from towerforge.media import gltf, pictures

PICTURE_SIZE = 256


@dataclass(frozen=True)
class Task:
    name: str
    target: str | bytes
    """A program, a GLB, or a picture file's content. The model never sees a program or a GLB."""
    description: str = ""
    """The target in words, for models that take no pictures."""

    @property
    def is_picture(self) -> bool:
        return isinstance(self.target, bytes) and not gltf.is_model(self.target)

    def shape(self, size: int) -> pictures.Shape:
        """The width and height at which to draw an answer, with the target's proportions."""
        own = (
            pictures.shape_of_file(self.target)
            if isinstance(self.target, bytes) and self.is_picture
            else (1, 1)
        )
        width, height = (max(round(size * side / max(own)), MIN_RENDER_SIDE) for side in own)
        return width, height

    def picture(self, client: Client, size: int, options: ScoreOptions) -> pictures.Pixels:
        """The target as the reward sees it, at most `size` a side. Raises InputError if it has no picture."""
        if isinstance(self.target, bytes) and self.is_picture:
            return reduced(pictures.decode(self.target), size)
        return client.render([self.target], **as_scored(options, size))[0].pixels


Tasks = Mapping[str, Task]
"""By name. Looking one up raises InputError if its file cannot be read."""


def as_scored(options: ScoreOptions, size: int | pictures.Shape) -> RenderOptions:
    """The options that draw a program as scoring does."""
    given: Any = options
    drawing: Any = {name: given[name] for name in ("seed", "time", "quality", "assets") if name in given}
    capture = options.get("capture", "auto")
    return drawing | {"size": size, "capture": "scene" if capture == "auto" else capture, "backdrop": False}


def reduced(pixels: pictures.Pixels, size: int) -> pictures.Pixels:
    (image := Image.fromarray(pixels)).thumbnail((size, size), Image.Resampling.LANCZOS)
    return pictures.from_image(image)


def category_of(name: str) -> str:
    """The name without its last number: `chair` for `chair_012`."""
    return re.sub(r"[-_ .]*\d+$", "", name)


def digest_of(*parts: str | bytes) -> str:
    encoded = (part.encode(errors="surrogatepass") if isinstance(part, str) else part for part in parts)
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in encoded)).hexdigest()[:24]
