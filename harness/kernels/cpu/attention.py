"""Attention on a CPU, with the key and value matrices moved off the neighbours.

Per head, q·(Wk x) = (Wkᵀq)·x and Σ a Wv x = Wv Σ a x. So the matrices are applied once per query (making
its probe) and once per root (to its mixed inputs), and what is left per neighbour runs in fused loops.
"""

from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from harness.kernels.cpu import attention_loops as loops
from harness.kernels.cpu import scratch
from harness.kernels.cpu.attention_root import Sources
from harness.kernels.cpu.cosines import in_turns
from harness.kernels.cpu.lanes import as_array, as_tensors, whole
from harness.kernels.cpu.shares import share_out
from harness.kernels.reference.attention import Neighbourhood, Rows


def attend(query: Rows, around: Neighbourhood, key: Tensor, value: Tensor, keep: Tensor | None) -> Tensor:
    """The same function as the reference."""
    matrices = (each for joined in (key, value) for each in (joined[..., :-1], joined[..., -1]))
    learned = (query.table, *(each.flatten(0, 1) for each in matrices), around.nodes.table, *around[4:])
    return _Attend.apply(*learned, as_array(query.at), sources_of(around, key.shape[0], keep))


def sources_of(around: Neighbourhood, heads: int, keep: Tensor | None) -> Sources:
    arrays = map(as_array, (*around.nodes, *around.edges, around.ages, around.counts))
    turns = in_turns(as_array(around.frequency), as_array(around.phase), 1.0)
    factors = np.empty((0, heads, around.ages.shape[1]), np.float32) if keep is None else as_array(keep)
    return Sources._make([*arrays, *turns, len(around.phase), factors])


class Attention:
    """One pass over arrays, and what its backward needs. Its roots are in the order `shares.order`."""

    def __init__(self, query: ndarray, query_at: ndarray, sources: Sources, *projections: ndarray) -> None:
        """`query` is [rows, width]; `projections` are the weight and the bias of the key, and of the value."""
        (rows, width), (_, heads, size) = query.shape, sources.keep.shape
        self._inputs = projections[0].shape[1]
        narrow, span = width // heads, whole(self._inputs + 1)
        matrices = scratch.empty(2, heads, narrow, span)
        loops.join(*projections[:2], matrices[0])
        loops.join(*projections[2:], matrices[1])
        kept = (scratch.empty(rows + 1, heads, span), scratch.empty(len(query_at), heads, size))
        self._sources, self._heads = sources, loops.Heads(query.reshape(rows, heads, narrow), matrices, *kept)
        self.shares = share_out(query_at, sources.counts, rows, torch.get_num_threads())

    def forward(self) -> ndarray:
        roots, (_, heads, narrow) = len(self.shares.order), self._heads.query.shape
        out = scratch.empty(roots, heads, narrow)
        loops.forward(self._sources, self.shares, self._heads, out)
        return out.reshape(roots, heads * narrow)

    def backward(self, d_out: ndarray, to_nodes: bool, to_time: bool) -> tuple[Any, ...]:
        """The gradients of the query, the four projections, and if asked the nodes, the frequency and the phase."""
        s, h, threads = self._sources, self._heads, len(self.shares.roots) - 1
        (rows, heads, narrow), width = h.query.shape, d_out.shape[1]
        nodes, node_width = s.nodes.shape if to_nodes else (0, 0)
        met = min(nodes, s.ages.shape[1] * max(np.diff(self.shares.roots).tolist()))
        sums = loops.Sums(
            scratch.empty(threads, *h.matrices.shape),
            np.empty((threads, 3, len(s.phase) * to_time), np.float32),
            scratch.empty(threads, met, whole(node_width)),
            np.empty((threads, nodes), np.int32),
        )
        d_query, d_nodes = scratch.empty(rows, heads, narrow), scratch.empty(nodes, node_width)
        d_weights, d_biases = scratch.empty(2 * width, self._inputs), np.empty(2 * width, np.float32)
        given = (d_out.reshape(len(d_out), heads, narrow), scratch.empty(*h.probes.shape), sums)
        loops.backward(s, self.shares, h, *given, d_query, d_weights, d_biases, d_nodes)
        return (
            d_query.reshape(rows, width),
            *(d_weights[:width], d_biases[:width], d_weights[width:], d_biases[width:]),
            d_nodes if to_nodes else None,
            *(sums.time.sum(axis=0)[:2, : s.time_width] if to_time else (None, None)),
        )


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        ctx.shape, query = inputs[0].shape, as_array(inputs[0].flatten(1))
        ctx.attention = Attention(query, *inputs[-2:], *map(as_array, inputs[1:5]))
        ordered = ctx.attention.forward()
        out = scratch.empty(*ordered.shape)
        out[ctx.attention.shares.order] = ordered
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        wanted = (ctx.needs_input_grad[5], any(ctx.needs_input_grad[6:8]))
        d_query, *rest = ctx.attention.backward(as_array(grads[0])[ctx.attention.shares.order], *wanted)
        return as_tensors(d_query.reshape(ctx.shape), *rest, None, None)
