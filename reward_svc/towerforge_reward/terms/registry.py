"""Every term by name. A network is loaded when it is first needed, by the first backend that works."""

import asyncio
import importlib.metadata
import pkgutil
import re
from collections.abc import Callable
from functools import partial
from typing import Any, get_args

import numpy as np
import structlog
import torch

from towerforge.errors import ConflictError, InputError, unknown
from towerforge.levels.kit import KIT, Kit
from towerforge.processes.devices import choose_device
from towerforge.settings.reward import Reward
from towerforge_reward.terms import code, color, execution, gain, game, group, match, shape, ssim
from towerforge_reward.terms.batch_runner import BatchRunner, Preparation
from towerforge_reward.terms.runtime import Runtime, check_compiler
from towerforge_reward.terms.term import Need, PictureTerm, Term

ENTRY_POINT = "towerforge.terms"

_BUILT_IN = (
    *(match.Match(), ssim.Ssim(), ssim.MultiScaleSsim(), color.Color()),
    *(shape.Shape(), shape.SurfaceColor()),
    *(code.Syntax(), code.Quality(), execution.Correctness(), execution.Cost()),
    *(game.Playable(), game.Difficulty()),
    *(gain.Gain(), group.Diversity(), group.Repetition()),
)
_NETWORKS = ("lpips", "lpips_vgg", "resnet18", "dino")

TermFactory = Callable[[], PictureTerm]

log = structlog.get_logger()


class NoWeightsError(ConflictError):
    """A term is off because its network is not on this machine, and cannot be downloaded."""


class TermRegistry:
    def __init__(self, settings: Reward, kit: Kit = KIT) -> None:
        device = choose_device("reward.device", settings.device)
        if settings.compile:
            check_compiler(device)
        # TF32 keeps ten bits of mantissa, too few for scores that must agree whatever their batch.
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = False
        self.runtime = Runtime(device, settings.mixed_precision and device.type == "cuda", settings.compile)
        self._settings = settings
        self._terms: dict[str, Term] = {term.name: term for term in _BUILT_IN}
        # An unavailable network is cached as its error, so that loading is tried only once.
        self._networks: dict[str, asyncio.Future[Term | ConflictError]] = {}
        declared = {entry.value: entry.name for entry in importlib.metadata.entry_points(group=ENTRY_POINT)}
        for path in dict.fromkeys([*declared, *settings.plugins]):
            origin = f"the entry point {declared[path]}" if path in declared else "reward.plugins"
            self._add(origin, path, pkgutil.resolve_name)
        origin = f"the kit {kit.name}"
        self.kit_weights = {self._add(origin, path, kit.code): w for path, w in kit.file.terms.items()}
        code = [type(self._terms[name]).__module__ for name in self.kit_weights]
        self.kit_digests = () if kit == KIT else (kit.bundle.digest, *code)
        """Digests of the kit's assets and of its terms' code, for fingerprints."""

    def _add(self, origin: str, path: str, find: Callable[[str], Any]) -> str:
        term = _plugin(origin, path, find)
        if term.name in self.names:
            raise InputError(f"{origin}: there already is a term named {term.name}")
        self._terms[term.name] = term
        return term.name

    @property
    def names(self) -> list[str]:
        return [*self._terms, *_NETWORKS]

    async def get(self, name: str) -> Term:
        """The same term for as long as the service runs. Raises ConflictError if it is off."""
        if name in self._terms:
            return self._terms[name]
        if name not in self._networks:
            self._networks[name] = asyncio.ensure_future(asyncio.to_thread(self._load, name))
        # A cancelled caller must not cancel a download that the next one needs.
        found = await asyncio.shield(self._networks[name])
        if isinstance(found, ConflictError):
            raise type(found)(*found.args)
        return found

    def _backends(self, name: str) -> list[TermFactory]:
        # torchvision takes a second to import, and transformers several.
        from towerforge_reward.terms import backbones, perceptual

        if name == "dino":
            folder = backbones.dino_folder(self._settings)
            return [lambda: pkgutil.resolve_name("towerforge_reward.terms.dino:Dino")(folder, self.runtime)]
        if name == "resnet18":
            return [partial(perceptual.resnet18, backbones.resnet18(self._settings), self.runtime)]
        net: perceptual.Net = "alex" if name == "lpips" else "vgg"
        weights = backbones.lpips_backbone(net, self._settings)
        return [
            partial(perceptual.lpips, each, net, weights, self.runtime)
            for each in self._settings.lpips_backends
        ]

    def _load(self, name: str) -> Term | ConflictError:
        try:
            backends = self._backends(name)
        except FileNotFoundError as missing:
            return NoWeightsError(f"the term {name} is off, because {missing}")
        cause = None
        for make in backends:
            if cause:
                log.warning(f"a backend of the term {name} does not work, so the next is tried: {cause}")
            try:
                term = make()
                pictures = np.random.default_rng(0).integers(0, 256, (2, 128, 128, 3), np.uint8)
                BatchRunner(self.runtime.device).run([term], [Preparation(*pictures)])
            except Exception as error:  # noqa: BLE001 (whatever is wrong with one backend, the next may work)
                cause = repr(error)
            else:
                return term
        return ConflictError(f"the term {name} is off, because no backend works: {cause}")


def _plugin(origin: str, path: str, find: Callable[[str], Any]) -> Term:
    try:
        term = find(path)()
    except Exception as error:  # noqa: BLE001 (the operator's own code, which may raise anything)
        raise InputError(f"{origin}: cannot load {path}: {error!r}") from None
    if not (isinstance(term, Term) and re.fullmatch(r"[a-z][a-z0-9_]*", str(getattr(term, "name", "")))):
        raise InputError(f"{origin}: {path} must be a towerforge_reward.Term with a lower-case `name`")
    if unknown_names := set(term.needs) - set(get_args(Need)):
        raise InputError(f"{origin}: {path}: {unknown('need', min(unknown_names), get_args(Need))}")
    return term
