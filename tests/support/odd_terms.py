"""Terms that misbehave, for a reward service to load as plugins."""

import torch

from towerforge_reward import PictureTerm, Term


class Hungry(PictureTerm):
    """Really runs out of memory on more than three pictures, or on one that is larger than 100 px."""

    name = "hungry"

    def features(self, pictures):
        if len(pictures) > 3 or pictures.shape[-1] > 100:
            torch.empty(2**60, dtype=torch.uint8)
        return [pictures.mean(dim=(1, 2, 3))]

    def compare(self, candidates, target):
        return (candidates[0] - target[0]).abs()


class NotANumber(Hungry):
    name = "not_a_number"

    def compare(self, candidates, target):
        return candidates[0] * torch.nan


class Raising(Term):
    name = "raising"

    def value(self, attempt):
        return 1 / 0


class Generous(Term):
    name = "generous"

    def value(self, attempt):
        return 7
