"""The policy: a transformer over a picture, the code so far and, when it revises, its last render."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from towerforge.levels import Kit
from towerforge.models import program as columns
from towerforge.models.program import (
    HEADER_COLUMNS,
    MAX_PARTS,
    PART_COLUMNS,
    SHAPE,
    STEPS,
    X0,
    X1,
    Y0,
    Y1,
    Z0,
    Z1,
    Program,
)
from towerforge.settings.training import ModelSettings
from towerforge_trainer.algorithms.sampling import draw
from towerforge_trainer.tasks.model.grammar import END, allowed_in_header, allowed_in_part
from towerforge_trainer.tasks.model.network.decoder import Look, PartLayer, TokenLayer, attend
from towerforge_trainer.tasks.model.network.encoder import Encoder

_PREVIOUS, _ONE = PART_COLUMNS, 2 * PART_COLUMNS
# Parts tend to be centred, as deep as they are wide, and level with the previous one or on top of it.
_LIKELY_IN_PART = {
    Y0: [{_PREVIOUS + Y1: 1}, {_PREVIOUS + Y0: 1}],
    Y1: [{_PREVIOUS + Y0: 1}, {_PREVIOUS + Y1: 1}],
    X0: [{_PREVIOUS + X0: 1}, {_PREVIOUS + X1: 1}],
    X1: [{_ONE: STEPS, X0: -1}, {_PREVIOUS + X1: 1}],
    Z0: [{X0: 1}, {_PREVIOUS + Z0: 1}],
    Z1: [{_ONE: STEPS, Z0: -1}, {Z0: 1, X1: 1, X0: -1}],
} | {channel: [{_PREVIOUS + channel: 1}] for channel in (columns.RED, columns.GREEN, columns.BLUE)}
_LIKELY_IN_HEADER = {columns.DEPTH: [{columns.WIDTH: 1}]}
_FORBIDDEN = -1e4

TEMPERATURE = 0.7
"""At which RL and search sample."""


class Programs(NamedTuple):
    """As many for each picture, in tensors that begin with `[picture, sample]`."""

    headers: Tensor
    parts: Tensor
    """After each program's parts come rows that end it."""
    lengths: Tensor

    @classmethod
    def of(cls, groups: Sequence[Sequence[Program]], device: torch.device) -> Self:
        lengths = torch.tensor([[len(program.parts) for program in group] for group in groups])
        headers = torch.zeros(*lengths.shape, HEADER_COLUMNS, dtype=torch.long)
        parts = torch.zeros(*lengths.shape, int(lengths.max()) + 1, PART_COLUMNS, dtype=torch.long)
        parts[..., SHAPE] = END
        for picture, group in enumerate(groups):
            for sample, program in enumerate(group):
                headers.numpy()[picture, sample] = program.header
                parts.numpy()[picture, sample, : len(program.parts)] = program.parts
        return cls(headers.to(device), parts.to(device), lengths.to(device))


class Likelihoods(NamedTuple):
    """`[picture, sample, token]`: the header's tokens and then each part's, with 0 past a program's end."""

    log_likelihood: Tensor
    entropy: Tensor


class ModelPolicy(nn.Module):
    def __init__(self, settings: ModelSettings, kit: Kit) -> None:
        super().__init__()
        self.shape = width, layers = settings.shape
        self.encoder = Encoder(width, layers)
        # Keys and values, which all the layers over parts share, and those for the layers over tokens.
        self.for_parts, self.for_tokens = nn.Linear(width, 2 * width), nn.Linear(width, 2 * width)
        self.summary = nn.Linear(width, width)
        self.places = nn.Parameter(0.3 * torch.randn(MAX_PARTS + 2, width))
        self.layers = nn.ModuleList(PartLayer(width) for _ in range(layers))
        self.header = TokenLayer(width, HEADER_COLUMNS, 0, _LIKELY_IN_HEADER)
        self.part = TokenLayer(width, PART_COLUMNS, Y0, _LIKELY_IN_PART)
        self.value_head = nn.Linear(width, 1)

    @property
    def device(self) -> torch.device:
        return self.places.device

    def value(self, seen: Tensor) -> Tensor:
        """The reward that it expects. Here and below, `seen` is the encoder's output."""
        return 0.6 + 0.1 * self.value_head(seen.detach().mean(dim=1))[:, 0].float()

    def likelihoods(self, seen: Tensor, programs: Programs, temperature: float = 1) -> Likelihoods:
        pictures, samples, rows = programs.parts.shape[:3]
        headers, parts, lengths = (each.flatten(0, 1) for each in programs)
        in_header, in_parts = self.header.embedded(headers), self.part.embedded(parts)
        written = [
            self._start(seen, samples),
            in_header.sum(dim=1, keepdim=True),
            in_parts[:, :-1].sum(dim=2),
        ]
        states = self._decoded(
            torch.cat(written, dim=1) + self.places[: rows + 1], _looking_at(self.for_parts(seen))
        )
        look, every = _looking_at(self.for_tokens(seen)), slice(None)

        logits = self.header(
            states[:, :1] + in_header.cumsum(dim=1) - in_header, headers, headers, look, every
        )
        allowed = [allowed_in_header(column, headers) for column in range(HEADER_COLUMNS)]
        of_header = _likelihoods(logits / temperature, torch.stack(allowed, dim=1), headers)

        # Only the rows that exist go through the layer over tokens.
        at = owners, positions = torch.where(torch.arange(rows, device=self.device) <= lengths[:, None])

        def look_from_rows(queries: Tensor) -> Tensor:
            return look(queries.new_zeros(in_parts.shape).index_put_(at, queries))[at]

        own, embedded = parts[at], in_parts[at]
        previous = functional.pad(parts, (0, 0, 1, 0))[at]
        before = states[:, 1:][at][:, None] + embedded.cumsum(dim=1) - embedded
        logits = self.part(before, own, previous, look_from_rows, every)
        allowed = [allowed_in_part(column, own, headers[owners], positions) for column in range(PART_COLUMNS)]
        counts = (own[:, :1] != END) | (torch.arange(PART_COLUMNS, device=self.device) == SHAPE)
        of_rows = _likelihoods(logits / temperature, torch.stack(allowed, dim=1), own) * counts[..., None]
        of_parts = of_rows.new_zeros(*parts.shape, 2).index_put(at, of_rows)
        return Likelihoods(
            *torch.cat([of_header, of_parts.flatten(1, 2)], dim=1)
            .unflatten(0, (pictures, samples))
            .unbind(-1)
        )

    @torch.no_grad()
    def sample(
        self,
        seen: Tensor,
        samples: int,
        generator: torch.Generator,
        temperature: float = 1,
        prompts: Sequence[Program | None] = (),
    ) -> list[list[Program]]:
        """`[picture][sample]`. A picture's prompt gives the header and the first parts of its samples.

        At a temperature of 0, a number is its distribution's median, and any other token the likeliest.
        """
        headers = torch.full((len(seen), HEADER_COLUMNS), -1)
        parts = torch.full((len(seen), MAX_PARTS + 1, PART_COLUMNS), -1)
        for picture, prompt in enumerate(prompts):
            if prompt is not None:
                headers.numpy()[picture], parts.numpy()[picture, : len(prompt.parts)] = prompt
        headers, parts = (each.to(self.device).repeat_interleave(samples, dim=0) for each in (headers, parts))
        look_from_parts, look = _looking_at(self.for_parts(seen)), _looking_at(self.for_tokens(seen))
        caches: list[list[Tensor]] = [[] for _ in self.layers]

        def write(
            layer: TokenLayer,
            given: Tensor,
            previous: Tensor,
            allowed: Callable[[int, Tensor], Tensor],
            last: Tensor,
        ) -> Tensor:
            """Fills the row's tokens that are -1, in place. Returns its embedding."""
            start = self._decoded(last + self.places[len(caches[0])], look_from_parts, caches)
            tables, written = layer.tables(), torch.zeros_like(start)
            for column in range(given.shape[1]):
                if (is_open := given[:, column] < 0).any():
                    logits = layer(start + written, given, previous, look, slice(column, column + 1))[:, 0]
                    drawn = _drawn(
                        logits, allowed(column, given), temperature, bool(layer.is_number[column]), generator
                    )
                    given[:, column] = drawn.where(is_open, given[:, column])
                written = written + tables[column, given[:, column], None]
            return written

        last = write(self.header, headers, headers, allowed_in_header, self._start(seen, samples))
        lengths, previous = torch.zeros_like(headers[:, 0]), torch.zeros_like(parts[:, 0])
        given = (parts[..., SHAPE] >= 0).sum(dim=1)
        for position, row in enumerate(parts.unbind(dim=1)):
            # A prompt is followed by a part, as a header is.
            allowed = partial(allowed_in_part, headers=headers, positions=position * (given != position))
            last, previous = write(self.part, row, previous, allowed, last), row
            lengths += (goes_on := (lengths == position) & (row[:, SHAPE] != END))
            if not goes_on.any():
                break
        flat = [
            Program(header, rows[:length].copy())
            for header, rows, length in zip(
                headers.cpu().numpy(), parts.cpu().numpy(), lengths.tolist(), strict=True
            )
        ]
        return [flat[start : start + samples] for start in range(0, len(flat), samples)]

    def _start(self, seen: Tensor, samples: int) -> Tensor:
        return self.summary(seen.mean(dim=1, keepdim=True)).repeat_interleave(samples, dim=0)

    def _decoded(self, states: Tensor, look: Look, caches: Sequence[list[Tensor]] = ()) -> Tensor:
        for index, layer in enumerate(self.layers):
            states = layer(states, look, caches[index] if caches else None)
        return states


def _looking_at(keys_and_values: Tensor) -> Look:
    """For queries that come in equal shares, one for each picture."""
    pictures = len(keys_and_values)
    return lambda queries: attend(queries.reshape(pictures, -1, queries.shape[-1]), keys_and_values).view(
        queries.shape
    )


def _drawn(
    logits: Tensor, allowed: Tensor, temperature: float, is_number: bool, generator: torch.Generator
) -> Tensor:
    log_probs = (logits / (temperature or 1)).masked_fill(~allowed, _FORBIDDEN).log_softmax(dim=-1)
    if temperature:
        drawn = draw(log_probs, 1, generator)[:, 0]
    else:
        drawn = (log_probs.exp().cumsum(dim=-1) < 0.5).sum(dim=-1) if is_number else log_probs.argmax(dim=-1)
    # With NaN weights, the first option is drawn whether or not it is allowed.
    return drawn.where(allowed.gather(1, drawn[:, None])[:, 0], allowed.byte().argmax(dim=1))


def _likelihoods(logits: Tensor, allowed: Tensor, tokens: Tensor) -> Tensor:
    """Each token's log-likelihood and its distribution's entropy, along a last dimension."""
    log_probs = logits.masked_fill(~allowed, _FORBIDDEN).log_softmax(dim=-1)
    entropy = -(log_probs.exp() * log_probs).sum(dim=-1, keepdim=True)
    return torch.cat([log_probs.gather(-1, tokens[..., None]), entropy], dim=-1)
