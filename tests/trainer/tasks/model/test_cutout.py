"""The same arch, saved in the ways that people save pictures, gives the same cutout."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from towerforge.errors import InputError
from towerforge_trainer.tasks.model.cutout import FILL, SIDE, cut_out

pytestmark = pytest.mark.unit

BRICK = (170, 80, 60)


def arch(side=400, window=(0, 0, 0, 0), outline=None):
    image = Image.new("RGBA", (1600, 1600))
    draw = ImageDraw.Draw(image)
    draw.polygon([(400, 1200), (450, 500), (700, 250), (950, 500), (1000, 1200)], BRICK, outline, 12)
    draw.ellipse((570, 650, 830, 1000), window, outline, 12)
    return image.reduce(1600 // side)


def over(background, sprite):
    return Image.alpha_composite(Image.new("RGBA", sprite.size, background), sprite).convert("RGB")


def with_shadow(sprite):
    shadow = Image.new("RGBA", sprite.size)
    ImageDraw.Draw(shadow).ellipse((70, 270, 330, 325), (0, 0, 0, 90))
    return Image.alpha_composite(shadow.filter(ImageFilter.GaussianBlur(7)), sprite)


def as_jpeg(image):
    image.save(file := io.BytesIO(), "JPEG", quality=80)
    return Image.open(file)


def concept_art():
    grain = np.random.default_rng(0).normal(0, 2, (400, 400, 1))
    paper = np.array([238, 230, 215]) - np.linspace(0, 20, 400)[:, None, None] + grain
    image = Image.alpha_composite(
        Image.fromarray(paper.astype(np.uint8)).convert("RGBA"), with_shadow(arch())
    )
    ImageDraw.Draw(image).text((260, 365), "J. Doe, 2024", "black", font_size=18)
    return as_jpeg(image.convert("RGB"))


PICTURES = {
    "black": lambda: over("black", arch()),
    "white": lambda: over("white", arch()),
    "nearly its own colour": lambda: over((166, 84, 60), arch()),
    "aliased": lambda: over("white", arch(1600)).resize((400, 400), Image.Resampling.NEAREST),
    "large": lambda: over("white", arch(1600)),
    "opaque alpha": lambda: over("white", arch()).convert("RGBA"),
    "framed": lambda: ImageOps.expand(over("white", arch()), 3, "black"),
    "jpeg": lambda: as_jpeg(over("white", arch())),
    "palette": lambda: arch().quantize(16),
    "drop shadow": lambda: with_shadow(arch()),
    "ground shadow": lambda: over("white", with_shadow(arch())),
    "concept art": concept_art,
}


@pytest.mark.parametrize("kind", PICTURES)
def test_the_silhouette_and_colour_do_not_depend_on_the_background(kind):
    cutout, expected = cut_out(PICTURES[kind]()), cut_out(arch(1600))[..., 3] > 127
    inside = cutout[..., 3] > 127
    assert (inside & expected).sum() / (inside | expected).sum() > 0.96
    assert np.percentile(abs(cutout[inside][:, :3].astype(int) - BRICK).max(axis=1), 98) < 25


def test_the_object_is_centred_and_fills_the_square():
    cutout = cut_out(arch())
    left, top, right, bottom = Image.fromarray(cutout[..., 3] > 127).getbbox()
    assert cutout.shape == (SIDE, SIDE, 4) and cutout.dtype == np.uint8
    assert [bottom - top, left + right, top + bottom] == pytest.approx([FILL * SIDE, SIDE, SIDE], abs=2)


def test_white_inside_an_outline_is_part_of_the_object():
    cutout = cut_out(as_jpeg(over("white", arch(window="white", outline="black"))))
    assert cutout[150, 128].min() > 250


def test_pixel_art_stays_sharp():
    sprite = Image.new("RGBA", (8, 8))
    sprite.paste("red", (2, 1, 5, 7))
    sprite.putpixel((3, 2), (0, 0, 255, 255))
    for picture in (sprite, over("white", sprite)):
        colors = {color for _, color in Image.fromarray(cut_out(picture)).getcolors()}
        assert colors == {(0, 0, 0, 0), (255, 0, 0, 255), (0, 0, 255, 255)}


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (Image.new("RGB", (64, 64), "white"), "blank"),
        (Image.new("RGBA", (64, 64)), "blank"),
        (Image.new("L", (1, 1)), "blank"),
        (
            Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)),
            "no plain background",
        ),
    ],
)
def test_a_picture_with_no_object_is_refused(picture, cause):
    with pytest.raises(InputError, match=cause):
        cut_out(picture)
