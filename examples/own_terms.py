"""Two reward terms of your own. To load them, and give the first a weight:

PYTHONPATH=examples towerforge up --set reward.plugins=own_terms:FewTowers,own_terms:Edges \\
    --set reward.plugin_weights=few_towers=0.5
"""

from torch import Tensor

from towerforge_reward import Attempt, PictureTerm, Term


class FewTowers(Term):
    """Counts a level's towers, and pays less for each one past the third."""

    name = "few_towers"
    needs = ("program",)

    def value(self, attempt: Attempt) -> float:
        level = attempt.candidate.level
        return sum(placed.kind in ("cannon", "archer", "mage") for placed in level.objects) if level else 0

    def merit(self, value: float, attempt: Attempt) -> float:
        return 3 / max(value, 3)


class Edges(PictureTerm):
    """Compares where brightness changes. The service batches it, and keeps each target's features."""

    name = "edges"

    def features(self, pictures: Tensor) -> list[Tensor]:
        grey = pictures.mean(dim=1)
        return [grey.diff(dim=1).abs(), grey.diff(dim=2).abs()]

    def compare(self, candidates: list[Tensor], target: list[Tensor]) -> Tensor:
        down, across = (
            (ours - theirs).abs().mean(dim=(1, 2)) for ours, theirs in zip(candidates, target, strict=True)
        )
        return down + across
