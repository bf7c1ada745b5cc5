"""A whole attention layer on a CPU as one autograd node, since a small operator costs more than its arithmetic."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from harness.kernels.cpu import output, scratch
from harness.kernels.cpu.attention import Attention, sources_of
from harness.kernels.cpu.attention_root import Sources
from harness.kernels.cpu.lanes import as_array, as_tensors, serial, weights_of, whole
from harness.kernels.cpu.products import column_sums, product
from harness.kernels.reference.attention import Neighbourhood, Rows
from harness.kernels.reference.layer import Keep, Layer


def apply_layer(layer: Layer, own: Rows, around: Neighbourhood, keep: Keep) -> Tensor:
    """The same function as the reference."""
    factors = (
        np.empty((0, layer.out.out_features), np.float32) if keep.output is None else as_array(keep.output)
    )
    given = (as_array(own.at), sources_of(around, layer.heads, keep.weights), factors, layer.norm.eps)
    learned = (own.table, around.nodes.table, around.frequency, around.phase, *weights_of(layer[:-1]))
    return _AttentionLayer.apply(*learned, given)


class LayerPass:
    """One pass over arrays, and what its backward needs. `weights` are in the order of `Layer`."""

    def __init__(self, weights: Sequence[ndarray], phase: ndarray) -> None:
        self._weights, self._phase = weights, phase

    def forward(
        self, own: ndarray, own_at: ndarray, sources: Sources, keep: ndarray, epsilon: float
    ) -> ndarray:
        w_query, b_query, *projections, w_out, b_out, gain, bias = self._weights
        node_width, width = own.shape[1], len(w_out)
        query = product(own, w_query[:, :node_width].T, _at_age_zero(w_query, b_query, self._phase))
        self._own, self._attention = own, Attention(query, own_at, sources, *projections)
        aggregate, active = self._attention.forward(), scratch.empty(len(own_at), whole(width))
        self._output = output.Output(aggregate, w_out[:, :width], gain, keep, active, epsilon)
        return output.forward(
            self._output, self._attention.shares, product(own, w_out[:, width:].T, b_out), bias
        )

    def backward(self, d_out: ndarray, to_own: bool, to_nodes: bool, to_time: bool) -> tuple[Any, ...]:
        """The gradients of `own`, the nodes, the frequency and the phase, each if asked, and of the weights."""
        own, w_query, w_out = self._own, self._weights[0], self._weights[6]
        node_width, width = own.shape[1], len(w_out)
        d_w_out, d_w_query, d_own = np.empty_like(w_out), np.empty_like(w_query), None
        d_aggregate, d_from_own, d_w_out[:, :width], d_gain, d_bias, d_b_out = output.backward(
            self._output, self._attention.shares, d_out
        )
        product(d_from_own.T, own, out=d_w_out[:, width:])
        d_query, *d_projections, d_nodes, d_frequency, d_phase = self._attention.backward(
            d_aggregate, to_nodes, to_time
        )
        product(d_query.T, own, out=d_w_query[:, :node_width])
        d_b_query = column_sums(d_query)
        d_at_zero = _back_at_age_zero(w_query, self._phase, d_b_query, d_w_query)
        if to_own:
            d_own = product(d_query, w_query[:, :node_width])
            product(d_from_own, w_out[:, width:], d_own, d_own)
        d_time = (d_frequency, d_phase + d_at_zero if to_time else None)
        return d_own, d_nodes, *d_time, d_w_query, d_b_query, *d_projections, d_w_out, d_b_out, d_gain, d_bias


@serial
def _at_age_zero(weight: ndarray, bias: ndarray, phase: ndarray) -> ndarray:
    """A query's own time encoding is a constant, which joins its bias."""
    cosines, out = np.cos(phase), bias.copy()
    for r in range(len(out)):
        row, summed = weight[r, weight.shape[1] - len(phase) :], np.float32(0)
        for i in range(len(phase)):
            summed += row[i] * cosines[i]
        out[r] += summed
    return out


@serial
def _back_at_age_zero(weight: ndarray, phase: ndarray, d_bias: ndarray, d_weight: ndarray) -> ndarray:
    """Fill the last columns of `d_weight`, and return the phase's gradient."""
    cosines, sines, d_phase, start = (
        np.cos(phase),
        np.sin(phase),
        np.zeros_like(phase),
        weight.shape[1] - len(phase),
    )
    for r in range(len(weight)):
        row, d_row, d = weight[r, start:], d_weight[r, start:], d_bias[r]
        for i in range(len(phase)):
            d_row[i] = d * cosines[i]
            d_phase[i] -= d * row[i] * sines[i]
    return d_phase


class _AttentionLayer(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        own, phase, *weights = map(as_array, (inputs[0], *inputs[3:-1]))
        ctx.layer = LayerPass(weights, phase)
        return torch.from_numpy(ctx.layer.forward(own, *inputs[-1]))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        to_own, to_nodes, *to_time = ctx.needs_input_grad[:4]
        return as_tensors(*ctx.layer.backward(as_array(grads[0]), to_own, to_nodes, any(to_time)), None)
