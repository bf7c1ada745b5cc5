"""A trainer that is watched, and can be held to the choices of another. The plugin check compares its epochs."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.choices import EngineName
from harness.data import EventStream
from harness.kernels.engine import ENGINES
from harness.kernels.reference.neighbours import Queries
from harness.models.parts.base import Model
from harness.models.parts.graph import Graph
from harness.models.parts.reuse import EmbeddingCache, Reused, RowRequest
from harness.strategy.answers import Choices
from harness.strategy.contract import Batch, Epoch, Step, Strategy
from harness.training.trainer import Trainer

TOLERANCE = 2e-5


def first_difference(ours: Tensor, theirs: Tensor, before: int | None = None) -> int | None:
    """Return the first event that two sets of logits [pairs, events] score differently."""
    moved = (~torch.isclose(ours, theirs, rtol=0, atol=TOLERANCE))[:, :before].any(dim=0).nonzero()
    return int(moved[0]) if len(moved) else None


@dataclass
class Trace:
    """One epoch as the network saw it."""

    logits: Tensor
    """[(true, negative), events], and 0 for an event that was not scored."""
    ends: list[int] = field(default_factory=list)
    choices: dict[int, Choices] = field(default_factory=dict)
    """What the strategy chose for each step, by the step's start."""
    negatives: np.ndarray | None = None
    """The negatives that the strategy chose."""
    remembered: list[Tensor] = field(default_factory=list)
    computed: list[tuple[int, Queries]] = field(default_factory=list)
    """What a cache asked the model for, by the start of the batch."""
    evaluated: dict[str, Tensor] = field(default_factory=dict)
    """The weights that would be evaluated at its end."""


class Probe(Trainer):
    held: Trace | None = None
    """An epoch whose batch boundaries, choices and negatives it takes in place of the strategy's."""
    negatives_of: Trainer | None = None
    frozen = False
    """Whether weights and negatives stay as they are."""

    def __init__(
        self,
        stream: EventStream,
        model: Model,
        strategy: Strategy,
        view: Trainer | None = None,
        engine: EngineName = "tuned",
    ) -> None:
        """The strategy is shown the stream and the epochs of `view`."""
        self.view = view
        graph = Graph(stream, ENGINES[engine], torch.device("cpu"))
        super().__init__(graph, model, strategy, seed=0, lr=0.003, planned_epochs=3)
        self.runner.register_forward_hook(self._note_scores)
        self._update, self.learner.update = self.learner.update, self._update_unless_frozen
        if self.cache:
            self.cache.cache = _Watched(self.cache.cache, self)

    def epoch(self) -> Trace:
        events = len(self.graph.stream)
        self.trace = Trace(torch.zeros(2, events))
        self.train_until(self.events + events, self._note_batch)
        evaluated = self.evaluated_weights()
        self.trace.evaluated = {name: evaluated[name].clone() for name in self.weights}
        return self.trace

    def _note_scores(self, _: Any, arguments: tuple[Any, ...], logits: Tensor) -> None:
        self.trace.logits[:, arguments[-1].events] = logits.detach().float()

    def _note_batch(self, batch: Batch) -> None:
        self.trace.ends.append(batch.end)
        self.trace.remembered.append(torch.arange(batch.start, batch.end))

    def _update_unless_frozen(self, factor: float) -> None:
        if self.frozen:
            self.optimiser.zero_grad()
        else:
            self._update(factor)

    def next_end(self) -> int:
        own = super().next_end()
        return next(end for end in self.held.ends if end > self.position) if self.held else own

    def choices(self, step: Step) -> Choices:
        own = self.trace.choices[step.start] = super().choices(step)
        return self.held.choices[step.start] if self.held else own

    def epoch_key(self) -> int:
        return 0 if self.frozen else super().epoch_key()

    def negatives(self, key: int) -> np.ndarray:
        return self.negatives_of.negatives(key) if self.negatives_of else super().negatives(key)

    def chosen_negatives(self, drawn: np.ndarray) -> np.ndarray | None:
        own = self.trace.negatives = super().chosen_negatives(drawn)
        return self.held.negatives if self.held else own

    def shown_events(self) -> EventStream:
        return self.view.shown_events() if self.view else super().shown_events()

    def shown_epoch(self, negatives: np.ndarray) -> Epoch:
        return self.view.shown_epoch(negatives) if self.view else super().shown_epoch(negatives)


class _Watched(EmbeddingCache):
    def __init__(self, cache: EmbeddingCache, probe: Probe) -> None:
        self._cache, self._probe = cache, probe

    def rows(self, request: RowRequest) -> Reused:
        def compute(queries: Queries) -> Tensor:
            self._probe.trace.computed.append((request.start, queries))
            return request.compute(queries)

        return self._cache.rows(request._replace(compute=compute))
