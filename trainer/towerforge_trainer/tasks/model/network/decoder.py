"""The decoder: layers over parts, then one over a part's tokens. So a token costs little."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from towerforge.models.program import STEPS
from towerforge_trainer.algorithms.attention import HEAD_WIDTH, attention
from towerforge_trainer.tasks.model.grammar import END, OPTIONS

Look = Callable[[Tensor], Tensor]
"""Attends to the picture: from queries to results of the same shape."""
Formula = Mapping[int, int]
"""Factors by column. Past the row's columns come the previous row's, and then the constant 1."""

_FEATURES = END + 1
_FORMULAS = 2
_SHARPEST = 1.5 * STEPS


def attend(queries: Tensor, keys_and_values: Tensor, is_causal: bool = False) -> Tensor:
    """Both are `[batch, token, width]`, and the second is twice as wide."""
    query, key, value = (
        each.unflatten(-1, (-1, HEAD_WIDTH)).transpose(1, 2)
        for each in (queries, *keys_and_values.chunk(2, -1))
    )
    return attention(query, key, value, is_causal=is_causal).transpose(1, 2).flatten(2)


class PictureLayer(nn.Module):
    """Attention to the picture, and a perceptron."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
        self.seen = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, states: Tensor, look: Look) -> Tensor:
        states = states + self.seen(look(self.query(states)))
        return states + self.mlp(states)


class PartLayer(nn.Module):
    """A transformer decoder layer, with a position for each part."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.before_attention = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.after_attention = nn.Linear(width, width)
        self.picture = PictureLayer(width)

    def forward(self, states: Tensor, look: Look, cache: list[Tensor] | None) -> Tensor:
        """With a cache, `states` is the next position alone."""
        queries, own = self.before_attention(states).tensor_split([states.shape[-1]], dim=-1)
        if cache is not None:
            cache.append(own)
            own = torch.cat(cache, dim=1)
        return self.picture(states + self.after_attention(attend(queries, own, cache is None)), look)


class TokenLayer(nn.Module):
    """Predicts each token of a row from the row's state, the tokens before it and the picture.

    A number's logits peak around a predicted value, and at likely ones such as a part's mirror image. That
    takes far fewer examples to learn than a free logit for each option alone.
    """

    is_number: Tensor
    features: Tensor
    formulas: Tensor

    def __init__(
        self, width: int, columns: int, first_number: int, likely: Mapping[int, Sequence[Formula]]
    ) -> None:
        super().__init__()
        is_number, orders = torch.arange(columns) >= first_number, torch.arange(_FEATURES)
        waves = torch.cos(torch.arange(OPTIONS)[:, None] * orders * torch.pi / STEPS) / (1 + orders / 2)
        formulas = torch.zeros(2 * columns + 1, columns, _FORMULAS)
        for column, own in likely.items():
            for index, formula in enumerate(own):
                formulas[list(formula), column, index] = torch.tensor([*formula.values()], dtype=torch.float)
        features = waves.where(is_number[:, None, None], torch.eye(OPTIONS, _FEATURES))
        for name, buffer in (("is_number", is_number), ("features", features), ("formulas", formulas)):
            self.register_buffer(name, buffer, persistent=False)
        self.embedding = nn.Parameter(0.2 * torch.randn(columns * _FEATURES, width))
        self.places = nn.Parameter(0.5 * torch.randn(columns, width))
        self.picture = PictureLayer(width)
        self.norm = nn.LayerNorm(width)
        self.readout = nn.Parameter(torch.zeros(columns, width, OPTIONS + 2 + _FORMULAS))

    def tables(self) -> Tensor:
        """The embedding of each option, as `[column, option, width]`."""
        return self.features @ self.embedding.unflatten(0, (-1, _FEATURES))

    def embedded(self, rows: Tensor) -> Tensor:
        """`[..., column, width]`."""
        offsets = OPTIONS * torch.arange(rows.shape[-1], device=rows.device)
        return functional.embedding(rows + offsets, self.tables().flatten(0, 1))

    def forward(self, states: Tensor, rows: Tensor, previous: Tensor, look: Look, columns: slice) -> Tensor:
        """Logits, as `[row, column, option]`. `states` include the embeddings of the earlier columns."""
        states = self.norm(self.picture(states + self.places[columns], look))
        outputs = torch.einsum("rcw,cwo->rco", states, self.readout[columns]).float()
        free, peak, sharpness, bonuses = outputs.split([OPTIONS, 1, 1, _FORMULAS], dim=-1)
        options = torch.arange(OPTIONS, device=rows.device)
        distances = (options / STEPS - 0.5 - 0.3 * peak) * _SHARPEST * torch.sigmoid(sharpness - 3)
        known = functional.pad(torch.cat([rows, previous], dim=1), (0, 1), value=1)
        likely = (known[:, :, None, None] * self.formulas[:, columns]).sum(dim=1)
        bonus = (3 * bonuses[..., None] * (likely[..., None] == options)).sum(dim=2)
        return free + self.is_number[columns, None] * (bonus - 2 * torch.log1p(distances.square()))
