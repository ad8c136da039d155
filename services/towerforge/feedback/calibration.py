"""Fits the reward's weights to ratings, and measures the fit on ratings that it did not see."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

import numpy as np

from towerforge.client import Client
from towerforge.errors import ConflictError
from towerforge.feedback.posterior import sample_weights
from towerforge.feedback.preferences import (
    Preference,
    TermScorer,
    preferences_in,
    scores_of,
    service_weights,
    terms_to_fit,
)
from towerforge.feedback.rating import Rating
from towerforge.settings.presets import CalibrationRecord, Presets

LEAST_PREFERENCES = 30

_FOLDS = 5
_MIN_SHARE = 0.01
"""A term with less is dropped, since it costs time whatever its weight."""

Weights = Mapping[str, float]


@dataclass(frozen=True)
class Calibration:
    weights: Weights
    earlier_weights: Weights
    preferences: int
    """The number of preferences that are not ties."""
    left_out: int
    """Preferences whose target gives no picture."""
    agreement_before: float
    agreement_after: float
    """Held-out accuracy: the share of preferences that the reward ranks as the rater did."""

    def save(self, presets: Presets, name: str | None = None) -> str:
        """Saves the weights as a preset, with these figures. Returns its name."""
        return presets.save(name, self.weights, CalibrationRecord(time=datetime.now(UTC), **asdict(self)))


def check_enough(preferences: Sequence[Preference]) -> None:
    """Raises ConflictError if there are too few."""
    if (count := sum(each.outcome != 0.5 for each in preferences)) < LEAST_PREFERENCES:
        raise ConflictError(
            f"too few ratings to calibrate: there are {count} of the {LEAST_PREFERENCES} "
            "preferences needed. Ties, designs and equal stars give none"
        )
    if len({each.first.target for each in preferences}) < _FOLDS:
        raise ConflictError(f"too few targets to calibrate: the ratings must cover at least {_FOLDS}")


def calibrate(client: Client, ratings: Sequence[Rating], terms: Sequence[str] = ()) -> Calibration:
    """Both agreements come from the reward service's own rewards."""
    check_enough(given := preferences_in(ratings))
    own = service_weights(client)
    scorer = TermScorer(client, list(dict.fromkeys(terms)) or terms_to_fit(own))
    usable = np.isfinite((differences := scorer.differences(given)).sum(axis=1))
    check_enough(preferences := list(itertools.compress(given, usable)))
    differences, outcomes = differences[usable], np.array([each.outcome for each in preferences])
    prior = np.array([own.get(term, 0) for term in scorer.terms])
    # Ratings say nothing about a term that scores both sides of every pair the same.
    varying = scorer.varying_terms(preferences)
    if not varying.any():
        raise ConflictError(f"nothing to calibrate: no pair differs in {', '.join(scorer.terms)}")

    def fitted(chosen: np.ndarray) -> Weights:
        samples = sample_weights(differences[chosen][:, varying], outcomes[chosen], prior[varying])
        shares = samples.mean(axis=0)
        weights = prior.copy()
        weights[varying] = np.where(shares < _MIN_SHARE, 0, shares) * (prior[varying].sum() or 1)
        return {
            term: round(float(w), 3) for term, w in zip(scorer.terms, weights, strict=True) if round(w, 3)
        }

    # Pairs with one target resemble each other, so they are held out together.
    targets = {target: n % _FOLDS for n, target in enumerate(sorted({p.first.target for p in preferences}))}
    folds = np.array([targets[each.first.target] for each in preferences])
    # Stars set one target against another, which must be left out too.
    others = np.array([targets.get(each.second.target, -1) for each in preferences])
    without = [fitted((folds != fold) & (others != fold)) for fold in range(_FOLDS)]
    decided = np.flatnonzero(outcomes != 0.5)
    held_out = [preferences[index] for index in decided]
    return Calibration(
        weights=fitted(folds >= 0),
        earlier_weights=own,
        preferences=len(held_out),
        left_out=len(given) - len(preferences),
        agreement_before=agreement(client, held_out, [own] * len(held_out)),
        agreement_after=agreement(client, held_out, [without[fold] for fold in folds[decided]]),
    )


def agreement(client: Client, preferences: Sequence[Preference], weights: Sequence[Weights]) -> float:
    """The share ranked as the rater did, with weights for each preference. Equal rewards count half."""
    first, second = (
        np.array([score.reward for score in scores_of(client, attempts, weights)])
        for attempts in ([each.first for each in preferences], [each.second for each in preferences])
    )
    outcomes = np.array([each.outcome for each in preferences])
    return float(np.mean(1 - abs((1 + np.sign(first - second)) / 2 - outcomes)))
