"""APAN's memory on a CPU: attention over each node's mailbox, with a hand-written backward, and posting mail."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from harness.kernels.cpu import dropout, scratch
from harness.kernels.cpu.attention import Attention
from harness.kernels.cpu.attention_root import Sources
from harness.kernels.cpu.lanes import copy_row, inner, prefetch_row, serial
from harness.kernels.cpu.positions import place_of
from harness.kernels.cpu.product_blocks import share
from harness.kernels.cpu.products import column_sums, product
from harness.kernels.cpu.scaling import ScalePass
from harness.kernels.cpu.threads import each_thread


class Mailboxes(NamedTuple):
    state: ndarray
    mail: ndarray  # [nodes · slots, width]
    sent_at: ndarray  # [nodes, slots]
    received: ndarray
    now: ndarray  # [1]


class MailboxPass:
    """Passes over arrays, and what the backward of the last needs. `weights` are in the order of `Layer`."""

    def __init__(
        self,
        weights: Sequence[ndarray],
        boxes: Mailboxes,
        time: tuple[Any, ...],
        heads: int,
        rate: float,
        epsilon: float,
    ) -> None:
        """`time` is the frequency, the phase and the width, as in `Sources`."""
        self._weights, self._boxes, self._time = weights, boxes, time
        self._heads, self._rate, self._epsilon = heads, rate, epsilon

    def forward(self, nodes: ndarray) -> ndarray:
        w_query, b_query, *projections, w_out, b_out, gain, bias = self._weights
        boxes, each = self._boxes, np.arange(len(nodes))
        self._state = state = scratch.empty(len(nodes), len(gain))
        at, ages, counts = _gather(boxes, nodes, state)
        keep = dropout.factors((len(nodes), self._heads, at.shape[1]), self._rate)
        sources = Sources._make((state[:0, :0], at, boxes.mail, at, ages, counts, *self._time, keep))
        self._attention = Attention(product(state, w_query.T, b_query), each, sources, *projections)
        summed = self._attention.forward()
        self._norm = ScalePass(np.add(summed, state, out=summed), each, None, self._epsilon, gain, bias)
        self._normed = self._norm.forward()
        self._updated = product(self._normed, w_out.T, b_out)
        if self._rate:
            self._updated *= dropout.factors(state.shape, self._rate)
        return np.maximum(self._updated, 0, out=self._updated)

    def backward(self, d_out: ndarray, to_time: bool) -> tuple[Any, ...]:
        """The gradients of the weights, and if asked the frequency and the phase. It overwrites `d_out`."""
        _through_relu(d_out.ravel(), self._updated.ravel(), 1 / (1 - self._rate))
        d_summed, *d_norm = self._norm.backward(product(d_out, self._weights[6]))
        d_query, *d_projections, _, d_frequency, d_phase = self._attention.backward(d_summed, False, to_time)
        return (
            *(product(d_query.T, self._state), column_sums(d_query), *d_projections),
            *(product(d_out.T, self._normed), column_sums(d_out), *d_norm, d_frequency, d_phase),
        )


@serial
def _gather(boxes: Mailboxes, nodes: ndarray, state: ndarray) -> tuple[ndarray, ...]:
    slots = boxes.sent_at.shape[1]
    at, ages, counts = (
        np.empty((len(nodes), slots), np.int64),
        np.empty((len(nodes), slots)),
        np.empty_like(nodes),
    )
    for row, node in enumerate(nodes):
        prefetch_row(boxes.state, nodes[min(row + 4, len(nodes) - 1)])
        copy_row(boxes.state, node, state, row * state.shape[1])
        counts[row] = min(boxes.received[node], slots)
        for slot in range(slots):
            at[row, slot], ages[row, slot] = node * slots + slot, boxes.now[0] - boxes.sent_at[node, slot]
    return at, ages, counts


@serial
def _through_relu(d_out: ndarray, out: ndarray, kept: float) -> None:
    for i in range(len(out)):
        d_out[i] *= np.float32(kept) * np.float32(out[i] > 0)


@serial
def post(
    boxes: Mailboxes,
    scratch: ndarray,
    neighbours: ndarray,
    times: ndarray,
    features: ndarray,
    events: ndarray,
    nodes: ndarray,
    states: ndarray,
    state_at: ndarray,
    threads: int,
) -> None:
    """`neighbours`, `times`, `nodes` and `state_at` have a row for each endpoint. The last mail for a node wins."""
    slots, count = boxes.sent_at.shape[1], 0
    lists = np.empty((3, neighbours.size + len(nodes)), np.int64)
    recipients, senders, rows = lists[0], lists[1], lists[2]
    for first in range(0, len(nodes), 2):
        for sender in range(first, first + 2):
            for node in neighbours[sender]:
                place, count = place_of(node, scratch, recipients, count)
                senders[place] = sender
        for sender in range(first, first + 2):
            place, count = place_of(nodes[sender], scratch, recipients, count)
            senders[place] = sender
    for n in range(count):
        node = recipients[n]
        slot = boxes.received[node] % slots
        rows[n], boxes.sent_at[node, slot] = node * slots + slot, times[senders[n]]
        boxes.received[node] += 1
    boxes.now[0] = times[-1]
    each_thread(_deliver, (boxes.mail, rows[:count], senders, features, events, states, state_at), threads)


@inner
def _deliver(
    mail: ndarray,
    rows: ndarray,
    senders: ndarray,
    features: ndarray,
    events: ndarray,
    states: ndarray,
    state_at: ndarray,
    thread: int,
    threads: int,
) -> None:
    for n in range(*share(len(rows), thread, threads)):
        sender, start = senders[n], rows[n] * mail.shape[1]
        prefetch_row(mail, rows[min(n + 2, len(rows) - 1)])
        copy_row(states, state_at[sender], mail, start)
        copy_row(states, state_at[sender ^ 1], mail, start + states.shape[1])
        copy_row(features, events[sender >> 1], mail, start + 2 * states.shape[1])
