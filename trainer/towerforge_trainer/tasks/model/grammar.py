"""Which tokens may come next. Whatever follows these rules prints as a program that draws."""

import torch
from torch import Tensor

from towerforge.models.program import (
    DEPTH,
    DIRECTION,
    HEIGHT,
    MAX_PARTS,
    MIDDLE,
    REPEAT,
    REPEATS,
    SHAPE,
    SIDES,
    STEPS,
    WIDTH,
    X0,
    X1,
    Y0,
    Y1,
    Z0,
    Z1,
)
from towerforge.models.shapes import EXISTS, SHAPES

OPTIONS = STEPS + 1
END = len(SHAPES)
"""In place of a shape, it ends the program."""

# The row that ends a program is filled as a box's would be, and then ignored.
_EXISTS = torch.zeros(END + 1, OPTIONS, OPTIONS, dtype=torch.bool)
_EXISTS[:, : EXISTS.shape[1], : EXISTS.shape[2]] = torch.from_numpy(EXISTS[[*range(END), 0]])
_HAS_SIDES = _EXISTS.any(dim=2)
_REPEATS = torch.tensor(REPEATS)
_RINGS = sum(around > 1 for _, _, around in REPEATS)


def allowed_in_header(column: int, headers: Tensor) -> Tensor:
    """`[header, option]`. Only the earlier columns are read."""
    least = torch.full_like(headers[:, 0], column >= WIDTH)
    if column == DEPTH:
        least = least.where((headers[:, WIDTH] == STEPS) | (headers[:, HEIGHT] == STEPS), STEPS)
    return _between(least, STEPS)


def allowed_in_part(column: int, parts: Tensor, headers: Tensor, positions: Tensor) -> Tensor:
    """`[part, option]`. Only the earlier columns are read. `positions` count the parts before each."""
    zero, device = torch.zeros_like(positions), parts.device
    if column == SHAPE:
        return _between(END * (positions >= MAX_PARTS), END - (positions == 0).long())
    if column == SIDES:
        return _HAS_SIDES.to(device)[parts[:, SHAPE]]
    if column == DIRECTION:
        return _EXISTS.to(device)[parts[:, SHAPE], parts[:, SIDES]]
    if column == REPEAT:
        return _between(zero, len(REPEATS) - 1 - _RINGS * (headers[:, WIDTH] != headers[:, DEPTH]))
    if column == Y0:
        return _between(zero, STEPS - 1)
    if column in (Y1, Z1):
        return _between(parts[:, column - 1] + 1, STEPS)
    if column > Z1:
        return _between(zero, STEPS)
    # The first of a row of copies lies on the positive side, and the first of a ring on the Z axis.
    along_x, along_z, is_ring = (_REPEATS.to(device)[parts[:, REPEAT]] > 1).unbind(dim=1)
    if column == X0:
        return _between(MIDDLE * along_x, STEPS - 1 - MIDDLE * is_ring)
    if column == X1:
        mirrored = STEPS - parts[:, X0]
        return _between(mirrored.where(is_ring, parts[:, X0] + 1), mirrored.where(is_ring, STEPS))
    assert column == Z0
    return _between(MIDDLE * (along_z | is_ring), STEPS - 1)


def _between(least: Tensor, most: Tensor | int) -> Tensor:
    options = torch.arange(OPTIONS, device=least.device)
    return (options >= least[:, None]) & (options <= (most if isinstance(most, int) else most[:, None]))
