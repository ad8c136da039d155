"""Decodes, encodes and resizes pictures, held as 8-bit sRGB arrays `[height, width, 3]`."""

import io
import math
import struct
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from towerforge.errors import InputError
from towerforge.limits import MAX_PICTURE_PIXELS

Pixels = NDArray[np.uint8]
Shape = tuple[int, int]
"""`(width, height)` in pixels."""

FORMAT_NAMES = "PNG, JPEG, WebP, HEIC, AVIF, TIFF, BMP and GIF"
SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".webp", ".heic", ".heif", ".hif"),
    *(".avif", ".tif", ".tiff", ".bmp", ".gif"),
)

# Choosing a palette takes time for each distinct colour among these pixels.
_PALETTE_SAMPLES = 160_000
# AVIF comes before HEIF, whose plugin also accepts AVIF files of the brand `mif1` and cannot decode them.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "AVIF", "HEIF")

# Pillow's own warning would come before our refusal of the same picture, which is clearer. Its warnings
# about damaged EXIF data would be the caller's business, not the log's.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def decode(data: bytes, matte: str = "white") -> Pixels:
    """An image file's pixels; of several pages or frames, the first, or the one that it calls primary.

    Raises InputError for a file that is damaged, too large or no picture.
    """
    with _opened(data) as image:
        return from_image(image, matte)


def decode_image(data: bytes) -> Image.Image:
    """As `decode`, but it keeps the transparency, and the name of the format."""
    with _opened(data) as image:
        upright = upright_in_srgb(image)
        upright.format = image.format
        return upright


def may_be_transparent(data: bytes) -> bool:
    """Whether the file can hold transparency, from its header alone."""
    with _opened(data) as image:
        return image.has_transparency_data


def media_type(data: bytes) -> str:
    with _opened(data) as image:
        return Image.MIME[image.format or ""]


def decode_with_alpha(data: bytes) -> tuple[Pixels, Pixels | None]:
    """The colours as stored, whatever the EXIF data says, and alpha as `[height, width]` if there is any."""
    with _opened(data) as image:
        if not image.has_transparency_data:
            return np.asarray(_eight_bits(_in_srgb(image)).convert("RGB")), None
        pixels = np.asarray(_in_srgb(image).convert("RGBA"))
        return pixels[..., :3], pixels[..., 3]


def shape_of_file(data: bytes) -> Shape:
    """The shape that `decode` would give, from the header alone."""
    with _opened(data) as image:
        # Asking a PNG for EXIF data that its header lacks would decode all of it.
        sideways = "exif" in image.info and _orientation(image) in (5, 6, 7, 8)
        return (image.height, image.width) if sideways else image.size


def from_image(image: Image.Image, matte: str = "white") -> Pixels:
    """Upright and in sRGB, with anything transparent laid over the colour `matte`."""
    image = upright_in_srgb(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, matte), image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))


def upright_in_srgb(image: Image.Image) -> Image.Image:
    """Applies the EXIF rotation and the colour profile, and narrows to 8 bits a channel."""
    # Loading turns a TIFF upright and clears its tag.
    image.load()
    upright = _eight_bits(_in_srgb(image)).copy()
    # Pillow would write all the tags back, which fails on those that some cameras get wrong.
    upright.info.pop("exif", None)
    upright.getexif()[ExifTags.Base.Orientation] = _orientation(image)
    ImageOps.exif_transpose(upright, in_place=True)
    return upright


def encode_png(pixels: Pixels) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=3)
    return file.getvalue()


def encode_jpeg(pixels: Pixels, quality: int = 92) -> bytes:
    """Without chroma subsampling, which keeps the edges of tiles and lines clean."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality, subsampling=0)
    return file.getvalue()


def encode_gif(frames: Iterable[Pixels], milliseconds_each: int, samples: Sequence[Pixels]) -> bytes:
    """A looping GIF. Frames are taken one by one and kept at a byte a pixel. Equal ones are merged.

    With a palette for each frame colours would flicker, so all share that of the frames `samples`.
    """
    step = math.ceil(math.sqrt(len(samples) * math.prod(shape_of(samples[0])) / _PALETTE_SAMPLES))
    colors = Image.fromarray(np.concatenate([frame[::step, ::step] for frame in samples]))
    palette = colors.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=1)
    images = (Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    next(images).save(
        file := io.BytesIO(), "GIF", save_all=True, append_images=images, duration=milliseconds_each, loop=0
    )
    return file.getvalue()


def shape_of(pixels: Pixels) -> Shape:
    return pixels.shape[1], pixels.shape[0]


def cropped(picture: Pixels, crop: Sequence[float] | None) -> tuple[Pixels, NDArray[np.float64]]:
    """The cropped picture, and its exact corners as fractions of the whole."""
    box = (np.reshape(crop or (0, 0, 1, 1), (2, 2)) * shape_of(picture)).round().astype(int)
    (left, top), (right, bottom) = box.tolist()
    return np.ascontiguousarray(picture[top:bottom, left:right]), box / shape_of(picture)


def resized(pixels: Pixels, shape: Shape) -> Pixels:
    """Stretched to `shape` with a Lanczos filter."""
    if shape_of(pixels) == shape:
        return pixels
    return np.asarray(Image.fromarray(pixels).resize(shape, Image.Resampling.LANCZOS))


def _eight_bits(image: Image.Image) -> Image.Image:
    """Pillow narrows deep colour by itself, but would clip deep grey."""
    if image.mode == "F":
        grey = np.nan_to_num(np.asarray(image))
        return Image.fromarray((grey * (255 if grey.max() <= 1 else 1)).clip(0, 255).round().astype(np.uint8))
    if image.mode.startswith("I"):
        (bits,) = getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, (16,))
        return Image.fromarray((np.asarray(image) >> (bits - 8)).astype(np.uint8))
    return image


def _orientation(image: Image.Image) -> object:
    try:
        return image.getexif().get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, ValueError, TypeError, struct.error):
        raise InputError("its EXIF data, which says which way is up, cannot be read; save it again") from None


def _in_srgb(image: Image.Image) -> Image.Image:
    """A colour profile that cannot be applied is ignored, as in a browser."""
    if (profile := image.info.get("icc_profile")) and image.mode in ("RGB", "RGBA", "CMYK"):
        mode = "RGBA" if image.mode == "RGBA" else "RGB"
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode=mode) or image
    return image


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    too_large = InputError(f"the picture has more than the limit of {MAX_PICTURE_PIXELS:,} pixels")
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            if image.width * image.height > MAX_PICTURE_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise InputError(f"not a picture: {FORMAT_NAMES} can be read") from None
    except MemoryError:
        raise
    except Exception as error:  # noqa: BLE001 (Pillow's decoders raise almost anything for a damaged file)
        raise InputError(f"the picture is damaged: {str(error).strip()}") from None
