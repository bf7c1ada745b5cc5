"""The contract between the harness and a batching strategy."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor

from harness.data.stream import EventStream
from harness.errors import RunError
from harness.kernels.reference.neighbours import Neighbours, Queries
from harness.models.parts.base import ModelFacts
from harness.models.parts.memory import MemoryWrite
from harness.models.parts.reuse import EmbeddingCache
from harness.models.parts.versions import BatchMemory
from harness.options import Options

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
class Batch:
    """A finished optimiser step over the events [start, end)."""

    start: int
    end: int
    loss_on_device: Tensor
    writes: list[MemoryWrite]
    """The step's memory writes, in order. Empty unless `wants_memory` is true."""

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
    lr_scale: Literal["none", "sqrt", "linear"] = "none"
    """Scale each step's learning rate by (its events / 900) to the power 0, ½ or 1."""

    def next_end(self, start: int) -> int:
        """The exclusive end of the step that begins at event `start`. An end past the stream is clipped."""
        raise NotImplementedError

    def why_not(self, model: ModelFacts) -> str | None:
        """The reason that this strategy does not apply to `model`, if it does not."""
        return None

    def caveat(self) -> str | None:
        """A warning that must stand beside this strategy's results."""
        return None

    def needs_control(self) -> bool:
        """Whether its batches vary in size, so that a suite adds a fixed batch of their mean size beside it."""
        return True

    def bytes_needed(self, nodes: int, events: int, model: ModelFacts) -> int:
        """Its own memory, for the estimate that refuses a run that cannot fit."""
        return 0

    def prepare(self, context: Context) -> None:
        """Called once, before the first epoch."""

    def begin_epoch(self, epoch: Epoch) -> None:
        """Called before each epoch's first cut. Memory is empty."""

    def wants_memory(self) -> bool:
        """Whether `observe` needs `Batch.writes`."""
        return False

    def observe(self, batch: Batch) -> None:
        """Called after each step."""

    def embedding_cache(self) -> EmbeddingCache | None:
        """Called after `prepare`: a cache that stands in for the lower layers of neighbours."""
        return None

    def memory_versions(self, batch: BatchMemory) -> Tensor:
        """Define it to replace stale in-batch memory: each endpoint's state after its event, [2 · events, width]."""
        raise NotImplementedError

    def extra_loss(self, events: Tensor, logits: Tensor) -> Tensor | None:
        """A term to add to the mean loss of these events, whose logits are [(true, negative), events]."""
        return None

    def save_state(self) -> dict[str, Any]:
        """Called between epochs: what `prepare` and `begin_epoch` cannot rebuild. By default, all run state."""
        attributes = vars(self) | (self.__pydantic_private__ or {})
        return {name: value for name, value in attributes.items() if name.startswith("_")}

    def load_state(self, state: dict[str, Any]) -> None:
        """Called after `prepare`, with what `save_state` returned."""
        for name, value in state.items():
            setattr(self, name, value)

    def metrics(self) -> Mapping[str, Any]:
        """Numbers, and lists of them, for the record."""
        return {}

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise RunError(f"Options are frozen, and run state starts with an underscore: set self._{name}.")
        super().__setattr__(name, value)

    def defines(self, hook: str) -> bool:
        return getattr(type(self), hook) is not getattr(Strategy, hook)


def cut(strategy: Strategy, start: int, events: int) -> int:
    """The strategy's next end, checked and clipped."""
    answer = strategy.next_end(start)
    try:
        end = operator.index(answer)
    except TypeError:
        raise RunError(f"next_end({start}) returned {answer!r}; it must return an integer.") from None
    if end <= start:
        raise RunError(f"next_end({start}) returned {end}; a step must end after it starts.")
    return min(end, events)
