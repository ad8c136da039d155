"""The files that `towerforge render` writes for one program."""

import dataclasses
import io
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from towerforge.client import Render
from towerforge.files.disk import FileSet
from towerforge.media.pictures import Pixels, encode_png

_SCENE_FORMAT = 1


def write(files: FileSet, render: Render, folder: Path, stem: str) -> list[Path]:
    """Writes a render's files and returns their paths, the picture first."""
    paths = []
    for ending, content in _contents(render):
        paths.append(folder / f"{stem}{ending}")
        files.write(paths[-1], content)
    return paths


def json_fields(render: Render) -> dict[str, object]:
    """For `--json`."""
    known: dict[str, object] = {
        "form": render.form,
        "console": render.console,
        "backend": render.backend,
        "three_release": render.three_release,
    }
    if render.error:
        return known | {"kind": render.error.kind, "line": render.error.line}
    return known | {"statistics": dataclasses.asdict(render.statistics)}


def _contents(render: Render) -> Iterator[tuple[str, bytes | str]]:
    cameras = []
    for number, view in enumerate(render.views):
        name = f".view{number}" if number else ""
        yield f"{name}.png", encode_png(view.pixels)
        if view.depth is not None:
            yield f"{name}.depth.npy", _npy(view.depth)
            yield f"{name}.depth.png", encode_png(_shades(view.depth))
        if view.ids is not None:
            yield f"{name}.ids.npy", _npy(view.ids)
            yield f"{name}.ids.png", encode_png(_colors(view.ids))
        if view.camera_to_world is not None and view.projection is not None:
            cameras.append(
                {"camera_to_world": view.camera_to_world.tolist(), "projection": view.projection.tolist()}
            )
    if cameras:
        scene = {"format": _SCENE_FORMAT, "cameras": cameras, "objects": render.objects}
        yield ".scene.json", json.dumps(scene) + "\n"
    if render.turntable:
        yield ".gif", render.turntable
    if render.glb:
        yield ".glb", render.glb
    if (mesh := render.mesh) is not None:
        np.savez(file := io.BytesIO(), triangles=mesh.triangles, colors=mesh.colors)
        yield ".mesh.npz", file.getvalue()


def _npy(values: NDArray[np.generic]) -> bytes:
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def _shades(depth: NDArray[np.float32]) -> Pixels:
    """Near is white, far is dark grey, and nothing is black."""
    shades, hit = np.zeros(depth.shape, np.uint8), depth > 0
    if hit.any():
        nearness = 1 / depth[hit]
        shades[hit] = np.interp(nearness, (nearness.min(), nearness.max()), (48, 255))
    return np.dstack([shades] * 3)


def _colors(ids: NDArray[np.uint32]) -> Pixels:
    """Neighbouring ids get colours far apart, and 0 gets black."""
    return ((ids[..., None] * np.array([97, 151, 59], np.uint32) % 199 + 56) * (ids[..., None] > 0)).astype(
        np.uint8
    )
