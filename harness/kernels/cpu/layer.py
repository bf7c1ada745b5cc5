"""A whole attention layer on a CPU as one autograd node, since a small operator costs more than its arithmetic."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.kernels.cpu import scratch
from harness.kernels.cpu.attention import Attention
from harness.kernels.cpu.lanes import as_array, as_tensors, whole
from harness.kernels.cpu.output import Output
from harness.kernels.cpu.products import column_sums, product
from harness.kernels.reference.attention import Neighbourhood, Rows
from harness.kernels.reference.layer import Keep, Layer


def apply_layer(layer: Layer, own: Rows, around: Neighbourhood, keep: Keep) -> Tensor:
    """The same function as the reference."""
    parts = (layer.query, layer.key, layer.value, layer.out, layer.norm)
    weights = (each for part in parts for each in (part.weight, part.bias))
    learned = (own.table, around.nodes.table, around.frequency, around.phase, *weights)
    return _AttentionLayer.apply(*learned, (layer, own.at, around, keep))


def _per_head(weight: np.ndarray, bias: np.ndarray, heads: int) -> np.ndarray:
    rows, width = weight.shape
    matrix = scratch.empty(rows, whole(width + 1))
    matrix[:, :width], matrix[:, width], matrix[:, width + 1 :] = weight, bias, 0
    return matrix.reshape(heads, rows // heads, -1)


def _weight_and_bias(per_head: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    matrix = per_head.reshape(-1, per_head.shape[2])
    return matrix[:, :width].copy(), matrix[:, width].copy()


class _AttentionLayer(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        layer, own_at, around, keep = inputs[-1]
        own, phase, w_query, b_query, *rest = map(as_array, (inputs[0], *inputs[3:-1]))
        w_key, b_key, w_value, b_value, w_out, b_out, gain, bias = rest
        (rows, node_width), width, heads, at = own.shape, len(w_out), layer.heads, as_array(own_at)
        at_age_zero = (w_query[:, node_width:] * np.cos(phase)).sum(axis=1)
        query = product(own, w_query[:, :node_width].T, b_query + at_age_zero)
        key, value = _per_head(w_key, b_key, heads), _per_head(w_value, b_value, heads)
        attention = Attention(
            query.reshape(rows, heads, width // heads), at, around, key, value, keep.weights
        )
        aggregate = attention.forward()
        mixed, from_own = product(aggregate, w_out[:, :width].T), product(own, w_out[:, width:].T, b_out)
        output = Output(mixed.shape, rows, at, gain)
        ctx.parts, ctx.key_width = (attention, output), w_key.shape[1]
        ctx.arrays = (own, phase, w_query, w_out, aggregate)
        return torch.from_numpy(output.forward(mixed, from_own, bias, keep.output, layer.norm.eps))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (attention, output), (own, phase, w_query, w_out, aggregate) = ctx.parts, ctx.arrays
        (rows, node_width), width = own.shape, len(w_out)
        to_own, to_nodes, *to_time = ctx.needs_input_grad[:4]
        d_mixed, d_from_own, d_gain, d_bias = output.backward(as_array(grads[0]))
        d_w_out, d_w_query = np.empty_like(w_out), np.empty_like(w_query)
        product(d_mixed.T, aggregate, out=d_w_out[:, :width])
        product(d_from_own.T, own, out=d_w_out[:, width:])
        d_query, d_key, d_value, d_nodes, d_frequency, d_phase = attention.backward(
            product(d_mixed, w_out[:, :width]), to_nodes, any(to_time)
        )
        d_query = d_query.reshape(rows, width)
        d_b_query, d_own = column_sums(d_query), None
        product(d_query.T, own, out=d_w_query[:, :node_width])
        np.multiply(d_b_query[:, None], np.cos(phase), out=d_w_query[:, node_width:])
        if d_phase is not None:
            d_phase = d_phase - np.sin(phase) * (d_b_query[:, None] * w_query[:, node_width:]).sum(axis=0)
        if to_own:
            d_own = product(d_query, w_query[:, :node_width])
            product(d_from_own, w_out[:, width:], d_own, d_own)
        return as_tensors(
            *(d_own, d_nodes, d_frequency, d_phase, d_w_query, d_b_query),
            *_weight_and_bias(d_key, ctx.key_width),
            *_weight_and_bias(d_value, ctx.key_width),
            *(d_w_out, column_sums(d_from_own), d_gain, d_bias, None),
        )
