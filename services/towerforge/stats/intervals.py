"""Means with 95% confidence intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, stdev

from scipy.special import stdtrit

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float
    high: float
    has_interval: bool = True
    """False for the mean of one value, whose ends are then that value."""


def estimate(values: Sequence[float]) -> Estimate:
    """The Wilson interval for booleans, which holds near 0 and 1 too, or else Student's t interval."""
    count, mean = len(values), fmean(values)
    if not all(isinstance(value, bool) for value in values):
        if count == 1:
            return Estimate(mean, mean, mean, has_interval=False)
        margin = float(stdtrit(count - 1, 0.975)) * stdev(values) / math.sqrt(count)
        return Estimate(mean, mean - margin, mean + margin)
    shrinkage = _Z**2 / count
    centre = (mean + shrinkage / 2) / (1 + shrinkage)
    margin = _Z * math.sqrt((mean * (1 - mean) + shrinkage / 4) / count) / (1 + shrinkage)
    return Estimate(mean, max(0, min(mean, centre - margin)), min(1, max(mean, centre + margin)))
