import io

import numpy as np
import pytest
from PIL import Image

from towerforge import InputError, ProgramError, pictures, wire
from towerforge.look import Look
from towerforge.v1.renderer_pb2 import Statistics
from towerforge_renderer.results import Drawing, result_of

PICTURE = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)


def saved(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(("kind", "options"), [("PNG", {}), ("BMP", {}), ("WEBP", {"lossless": True})])
def test_lossless_formats_give_the_same_pixels(kind, options):
    assert np.array_equal(pictures.decode(saved(Image.fromarray(PICTURE), kind, **options)), PICTURE)


def test_sixteen_bit_grey_is_scaled_and_transparency_is_white():
    grey = Image.fromarray(np.full((4, 4), 0x8080, np.uint16))
    assert pictures.decode(saved(grey))[0, 0].tolist() == [128] * 3
    assert pictures.decode(saved(Image.new("RGBA", (4, 4))))[0, 0].tolist() == [255] * 3


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP"])
def test_exif_rotation_is_applied(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    data = saved(Image.fromarray(PICTURE), kind, exif=exif)
    assert pictures.shape_of(pictures.decode(data)) == pictures.shape_of_file(data) == (20, 30)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"hello", "not a picture"),
        (pictures.encode_png(PICTURE)[:200], "damaged"),
        (saved(Image.new("1", (9000, 9000))), "more than the limit"),
    ],
    ids=["text", "truncated", "bomb"],
)
def test_bad_pictures_name_the_cause(data, message):
    with pytest.raises(InputError, match=message):
        pictures.decode(data)


def test_large_results_cross_the_wire_in_pieces():
    large = np.random.default_rng(1).integers(0, 256, (900, 1000, 3), np.uint8)
    several = Drawing([large, large[::-1]], Statistics(triangles=7), glb=large.tobytes())
    sent = [result_of(drawing, Look(1000, 900)) for drawing in (Drawing([PICTURE], Statistics()), several)]
    sent += [
        wire.error_result(ProgramError("no", 3, "syntax")),
        result_of(several, Look(1000, 900, png=True)),
    ]
    for index, result in enumerate(sent):
        result.index = index
    chunks = list(wire.chunked(sent))
    assert max(sum(piece.ByteSize() for piece in chunk) for chunk in chunks) < wire.CHUNK_BYTES + 1000
    assert list(wire.joined(piece for chunk in chunks for piece in chunk)) == sent
