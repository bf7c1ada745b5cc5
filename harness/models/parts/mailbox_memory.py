"""The memory of APAN: attention over each node's mailbox. An event's mail also reaches an endpoint's neighbours."""

import torch
from torch import Tensor, nn

from harness.kernels.reference.attention import Neighbourhood, Rows
from harness.kernels.reference.layer import per_head
from harness.kernels.reference.neighbours import Queries, Sampling
from harness.models.parts.attention import dropout_factors
from harness.models.parts.graph import Graph
from harness.models.parts.memory import Endpoints, Memory
from harness.models.parts.stack import AttentionModel
from harness.models.parts.time_encoding import TimeEncoding


class MailboxMemory(Memory):
    """A mail is [sender's state, its partner's state, edge features]. The oldest is overwritten; none is consumed.

    Ages count back from the last event written, so that a node has one updated state for all its readers.
    Counting from the node's own newest mail would do that too, but would hide how long it has been idle.
    """

    mail: Tensor
    sent_at: Tensor
    received: Tensor
    now: Tensor

    def __init__(self, graph: Graph, options: AttentionModel, slots: int, time: TimeEncoding) -> None:
        width, mail_width = options.width, 2 * options.width + graph.edge_width
        super().__init__(graph, width)
        self.options, self.slots, self.time = options, slots, time
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(mail_width + time.width, width)
        self.value = nn.Linear(mail_width + time.width, width)
        self.norm = nn.LayerNorm(width)
        self.out = nn.Linear(width, width)
        self.per_node("mail", slots, mail_width)
        self.per_node("sent_at", slots, dtype=torch.float64)
        self.per_node("received", dtype=torch.int64)
        self.register_buffer("now", graph.time.new_zeros(()), persistent=False)

    def read(self, nodes: Tensor) -> Tensor:
        engine, heads = self.graph.engine, self.options.heads
        rate = self.options.dropout if self.training else 0.0
        state, sent_at = self.state.index_select(0, nodes), self.sent_at.index_select(0, nodes)
        at = nodes[:, None] * self.slots + torch.arange(self.slots, device=nodes.device)
        mail = self.mail.flatten(0, 1)
        ages = self.now - sent_at
        counts = self.received.index_select(0, nodes).clamp(max=self.slots)
        # Mail carries no gradient, so it takes the place of edge features, beside node rows of no width.
        around = Neighbourhood(
            Rows(mail[:, :0], at), Rows(mail, at), ages, counts, self.time.rates, self.time.phase
        )
        query = Rows(
            self.query(state).unflatten(1, (heads, -1)), torch.arange(len(nodes), device=nodes.device)
        )
        keep = dropout_factors(engine, state, (len(nodes), heads, self.slots), rate)
        aggregate = engine.attend(query, around, per_head(self.key, heads), per_head(self.value, heads), keep)
        updated = self.out(self.norm(aggregate + state))
        keep = dropout_factors(engine, state, state.shape, rate)
        return (updated if keep is None else updated * keep).relu_()

    def post(self, ends: Endpoints) -> None:
        """Each recipient gets the batch's last mail for it; within one event, its own before a neighbour's."""
        graph, size = self.graph, self.options.neighbours
        times = graph.time[ends.events, None].expand(-1, 2).flatten()
        neighbours = graph.neighbours(Queries(ends.nodes, times), Sampling(size)).nodes
        positions = torch.arange(len(times), device=times.device)
        recipients = torch.cat([neighbours.view(-1, 2 * size), ends.nodes.view(-1, 2)], dim=1).flatten()
        senders = torch.cat(
            [positions[:, None].expand(-1, size).reshape(-1, 2 * size), positions.view(-1, 2)], dim=1
        )
        last = graph.last_appearances(recipients)
        nodes, senders = recipients[last], senders.flatten()[last]
        features = graph.edge_features.gather(ends.events[senders >> 1])
        received = self.received[nodes]
        at = nodes * self.slots + received % self.slots
        self.mail.flatten(0, 1).index_copy_(
            0, at, torch.cat([ends.states_at(senders), ends.states_at(senders ^ 1), features], dim=1)
        )
        self.sent_at.flatten().index_copy_(0, at, times[senders])
        self.received.index_copy_(0, nodes, received + 1)
        self.now.copy_(times[-1])
