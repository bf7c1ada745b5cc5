"""Tally: a small network over exact counts and ages of the events before a pair's time. It keeps no memory.

The transitions and co-occurrences follow Qarkaxhija and Scholtes (2026), without their smoothing and decay.
"""

import math
from functools import cached_property
from typing import Annotated, Any

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from harness.data.duration import Duration, length_in
from harness.data.split import chronological_split
from harness.data.stream import EventStream
from harness.errors import InputError
from harness.kernels.draws import LOW_BITS, draw
from harness.kernels.reference.event_lists import EventLists, Past
from harness.kernels.reference.neighbours import Queries, Sampling
from harness.models.parts.base import Model, ModelFacts, Network, Pass
from harness.models.parts.count_tables import CountTables
from harness.models.parts.graph import Graph
from harness.models.parts.pairs import PairNetwork, Pairs
from harness.models.parts.stack import Width

LISTS = (
    "pair",  # the events from the source to the destination
    "reverse",  # and from the destination to the source
    "source_sent",
    "source_received",
    "destination_sent",
    "destination_received",
    "source_first_sent",  # the source's first event with each of its destinations
    "destination_first_received",  # the destination's first event with each of its sources
)
FEATURES = (
    # Of each list: its length, the time since its last event, and the ages of three of its events.
    # An age is the number of events that the whole stream has had since.
    *(f"{name}_{of}" for name in LISTS for of in ("count", "wait", "age", "fourth_age", "first_age")),
    "source_since_met",  # the events that the source has sent since the two last met
    "destination_since_met",  # and that the destination has received
    "self_loop",
    "pause",  # the time since the stream's last event
    "transition_count",  # how often any source went from this source's last destination to this destination
    "transition_age",
    "cooccurrence_count",  # how often this destination came soon after any of the source's last few
    "cooccurrence_share",  # the same, with each count as a percentage of that earlier destination's events
    "cooccurrence_age",
    "cooccurrence_hits",  # how many of the source's last few destinations have such a count
    "two_step_walks",  # the walks between the two nodes along their latest events, in either direction
    "two_step_freshness",  # the same, with old events counting for less
    "three_step_walks",
    "three_step_freshness",
)
COLUMN = {name: column for column, name in enumerate(FEATURES)}
NEVER, NEVER_WAIT = 2**24, 2**32
"""The age of an event that does not exist, and the time since. No real age or wait counts as longer."""
TICKS = 16
"""Waits are in this fraction of the graph's unit of time."""
WALKS = (32, 8, 16)
"""Walks use a node's last 32 events, but only 8 and then 16 for the first two of three steps."""


class Tally(Model):
    """A small network over exact counts and ages of earlier events."""

    name = "tally"
    width: Width = 64
    transitions: bool = False
    """Count which destination has directly followed which."""
    cooccurrences: Annotated[int, Field(ge=0, le=20)] = 5
    """Count which destination has followed which, within so many events of one source."""
    walks: bool = True
    """Count walks of two and three steps between the source and the destination."""
    candidates: Annotated[int, Field(ge=0, le=300)] = 0
    """Also learn to rank the true destination above so many others."""
    horizon: Duration | None = None
    """Train for lists that must hold for this long, such as 28d, and not for the next event.
    The defaults are then 6 `candidates` and 10 `cooccurrences`."""

    @model_validator(mode="before")
    @classmethod
    def _defaults_for_lists(cls, values: Any) -> Any:
        return {"candidates": 6, "cooccurrences": 10, **values} if values.get("horizon") else values

    def build(self, graph: Graph) -> Network:
        return TallyNetwork(graph, self)

    def require_fit(self, stream: EventStream) -> None:
        training = stream.time[chronological_split(stream).train_end - 1]
        if self.horizon and length_in(stream.origin, self.horizon) > training:
            raise InputError(
                f"horizon={self.horizon} is longer than the training events of {stream.origin.name} last."
            )

    def facts(self) -> ModelFacts:
        return ModelFacts(
            self.name,
            self.width,
            # An event's three roots stand for all its pairs. The plain walks compare two lists of nodes.
            values_per_root=(2 + self.candidates) * (4 * self.width + math.prod(WALKS)) // 2,
            bytes_per_event=32 * (5 + self.transitions + self.cooccurrences),
            historical_negatives=True,
        )


class TallyNetwork(PairNetwork):
    def __init__(self, graph: Graph, options: Tally) -> None:
        super().__init__(graph)
        del self.scorer
        self.options, width = options, options.width
        self.horizon = length_in(graph.stream.origin, options.horizon) if options.horizon else 0.0
        inputs = len(FEATURES) + 3 * graph.edge_width + 2 * graph.node_width
        self.layers = nn.Sequential(
            nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, 1)
        )

    @cached_property
    def tables(self) -> CountTables:
        """The first pass builds them, so that this counts as training time."""
        return CountTables.of(self.graph, int(self.options.transitions), self.options.cooccurrences)

    def forward(self, sources: Tensor, destinations: Tensor, step: Pass) -> Tensor:
        if self.training and (self.horizon or self.options.candidates):
            return self._train_for_lists(sources, destinations, step)
        return super().forward(sources, destinations, step)

    def score(self, pairs: Pairs, step: Pass) -> Tensor:
        return self._logits(pairs, self.counts(pairs, len(step.events)))

    def counts(self, pairs: Pairs, events: int) -> Tensor:
        """Return [pairs, FEATURES]. The pairs are in rows that each have one pair for each of `events` events."""
        if compiled := self.graph.engine.tally_counts:
            sizes = (
                NEVER,
                NEVER_WAIT,
                self.options.cooccurrences,
                *(each * self.options.walks for each in WALKS),
            )
            asked = (pairs.sources.nodes, *pairs.destinations)
            return compiled(self.tables, self.graph.index, self.graph.dst, asked, events, self._tick, sizes)
        found = self.plain_counts(pairs)
        return torch.stack([found[name].float() for name in FEATURES], dim=1)

    def plain_counts(self, pairs: Pairs) -> dict[str, Tensor]:
        """Define every feature, in torch operators of fixed shapes, which a GPU runs as they are."""
        graph, tables, (u, time), v = self.graph, self.tables, pairs.sources, pairs.destinations.nodes
        now = torch.searchsorted(graph.time, time)

        def age(event: Tensor) -> Tensor:
            return torch.where(event < 0, NEVER, now - event).clamp(max=NEVER)

        def wait(event: Tensor) -> Tensor:
            return torch.where(event < 0, NEVER_WAIT, (time - graph.time[event]) / self._tick).clamp(
                max=NEVER_WAIT
            )

        past = {
            "pair": tables.pairs.before(now, u, v),
            "reverse": tables.pairs.before(now, v, u),
            "source_sent": tables.sent.before(now, u),
            "source_received": tables.received.before(now, u),
            "destination_sent": tables.sent.before(now, v),
            "destination_received": tables.received.before(now, v),
            "source_first_sent": tables.first_sent.before(now, u),
            "destination_first_received": tables.first_received.before(now, v),
        }
        found = {"self_loop": 100 * (u == v), "pause": wait(now - 1)}
        for name, events in past.items():
            found[f"{name}_count"], found[f"{name}_wait"] = events.count, wait(events.latest())
            found[f"{name}_age"], found[f"{name}_fourth_age"] = age(events.latest()), age(events.latest(4))
            found[f"{name}_first_age"] = age(events.latest(events.count)) * (events.count > 0)

        met = torch.maximum(past["pair"].latest(), past["reverse"].latest())
        for end, node, own in (("source", u, "source_sent"), ("destination", v, "destination_received")):
            since = past[own].count - past[own].lists.before(met + 1, node).count
            found[f"{end}_since_met"] = torch.where(met < 0, NEVER, since)

        def followed(table: EventLists, window: int) -> tuple[Past, Tensor]:
            """Return the events with `v` that followed each of the source's last destinations, and those."""
            earlier = past["source_sent"].latest(
                torch.arange(1, max(window, 1) + 1, device=u.device)[:, None]
            )
            return table.before(now * (earlier >= 0), graph.dst[earlier], v), graph.dst[earlier]

        events, _ = followed(tables.transitions, 1)
        found["transition_count"], found["transition_age"] = events.count[0], age(events.latest()[0])
        events, leaders = followed(tables.cooccurrences, self.options.cooccurrences)
        shares = 100 * events.count / tables.received.before(now, leaders).count.clamp(min=1)
        found["cooccurrence_count"], found["cooccurrence_share"] = events.count.sum(0), shares.sum(0)
        found["cooccurrence_age"] = age(events.latest().amax(0))
        found["cooccurrence_hits"] = (events.count > 0).sum(0)
        return found | self._plain_walks(pairs, now)

    def _plain_walks(self, pairs: Pairs, now: Tensor) -> dict[str, Tensor]:
        def partners(nodes: Tensor, most: int) -> tuple[Tensor, Tensor]:
            """From nodes [pairs, some], return their partners [pairs, some · most], and 100 / √age or else 0."""
            times = pairs.sources.times[:, None].expand_as(nodes)
            found = self.graph.neighbours(Queries(nodes.flatten(), times.flatten()), Sampling(most))
            real = (found.times < times.reshape(-1, 1)).view(len(now), -1) & self.options.walks
            ages = (now[:, None] - found.events.view(len(now), -1)).clamp(min=1)
            return found.nodes.view(len(now), -1), 100 * real / ages.sqrt()

        (last, first, second), source = WALKS, pairs.sources.nodes[:, None]
        ends, end_weights = partners(pairs.destinations.nodes[:, None], last)
        between, real = partners(source, first)
        far, far_weights = partners(between, second)
        far_weights = far_weights * (real > 0).repeat_interleave(second, dim=1)
        found = {}
        for steps, (nodes, weights) in {"two": partners(source, last), "three": (far, far_weights)}.items():
            joins = (nodes[:, :, None] == ends[:, None]).float()
            found[f"{steps}_step_walks"] = torch.einsum(
                "pn,pne,pe->p", weights.sign(), joins, end_weights.sign()
            )
            found[f"{steps}_step_freshness"] = torch.einsum("pn,pne,pe->p", weights, joins, end_weights)
        return found

    @property
    def _tick(self) -> float:
        return self.graph.time_unit / TICKS

    def _logits(self, pairs: Pairs, counts: Tensor) -> Tensor:
        """Score the counts' logarithms, beside the features of the nodes and of three last events."""
        graph, inputs = self.graph, [counts.log1p().mul_(0.2).sub_(1)]
        if graph.edge_width:
            lists = ("pair", "source_sent", "destination_received")
            ages = torch.stack([counts[:, COLUMN[f"{name}_age"]] for name in lists], dim=1)
            events = (torch.searchsorted(graph.time, pairs.sources.times)[:, None] - ages.long()).clamp(min=0)
            inputs.append((graph.edge_features.gather(events) * (ages < NEVER)[..., None]).flatten(1))
        if graph.node_width:
            inputs += [graph.node_features.gather(end.nodes) for end in (pairs.sources, pairs.destinations)]
        return self.layers(torch.cat(inputs, dim=1) if len(inputs) > 1 else inputs[0])[:, 0]

    def _train_for_lists(self, sources: Tensor, destinations: Tensor, step: Pass) -> Tensor:
        """Score each event as of a random moment within the horizon before it, and rank it among candidates.

        A third of the candidates are the source's earlier destinations, a third are drawn by popularity, and a third
        evenly. The softmax is corrected for those chances, so that it estimates the softmax over all destinations.
        """
        graph, given, ranked = self.graph, len(destinations), self.options.candidates
        keys = draw(step.key, step.events)
        time = graph.time[step.events] - self.horizon * (draw(keys, 0).double() / LOW_BITS)
        now, source = torch.searchsorted(graph.time, time), graph.src[step.events]
        own, known = self.tables.sent.before(now, source), torch.searchsorted(self._debuts, now).clamp(min=1)
        rows = torch.arange(ranked, device=graph.device)[:, None]
        picks = draw(keys, 1 + rows)
        events = torch.where(rows % 3 == 1, picks % now.clamp(min=1), self._debuts[picks % known])
        events = torch.where(
            (rows % 3 == 0) & (own.count > 0), own.event(picks % own.count.clamp(min=1)), events
        )
        dst = torch.cat([destinations, graph.dst[events]])
        src = torch.cat([sources.expand_as(destinations), source.expand_as(events)])
        times = time.repeat(len(dst))
        pairs = Pairs(
            Queries(src.flatten(), times), Queries(dst.flatten(), times), step.events.repeat(len(dst))
        )
        counts = self.counts(pairs, len(now))
        logits, counts = self._logits(pairs, counts).view(dst.shape), counts.view(*dst.shape, -1)
        if ranked:
            received, met = (
                counts[..., COLUMN["destination_received_count"]],
                counts[..., COLUMN["pair_count"]],
            )
            chance = (
                1 / known
                + received / now.clamp(min=1)
                + torch.where(own.count > 0, met / own.count, 1 / known)
            )
            corrected = logits - chance.log()
            # No list can hold a destination that has yet to appear.
            step.losses = -torch.cat([corrected[:1], corrected[given:]]).log_softmax(0)[0] * (received[0] > 0)
        return logits[:given]

    @cached_property
    def _debuts(self) -> Tensor:
        """Each destination's first event, ascending."""
        nodes = torch.arange(self.graph.num_nodes, device=self.graph.device)
        events = self.tables.received.before(torch.full_like(nodes, len(self.graph.dst)), nodes)
        return events.latest(events.count)[events.count > 0].sort().values
