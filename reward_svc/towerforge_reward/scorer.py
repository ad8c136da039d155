"""The arithmetic of the reward, on batches of pixels. It knows nothing of gRPC or asyncio."""

import itertools
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from towerforge.errors import ConflictError, InputError, unknown
from towerforge.limits import MIB
from towerforge.lru import Lru
from towerforge.pictures import Pixels
from towerforge_reward.terms.term import Features, Term

Values = dict[str, float]
"""Term name to raw value."""

AllFeatures = dict[str, Features]

# Many targets share a baseline, such as one empty board.
_BASELINE_CACHE_BYTES = 64 * MIB


@dataclass(frozen=True, eq=False)
class Target:
    features: AllFeatures
    baseline: Values
    """How the picture that earns 0 compares with this target."""

    @property
    def nbytes(self) -> int:
        return _nbytes(self.features)


class Preparation(NamedTuple):
    picture: Pixels
    baseline: Pixels


class Comparison(NamedTuple):
    picture: Pixels
    target: Target


class Verdict(NamedTuple):
    reward: float
    values: Values


def squash(ratio: float) -> float:
    """A distance, in units of the baseline's, as a reward in (-1, 1].

    It falls in a line from 1 to 0 at the baseline and then bends, with no kink, towards -1, so that of
    two poor pictures the better always earns more.
    """
    return 1 - ratio if ratio <= 1 else 1 / ratio - 1


class Scorer:
    """Threads may share a scorer. The pictures of one call all have the same shape."""

    def __init__(self, terms: Sequence[Term], weights: Mapping[str, float], device: torch.device) -> None:
        self._terms = {term.name: term for term in terms}
        self.weights = {name: weights[name] for name in self._terms}
        self.device = device
        self._baselines: Lru[AllFeatures] = Lru(_BASELINE_CACHE_BYTES)

    def select(self, requested: Sequence[str]) -> tuple[str, ...]:
        """The terms that answer a request. Where LPIPS is off, its stand-in answers under its own name."""
        names = set(requested) or {name for name, weight in self.weights.items() if weight}
        if "lpips" in names and "lpips" not in self._terms:
            if "resnet18" not in self._terms:
                raise ConflictError(
                    "lpips is off in this reward service; see reward.weights and reward.lpips_trunk"
                )
            names = names - {"lpips"} | {"resnet18"}
        if strangers := names - self._terms.keys():
            raise InputError(unknown("term", min(strangers), self._terms))
        return tuple(name for name in self._terms if name in names)

    @torch.inference_mode()
    def run(self, names: Sequence[str], batch: Sequence[Preparation | Comparison]) -> list[Target | Verdict]:
        """A target for each preparation, and a verdict for each comparison.

        The two share one pass through each term, because targets alone arrive too seldom to fill a batch.
        """
        preparations = [work for work in batch if isinstance(work, Preparation)]
        comparisons = [work for work in batch if isinstance(work, Comparison)]
        keys = [(*names, work.baseline.shape, work.baseline.tobytes()) for work in preparations]
        baselines = {key: known for key in keys if (known := self._baselines.get(key))}
        unseen = {key: w.baseline for key, w in zip(keys, preparations, strict=True) if key not in baselines}

        pictures = [work.picture for work in comparisons] + [work.picture for work in preparations]
        features = self._features(names, [*pictures, *unseen.values()])
        for slot, key in enumerate(unseen, len(pictures)):
            baselines[key] = _copy_of(features, slot)
            self._baselines.put(key, baselines[key], _nbytes(baselines[key]))

        verdicts = iter(self._verdicts(comparisons, features))
        targets = (
            self._target(_copy_of(features, slot), baselines[key])
            for slot, key in enumerate(keys, len(comparisons))
        )
        return [next(targets) if isinstance(work, Preparation) else next(verdicts) for work in batch]

    def _target(self, features: AllFeatures, baseline: AllFeatures) -> Target:
        (values,) = _by_picture(list(features), self._compare(baseline, slice(None), features))
        return Target(features, values)

    def _verdicts(self, comparisons: Sequence[Comparison], features: AllFeatures) -> list[Verdict]:
        parts, start = [], 0
        for target, run in itertools.groupby(work.target for work in comparisons):
            end = start + len(list(run))
            parts.append(self._compare(features, slice(start, end), target.features))
            start = end
        compared = zip(
            comparisons, _by_picture(list(features), torch.cat(parts)) if parts else [], strict=True
        )
        return [Verdict(self._reward(values, work.target.baseline), values) for work, values in compared]

    def _features(self, names: Sequence[str], pictures: list[Pixels]) -> AllFeatures:
        batch = torch.from_numpy(np.stack(pictures)).to(self.device).permute(0, 3, 1, 2).float().div_(255)
        return {name: self._terms[name].features(batch) for name in names}

    def _compare(self, batch: AllFeatures, part: slice, target: AllFeatures) -> torch.Tensor:
        """`[picture, term]` for a part of the batch."""
        values = [self._terms[name].compare([t[part] for t in batch[name]], target[name]) for name in batch]
        return torch.stack(values, dim=1)

    def _reward(self, values: Values, baseline: Values) -> float:
        weights = [self.weights[name] for name in values]
        terms = [self._terms[name] for name in values]
        ratios = [t.distance(values[t.name]) / max(t.distance(baseline[t.name]), t.floor) for t in terms]
        # Terms asked for by name count alike if none of them has a weight.
        ratio = statistics.fmean(ratios, weights if any(weights) else None)
        # Rounding takes off float32's noise, so that a perfect match is exactly 1.
        return round(squash(max(ratio, 0.0)), 6) + 0.0


def _by_picture(names: Sequence[str], values: torch.Tensor) -> list[Values]:
    return [dict(zip(names, row, strict=True)) for row in values.tolist()]


def _copy_of(batch: AllFeatures, slot: int) -> AllFeatures:
    """A copy, so that what is cached does not keep its whole batch in memory."""
    return {name: [tensor[slot : slot + 1].clone() for tensor in tensors] for name, tensors in batch.items()}


def _nbytes(features: AllFeatures) -> int:
    return sum(tensor.nbytes for tensors in features.values() for tensor in tensors)
