"""The base class of every training strategy, and the objects that the harness passes to a strategy's methods.

A step is one update of the weights on one batch of events. A hook is a method of `Strategy` that the harness calls.
Strategies can be joined with `+`, and each is then a part. A scored event is an event that the loss is taken on.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from typing import Any, ClassVar, Literal, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from pydantic import NonNegativeInt, PositiveInt, model_validator
from torch import Tensor

from harness.data.stream import EventStream, frozen
from harness.errors import RunError
from harness.kernels.reference.neighbours import NeighbourChoice, Neighbours, Queries
from harness.models.parts.base import ModelFacts, Needs
from harness.models.parts.graph import Graph
from harness.models.parts.memory import MemoryTransform, MemoryWrite
from harness.models.parts.representations import Representations
from harness.models.parts.reuse import EmbeddingCache
from harness.models.parts.versions import BatchMemory
from harness.options import Options
from harness.strategy.hooks import HOOKS, Hook, factors, merged, sentences, terms

BASE_SIZE = 900
"""The batch size at which `lr_scale` leaves the learning rate as it is."""


@dataclass(frozen=True)
class Context:
    """All that a strategy is given before training starts."""

    events: EventStream
    """The training events, read-only. Validation and test events are never shown."""
    model: ModelFacts
    device: torch.device
    rng: np.random.Generator
    """A random generator for the strategy alone, seeded from the run's seed."""
    epochs: int = 1
    """The planned number of epochs. A run may stop sooner, or go on until it has used up a given time."""
    lr: float = 1e-3
    """The run's learning rate, before `rate_factor` or `lr_scale` changes it."""
    weights: Mapping[str, Tensor] = field(default_factory=dict)
    """The model's trainable weights by name. These are the tensors that each step changes, and not copies."""


@dataclass(frozen=True)
class Epoch:
    """What is known of an epoch before it starts. None of this depends on the batch boundaries."""

    number: int
    """The number of earlier epochs."""
    negatives: np.ndarray
    """The false destination that each training event is paired with in this epoch, as a read-only array [events]."""
    neighbours: Callable[[Queries, int], Neighbours]
    """Given nodes with times and a layer (from 1), return the neighbours that the model samples by itself."""


@dataclass(frozen=True)
class Step:
    """An optimiser step that is about to train on the events [start, end)."""

    start: int
    end: int
    epoch: int
    number: int
    """The number of earlier steps, over all epochs."""
    progress: float
    """The share of the planned training that is done, by events. It starts at 0, and never passes 1."""


@dataclass(frozen=True)
class Batch:
    """A finished optimiser step over the events [start, end)."""

    start: int
    end: int
    loss_on_device: Tensor
    writes: list[MemoryWrite]
    """The step's updates of node memory, in order, if `wants_memory` is true. Editing an update is an error."""
    scored: int | None = None
    """The number of scored events, or None if all were scored. A step that scored no event has a loss of 0."""
    _positions: np.ndarray | None = None
    _logits: Sequence[Tensor] = ()
    _wait: Callable[[], None] | None = field(default=None, repr=False, compare=False)

    @property
    def events(self) -> np.ndarray:
        """The positions of the scored events, ascending."""
        return frozen(np.arange(self.start, self.end) if self._positions is None else self._positions)

    @cached_property
    def logits(self) -> Tensor:
        """The logits [2, scored events] of the true and the negative pairs, from before the update, detached."""
        return torch.cat([*self._logits], dim=1) if self._logits else self.loss_on_device.new_zeros(2, 0)

    @cached_property
    def loss(self) -> float:
        """The mean loss as a number. Reading this value waits for a GPU to finish the step."""
        if self._wait:
            self._wait()
        return self.loss_on_device.item()


class Strategy(Options):
    """Decides where each batch ends, and may change how a step trains. Only `name` is always required.

    Annotated fields are options, which users set as in `mine:size=200`. Keep whatever changes during a run in
    attributes that start with `_`, and set those in `prepare`. A strategy without `next_end` uses the batches of
    another part, or else fixed batches. The time that the hooks take counts as training time.
    """

    name: ClassVar[str]

    refresh: PositiveInt | None = None
    """Update node memory every so many events inside a batch. The weights are still updated once for each batch."""
    lag: NonNegativeInt | None = None
    """Delay each batch's update of node memory by this number of steps. Evaluation has no lag."""
    lr_scale: Literal["none", "sqrt", "linear"] = "none"
    """Multiply each step's learning rate by 1, by the square root of (its events / 900), or by that ratio itself."""

    @model_validator(mode="after")
    def _one_rule_for_freshness(self) -> Self:
        if self.lag and (self.refresh or self.defines("memory_versions")):
            raise ValueError("lag makes memory older, so it cannot go with refresh or an in-batch rule")
        return self

    @Hook(role="set the batch boundaries")
    def next_end(self, start: int) -> int:
        """Return the exclusive end of the batch that begins at event `start`. An end past the stream is clipped."""
        raise NotImplementedError

    @Hook(factors, changes="rate")
    def rate_factor(self, step: Step) -> float:
        """Return the factor by which this step's learning rate is multiplied."""
        return 1.0

    @Hook(role="choose the scored events", changes="work")
    def scored_events(self, step: Step) -> ArrayLike | Tensor | None:
        """Return the events to take the loss on, as positions in the stream or as a mask, or None for all.

        All of the batch's events update node memory either way.
        """
        return None

    @Hook(role="choose the training negatives", changes="work")
    def choose_negatives(self, epoch: Epoch) -> ArrayLike | Tensor | None:
        """Return a negative destination for each training event, or None to keep `epoch.negatives`.

        The harness calls this method before `begin_epoch`, which is then shown the chosen negatives. Evaluation keeps
        the protocol's negatives.
        """
        return None

    @Hook(role="choose the neighbours", changes="work")
    def choose_neighbours(self, step: Step) -> NeighbourChoice | None:
        """Return the neighbours that this step reads, or None for the model's own. Evaluation keeps the model's own."""
        return None

    @Hook(role="supply the optimiser", changes="work", needs=Needs.HOST_IN_UPDATE)
    def make_optimiser(self, weights: list[Tensor], lr: float) -> torch.optim.Optimizer | None:
        """Return an optimiser to use in place of Adam. The harness calls this method after `prepare`."""
        return None

    @Hook(changes="work", needs=Needs.HOST_IN_UPDATE)
    def edit_gradients(self, weights: list[Tensor]) -> None:
        """Called between the backward pass and the update: change the `grad` of the optimiser's weights in place."""

    @Hook(role="supply the evaluated weights", changes="work")
    def evaluated_weights(self) -> Mapping[str, Tensor]:
        """Return tensors to evaluate in place of the trained weights, under the names of `Context.weights`."""
        return {}

    @Hook()
    def why_not(self, model: ModelFacts) -> str | None:
        """Return the reason why this strategy does not apply to `model`, or None if the strategy applies."""
        return None

    @Hook(sentences)
    def caveat(self) -> str | None:
        """Return a warning that reports must show beside this strategy's results."""
        return None

    @Hook(operator.itemgetter(0))
    def needs_control(self) -> bool:
        """Return whether batch sizes vary. If so, a comparison can add fixed batches of their mean size."""
        return True

    @Hook(partial(reduce, operator.or_))
    def step_needs(self) -> Needs:
        """Return the parts of a step that need Python, and so cannot be captured in a CUDA graph.

        The default combines the needs of every hook that the strategy defines, and of the option `lag`.
        """
        own = Needs.HOST_IN_PASS if self.lag else Needs.NOTHING
        return reduce(operator.or_, (hook.needs for hook in hooks_of(self)), own)

    @Hook(sum)
    def bytes_needed(self, nodes: int, events: int, model: ModelFacts) -> int:
        """Return the bytes that the strategy will allocate, so that a run that cannot fit is refused beforehand."""
        return 0

    @Hook()
    def prepare(self, context: Context) -> None:
        """Called once, before the first epoch."""

    @Hook()
    def begin_epoch(self, epoch: Epoch) -> None:
        """Called at the start of each epoch, when node memory has been emptied."""

    @Hook(any)
    def wants_memory(self) -> bool:
        """Return whether `observe` needs the step's updates of node memory, `Batch.writes`."""
        return False

    @Hook()
    def observe(self, batch: Batch) -> None:
        """Called after each step."""

    @Hook(role="cache embeddings", changes="work", needs=Needs.HOST_IN_PASS)
    def embedding_cache(self) -> EmbeddingCache | None:
        """Return a cache from which the model reads its neighbours' lower-layer embeddings. Called after `prepare`."""
        return None

    @Hook(role="refine memory", changes="work", needs=Needs.HOST_IN_PASS, unfuses=True, in_evaluation=True)
    def memory_versions(self, batch: BatchMemory) -> Tensor:
        """Return the memory of each event's two nodes after that event, [2 · events, width].

        Without this hook, all events of a batch read the memory from before the batch. The hook changes what the model
        computes, so evaluation calls it too. The hook must not change the strategy's attributes.
        """
        raise NotImplementedError

    @Hook(role="transform memory", changes="work", needs=Needs.HOST_IN_PASS, unfuses=True, in_evaluation=True)
    def memory_transform(self, graph: Graph, width: int) -> MemoryTransform:
        """Return a module that changes each node's new memory, whose width is `width`, before the memory is used.

        The harness calls this method before `prepare`, with the training events. For evaluation it calls the method
        again with all events, on a copy of the strategy that has not been prepared. So only the options may be read.
        """
        raise NotImplementedError

    @Hook(terms, changes="work", needs=Needs.HOST_IN_PASS)
    def extra_loss(self, events: Tensor, logits: Tensor) -> Tensor | None:
        """Return a term to add to the loss. `logits` is [2, events], with the true pairs in the first row."""
        return None

    @Hook(terms, changes="work", needs=Needs.HOST_IN_PASS, unfuses=True)
    def representation_loss(self, computed: Representations) -> Tensor | None:
        """Return a loss for each scored event, [events], from embeddings or node memory. Its mean joins the loss."""
        return None

    @Hook(lambda states: {"parts": states})
    def save_state(self) -> dict[str, Any]:
        """Return what a checkpoint must hold between epochs. The default is every attribute that starts with `_`."""
        attributes = vars(self) | (self.__pydantic_private__ or {})
        return {name: value for name, value in attributes.items() if name.startswith("_")}

    @Hook()
    def load_state(self, state: dict[str, Any]) -> None:
        """Called after `prepare`, with what `save_state` returned."""
        for name, value in state.items():
            setattr(self, name, value)

    @Hook(merged)
    def metrics(self) -> Mapping[str, Any]:
        """Return numbers, and lists of numbers, to keep in the run's record and show in its report."""
        return {}

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise RunError(f"Options are frozen, and run state starts with an underscore: set self._{name}.")
        super().__setattr__(name, value)

    def defines(self, hook: str) -> bool:
        """Return whether the strategy implements a hook. Override this method if the options decide that."""
        return getattr(type(self), hook) is not getattr(Strategy, hook)


def hooks_of(strategy: Strategy) -> list[Hook]:
    return [hook for name, hook in HOOKS.items() if strategy.defines(name)]


def unfuses(strategy: Strategy) -> bool:
    return any(hook.unfuses for hook in hooks_of(strategy))


def changes_evaluation(strategy: Strategy) -> bool:
    return any(hook.in_evaluation for hook in hooks_of(strategy))


def changes_work(strategy: Strategy) -> bool:
    return any(hook.changes == "work" for hook in hooks_of(strategy))
