"""The contract between the harness and a batching strategy."""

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

from harness.data.stream import EventStream
from harness.errors import RunError
from harness.kernels.reference.neighbours import Neighbours, Queries
from harness.models.parts.base import ModelFacts, Needs
from harness.models.parts.graph import Graph
from harness.models.parts.memory import MemoryTransform, MemoryWrite
from harness.models.parts.reuse import EmbeddingCache
from harness.models.parts.versions import BatchMemory
from harness.options import Options
from harness.strategy.hooks import HOOKS, Hook, factors, merged, sentences, terms

BASE_SIZE = 900
"""The batch size at which `lr_scale` leaves the learning rate as it is."""


@dataclass(frozen=True)
class Context:
    """All that a strategy is given before training."""

    events: EventStream
    """The training events, read-only. Validation and test events are never shown."""
    model: ModelFacts
    device: torch.device
    rng: np.random.Generator
    """Seeded from the run's seed, and the strategy's alone."""
    epochs: int = 1
    """The run's planned length. It may stop sooner, or go on to use up a time."""
    lr: float = 1e-3
    """The run's learning rate, before any factor."""
    weights: Mapping[str, Tensor] = field(default_factory=dict)
    """The model's trainable weights by name. They are the live ones, which each step changes."""


@dataclass(frozen=True)
class Epoch:
    """What is fixed for one pass over the training events, wherever it is cut."""

    number: int
    """From 0."""
    negatives: np.ndarray
    """[events]: each event's negative destination."""
    neighbours: Callable[[Queries, int], Neighbours]
    """The neighbours that a layer (from 1) will attend to in this epoch."""


@dataclass(frozen=True)
class Step:
    """An optimiser step that is about to train on the events [start, end)."""

    start: int
    end: int
    epoch: int
    number: int
    """The steps before it, over all epochs."""
    progress: float
    """The share of the planned run's events that came before it: from 0, and never above 1."""


@dataclass(frozen=True)
class Batch:
    """A finished optimiser step over the events [start, end)."""

    start: int
    end: int
    loss_on_device: Tensor
    writes: list[MemoryWrite]
    """The step's memory writes, in order. Empty unless `wants_memory` is true. Editing them is an error."""
    scored: int | None = None
    """How many events the loss is the mean of, if not all. A step that scored none has a loss of 0."""
    _positions: np.ndarray | None = None
    _logits: Sequence[Tensor] = ()

    @property
    def events(self) -> np.ndarray:
        """The positions of the scored events, ascending."""
        return np.arange(self.start, self.end) if self._positions is None else self._positions

    @cached_property
    def logits(self) -> Tensor:
        """[(true, negative), scored events], from before the update and without a gradient."""
        return torch.cat([*self._logits], dim=1) if self._logits else self.loss_on_device.new_zeros(2, 0)

    @cached_property
    def loss(self) -> float:
        """Reading it waits for the device."""
        return self.loss_on_device.item()


class Strategy(Options):
    """Decides where optimiser steps end. Only `name` and `next_end` are required.

    Annotated fields are options. Keep run state in attributes that start with `_`, set in `prepare`.
    A strategy with no `next_end`, such as a cache, joins one that has it. All hooks are on the clock.
    """

    name: ClassVar[str]

    refresh: PositiveInt | None = None
    """Write memory every so many events inside a step, and accumulate the gradients."""
    lag: NonNegativeInt | None = None
    """Let each step read memory that lacks so many of the last batches. Evaluation has no lag."""
    lr_scale: Literal["none", "sqrt", "linear"] = "none"
    """Scale each step's learning rate by (its events / 900) to the power 0, ½ or 1."""

    @model_validator(mode="after")
    def _one_rule_for_freshness(self) -> Self:
        if self.lag and (self.refresh or self.defines("memory_versions")):
            raise ValueError("lag makes memory older, so it cannot go with refresh or an in-batch rule")
        return self

    @Hook(role="cut the stream")
    def next_end(self, start: int) -> int:
        """The exclusive end of the step that begins at event `start`. An end past the stream is clipped."""
        raise NotImplementedError

    @Hook(factors, changes="rate")
    def rate_factor(self, step: Step) -> float:
        """What this step's learning rate is multiplied by."""
        return 1.0

    @Hook(role="choose the scored events", changes="work")
    def scored_events(self, step: Step) -> ArrayLike | Tensor | None:
        """The step's events that its loss is taken on, as positions or as a mask; None for all. Memory takes all."""
        return None

    @Hook(role="supply the optimiser", changes="work", needs=Needs.HOST_IN_UPDATE)
    def make_optimiser(self, weights: list[Tensor], lr: float) -> torch.optim.Optimizer | None:
        """Called after `prepare`: the optimiser, in place of Adam. Its state is saved with the run's."""
        return None

    @Hook(changes="work", needs=Needs.HOST_IN_UPDATE)
    def edit_gradients(self, weights: list[Tensor]) -> None:
        """Called between the backward pass and the update: change the `grad` of the optimiser's weights in place."""

    @Hook(role="supply the evaluated weights", changes="work")
    def evaluated_weights(self) -> Mapping[str, Tensor]:
        """Called before each evaluation: weights to score in place of those of their names in `Context.weights`."""
        return {}

    @Hook()
    def why_not(self, model: ModelFacts) -> str | None:
        """The reason that this strategy does not apply to `model`, if it does not."""
        return None

    @Hook(sentences)
    def caveat(self) -> str | None:
        """A warning that must stand beside this strategy's results."""
        return None

    @Hook(operator.itemgetter(0))
    def needs_control(self) -> bool:
        """Whether its batches vary in size, so that a suite adds a fixed batch of their mean size beside it."""
        return True

    @Hook(partial(reduce, operator.or_))
    def step_needs(self) -> Needs:
        """What keeps a GPU from replaying a step. By default, what the hooks that it defines may need."""
        own = Needs.HOST_IN_PASS if self.lag else Needs.NOTHING
        return reduce(operator.or_, (hook.needs for hook in hooks_of(self)), own)

    @Hook(sum)
    def bytes_needed(self, nodes: int, events: int, model: ModelFacts) -> int:
        """Its own memory, for the estimate that refuses a run that cannot fit."""
        return 0

    @Hook()
    def prepare(self, context: Context) -> None:
        """Called once, before the first epoch."""

    @Hook()
    def begin_epoch(self, epoch: Epoch) -> None:
        """Called before each epoch's first cut. Memory is empty."""

    @Hook(any)
    def wants_memory(self) -> bool:
        """Whether `observe` needs `Batch.writes`."""
        return False

    @Hook()
    def observe(self, batch: Batch) -> None:
        """Called after each step."""

    @Hook(role="cache embeddings", changes="work", needs=Needs.HOST_IN_PASS)
    def embedding_cache(self) -> EmbeddingCache | None:
        """Called after `prepare`: a cache that stands in for the lower layers of neighbours."""
        return None

    @Hook(role="refine memory", changes="work", needs=Needs.HOST_IN_PASS)
    def memory_versions(self, batch: BatchMemory) -> Tensor:
        """In place of stale in-batch memory: each endpoint's state after its event, [2 · events, width].

        It is part of the model's function, so evaluation calls it too. It must change no run state.
        """
        raise NotImplementedError

    @Hook(role="transform memory", changes="work", needs=Needs.HOST_IN_PASS)
    def memory_transform(self, graph: Graph, width: int) -> MemoryTransform:
        """Build a module that changes each node's new memory, for training and again for evaluation.

        It is called before `prepare`, so it may depend only on the options. `width` is that of the memory.
        """
        raise NotImplementedError

    @Hook(terms, changes="work", needs=Needs.HOST_IN_PASS)
    def extra_loss(self, events: Tensor, logits: Tensor) -> Tensor | None:
        """A term to add to the mean loss of these events, whose logits are [(true, negative), events]."""
        return None

    @Hook(lambda states: {"parts": states})
    def save_state(self) -> dict[str, Any]:
        """Called between epochs: what `prepare` and `begin_epoch` cannot rebuild. By default, all run state."""
        attributes = vars(self) | (self.__pydantic_private__ or {})
        return {name: value for name, value in attributes.items() if name.startswith("_")}

    @Hook()
    def load_state(self, state: dict[str, Any]) -> None:
        """Called after `prepare`, with what `save_state` returned."""
        for name, value in state.items():
            setattr(self, name, value)

    @Hook(merged)
    def metrics(self) -> Mapping[str, Any]:
        """Numbers, and lists of them, for the record."""
        return {}

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise RunError(f"Options are frozen, and run state starts with an underscore: set self._{name}.")
        super().__setattr__(name, value)

    def defines(self, hook: str) -> bool:
        """Override it where the options decide whether a part takes a role."""
        return getattr(type(self), hook) is not getattr(Strategy, hook)


def hooks_of(strategy: Strategy) -> list[Hook]:
    return [hook for name, hook in HOOKS.items() if strategy.defines(name)]


def changes_work(strategy: Strategy) -> bool:
    return any(hook.changes == "work" for hook in hooks_of(strategy))
