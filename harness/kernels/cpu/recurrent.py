"""A recurrent cell on a CPU, with its messages built in one pass and a hand-written backward.

A message begins with the state that the cell also takes as its hidden input, so wherever the cell adds
the two products, the matrices are added instead. Of the message only the time encoding needs a gradient.
"""

from typing import Any

import numpy as np
import torch
from numba import njit, prange
from numpy import ndarray
from torch import Tensor

from harness.kernels.cpu import gru, scratch
from harness.kernels.cpu.lanes import (
    LANES,
    as_array,
    as_tensors,
    copy_row,
    cosine,
    in_turns,
    load,
    load_part,
    store,
    threaded,
    whole,
)
from harness.kernels.cpu.products import column_sums, product
from harness.kernels.reference.attention import Rows
from harness.kernels.reference.recurrent import Cell, Mailbox, Pending


def post_mail(
    pending: Pending, time: Tensor, events: Tensor, nodes: Tensor, states: Rows, last: Tensor
) -> None:
    """The same function as the reference, where `last` has no repeats."""
    _post(*(each.numpy() for each in pending), *map(as_array, (time, events, nodes, *states, last)))


def apply_mail(cell: Cell, box: Mailbox, nodes: Tensor, edges: Rows) -> Tensor:
    """The same function as the reference."""
    weights = (cell.weight_ih, cell.weight_hh, cell.bias_ih, cell.bias_hh)
    return _ApplyMail.apply(*weights, box.frequency, box.phase, box, nodes.numpy(), edges)


class _ApplyMail(torch.autograd.Function):
    """A GRU's gates are (reset, update, candidate), and the first two are `summed`. An RNN's one gate is."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        w_input, w_hidden, b_input, b_hidden = map(as_array, inputs[:4])
        frequency, phase, box, nodes, edges = inputs[4:]
        (count, length), width = w_input.shape, w_hidden.shape[1]
        rows = np.flatnonzero(box.has_mail.numpy()[nodes])
        mailed, turns = nodes[rows], in_turns(frequency, phase)
        messages = scratch.empty(len(rows), whole(length) + LANES)
        sources = map(as_array, (box.state, box.partner, box.gap, edges.table))
        _build(*sources, edges.at.numpy()[rows], *turns, mailed, length, messages)
        summed, merged = width if count == width else 2 * width, scratch.empty(length + 1, count)
        _merge(w_input, w_hidden[:summed], b_input, b_hidden, merged)
        gates, out = product(messages[:, : length + 1], merged), scratch.zeros(len(nodes), width)
        if count == width:
            out[rows], hidden = np.tanh(gates, out=gates), None
        else:
            hidden = product(messages[:, :width], w_hidden[summed:].T, b_hidden[summed:])
            gru.forward(messages, gates, hidden, rows, out)
        ctx.arrays = (w_input, rows, messages, gates, hidden, turns, box.gap.numpy()[mailed])
        ctx.time_width = len(phase)
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        w_input, rows, messages, gates, hidden, turns, gaps = ctx.arrays
        d_out, length, width = as_array(grads[0]), w_input.shape[1], grads[0].shape[1]
        # Nodes that were read only to be written come last, and have no gradient.
        used = _with_gradient(d_out, rows)
        rows, messages, gates = rows[:used], messages[:used], gates[:used]
        if hidden is None:
            d_gates = d_out[rows] * (1 - gates * gates)
        else:
            d_gates, d_product = scratch.empty(*gates.shape), scratch.empty(used, width)
            gru.backward(messages, gates, hidden, rows, d_out, d_gates, d_product)
        d_input, d_bias = product(d_gates.T, messages[:, :length]), column_sums(d_gates)
        d_hidden, d_hidden_bias = d_input[:, :width].copy(), d_bias.copy()
        if hidden is not None:
            product(d_product.T, messages[:, :width], out=d_hidden[2 * width :])
            d_hidden_bias[2 * width :] = column_sums(d_product)
        d_frequency = d_phase = None
        if any(ctx.needs_input_grad[4:6]):
            d_time = np.zeros((torch.get_num_threads(), *turns.shape), np.float32)
            d_cosines = product(d_gates, w_input[:, length - ctx.time_width :])
            _back_to_time(turns[0], turns[1] + 0.25, gaps, d_cosines, d_time)
            d_frequency, d_phase = d_time.sum(axis=0)[:, : ctx.time_width]
        return as_tensors(d_input, d_hidden, d_bias, d_hidden_bias, d_frequency, d_phase, None, None, None)


@njit(cache=True)
def _with_gradient(d_out: ndarray, rows: ndarray) -> int:
    used = len(rows)
    while used and not d_out[rows[used - 1]].any():
        used -= 1
    return used


@njit(cache=True)
def _post(
    has_mail: ndarray,
    partner: ndarray,
    event: ndarray,
    gap: ndarray,
    last_update: ndarray,
    time: ndarray,
    events: ndarray,
    nodes: ndarray,
    states: ndarray,
    state_at: ndarray,
    last: ndarray,
) -> None:
    flat = partner.reshape(-1)
    for position in last:
        node, sent = nodes[position], events[position >> 1]
        copy_row(states, state_at[position ^ 1], flat, node * partner.shape[1])
        has_mail[node], event[node] = True, sent
        gap[node], last_update[node] = time[sent] - last_update[node], time[sent]


@threaded
def _build(
    state: ndarray,
    partner: ndarray,
    gap: ndarray,
    edges: ndarray,
    edge_at: ndarray,
    frequency: ndarray,
    phase: ndarray,
    nodes: ndarray,
    length: int,
    messages: ndarray,
) -> None:
    """Rows of `messages` have a spare vector, for the last cosines to spill into and the 1 that meets the bias."""
    width, flat = state.shape[1], messages.reshape(-1)
    for row in prange(len(nodes)):
        node, start = nodes[row], np.int64(row) * messages.shape[1]
        copy_row(state, node, flat, start)
        copy_row(partner, node, flat, start + width)
        copy_row(edges, edge_at[row], flat, start + 2 * width)
        for i in range(0, len(phase), LANES):
            store(flat, start + 2 * width + edges.shape[1] + i, cosine(frequency, phase, i, gap[node]))
        flat[start + length] = 1


@threaded
def _merge(w_input: ndarray, w_summed: ndarray, b_input: ndarray, b_hidden: ndarray, merged: ndarray) -> None:
    """The transposed input matrix with the bias as its last row, plus the hidden ones of the summed gates."""
    (count, length), (summed, width) = w_input.shape, w_summed.shape
    for column in prange(length):
        for gate in range(count):
            merged[column, gate] = w_input[gate, column]
        if column < width:
            for gate in range(summed):
                merged[column, gate] += w_summed[gate, column]
    for gate in range(count):
        merged[length, gate] = b_input[gate] + b_hidden[gate] if gate < summed else b_input[gate]


@threaded
def _back_to_time(
    frequency: ndarray, quarter_on: ndarray, gaps: ndarray, d_cosines: ndarray, d_time: ndarray
) -> None:
    """Add to d_time [threads, (frequency, phase), width in whole vectors]. -sin(x) = cos(x + a quarter turn)."""
    (rows, width), (threads, _, span) = d_cosines.shape, d_time.shape
    for each in prange(threads):
        thread = np.int64(each)
        for i in range(0, width, LANES):
            sums = thread * 2 * span + i
            d_frequency, d_phase = load(d_time, sums), load(d_time, sums + span)
            for row in range(rows * thread // threads, rows * (thread + 1) // threads):
                d_angle = load_part(d_cosines, row * width + i, width - i) * cosine(
                    frequency, quarter_on, i, gaps[row]
                )
                d_frequency, d_phase = d_frequency + d_angle * gaps[row], d_phase + d_angle
            store(d_time, sums, d_frequency)
            store(d_time, sums + span, d_phase)
