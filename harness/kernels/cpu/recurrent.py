"""A recurrent memory on a CPU: its cell as one autograd node with a hand-written backward, and its mail."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor, nn

from harness.kernels.cpu import cell_loops as loops
from harness.kernels.cpu import scratch
from harness.kernels.cpu.cosines import in_turns
from harness.kernels.cpu.lanes import as_array, as_tensors, copy_row, serial, whole
from harness.kernels.reference import recurrent as reference
from harness.kernels.reference.attention import Rows
from harness.kernels.reference.recurrent import Cell, Mailbox, Pending


def post_mail(
    pending: Pending, time: Tensor, events: Tensor, nodes: Tensor, states: Rows, last: Tensor
) -> None:
    """The same function as the reference, where `last` has no repeats."""
    post(*(each.numpy() for each in pending), *map(as_array, (time, events, nodes, *states, last)))


def apply_mail(cell: Cell, box: Mailbox, nodes: Tensor, edges: Rows) -> Tensor:
    """The same function as the reference."""
    if not is_standard(cell):
        return reference.apply_mail(cell, box, nodes, edges)
    turns = in_turns(as_array(box.frequency), as_array(box.phase), 1.0)
    mail = loops.Mail._make([*map(as_array, (*box[:4], edges.table)), *turns, len(box.phase)])
    given = (as_array(nodes), as_array(edges.at), torch.is_grad_enabled())
    return _ApplyMail.apply(*cell_weights(cell), box.frequency, box.phase, mail, given)


def is_standard(cell: Cell) -> bool:
    """Return whether the kernels compute this cell: torch's own GRU, or its RNN with tanh, with biases."""
    return cell.bias and (
        type(cell) is nn.GRUCell or (type(cell) is nn.RNNCell and cell.nonlinearity == "tanh")
    )


def cell_weights(cell: Cell) -> list[Tensor]:
    return [cell.weight_ih, cell.weight_hh, cell.bias_ih, cell.bias_hh]


class CellPass:
    """Passes over arrays under one set of weights, and what the backward of the last needs."""

    def __init__(self, weights: Sequence[ndarray], mail: loops.Mail) -> None:
        self._mail, self._w_input = mail, weights[0]
        (count, length), width = self._w_input.shape, mail.state.shape[1]
        self._hidden = width * (count > width)
        self._merged = loops.Merged(
            scratch.empty(length + 1, whole(count)), scratch.empty(width + 1, whole(self._hidden))
        )
        loops.merge(*weights, self._merged)

    def forward(self, nodes: ndarray, edge_at: ndarray, learns: bool) -> ndarray:
        mail, (count, length), threads = self._mail, self._w_input.shape, torch.get_num_threads()
        out = scratch.empty(len(nodes), mail.state.shape[1])
        rows = loops.with_mail(mail.has_mail, nodes, out)
        kept = len(rows) if learns else threads * loops.CHUNK
        # One row more, since the last vector of a state may reach past a short message.
        room = (scratch.empty(kept + 1, whole(length)), scratch.empty(kept, count + self._hidden))
        self._applied, self._gaps = (
            loops.Applied(nodes, rows, *room),
            mail.gap[nodes if learns else nodes[:0]],
        )
        loops.forward(mail, edge_at, self._merged, self._applied, out, threads)
        return out

    def backward(self, d_out: ndarray, to_time: bool) -> tuple[Any, ...]:
        """The gradients of the four weights, and if asked the frequency and the phase."""
        mail, (count, length), hidden = self._mail, self._w_input.shape, self._hidden
        threads, width = torch.get_num_threads(), d_out.shape[1]
        sums = loops.Sums(
            scratch.empty(threads, count, length),
            scratch.empty(threads, hidden, width),
            np.empty((threads, 3, max(count + hidden, len(mail.phase))), np.float32),
        )
        w_time = self._w_input[:, length - mail.time_width * to_time :]
        loops.backward(mail, self._gaps, w_time, self._applied, d_out, sums)
        d_input, (d_biases, *d_time), summed = sums.inputs[0], sums.rest[0], count - hidden
        d_hidden = np.concatenate([d_input[:summed, :width], sums.hidden[0]])
        d_hidden_bias = np.concatenate([d_biases[:summed], d_biases[count : count + hidden]])
        d_time = [each[: mail.time_width] if to_time else None for each in d_time]
        return d_input, d_hidden, d_biases[:count], d_hidden_bias, *d_time


class _ApplyMail(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        ctx.cell = CellPass([*map(as_array, inputs[:4])], inputs[6])
        return torch.from_numpy(ctx.cell.forward(*inputs[7]))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        return as_tensors(*ctx.cell.backward(as_array(grads[0]), any(ctx.needs_input_grad[4:6])), None, None)


@serial
def store_states(state: ndarray, ends: ndarray, states: ndarray, at: ndarray, last: ndarray) -> None:
    for position in last:
        copy_row(states, at[position], state, ends[position] * state.shape[1])


@serial
def post(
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
    for position in last:
        node, sent = nodes[position], events[position >> 1]
        copy_row(states, state_at[position ^ 1], partner, node * partner.shape[1])
        has_mail[node], event[node] = True, sent
        gap[node], last_update[node] = time[sent] - last_update[node], time[sent]
