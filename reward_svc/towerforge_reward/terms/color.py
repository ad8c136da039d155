"""The colour term."""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from towerforge_reward.terms.term import Features, PictureTerm

_COARSEST_SIDE = 4


class Color(PictureTerm):
    """The mean absolute difference of R, G and B, from 0 to 1, averaged over a pyramid of halvings.

    The coarse levels give credit for the right thing in nearly the right place.
    """

    name = "color"
    floor = 1e-4

    def features(self, pictures: Tensor) -> Features:
        pyramid = [pictures]
        while max(pyramid[-1].shape[2:]) > _COARSEST_SIDE:
            pyramid.append(avg_pool2d(pyramid[-1], 2, ceil_mode=True))
        return pyramid

    def compare(self, candidates: Features, target: Features) -> Tensor:
        levels = zip(candidates, target, strict=True)
        return torch.stack([(x - y).abs_().mean(dim=(1, 2, 3)) for x, y in levels]).mean(dim=0)
