"""The transformer layer that policies share."""

import torch
from torch import Tensor, nn
from torch.nn import functional

HEAD_WIDTH = 32


def attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None, is_causal: bool = False
) -> Tensor:
    """On a CPU it ignores autocast, since torch's backward pass is several times slower in bfloat16 there."""
    if query.is_cpu:
        query, key, value = query.float(), key.float(), value.float()
    with torch.autocast("cpu", enabled=False):
        return functional.scaled_dot_product_attention(query, key, value, mask, is_causal=is_causal)


class Block(nn.Module):
    """A pre-norm transformer layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = width // HEAD_WIDTH
        self.before_attention = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.after_attention = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, tokens: Tensor, mask: Tensor | None = None) -> Tensor:
        query, key, value = (
            self.before_attention(tokens).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        attended = attention(query, key, value, mask)
        tokens = tokens + self.after_attention(attended.transpose(1, 2).flatten(2))
        return tokens + self.mlp(tokens)
