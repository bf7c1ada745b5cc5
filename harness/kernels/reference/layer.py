"""A whole attention layer: its weights, and the reference that joins its parts."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from harness.kernels.reference.attention import Neighbourhood, Rows


class Layer(NamedTuple):
    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    out: nn.Linear
    norm: nn.LayerNorm
    heads: int


class Keep(NamedTuple):
    """Dropout factors, or None for no dropout."""

    weights: Tensor | None  # [roots, heads, neighbours]
    output: Tensor | None  # [roots, width]


def apply_layer(
    layer: Layer, own: Rows, around: Neighbourhood, keep: Keep, attend: Callable[..., Tensor]
) -> Tensor:
    """LayerNorm(ReLU(Linear([aggregate, own]))), [roots, width].

    What depends on a root's own row alone is computed once per row of `own.table`.
    """
    node_width, heads = own.table.shape[1], layer.heads
    from_node, from_time = layer.query.weight.split([node_width, len(around.phase)], dim=1)
    query = linear(own.table, from_node, torch.addmv(layer.query.bias, from_time, around.phase.cos()))
    key, value = per_head(layer.key, heads), per_head(layer.value, heads)
    aggregate = attend(Rows(query.unflatten(1, (heads, -1)), own.at), around, key, value, keep.weights)
    from_aggregate, from_own = layer.out.weight.split([aggregate.shape[1], node_width], dim=1)
    mixed, own = linear(aggregate, from_aggregate), Rows(linear(own.table, from_own, layer.out.bias), own.at)
    summed = mixed + own.gather()
    return layer.norm((summed if keep.output is None else summed * keep.output).relu_())


def per_head(projection: nn.Linear, heads: int) -> Tensor:
    """[heads, head width, input width + 1], with the bias as the last column."""
    return torch.cat([projection.weight, projection.bias[:, None]], dim=1).unflatten(0, (heads, -1))
