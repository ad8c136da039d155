"""Decides which terms answer a request, with which weights, and takes their fingerprint."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import structlog

from towerforge.errors import ConflictError, InputError, quote, unknown
from towerforge.limits import MAX_WEIGHT
from towerforge.presets import Presets
from towerforge.settings.reward import Reward
from towerforge.v1.reward_pb2 import ScoreRequest
from towerforge_reward.catalogue import Catalogue
from towerforge_reward.formula import Weights
from towerforge_reward.terms.term import Need, PictureTerm, Term

# Raise this with any change that gives the same terms and weights another reward.
_FORMULA = 1

_LACKS: Mapping[str, str] = {
    "program": "programs as candidates",
    "target": "a target",
    "target program": "a program as the target",
    "difficulty": "the request's `difficulty`",
    "previous": "the request's `previous`",
    "group": "the request's `group`",
}

log = structlog.get_logger()


@dataclass(frozen=True, eq=False)
class Recipe:
    weights: Weights
    """The terms to compute. One with a weight of 0 is only reported."""
    hidden_views: int
    digest: str
    """Of what was asked for, and so the same whichever terms apply to one request or candidate."""

    @cached_property
    def picture_terms(self) -> tuple[PictureTerm, ...]:
        return tuple(term for term in self.weights if isinstance(term, PictureTerm))

    @cached_property
    def backends(self) -> dict[str, str]:
        return {term.name: term.backend for term in self.weights if term.backend}

    @cached_property
    def for_pictures(self) -> Self:
        """Without the terms that need the candidate to be a program."""
        return self._only([term for term in self.weights if "program" not in term.needs])

    @cached_property
    def quick(self) -> Self:
        return self._only([t for t in self.weights if not (t.slow or {"previous", "group"} & set(t.needs))])

    def uses(self, need: Need) -> bool:
        return any(need in term.needs for term in self.weights)

    def fingerprint(self, render_backends: Collection[str], pinned: str = "") -> str:
        """Raises ConflictError if it contradicts the `pinned` one."""
        drawn_by = sorted(set(render_backends) - {""})
        parts = [self.digest, *([_hashed(drawn_by)[:6]] if drawn_by else [])]
        if pinned and any(ours != theirs for ours, theirs in zip(parts, pinned.split("-"), strict=False)):
            terms = (
                f"{t.name}={w:g}" + (f" ({t.backend})" if t.backend else "") for t, w in self.weights.items()
            )
            raise ConflictError(
                f"the fingerprint is {'-'.join(parts)}, not the pinned {quote(pinned)}; it stands for "
                + ", ".join([*terms, f"{self.hidden_views} hidden views", *drawn_by])
            )
        return "-".join(parts)

    def _only(self, terms: list[Term]) -> Self:
        return type(self)({term: self.weights[term] for term in terms}, self.hidden_views, self.digest)


class Recipes:
    def __init__(self, catalogue: Catalogue, settings: Reward, presets: Presets) -> None:
        self.catalogue = catalogue
        self.presets = presets
        self._settings = settings
        self._own_weights = {n: w for n, w in (catalogue.kit_weights | settings.all_weights).items() if w}
        self._kit = catalogue.kit_digests
        self._warned: set[str] = set()

    async def own_weights(self) -> dict[str, float]:
        """The settings' weights, of the terms that there are. Loads their networks."""
        if strangers := self._own_weights.keys() - set(self.catalogue.names):
            raise InputError(
                f"reward.plugin_weights: {unknown('term', min(strangers), self.catalogue.names)}"
            )
        weights, off = await self._load(self._own_weights)
        if not weights:
            raise InputError(f"reward.weights: nothing is left to score with: {next(iter(off.values()))}")
        for name in off.keys() - self._warned:
            log.warning(str(off[name]))
        self._warned |= off.keys()
        return {term.name: weight for term, weight in weights.items()}

    async def recipe(self, request: ScoreRequest, present: Collection[Need]) -> Recipe:
        """A term that is off or does not apply is left out, unless the request names it."""
        asked = self._asked(request)
        # Without its group and difficulty, `design` would pay in full for one memorised level.
        named = asked.keys() & (asked if request.preset == "design" else {*request.terms, *request.weights})
        try:
            weights, off = await self._load(asked)
        except InputError as error:
            raise ConflictError(str(error)) from None
        if needed := named & off.keys():
            raise off[min(needed)]
        hidden_views = (
            request.hidden_views if request.HasField("hidden_views") else self._settings.hidden_views
        )
        described = sorted((term.name, float(weight), term.backend) for term, weight in weights.items())

        lacking = {term: need for term in weights for need in term.needs if need not in present}
        applying = {term: weight for term, weight in weights.items() if term not in lacking}
        for term, need in lacking.items():
            # With its target forgotten, a request would be paid in full by the terms that are left.
            if term.name in named or need == "target" or not any(applying.values()):
                raise InputError(f"the term {term.name} needs {_LACKS[need]}")
        if not any(applying.values()):
            raise next(iter(off.values()), InputError("at least one weight must be above 0"))
        recipe = Recipe(applying, hidden_views, _hashed((_FORMULA, described, hidden_views, *self._kit))[:12])
        if recipe.uses("previous") and not any(applying[term] for term in recipe.picture_terms):
            raise InputError("gain is measured by the picture terms, so one of them needs a weight")
        recipe.fingerprint((), request.fingerprint)
        return recipe

    def _asked(self, request: ScoreRequest) -> dict[str, float]:
        base = self.presets.get(request.preset) if request.preset else self._own_weights
        if strangers := {*base, *request.terms, *request.weights} - set(self.catalogue.names):
            raise InputError(unknown("term", min(strangers), self.catalogue.names))
        for name, weight in request.weights.items():
            if not 0 <= weight <= MAX_WEIGHT:
                raise InputError(f"the weight of {name} must be from 0 to {MAX_WEIGHT:,}, not {weight}")
        weights = {**base, **request.weights}
        if not request.terms:
            return {name: weight for name, weight in weights.items() if weight}
        narrowed = {name: weights.get(name, 0) for name in request.terms}
        return narrowed if any(narrowed.values()) else dict.fromkeys(narrowed, 1)

    async def _load(self, asked: Mapping[str, float]) -> tuple[dict[Term, float], dict[str, ConflictError]]:
        """In one order whatever the request's, so that equal sets of terms share batches."""
        weights: dict[Term, float] = {}
        off = {}
        for name in sorted(asked):
            try:
                term = await self.catalogue.get(name)
                weights[term] = weights.get(term, 0) + asked[name]
            except ConflictError as error:
                off[name] = error
        return weights, off


def _hashed(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
