import io

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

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


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        ("L", "JPEG"),
        ("CMYK", "JPEG"),
        ("1", "BMP"),
        ("P", "GIF"),
        ("P", "PNG"),
        ("LA", "PNG"),
        ("RGBA", "WEBP"),
    ],
)
def test_every_mode_gives_its_colour(mode, kind):
    color = {"L": (90,) * 3, "LA": (90,) * 3, "1": (255,) * 3}.get(mode, (204, 102, 51))
    pixels = pictures.decode(saved(Image.new("RGB", (30, 20), color).convert(mode), kind))
    assert (pixels.shape, np.abs(pixels - np.array(color)).max() <= 2) == ((20, 30, 3), True)


def test_a_colour_profile_is_applied_unless_it_is_damaged():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"_XYZ").replace(b"bXYZ", b"rXYZ").replace(b"_XYZ", b"bXYZ")
    for profile, color in ((srgb, [255, 0, 0]), (swapped, [0, 0, 255]), (srgb[:90], [255, 0, 0])):
        assert (
            pictures.decode(saved(Image.new("RGB", (4, 4), "red"), icc_profile=profile))[0, 0].tolist()
            == color
        )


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


@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_is_turned_as_pillow_turns_it(orientation):
    (exif := Image.Exif())[0x0112] = orientation
    data = saved(Image.fromarray(PICTURE), exif=exif)
    assert np.array_equal(pictures.decode(data), ImageOps.exif_transpose(Image.open(io.BytesIO(data))))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "GIF", "BMP"])
def test_a_damaged_header_is_read_or_refused_and_nothing_else(kind):
    (exif := Image.Exif()).update({0x0112: 6, 0x010F: "maker", 0x011A: 72.0})
    whole, chance, refused = saved(Image.fromarray(PICTURE), kind, exif=exif), np.random.default_rng(0), 0
    for _ in range(200):
        data = np.frombuffer(whole, np.uint8).copy()
        data[chance.integers(-90, 90, 2)] = chance.integers(0, 16, 2)
        try:
            pictures.decode(data.tobytes())
        except InputError:
            refused += 1
    assert 0 < refused < 200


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
