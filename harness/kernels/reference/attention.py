"""Attention over temporal neighbours: its inputs, and the reference that defines it."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu, linear

LEAK = 0.2


class Rows(NamedTuple):
    """Vectors with repeats stored once: they stand for `table[at]`."""

    table: Tensor
    at: Tensor

    def gather(self) -> Tensor:
        # Unlike that of `table[at]`, this backward pass adds in a fixed order on a CPU.
        return self.table.index_select(0, self.at.flatten()).unflatten(0, self.at.shape)


class Neighbourhood(NamedTuple):
    """What each root attends to: per neighbour, [node, edge features, cos(frequency · age + phase), 1]."""

    nodes: Rows  # at: [roots, neighbours]
    edges: Rows  # at: [roots, neighbours]
    ages: Tensor  # float64 [roots, neighbours]
    counts: Tensor  # [roots]: how many slots are real
    frequency: Tensor  # [time width]
    phase: Tensor  # [time width]


def encode_time(ages: Tensor, frequency: Tensor, phase: Tensor) -> Tensor:
    """[...] to [..., time width]. In 32 bits an age of 1e8 would leave no correct digit in the angle."""
    return torch.addcmul(phase.double(), ages[..., None], frequency.double()).cos().float()


def attend(query: Rows, around: Neighbourhood, key: Tensor, value: Tensor, keep: Tensor | None) -> Tensor:
    """Each root's aggregate, [roots, heads · head width]; zero where it has no neighbours.

    query.table: [rows, heads, head width].
    key, value: [heads, head width, input width]; the last column is the bias.
    keep: [roots, heads, neighbours], the dropout factors of the weights.
    """
    times = encode_time(around.ages, around.frequency, around.phase)
    ones = times.new_ones(*around.ages.shape, 1)
    inputs = torch.cat([around.nodes.gather(), around.edges.gather(), times, ones], dim=2)
    keys, values = (linear(inputs, each.flatten(0, 1)).unflatten(2, each.shape[:2]) for each in (key, value))
    logits = leaky_relu((query.gather()[:, None] * keys).sum(dim=3), LEAK)
    real = (torch.arange(inputs.shape[1], device=inputs.device) < around.counts[:, None])[:, :, None]
    weights = logits.masked_fill(~real, torch.finfo(logits.dtype).min).softmax(dim=1) * real
    if keep is not None:
        weights = weights * keep.transpose(1, 2)
    return (weights[..., None] * values).sum(dim=1).flatten(1)
