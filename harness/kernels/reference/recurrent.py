"""Storing nodes' pending messages and applying them with a recurrent cell: the inputs, and the reference."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from harness.kernels.reference.attention import Rows, encode_time

Cell = nn.GRUCell | nn.RNNCell


class Mailbox(NamedTuple):
    """A node's message is [state, partner, edge features, cos(frequency · gap + phase)].

    The first four have a row per node of the graph. A node with no mail has a state of zeros.
    """

    has_mail: Tensor
    state: Tensor
    partner: Tensor
    gap: Tensor
    frequency: Tensor
    phase: Tensor


class Pending(NamedTuple):
    """What posting a message writes, with a row per node of the graph."""

    has_mail: Tensor
    partner: Tensor
    event: Tensor
    gap: Tensor
    last_update: Tensor


def post_mail(
    pending: Pending, time: Tensor, events: Tensor, nodes: Tensor, states: Rows, last: Tensor
) -> None:
    """`nodes` and `states` are of the events' ends, src, dst, src, dst, ...; those at `last` get a message."""
    nodes, events = nodes.index_select(0, last), events.index_select(0, last >> 1)
    times = time.index_select(0, events)
    pending.has_mail.index_fill_(0, nodes, True)
    pending.partner.index_copy_(0, nodes, states.table.index_select(0, states.at.index_select(0, last ^ 1)))
    pending.event.index_copy_(0, nodes, events)
    pending.gap.index_copy_(0, nodes, times - pending.last_update.index_select(0, nodes))
    pending.last_update.index_copy_(0, nodes, times)


def apply_mail(cell: Cell, box: Mailbox, nodes: Tensor, edges: Rows) -> Tensor:
    """[nodes, width]. `edges` holds the features of each one's message."""
    rows = box.has_mail[nodes].nonzero()[:, 0]
    updated = _updated(cell, box, nodes[rows], Rows(edges.table, edges.at[rows]))
    return updated.new_zeros(len(nodes), updated.shape[1]).index_copy_(0, rows, updated)


def apply_mail_to_all(cell: Cell, box: Mailbox, nodes: Tensor, edges: Rows) -> Tensor:
    """The same, with shapes that do not depend on who has mail."""
    return _updated(cell, box, nodes, edges) * box.has_mail[nodes, None]


def _updated(cell: Cell, box: Mailbox, nodes: Tensor, edges: Rows) -> Tensor:
    state, gaps = box.state[nodes], encode_time(box.gap[nodes], box.frequency, box.phase)
    return cell(torch.cat([state, box.partner[nodes], edges.gather(), gaps], dim=1), state)
