import math
from dataclasses import astuple

import pytest
import scipy.stats

from towerforge.stats.intervals import estimate

pytestmark = pytest.mark.unit


@pytest.mark.parametrize("hits", [0, 7, 40])
def test_intervals_match_scipy(hits):
    expected = scipy.stats.binomtest(hits, 40).proportion_ci(method="wilson")
    assert astuple(estimate([n < hits for n in range(40)]))[:3] == pytest.approx((hits / 40, *expected))
    values = [math.sin(n + hits) for n in range(40)]
    assert astuple(estimate(values))[1:3] == pytest.approx(
        scipy.stats.t.interval(0.95, 39, sum(values) / 40, scipy.stats.sem(values))
    )
