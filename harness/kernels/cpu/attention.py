"""Attention on a CPU, with the key and value matrices moved off the neighbours.

Per head, q·(Wk x) = (Wkᵀq)·x and Σ a Wv x = Wv Σ a x. So the matrices are applied once per query (making
its probe) and once per root (to its mixed inputs), and what is left per neighbour runs in fused loops.
"""

from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch.nn.functional import pad

from harness.kernels.cpu import attention_loops as loops
from harness.kernels.cpu import scratch
from harness.kernels.cpu.lanes import LANES, as_array, as_tensors, in_turns, whole
from harness.kernels.cpu.products import product
from harness.kernels.reference.attention import Neighbourhood, Rows


def attend(query: Rows, around: Neighbourhood, key: Tensor, value: Tensor, keep: Tensor | None) -> Tensor:
    """The same function as the reference."""
    learned = (query.table, key, value, around.nodes.table, around.frequency, around.phase)
    return _Attend.apply(*learned, query.at, around, keep)


def _sources(around: Neighbourhood) -> loops.Sources:
    arrays = map(as_array, (*around.nodes, *around.edges, around.ages, around.counts))
    return loops.Sources._make([*arrays, *in_turns(around.frequency, around.phase), len(around.phase)])


def _per_head(rows: ndarray, matrices: ndarray) -> ndarray:
    """[rows, heads, a] × [heads, a, b] → [rows, heads, b], with a spare vector behind for the loops to overrun."""
    shape = (len(rows), len(matrices), matrices.shape[2])
    room = scratch.empty(shape[0] * shape[1] * shape[2] + LANES)
    room[-LANES:] = 0
    out = room[:-LANES].reshape(shape)
    for head, matrix in enumerate(matrices):
        product(rows[:, head], matrix, out=out[:, head])
    return out


def _matrix_gradient(narrow: ndarray, wide: ndarray) -> ndarray:
    """[rows, heads, head width] and [rows, heads, span] → [heads, head width, span]."""
    out = scratch.empty(*narrow.shape[1:], wide.shape[2])
    for head, matrix in enumerate(out):
        product(narrow[:, head].T, wide[:, head], out=matrix)
    return out


class Attention:
    """One pass over arrays, and what its backward needs. `key` and `value` are padded to whole vectors."""

    def __init__(
        self,
        query: ndarray,
        query_at: ndarray,
        around: Neighbourhood,
        key: ndarray,
        value: ndarray,
        keep: Tensor | None,
    ) -> None:
        shape = (len(query_at), len(key), around.ages.shape[1])
        factors = np.ones(shape, np.float32) if keep is None else as_array(keep)
        weights = loops.Weights(factors, scratch.empty(*shape), scratch.empty(*shape))
        self._query, self._key, self._value = query, key, value
        self._shared = (_sources(around), _per_head(query, key), query_at, weights)
        self._mixed = scratch.empty(*shape[:2], key.shape[2])

    def forward(self) -> ndarray:
        loops.mix(*self._shared, self._mixed, torch.get_num_threads())
        out = _per_head(self._mixed, self._value.mT)
        return out.reshape(len(out), out.shape[1] * out.shape[2])

    def backward(self, d_out: ndarray, to_nodes: bool, to_time: bool) -> tuple[Any, ...]:
        """The gradients of the query, the key, the value, and if asked the nodes, the frequency and the phase."""
        sources, probes, _, weights = self._shared
        (rows, node_width), time_width = sources.nodes.shape, sources.time_width
        d_out, threads = d_out.reshape(len(d_out), *self._key.shape[:2]), torch.get_num_threads()
        d_value = _matrix_gradient(d_out, self._mixed)
        upstream = (_per_head(d_out, self._value), scratch.empty(*weights.keep.shape))
        d_probes = scratch.zeros(*probes.shape)
        d_time = np.zeros((threads, 2, whole(time_width) * to_time), np.float32)
        loops.back_to_probes(*self._shared, *upstream, d_probes, d_time)
        if to_nodes:
            d_nodes = scratch.zeros(rows, whole(node_width))
            loops.back_to_nodes(*self._shared, *upstream, d_nodes, threads)
        return (
            _per_head(d_probes, self._key.mT),
            _matrix_gradient(self._query, d_probes),
            d_value,
            d_nodes[:, :node_width] if to_nodes else None,
            *(d_time.sum(axis=0)[:, :time_width] if to_time else (None, None)),
        )


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        query, key, value, _, _, _, query_at, around, keep = inputs
        ctx.width = key.shape[2]
        key, value = (as_array(pad(matrix, (0, whole(ctx.width) - ctx.width))) for matrix in (key, value))
        ctx.attention = Attention(as_array(query), as_array(query_at), around, key, value, keep)
        return torch.from_numpy(ctx.attention.forward())

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        wanted = (ctx.needs_input_grad[3], any(ctx.needs_input_grad[4:6]))
        d_query, d_key, d_value, *rest = ctx.attention.backward(as_array(grads[0]), *wanted)
        return as_tensors(
            d_query, d_key[..., : ctx.width], d_value[..., : ctx.width], *rest, None, None, None
        )
