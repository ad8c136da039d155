"""Terms about how the candidate ran."""

from towerforge_reward.attempt import Attempt, Sight
from towerforge_reward.terms.term import Term

_TRIANGLES_FOR_A_CALL = 1000
_LEAST_ALLOWANCE = 100


class Correctness(Term):
    """A third each for parsing, for running to its end, and for drawing more than one colour."""

    name = "correctness"
    needs = ("program",)
    judges_errors = True

    def value(self, attempt: Attempt) -> float:
        candidate = attempt.candidate
        if candidate.error is None:
            return 1 if (candidate.pixels != candidate.pixels[0, 0]).any() else 2 / 3
        # A program past the limit of size was never parsed, and so has no backend.
        if candidate.error.kind == "syntax" or not candidate.backend:
            return 0
        return 2 / 3 if candidate.error.kind == "empty" else 1 / 3


class Cost(Term):
    """Draw calls, with a thousand triangles counting as one. Up to 100, or twice the target's, are free."""

    name = "cost"
    needs = ("program",)

    def value(self, attempt: Attempt) -> float:
        return _cost(attempt.candidate)

    def merit(self, value: float, attempt: Attempt) -> float:
        allowance = max(_LEAST_ALLOWANCE, 2 * _cost(attempt.target))
        return allowance / max(value, allowance)


def _cost(sight: Sight | None) -> float:
    work = sight and sight.statistics
    return work.draw_calls + work.triangles / _TRIANGLES_FOR_A_CALL if work else 0
