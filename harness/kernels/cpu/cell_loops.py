"""A recurrent cell over many nodes on a CPU. A thread takes a few at a time from their messages to their states.

A message begins with the state that the cell also takes as its hidden input, so wherever the cell adds
the two products, the matrices are added instead. Of the message only the time encoding needs a gradient.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from harness.kernels.cpu import gates
from harness.kernels.cpu.cosines import cosine, cosines
from harness.kernels.cpu.lanes import (
    LANES,
    add_row,
    clear,
    copy_row,
    inner,
    load,
    prefetch_row,
    serial,
    store,
    store_part,
)
from harness.kernels.cpu.product_blocks import aligned, share
from harness.kernels.cpu.products import add_up, align, multiply, multiplying
from harness.kernels.cpu.threads import each_thread

CHUNK = 60


class Mail(NamedTuple):
    """A `Mailbox` as arrays. Frequency and phase are as `in_turns` gives them."""

    has_mail: ndarray
    state: ndarray
    partner: ndarray
    gap: ndarray
    edges: ndarray
    frequency: ndarray
    phase: ndarray
    time_width: int


class Merged(NamedTuple):
    """The transposed weights of the gates and of a GRU's hidden product, each with its bias as the last row."""

    gates: ndarray
    hidden: ndarray


class Applied(NamedTuple):
    """What a pass keeps for its backward. `rows` are those of `nodes` that have mail."""

    nodes: ndarray
    rows: ndarray
    messages: ndarray
    gates: ndarray


class Sums(NamedTuple):
    """Each thread's part of the gradients."""

    inputs: ndarray
    hidden: ndarray
    rest: ndarray  # [threads, (the gates' biases, frequency, phase), the widest of them]


@multiplying
def merge(w_input: ndarray, w_hidden: ndarray, b_input: ndarray, b_hidden: ndarray, merged: Merged) -> None:
    count, width = w_hidden.shape
    summed = width if count == width else 2 * width
    align(w_input.T, merged.gates)
    added = aligned(width, summed)
    align(w_hidden[:summed].T, added)
    for r in range(width):
        add_row(added[r], merged.gates[r, :summed])
    for gate in range(count):
        merged.gates[-1, gate] = b_input[gate] + b_hidden[gate] if gate < summed else b_input[gate]
    align(w_hidden[summed:].T, merged.hidden)
    for gate in range(summed, count):
        merged.hidden[-1, gate - summed] = b_hidden[gate]


@serial
def with_mail(has_mail: ndarray, nodes: ndarray, out: ndarray) -> ndarray:
    """The rows of the others in `out` are set to zero."""
    rows, count = np.empty_like(nodes), 0
    for row in range(len(nodes)):
        if has_mail[nodes[row]]:
            rows[count], count = row, count + 1
        else:
            clear(out[row])
    return rows[:count]


@multiplying
def forward(mail: Mail, edge_at: ndarray, merged: Merged, a: Applied, out: ndarray, threads: int) -> None:
    """If `a` has fewer messages than rows, each thread uses CHUNK of them over and again."""
    each_thread(_forward, (mail, edge_at, merged, a, out), threads)


@inner
def _forward(
    mail: Mail, edge_at: ndarray, merged: Merged, a: Applied, out: ndarray, thread: int, threads: int
) -> None:
    (start, end), width, length = share(len(a.rows), thread, threads), out.shape[1], len(merged.gates) - 1
    count, time_start = min(a.gates.shape[1], 3 * width), length - mail.time_width
    for first in range(start, end, CHUNK):
        size, at = min(CHUNK, end - first), first if len(a.gates) >= len(a.rows) else thread * CHUNK
        messages, activations = a.messages[at : at + size], a.gates[at : at + size]
        for n in range(size):
            row, soon, message = a.rows[first + n], a.rows[min(first + n + 2, end - 1)], messages[n]
            prefetch_row(mail.state, a.nodes[soon])
            prefetch_row(mail.partner, a.nodes[soon])
            prefetch_row(mail.edges, edge_at[soon])
            copy_row(mail.state, a.nodes[row], message, 0)
            copy_row(mail.partner, a.nodes[row], message, width)
            copy_row(mail.edges, edge_at[row], message, 2 * width)
            for i in range(0, mail.time_width, LANES):
                encoded = cosine(mail.frequency, mail.phase, i, mail.gap[a.nodes[row]])
                store_part(message, time_start + i, len(message) - time_start - i, encoded)
        multiply(messages[:, :length], merged.gates, merged.gates[length:], activations[:, :count])
        if count > width:
            multiply(messages[:, :width], merged.hidden, merged.hidden[width:], activations[:, count:])
        for n in range(size):
            gates.forward(messages[n], activations[n], out[a.rows[first + n]])


@multiplying
def backward(mail: Mail, gaps: ndarray, w_time: ndarray, a: Applied, d_out: ndarray, sums: Sums) -> None:
    """Leave the gradients in the first thread's `sums`. `w_time` has no columns if the time encoding needs none."""
    used = _with_gradient(d_out, a.rows)
    each_thread(_backward, (mail, gaps, w_time, a, d_out, sums, used), len(sums.inputs))
    each_thread(_add_up, (sums,), len(sums.inputs))


@inner
def _add_up(sums: Sums, thread: int, _: int) -> None:
    for parts in sums:
        add_up(parts, thread)


@inner
def _with_gradient(d_out: ndarray, rows: ndarray) -> int:
    """Nodes that were read only to be written come last, and have no gradient."""
    for used in range(len(rows), 0, -1):
        for value in d_out[rows[used - 1]]:
            if value:
                return used
    return 0


@inner
def _backward(
    mail: Mail,
    gaps: ndarray,
    w_time: ndarray,
    a: Applied,
    d_out: ndarray,
    sums: Sums,
    used: int,
    thread: int,
    threads: int,
) -> None:
    (start, end), (count, time_width) = share(used, thread, threads), w_time.shape
    d_inputs, d_hidden, rest = sums.inputs[thread], sums.hidden[thread], sums.rest[thread]
    d_gates, d_cosines, to_time = (
        aligned(CHUNK, a.gates.shape[1]),
        aligned(CHUNK, time_width),
        aligned(*w_time.shape),
    )
    align(w_time, to_time)
    clear(rest)
    for first in range(start, max(end, start + 1), CHUNK):
        size = min(CHUNK, end - first)
        messages, so_far = a.messages[first : first + size], count * (first > start)
        for n in range(size):
            prefetch_row(a.gates, first + n + 2)
            prefetch_row(a.messages, first + n + 2)
            gates.backward(messages[n], a.gates[first + n], d_out[a.rows[first + n]], d_gates[n])
            add_row(d_gates[n], rest[0, : a.gates.shape[1]])
        multiply(d_gates[:size, :count].T, messages, d_inputs[:so_far], d_inputs)
        multiply(d_gates[:size, count : count + len(d_hidden)].T, messages, d_hidden[:so_far], d_hidden)
        multiply(d_gates[:size, :count], to_time, to_time[:0], d_cosines[:size])
        for i in range(0, time_width, LANES):
            d_frequency, d_phase = load(rest[1], i), load(rest[2], i)
            for n in range(size):
                gap = gaps[a.rows[first + n]]
                d_angle = load(d_cosines[n], i) * cosines(mail.frequency, mail.phase, i, (gap,))[1][0]
                d_frequency, d_phase = d_frequency + d_angle * gap, d_phase + d_angle
            store(rest[1], i, d_frequency)
            store(rest[2], i, d_phase)
