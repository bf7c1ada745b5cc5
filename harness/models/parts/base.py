"""The base classes of every model: a `Model` holds the options, and builds a `Network`, which holds the weights.

A root is a node to embed at a given time. Node memory is a vector for each node, updated after each batch.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Flag, auto
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from harness.data.stream import EventStream
from harness.errors import RunError
from harness.kernels.draws import draw
from harness.kernels.reference.attention import Rows
from harness.kernels.reference.neighbours import NeighbourChoice, Neighbours, Queries, Sampling
from harness.models.parts.graph import Graph
from harness.models.parts.memory import Memory, MemoryTransform, MemoryWrite, Recalled
from harness.models.parts.read_only import ReadOnly
from harness.models.parts.recurrent_memory import RecurrentMemory
from harness.models.parts.reuse import EmbeddingCache
from harness.models.parts.scorer import Scorer
from harness.models.parts.state import State
from harness.models.parts.versions import BatchMemory, VersionRule
from harness.options import Options


class Needs(Flag):
    """The parts of a training step that need Python on the host. A GPU runs the other parts as CUDA graphs."""

    NOTHING = 0
    HOST_IN_PASS = auto()
    """Python runs, or a shape depends on the data, in the forward pass, the loss or the write to memory."""
    HOST_IN_UPDATE = auto()
    """Python runs, or a shape depends on the data, in the optimiser's step."""


class ModelFacts(NamedTuple):
    """What strategies, and the estimate of a run's memory use, may know about a model."""

    name: str
    width: int
    has_memory: bool = False
    recurrent: bool = False
    """Whether node memory is updated by a recurrent cell from each node's last message."""
    layer_widths: tuple[int, ...] = ()
    """The widths of the model's attention layers. An embedding cache can serve every layer but the last."""
    input_width: int = 0
    time_width: int = 0
    neighbours: int = 0
    rows_per_root: int = 1
    """The most attention queries that embedding one root takes, over all layers."""
    trains: bool = True
    values_per_root: int = 0
    """The number of floats that a step holds for each root, beyond those of attention and node memory."""
    bytes_per_event: int = 0
    """The bytes for each event in tables that the model keeps over the whole stream."""
    historical_negatives: bool = False
    """Whether half of the training negatives are by default pairs seen before, if evaluation uses such pairs too."""

    @property
    def layers(self) -> int:
        return len(self.layer_widths)


class Recall(NamedTuple):
    """The node memory that some queries read. Query i reads the row `states.at[i]`; `nodes` names each row."""

    nodes: Tensor
    states: Rows
    versioned_at: Tensor | None = None
    """If the strategy updates memory inside a batch: the time of each row that it supplied, and 0 for other rows."""


@dataclass
class Pass:
    """The inputs of one forward pass, and what that pass leaves for the update of node memory."""

    events: Tensor
    """The positions of the scored events in the stream, ascending. On a GPU, the last is repeated as padding."""
    key: int | Tensor
    """The random seed for sampling neighbours. It depends on the run's seed and the epoch, and never on the batch."""
    cache: EmbeddingCache | None = None
    rule: VersionRule | None = None
    recalled: Recalled | None = None
    """The node memory that this pass computed, so that `remember` need not compute it again."""
    versions: tuple[BatchMemory, Tensor] | None = None
    batch: Tensor | None = None
    """All the events of the batch, if `events` holds only some of them."""
    losses: Tensor | None = None
    """A further loss for each of `events`. A network's `forward` may set it, and the trainer adds it to the loss."""
    neighbour_choice: NeighbourChoice | None = None
    used_choice: bool = False
    """Whether the model follows `neighbour_choice`, as it does if it asks for `sampling`."""
    embedded: Tensor | None = None
    """The embeddings that were scored, [sources and destinations, events, width]."""
    read: Recalled | None = None
    """The node memory that the pass read, with its gradient."""

    def sampling(self, own: Sampling, layer: int = 1) -> Sampling:
        """Return the model's `own` sampling of neighbours, or in training the one that the strategy has chosen."""
        self.used_choice = True
        if (choice := self.neighbour_choice) is None:
            return own
        key = None if choice.sampling == "recent" else own.key
        if choice.sampling == "uniform" and key is None:
            key = draw(self.key, layer)
        return Sampling(choice.size, key, own.window)

    def whole(self) -> "Pass":
        """Return the same pass over all the events of the batch."""
        return self if self.batch is None else replace(self, events=self.batch, batch=None)


class Network(nn.Module, ABC):
    """A model's weights and node memory for one graph. A subclass defines `embed`, and may set `memory`."""

    memory: Any
    """The node memory: one of the harness's classes, or a module that your own `remember` and `forget` keep up."""

    def __init__(self, graph: Graph, width: int) -> None:
        super().__init__()
        self.graph = graph
        self.scorer = Scorer(width)
        self.memory = None

    @property
    def managed_memory(self) -> Memory | None:
        """The node memory, if it is of a class that the harness can read and write by itself."""
        return self.memory if isinstance(self.memory, Memory) else None

    @abstractmethod
    def embed(self, roots: Queries, step: Pass) -> Tensor:
        """Return embeddings [roots, width], from memory and from events strictly before each root's time."""

    def neighbours(self, roots: Queries, layer: int, key: int | Tensor) -> Neighbours:
        """Return the neighbours that `layer` attends to. Only a model with attention layers needs this method."""
        raise NotImplementedError(f"{type(self).__name__} has no attention stack.")

    def forward(self, sources: Tensor, destinations: Tensor, step: Pass) -> Tensor:
        """Return logits [pairs, events] for sources [1 or pairs, events] and destinations [pairs, events]."""
        nodes = torch.cat([sources, destinations])
        times = torch.cat([self.graph.time.index_select(0, step.events)] * len(nodes))
        embedded = self.embed(Queries(nodes.flatten(), times), step).unflatten(0, nodes.shape)
        step.embedded = embedded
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
        """Return the queried nodes' memory, with their pending messages applied. Call this method once in a pass."""
        if self.managed_memory is None:
            raise RunError("`recall` needs the network's `memory` to be one of the harness's memory classes.")
        wanted, covers = queries.nodes, step.batch is None
        # The write needs every endpoint of the batch. Where those add little, one read serves both.
        if step.batch is not None and (covers := 2 * len(step.batch) <= len(wanted)):
            wanted = torch.cat([wanted, self.graph.endpoints(step.batch)])
        nodes, at = self.graph.distinct(wanted)
        states, at = self.memory.current(nodes), at if wanted is queries.nodes else at[: len(queries.nodes)]
        step.read = Recalled(nodes, states)
        step.recalled = Recalled(nodes, states.detach()) if covers else None
        if step.rule is None:
            return Recall(nodes, Rows(states, at))
        batch, versions = self._refine(step.whole(), step.read if covers else None)
        latest, step.versions = batch.latest(queries), (batch, versions.detach())
        rows = Rows(torch.cat([states, versions]), torch.where(latest >= 0, len(nodes) + latest, at))
        return Recall(torch.cat([nodes, batch.nodes]), rows, pad(batch.times, (len(nodes), 0)))

    def _refine(self, step: Pass, recalled: Recalled | None) -> tuple[BatchMemory, Tensor]:
        assert isinstance(self.memory, RecurrentMemory) and step.rule
        batch = BatchMemory(self.memory, step.events, recalled)
        with ReadOnly("memory_versions", batch.tensors()):
            return batch, step.rule(batch)

    @torch.no_grad()
    def remember(self, step: Pass, report: bool = False) -> MemoryWrite | None:
        """Write the pass's events to node memory and any other state, after the events have been scored.

        If `report` is true, return the update of node memory, which a strategy such as Cascade reads.
        """
        if self.memory is not self.managed_memory and type(self).remember is Network.remember:
            raise RunError(
                f"The harness cannot update a {type(self.memory).__name__}. Define the network's remember and forget."
            )
        # Memory is read first, since a transform of it may depend on another state.
        write: Callable[[bool], MemoryWrite | None] | None = None
        if self.managed_memory is not None and step.rule is not None:
            batch, versions = step.versions or self._refine(step, None)
            write = partial(batch.write, versions)
        elif self.managed_memory is not None:
            ends = self.graph.endpoints(step.events)
            write = partial(self.memory.write, step.events, ends, self.memory.states_of(ends, step.recalled))
        for state in self._all_states.values():
            if state is not self.memory:
                state.update(step.events)
        return write(report) if write else None

    def catch_up(self, unscored: Pass, size: int) -> None:
        """Write events to node memory and any other state without scoring them, in batches of `size`."""
        for start in range(0, len(unscored.events), size):
            self.remember(replace(unscored, events=unscored.events[start : start + size]))

    def forget(self) -> None:
        """Empty node memory and any other state, as before the first event."""
        for state in self._all_states.values():
            state.reset()

    @torch.no_grad()
    def train(self, mode: bool = True) -> Self:
        """Set the mode with no gradient, since a module may update its state then, as PyG's TGNMemory does."""
        return super().train(mode)

    def state_buffers(self) -> dict[str, Tensor]:
        """Return all tensors that hold past events, by their paths."""
        return {
            f"{owner}.{name}": buffer
            for owner, state in self._all_states.items()
            for name, buffer in state.contents().items()
        }

    def keeps_state(self) -> bool:
        """Return whether `remember` stores anything."""
        return bool(self._all_states) or type(self).remember is not Network.remember

    def step_needs(self) -> Needs:
        """Return the parts of a step that cannot be captured in a CUDA graph.

        A captured step is padded by repeating its last event. The built-in memories count that event once, but a
        plugin's state might not, so a network with such a state is not captured.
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
    """A model's options. A subclass sets `name`, and defines `build` and `facts`."""

    name: ClassVar[str]
    tally: bool = False
    """Add the score of `tally`, a small model over counts of earlier events, and train the two models together."""
    _memory_transform: Callable[[Graph, int], MemoryTransform] | None = None

    @abstractmethod
    def build(self, graph: Graph) -> Network: ...

    @abstractmethod
    def facts(self) -> ModelFacts: ...

    def require_fit(self, stream: EventStream) -> None:
        """Raise `InputError`, before any run starts, if the options make no sense for this stream."""
