"""The model contract: frozen options that build a network."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Flag, auto
from functools import cached_property, partial
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from harness.data.stream import EventStream
from harness.kernels.reference.attention import Rows
from harness.kernels.reference.neighbours import Neighbours, Queries
from harness.models.parts.graph import Graph
from harness.models.parts.memory import Memory, MemoryTransform, MemoryWrite, Recalled
from harness.models.parts.recurrent_memory import RecurrentMemory
from harness.models.parts.reuse import EmbeddingCache
from harness.models.parts.scorer import Scorer
from harness.models.parts.state import State
from harness.models.parts.versions import BatchMemory, VersionRule
from harness.options import Options


class Needs(Flag):
    """The parts of a step that need the host. A GPU runs the other parts as CUDA graphs."""

    NOTHING = 0
    HOST_IN_PASS = auto()
    """Python runs, or a shape depends on the data, in the forward pass, the loss or the write to memory."""
    HOST_IN_UPDATE = auto()
    """Python runs, or a shape depends on the data, in the optimiser's step."""


class ModelFacts(NamedTuple):
    """What a strategy, and the estimate of a run's memory, may know of the model."""

    name: str
    width: int
    has_memory: bool = False
    recurrent: bool = False
    """Whether that memory is a cell over each node's last message."""
    layer_widths: tuple[int, ...] = ()
    """The widths of its one stack of attention layers. A cache can serve every layer but the last."""
    input_width: int = 0
    time_width: int = 0
    neighbours: int = 0
    rows_per_root: int = 1
    """The most attention rows that an exact embedding takes."""
    trains: bool = True
    values_per_root: int = 0
    """The floats that a step holds for each root, beyond those of attention and memory."""
    bytes_per_event: int = 0
    """The bytes for each event in tables that the model keeps over the whole stream."""
    historical_negatives: bool = False
    """Whether, under the protocols `historical` and `inductive`, it trains on earlier pairs as negatives by default."""

    @property
    def layers(self) -> int:
        return len(self.layer_widths)


class Recall(NamedTuple):
    """Memory as some queries see it: `states.at` has an entry per query, and the rest one per row of the table."""

    nodes: Tensor
    states: Rows
    versioned_at: Tensor | None = None
    """Where a strategy supplies in-batch versions: the time of each, and 0 for other rows."""


@dataclass
class Pass:
    """One forward pass."""

    events: Tensor
    """The positions of the scored events in the graph's stream, ascending. Padding repeats the last."""
    key: int | Tensor
    """Seeds random neighbours. It depends on the seed and the epoch, never on the batch."""
    cache: EmbeddingCache | None = None
    rule: VersionRule | None = None
    recalled: Recalled | None = None
    """Memory as this pass updated it, so that the write that follows need not compute it again."""
    versions: tuple[BatchMemory, Tensor] | None = None
    batch: Tensor | None = None
    """All the events that read this memory, where `events` are only some of them."""
    losses: Tensor | None = None
    """A network's `forward` may set this to a further loss for each of `events`, which training adds to its own."""

    def whole(self) -> "Pass":
        """Return the pass over the whole batch, which is what `remember` takes in."""
        return self if self.batch is None else replace(self, events=self.batch, batch=None)


class Network(nn.Module, ABC):
    """Weights and memory over one graph. A model defines `embed`, and sets `memory` if it has one."""

    memory: Memory | None

    def __init__(self, graph: Graph, width: int) -> None:
        super().__init__()
        self.graph = graph
        self.scorer = Scorer(width)
        self.memory = None

    @abstractmethod
    def embed(self, roots: Queries, step: Pass) -> Tensor:
        """Return embeddings [roots, width], from memory and from events strictly before each root's time."""

    def neighbours(self, roots: Queries, layer: int, key: int | Tensor) -> Neighbours:
        """Return the neighbours that `layer` attends to. Needed only where `ModelFacts.layers` is above 0."""
        raise NotImplementedError(f"{type(self).__name__} has no attention stack.")

    def forward(self, sources: Tensor, destinations: Tensor, step: Pass) -> Tensor:
        """Return logits [pairs, events] for sources [1 or pairs, events] and destinations [pairs, events]."""
        nodes = torch.cat([sources, destinations])
        times = torch.cat([self.graph.time.index_select(0, step.events)] * len(nodes))
        embedded = self.embed(Queries(nodes.flatten(), times), step).unflatten(0, nodes.shape)
        if type(scorer := self.scorer) is Scorer:
            # The same function, of one tensor, so that the backward pass need not join two gradients.
            maps = (scorer.source, scorer.destination, scorer.out)
            return self.graph.engine.score(maps, embedded, len(sources))
        return scorer(*embedded.split([len(sources), len(destinations)]))

    def embed_sources(self, step: Pass) -> Tensor:
        """Embed the source of each of the pass's events as it stood before that event: [events, width]."""
        nodes, times = (each.index_select(0, step.events) for each in (self.graph.src, self.graph.time))
        return self.embed(Queries(nodes, times), step)

    def recall(self, queries: Queries, step: Pass) -> Recall:
        """Read memory with its mail applied, once per distinct node. Call it once a pass, for all nodes needed."""
        assert self.memory is not None
        wanted, covers = queries.nodes, step.batch is None
        # The write needs every endpoint of the batch. Where those add little, one read serves both.
        if step.batch is not None and (covers := 2 * len(step.batch) <= len(wanted)):
            wanted = torch.cat([wanted, self.graph.endpoints(step.batch)])
        nodes, at = self.graph.distinct(wanted)
        states, at = self.memory.current(nodes), at if wanted is queries.nodes else at[: len(queries.nodes)]
        step.recalled = Recalled(nodes, states.detach()) if covers else None
        if step.rule is None:
            return Recall(nodes, Rows(states, at))
        batch, versions = self._refine(step.whole(), Recalled(nodes, states) if covers else None)
        latest, step.versions = batch.latest(queries), (batch, versions.detach())
        rows = Rows(torch.cat([states, versions]), torch.where(latest >= 0, len(nodes) + latest, at))
        return Recall(torch.cat([nodes, batch.nodes]), rows, pad(batch.times, (len(nodes), 0)))

    def _refine(self, step: Pass, recalled: Recalled | None) -> tuple[BatchMemory, Tensor]:
        assert isinstance(self.memory, RecurrentMemory) and step.rule
        batch = BatchMemory(self.memory, step.events, recalled)
        return batch, step.rule(batch)

    @torch.no_grad()
    def remember(self, step: Pass, report: bool = False) -> MemoryWrite | None:
        """Take in the pass's events, once they have been scored."""
        # Memory is read first, since a transform of it may depend on another state.
        write: Callable[[bool], MemoryWrite | None] | None = None
        if self.memory is not None and step.rule is not None:
            batch, versions = step.versions or self._refine(step, None)
            write = partial(batch.write, versions)
        elif self.memory is not None:
            ends = self.graph.endpoints(step.events)
            write = partial(self.memory.write, step.events, ends, self.memory.states_of(ends, step.recalled))
        for state in self._all_states.values():
            if state is not self.memory:
                state.update(step.events)
        return write(report) if write else None

    def catch_up(self, unscored: Pass, size: int) -> None:
        """Take in events that nothing scores, in batches of `size`."""
        for start in range(0, len(unscored.events), size):
            self.remember(replace(unscored, events=unscored.events[start : start + size]))

    def forget(self) -> None:
        """Return to before the first event."""
        for state in self._all_states.values():
            state.reset()

    def state_buffers(self) -> dict[str, Tensor]:
        """Return all tensors that hold past events. The memory's have no prefix, as in stored weights."""
        return {
            name if state is self.memory else f"{owner}.{name}": buffer
            for owner, state in self._all_states.items()
            for name, buffer in state.contents().items()
        }

    def step_needs(self) -> Needs:
        """Return the parts of a step that cannot be captured in a CUDA graph.

        Padding repeats a step's last event, which only the built-in memories are known to take in once.
        """
        own = type(self).remember is not Network.remember or any(
            s is not self.memory for s in self._all_states.values()
        )
        on_host = self.graph.edge_features.on_host or self.graph.node_features.on_host
        return Needs.HOST_IN_PASS if own or on_host else Needs.NOTHING

    @cached_property
    def _all_states(self) -> dict[str, State]:
        return {name: module for name, module in self.named_modules() if isinstance(module, State)}


class Model(Options):
    """A model's options. Subclass it, name it, and build a `Network`."""

    name: ClassVar[str]
    tally: bool = False
    """Add the score of the model `tally` to this model's, and train the two together."""
    _memory_transform: Callable[[Graph, int], MemoryTransform] | None = None

    @abstractmethod
    def build(self, graph: Graph) -> Network: ...

    @abstractmethod
    def facts(self) -> ModelFacts: ...

    def require_fit(self, stream: EventStream) -> None:
        """Raise `InputError`, before any run starts, if the options make no sense for this stream."""
