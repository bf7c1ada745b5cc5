"""How a step is executed: here plainly, and in slices if it is long. No way of executing changes a result."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from harness.models.parts.memory import MemoryWrite


class Span(NamedTuple):
    """The events [first, last) of a step, which all read the same memory."""

    first: int
    last: int
    scored: np.ndarray | None
    """Their positions, if not all."""
    step_scored: int
    """How many events the whole step scores."""
    key: int
    report: bool
    """Whether the strategy is shown the write to memory."""


class Slice(NamedTuple):
    """The events of one forward pass."""

    events: Tensor
    share: float | Tensor
    """Of the step's scored events."""
    real: Tensor | None = None
    """Where there is padding, a mask of the rest."""

    def mean(self, values: Tensor) -> Tensor:
        """Average a value for each event, without the padding."""
        return values.mean() if self.real is None else (values * self.real).sum() / self.real.sum()


class Feed(NamedTuple):
    """A span on the device."""

    batch: Tensor
    slices: list[Slice]
    key: int | Tensor
    report: bool


Learned = tuple[Tensor, MemoryWrite | None, list[Tensor]]
"""The loss, the write to memory, and the logits of each slice if the strategy observes them."""
Update = Callable[[Sequence[float | Tensor]], None]
"""Takes a rate for each of the optimiser's groups."""


class Execution:
    """Calls the trainer's work, with the tensors that it is to work on."""

    keeps_gradients = False
    """Whether gradients must stay at their addresses from step to step."""

    def __init__(self, device: torch.device, slice_events: int) -> None:
        self.device, self.slice_events = device, slice_events

    def learn(self, span: Span, work: Callable[[Feed], Learned]) -> Learned:
        batch = torch.arange(span.first, span.last, device=self.device)
        scored = batch if span.scored is None else torch.as_tensor(span.scored, device=self.device)
        parts = scored.split(self.slice_events) if len(scored) > self.slice_events else [scored]
        slices = [Slice(part, len(part) / span.step_scored) for part in parts if len(part)]
        return work(Feed(batch, slices, span.key, span.report))

    def update(self, rates: Sequence[float], work: Update) -> None:
        work(rates)
