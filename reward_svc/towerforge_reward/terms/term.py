"""The interface of a reward term, and how one is measured."""

import math
import statistics
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from typing import Literal, NamedTuple

from torch import Tensor

from towerforge.errors import TowerforgeError
from towerforge_reward.terms.attempt import Attempt

Need = Literal[
    "program", "geometry", "target", "target program", "target geometry", "difficulty", "previous", "group"
]
"""What the candidate is, or what the request has. Programs and 3D models have geometry."""

Features = list[Tensor]
"""What a term computes from one picture alone. The first dimension of each tensor is the batch."""


class Term(ABC):
    """One measure of a candidate. Threads share a term, and an exception in it fails the whole call."""

    name: str
    needs: Collection[str] = ()
    """Some of `Need`. A request that lacks them is refused."""
    backend = ""
    """Whatever decides its values besides the name, such as a version. It is part of the fingerprint."""
    slow = False
    """A slow term is left out of early scores."""
    measures_errors = False
    """Whether it also measures candidates that gave no picture."""
    sets_similarity = False
    """Whether it says if the task was done at all.

    For a picture term: the other picture terms then count in proportion to it. For any other: its normalised
    score is the similarity if there are no picture terms.
    """
    scaled = True
    """Whether its normalised score is multiplied by the similarity, so that a wrong picture earns none."""

    @abstractmethod
    def value(self, attempt: Attempt) -> float:
        """The raw value, which the reply shows."""

    def merit(self, value: float, attempt: Attempt) -> float:
        """The normalised score: `value` on a scale from 0 to 1, where 1 is best."""
        return value

    def _details(self, attempt: Attempt) -> Mapping[str, float]:
        """Further raw values for the reply."""
        return {}


class PictureTerm(Term):
    """A distance between two pictures. Together, these terms make the similarity.

    They are computed in batches, and in two parts so that a target's share of the work is done once.
    """

    needs = ("target",)
    floor = 1e-3
    """A lower bound on the baseline's distance, which keeps the reward finite."""

    @abstractmethod
    def features(self, pictures: Tensor) -> Features:
        """`pictures` is `[batch, 3, height, width]`, float32 from 0 to 1, and must not be changed."""

    @abstractmethod
    def compare(self, candidates: Features, target: Features) -> Tensor:
        """The raw value for each candidate, `[batch]`. The target's batch is 1."""

    def distance(self, value: float) -> float:
        """`value` on a scale where a perfect match is 0."""
        return value

    def value(self, attempt: Attempt) -> float:
        return attempt._view_values[self.name].values[0]

    def merit(self, value: float, attempt: Attempt) -> float:
        """0 for the baseline, and no more for a pasted picture. The worse of own and hidden views counts."""
        distances, baselines = ([*map(self.distance, values)] for values in attempt._view_values[self.name])
        ratio = distances[0] / max(baselines[0], self.floor)
        if len(distances) > 1:
            hidden = statistics.fmean(distances[1:]) / max(statistics.fmean(baselines[1:]), self.floor)
            ratio = max(ratio, hidden)
        return 1 - max(ratio, 1 if attempt.is_pasted else 0)


class TermError(TowerforgeError):
    """A term failed. That is never the candidate's fault, so it never becomes a score."""

    def __init__(self, term: Term, cause: object) -> None:
        super().__init__(f"the term {term.name} failed: {cause}")


class Measurement(NamedTuple):
    value: float
    normalised: float


def measure_terms(terms: Iterable[Term], attempt: Attempt) -> dict[Term, Measurement]:
    """Raises TermError if a term raises, or gives a number outside its range."""
    measurements = {}
    for term in terms:
        try:
            value = float(term.value(attempt))
            score = float(term.merit(value, attempt))
        except Exception as error:
            raise TermError(term, repr(error)) from error
        low = -math.inf if isinstance(term, PictureTerm) else 0 if term.scaled else -1
        if not (math.isfinite(value) and math.isfinite(score) and low <= score <= 1):
            raise TermError(
                term, f"its value is {value} and its merit {score}, which must be from {low} to 1"
            )
        measurements[term] = Measurement(value, score)
    return measurements
