"""Reads posed pictures in Blender's layout (NeRF synthetic), nerfstudio's or instant-ngp's."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, TypeVar

import numpy as np
from PIL import Image, ImageDraw
from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError

from towerforge.errors import InputError, errors_prefixed, quote
from towerforge.files.disk import read_bytes
from towerforge.files.text import decode_text, parse_json
from towerforge.limits import MIB
from towerforge.media.pictures import Pixels, decode_with_alpha
from towerforge.skins.lenses import Lens
from towerforge.skins.orientation import rotation_to_z, vertical
from towerforge.skins.views import View, Views, downscaled

T = TypeVar("T")

_MIN_VIEWS = 4
_MAX_TRAINING, _MAX_HELD_OUT = 200, 16
_HOLD_OUT_EVERY = 8
_MAX_LIST_BYTES, _MAX_PICTURE_BYTES = 16 * MIB, 64 * MIB
_SUFFIXES = ("", ".png", ".jpg", ".jpeg", ".PNG", ".JPG")
# nerfstudio keeps smaller copies of `images` in `images_2` and so on, and those may be all that was shared.
_DOWNSCALED = ("", "_2", "_4", "_8")
_Z_UP_TO_Y_UP = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
_BACKGROUND_TOLERANCE = 24

_Row = Annotated[list[float], Field(min_length=4, max_length=4)]
_DIRECTION = TypeAdapter(tuple[FiniteFloat, FiniteFloat, FiniteFloat])


class _Frame(Lens):
    """One frame, merged with the fields that its list gives for all frames."""

    file_path: str
    transform_matrix: Annotated[list[_Row], Field(min_length=3, max_length=4)]
    mask_path: str | None = None


def read_dataset(path: Path, side: int, warn: Callable[[str], None]) -> Views:
    """`path` is the folder, or a list of frames in it. Pictures are scaled down to `side` pixels."""
    folder = path if path.is_dir() else path.parent
    lists = [path] if path.is_file() else [folder / "transforms_train.json", folder / "transforms.json"]
    if not (main := next((file for file in lists if file.is_file()), None)):
        raise InputError(f"{path} has no transforms.json or transforms_train.json")
    listed, top = _frames_in(main)
    with errors_prefixed(main):
        to_world = _Z_UP_TO_Y_UP @ rotation_to_z(_up(listed, top, blender="train" in main.name))
    frames = _existing(listed, main, warn)
    others = [folder / f"transforms_{split}.json" for split in ("val", "test") if "train" in main.name]
    if other := next((file for file in others if file.is_file()), None):
        held_out = _existing(_frames_in(other)[0], other, warn)
    else:
        held_out = _among(frames, top.get("val_filenames") or top.get("test_filenames"))
    frames = _among(frames, top.get("train_filenames")) or frames
    held_out = held_out or frames[::_HOLD_OUT_EVERY]
    apart = set(map(id, held_out))
    frames = [frame for frame in frames if id(frame) not in apart]
    if len(frames) < _MIN_VIEWS:
        raise InputError(
            f"{main} leaves {len(frames)} frames to learn from; a skin needs {_MIN_VIEWS}, and better 40"
        )

    return Views(
        *(
            [_view(folder, f, side, to_world) for f in _subsampled(own, most)]
            for own, most in ((frames, _MAX_TRAINING), (held_out, _MAX_HELD_OUT))
        )
    )


def _frames_in(file: Path) -> tuple[list[_Frame], dict[str, Any]]:
    with errors_prefixed(file):
        top = parse_json(decode_text(read_bytes(file, _MAX_LIST_BYTES)))
        if not (isinstance(top, dict) and isinstance(top.get("frames"), list) and top["frames"]):
            raise InputError('it needs a list "frames", each with "file_path" and "transform_matrix"')
        shared, frames = {key: top[key] for key in _Frame.model_fields if key in top}, []
        for number, frame in enumerate(top["frames"], 1):
            try:
                frames.append(_Frame.model_validate(shared | frame if isinstance(frame, dict) else frame))
            except ValidationError as failure:
                error = failure.errors()[0]
                raise InputError(
                    f"frame {number}: {next(iter(error['loc']), 'its value')}: {error['msg'].lower()}"
                ) from None
        return frames, top


def _up(frames: list[_Frame], top: dict[str, Any], blender: bool) -> Any:
    """The up vector: as the list gives it, or else estimated from the cameras."""
    if "up" in top:
        try:
            return np.array(_DIRECTION.validate_python(top["up"]))
        except ValidationError:
            raise InputError('"up" must be three numbers') from None
    if top.get("orientation_override") == "none" or (blender and "camera_model" not in top):
        return np.array([0.0, 0.0, 1.0])
    return vertical(np.array([_pose(frame) for frame in frames]))


def _existing(frames: list[_Frame], file: Path, warn: Callable[[str], None]) -> list[_Frame]:
    """The frames whose files exist. People delete blurred photos and leave them on the list."""
    lacks = [
        next((name for name in (f.file_path, f.mask_path) if name and not _find(file.parent, name)), None)
        for f in frames
    ]
    if missing := [name for name in lacks if name]:
        names = ", ".join(map(quote, missing[:3])) + ", …" * (len(missing) > 3)
        warn(f"{file}: {len(missing)} of {len(frames)} frames are left out, since files are missing: {names}")
    return [frame for frame, name in zip(frames, lacks, strict=True) if not name]


def _among(frames: list[_Frame], names: object) -> list[_Frame]:
    wanted = {_posix_path(str(name)) for name in names} if isinstance(names, list) else set()
    return [frame for frame in frames if _posix_path(frame.file_path) in wanted]


def _view(folder: Path, frame: _Frame, side: int, to_world: Any) -> View:
    color, alpha = _picture(folder, frame.file_path)
    with errors_prefixed(f"the frame {quote(frame.file_path)}"):
        lens = frame.intrinsics(color.shape[1], color.shape[0])
    if frame.mask_path:
        mask, cut_out = _picture(folder, frame.mask_path)
        white = Image.fromarray(mask.max(axis=2) if cut_out is None or cut_out.all() else cut_out)
        alpha = np.asarray(white.resize(color.shape[1::-1]))
        alpha = alpha * np.uint8(255) if alpha.max() == 1 else alpha
    if alpha is None or alpha.min() == 255:
        alpha = _alpha_from_background(color, 2 * side)
    return View(frame.undistorted(downscaled(color, alpha, side), lens), to_world @ _pose(frame), lens)


def _picture(folder: Path, name: str) -> tuple[Pixels, Pixels | None]:
    with errors_prefixed(f"the frame {quote(name)}"):
        return decode_with_alpha(read_bytes(_find(folder, name) or folder / name, _MAX_PICTURE_BYTES))


def _find(folder: Path, name: str) -> Path | None:
    parent, slash, file = _posix_path(name).rpartition("/")
    names = (f"{parent}{scale}{slash}{file}{suffix}" for scale in _DOWNSCALED for suffix in _SUFFIXES)
    # Unlike Path's, this test does not raise for a name that no file can have.
    return next((folder / name for name in names if os.path.isfile(folder / name)), None)  # noqa: PTH113


def _pose(frame: _Frame) -> Any:
    pose = np.array([*frame.transform_matrix[:3], [0, 0, 0, 1]])
    pose[:3, :3] /= np.linalg.norm(pose[:3, :3], axis=0) + 1e-30
    affine = all(np.allclose(row, (0, 0, 0, 1), atol=1e-4) for row in frame.transform_matrix[3:])
    if abs(np.linalg.det(pose[:3, :3]) - 1) > 0.01 or not affine:
        raise InputError(
            f"the frame {quote(frame.file_path)}: its transform_matrix is not a camera's position and turn, "
            "written row by row"
        )
    return pose


def _alpha_from_background(color: Pixels, side: int) -> Pixels:
    """Alpha for a picture without any: 0 where a plain background reaches in from the rim."""
    small = Image.fromarray(color)
    small.thumbnail((side, side), Image.Resampling.BOX)
    pixels = np.asarray(small).astype(int)
    rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    alike = np.abs(pixels - np.median(rim, axis=0)).sum(axis=2) <= _BACKGROUND_TOLERANCE
    if (np.abs(rim - np.median(rim, axis=0)).sum(axis=1) <= _BACKGROUND_TOLERANCE).mean() < 0.9:
        return np.full(color.shape[:2], 255, np.uint8)
    regions = Image.fromarray(np.pad(alike, 1, constant_values=True).astype(np.uint8)).copy()
    ImageDraw.floodfill(regions, (0, 0), 2)
    cover = np.where(np.asarray(regions)[1:-1, 1:-1] == 2, 0, 255).astype(np.uint8)
    return np.asarray(Image.fromarray(cover).resize(color.shape[1::-1], Image.Resampling.BILINEAR))


def _posix_path(name: str) -> str:
    return PureWindowsPath(name).as_posix()


def _subsampled(items: Sequence[T], most: int) -> list[T]:
    return [items[index * len(items) // min(most, len(items))] for index in range(min(most, len(items)))]
