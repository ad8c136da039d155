"""Makes a written model's files: its source, its GLB, a comparison with the picture, and a turntable."""

from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from towerforge import Client, Orbit
from towerforge.media.pictures import Pixels, encode_png, from_image
from towerforge_trainer.tasks.model.cutout import SIDE
from towerforge_trainer.tasks.model.writer import Written

_OTHER_VIEWS = {"Side": Orbit(90, 5), "Back": Orbit(215, 25), "Top": Orbit(0, 80)}
_TURNTABLE_FRAMES = 24
_MARGIN = 12
_CAPTION_HEIGHT = 28


def model_files(client: Client, written: Written, cutout: Pixels) -> dict[str, bytes]:
    (render,) = client.render(
        [written.program],
        size=SIDE,
        cameras=[written.view, *_OTHER_VIEWS.values()],
        outputs=["glb", "turntable"],
        turntable_frames=_TURNTABLE_FRAMES,
    )
    background = "#" + render.pixels[0, 0].tobytes().hex()
    panels = {
        "Picture": from_image(Image.fromarray(cutout), background),
        **{
            caption: view.pixels
            for caption, view in zip(["Model", *_OTHER_VIEWS], render.views[1:], strict=True)
        },
    }
    return {
        "model.js": written.program.encode(),
        "model.glb": render.glb or b"",
        "comparison.png": encode_png(_side_by_side(panels, background)),
        "turntable.gif": render.turntable or b"",
    }


def _side_by_side(panels: Mapping[str, Pixels], background: str) -> Pixels:
    step, font = SIDE + _MARGIN, ImageFont.load_default(16)
    sheet = Image.new("RGB", (len(panels) * step + _MARGIN, step + _CAPTION_HEIGHT), background)
    for number, (caption, pixels) in enumerate(panels.items()):
        left = _MARGIN + number * step
        sheet.paste(Image.fromarray(pixels), (left, _MARGIN))
        ImageDraw.Draw(sheet).text(
            (left + SIDE / 2, step + _CAPTION_HEIGHT / 2), caption, "#20242c", font, "mm"
        )
    return np.asarray(sheet)
