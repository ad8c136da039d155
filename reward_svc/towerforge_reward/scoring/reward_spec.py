"""The reward spec: which terms score a request, with which weights, and their fingerprint."""

import hashlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import structlog

from towerforge.errors import ConflictError, InputError, quote, unknown
from towerforge.limits import MAX_WEIGHT
from towerforge.settings.presets import Presets
from towerforge.settings.reward import Reward
from towerforge.v1.reward_pb2 import ScoreRequest
from towerforge_reward.scoring.combine import Weights
from towerforge_reward.scoring.presets import PresetWeights
from towerforge_reward.terms.registry import TermRegistry
from towerforge_reward.terms.shape import SurfaceTerm
from towerforge_reward.terms.term import Need, PictureTerm, Term

# Raise this with any change that gives the same terms and weights another reward.
_FORMULA_VERSION = 2

_NEED_TEXTS: Mapping[str, str] = {
    "program": "programs as candidates, not pictures or 3D models",
    "geometry": "programs or 3D models as candidates, since a picture has no surface",
    "target": "a target",
    "target program": "a program as the target",
    "target geometry": "a program or a 3D model as the target, since a picture has no surface",
    "difficulty": "the request's `difficulty`",
    "previous": "the request's `previous`",
    "group": "the request's `group`",
}

log = structlog.get_logger()


@dataclass(frozen=True, eq=False)
class RewardSpec:
    weights: Weights
    """The terms to compute. One with a weight of 0 is only reported."""
    hidden_views: int
    digest: str
    """The first part of the fingerprint. `quick` keeps that of the whole spec."""

    @cached_property
    def picture_terms(self) -> tuple[PictureTerm, ...]:
        return tuple(term for term in self.weights if isinstance(term, PictureTerm))

    @cached_property
    def surface_terms(self) -> tuple[SurfaceTerm, ...]:
        return tuple(term for term in self.weights if isinstance(term, SurfaceTerm))

    @cached_property
    def backends(self) -> dict[str, str]:
        return {term.name: term.backend for term in self.weights if term.backend}

    @cached_property
    def quick(self) -> Self:
        """The terms of an early score."""
        kept = {t: w for t, w in self.weights.items() if not (t.slow or {"previous", "group"} & set(t.needs))}
        return type(self)(kept, self.hidden_views, self.digest)

    def uses(self, need: Need) -> bool:
        return any(need in term.needs for term in self.weights)

    def fingerprint(self, render_backends: Collection[str], pinned: str) -> str:
        """Raises ConflictError if it contradicts the `pinned` one."""
        renderers = sorted(set(render_backends) - {""})
        parts = [self.digest, *([_hash(renderers)[:6]] if renderers else [])]
        if pinned and any(ours != theirs for ours, theirs in zip(parts, pinned.split("-"), strict=False)):
            terms = (
                f"{t.name}={w:g}" + (f" ({t.backend})" if t.backend else "") for t, w in self.weights.items()
            )
            raise ConflictError(
                f"the fingerprint is {'-'.join(parts)}, not the pinned {quote(pinned)}; it stands for "
                + ", ".join([*terms, f"{self.hidden_views} hidden views", *renderers])
            )
        return "-".join(parts)


class RewardSpecs:
    def __init__(self, registry: TermRegistry, settings: Reward, presets: Presets) -> None:
        self.registry = registry
        weights = registry.kit_weights | settings.all_weights
        defaults = {name: weight for name, weight in weights.items() if weight}
        self.presets = PresetWeights(registry, defaults, presets)
        self._settings = settings
        self._warned: set[str] = set()

    async def default_weights(self) -> dict[str, float]:
        """The weights of a request that names none. Loads their networks."""
        if unknown_names := self.presets.as_written("").keys() - set(self.registry.names):
            raise InputError(
                f"reward.plugin_weights: {unknown('term', min(unknown_names), self.registry.names)}"
            )
        weights, unavailable = await self.presets.available(""), {}
        for name in weights:
            try:
                await self.registry.get(name)
            except ConflictError as error:
                unavailable[name] = error
        if unavailable.keys() == weights.keys():
            raise InputError(
                f"reward.weights: nothing is left to score with: {next(iter(unavailable.values()))}"
            )
        for name in unavailable.keys() - self._warned:
            log.warning(f"{unavailable[name]}. Requests that give it a weight fail")
        self._warned |= unavailable.keys()
        return dict(sorted(weights.items()))

    async def for_request(self, request: ScoreRequest, present: Collection[Need]) -> RewardSpec:
        """Every term that is asked for is computed, or the request fails."""
        # Sorted, so that equal sets of terms share batches.
        requested = sorted((await self._requested_weights(request)).items())
        weights = {await self._term(name): weight for name, weight in requested}
        if not any(weights.values()):
            raise InputError("at least one weight must be above 0")
        for term in weights:
            if need := next((need for need in term.needs if need not in present), None):
                raise InputError(
                    f"the term {term.name} needs {_NEED_TEXTS[need]}; give that, {_drop_hint(term.name)}"
                )
        is_given = request.HasField("hidden_views")
        hidden_views = request.hidden_views if is_given else self._settings.hidden_views
        described = [(term.name, float(weight), term.backend) for term, weight in weights.items()]
        digest = _hash((_FORMULA_VERSION, described, hidden_views, *self.registry.kit_digests))[:12]
        spec = RewardSpec(weights, hidden_views, digest)
        if spec.uses("previous") and not any(weights[term] for term in spec.picture_terms):
            raise InputError("gain is measured by the picture terms, so one of them needs a weight")
        spec.fingerprint((), request.fingerprint)
        return spec

    async def _requested_weights(self, request: ScoreRequest) -> dict[str, float]:
        base, named = self.presets.as_written(request.preset), {*request.terms, *request.weights}
        if unknown_names := {*base, *named} - set(self.registry.names):
            raise InputError(unknown("term", min(unknown_names), self.registry.names))
        for name, weight in request.weights.items():
            if not 0 <= weight <= MAX_WEIGHT:
                raise InputError(f"the weight of {name} must be from 0 to {MAX_WEIGHT:,}, not {weight}")
        # Whoever names `lpips` means LPIPS, and whoever narrows the terms to others needs no network.
        if "lpips" not in named and (not request.terms or "resnet18" in request.terms):
            # The operator's file of weights may be bad, which `_term` reports.
            with suppress(InputError):
                base = await self.presets.available(request.preset)
        weights = {**base, **request.weights}
        if not request.terms:
            return {name: weight for name, weight in weights.items() if weight}
        narrowed = {name: weights.get(name, 0) for name in request.terms}
        return narrowed if any(narrowed.values()) else dict.fromkeys(narrowed, 1)

    async def _term(self, name: str) -> Term:
        try:
            return await self.registry.get(name)
        except (ConflictError, InputError) as error:
            raise ConflictError(f"{error}, {_drop_hint(name)}") from None


def _drop_hint(name: str) -> str:
    return f"or do without {name}: give it a weight of 0, or list the other terms in `terms`"


def _hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
