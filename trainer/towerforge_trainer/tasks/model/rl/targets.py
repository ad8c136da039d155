"""What the agent is asked to write: the models and pictures in a folder, or else the game's models."""

import hashlib
import os
import random
import re
import threading
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import structlog
from cachetools import LRUCache
from numpy.typing import NDArray

from towerforge import Client, limits
from towerforge.errors import InputError
from towerforge.files.disk import read_bytes
from towerforge.media import gltf, pictures
from towerforge.meshes.mesh import Mesh
from towerforge.models.generator import random_program
from towerforge.models.meshing import mesh_of
from towerforge.models.printer import print_program
from towerforge_trainer.tasks.model.cutout import cut_out
from towerforge_trainer.tasks.model.rl import game_models

_ONE_HELD_OUT_OF = 5
_CACHE_BYTES = 1024 * limits.MIB

log = structlog.get_logger()


class ModelTarget(NamedTuple):
    source: bytes | str
    """A GLB or a program, as the reward service takes it."""
    mesh: Mesh
    """Normalised."""


class PictureTarget(NamedTuple):
    cutout: NDArray[np.uint8]


Target = ModelTarget | PictureTarget


class Targets:
    """Each has a name, and is read when it is first needed. Threads may share this.

    A folder that has models is taken for those alone, since its pictures are their textures and previews.
    Up to a fifth of the targets are held out, in whole families, so `tree-a` is not trained on if `tree-b` is
    measured.
    """

    def __init__(self, folder: Path | None, most_held_out: int, seed: int) -> None:
        self._folder, self._seed = folder, seed
        names = _names_in(folder) if folder else game_models.NAMES
        self.held_out = _held_out(names, min(most_held_out, len(names) // _ONE_HELD_OUT_OF))
        self.trained = sorted(set(names) - set(self.held_out))
        self.measured = self.held_out or self.trained
        """A folder of fewer than five has none to spare."""
        self.name_of = {origin_of(name): name for name in self.trained}
        self.unreadable: dict[str, str] = {}
        """With the cause."""
        self._cache, self._lock = LRUCache[str, Target](_CACHE_BYTES, _bytes_of), threading.Lock()

    def for_episode(self, number: int) -> str:
        """Each epoch takes the targets in a new order."""
        epoch, place = divmod(number, len(self.trained))
        return self.trained[_permutation(len(self.trained), f"{self._seed}/{epoch}")[place]]

    def load(self, names: Iterable[str], client: Client) -> dict[str, Target]:
        """Leaves out those that cannot be read."""
        with self._lock:
            wanted = [name for name in names if name not in self.unreadable]
            found = {name: self._cache[name] for name in wanted if name in self._cache}
        models: dict[str, bytes | str] = {}
        for name in dict.fromkeys(name for name in wanted if name not in found):
            try:
                if not self._folder:
                    models[name] = game_models.program_of(name)
                elif Path(name).suffix.lower() in gltf.SUFFIXES:
                    models[name] = gltf.read_model(self._folder / name).glb
                else:
                    data = read_bytes(self._folder / name, limits.MAX_PICTURE_BYTES)
                    found[name] = PictureTarget(cut_out(pictures.decode_image(data)))
            except InputError as error:
                self._skip(name, str(error))
        renders = client.render(list(models.values()), size=16, outputs=["mesh"]) if models else []
        for (name, source), render in zip(models.items(), renders, strict=True):
            mesh = None if render.error else render.mesh
            if mesh and len(mesh.triangles) and np.ptp(mesh.bounds(), axis=0).any():
                found[name] = ModelTarget(source, mesh.normalised())
            else:
                self._skip(name, str(render.error or "it has no visible surface"))
        with self._lock:
            self._cache.update(found)
        return {name: found[name] for name in wanted if name in found}

    def any(self, client: Client) -> dict[str, Target]:
        """The first target for training that can be read. Raises InputError if there is none."""
        for name in self.trained:
            if loaded := self.load([name], client):
                return loaded
        name, cause = next(iter(self.unreadable.items()))
        raise InputError(f"nothing in {self._folder} can be learned from; for example, {name}: {cause}")

    def _skip(self, name: str, cause: str) -> None:
        log.warning(f"{name} is skipped: {cause}")
        self.unreadable[name] = cause


def origin_of(name: str) -> int:
    """The target's id in replay. It stays when the folder grows."""
    return int.from_bytes(hashlib.sha256(os.fsencode(name)).digest()[:6])


def family_of(name: str) -> str:
    """The first word of a file's name: `tree` for `trees/TreePine_02.glb`."""
    stem = Path(name).stem
    return (word[0] if (word := re.match(r"[A-Z]?[a-z]+|[A-Z]+", stem)) else stem).lower()


def generated_target(name: str) -> ModelTarget:
    program = random_program(random.Random(name))
    return ModelTarget(print_program(program), mesh_of(program).normalised())


def _names_in(folder: Path) -> list[str]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of models or pictures")
    files = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    files = [file for file in files if not any(part.startswith(".") for part in file.parts)]
    for suffixes in (gltf.SUFFIXES, pictures.SUFFIXES):
        if names := sorted(file.as_posix() for file in files if file.suffix.lower() in suffixes):
            return names
    raise InputError(f"{folder} holds no GLB or glTF model, and no picture ({pictures.FORMAT_NAMES})")


def _held_out(names: Sequence[str], count: int) -> list[str]:
    """Small families come first. One is split only if whole ones cannot fill half of that count."""
    families: dict[str, list[str]] = {}
    for name in names:
        families.setdefault(family_of(name), []).append(name)
    chosen: list[str] = []
    for family in sorted(families, key=lambda family: (len(families[family]) > count / 8, origin_of(family))):
        if len(chosen) + len(families[family]) <= count:
            chosen += families[family]
    return sorted(chosen if 2 * len(chosen) >= count else names, key=origin_of)[:count]


def _bytes_of(target: Target) -> int:
    if isinstance(target, PictureTarget):
        return target.cutout.nbytes
    return len(target.source) + target.mesh.triangles.nbytes


@lru_cache(maxsize=2)
def _permutation(count: int, seed: str) -> list[int]:
    return random.Random(seed).sample(range(count), count)
