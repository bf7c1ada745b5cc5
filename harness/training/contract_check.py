"""Checks that a strategy, or a model, keeps the contract on which a fair comparison rests."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.data import EventStream, load
from harness.errors import describe
from harness.kernels.engine import ENGINES
from harness.kernels.reference.neighbours import Queries
from harness.models.parts.base import Model
from harness.models.parts.graph import Graph
from harness.models.parts.reuse import EmbeddingCache, Reused, RowRequest
from harness.strategy.contract import Epoch, Strategy
from harness.training.planning import plan
from harness.training.trainer import Trainer

STREAM = "synthetic:events=4500,nodes=600,repeats=0.5,edge_features=2"
MOST_BATCHES = 24
TOLERANCE = 2e-5


@dataclass
class _Trace:
    """One epoch as the network saw it."""

    ends: list[int] = field(default_factory=list)
    events: list[Tensor] = field(default_factory=list)
    logits: list[Tensor] = field(default_factory=list)
    computed: list[tuple[int, Queries]] = field(default_factory=list)
    """What a cache asked the model for, by the start of the batch."""

    def first_difference(self, other: "_Trace", before: int | None = None) -> int | None:
        ours, theirs = (torch.cat(trace.logits, dim=1)[:, :before] for trace in (self, other))
        moved = (~torch.isclose(ours, theirs, rtol=0, atol=TOLERANCE)).any(dim=0).nonzero()
        return int(moved[0]) if len(moved) else None


class _Probe(Trainer):
    """A trainer that can be held to another's cuts, negatives and view of the stream."""

    held_ends: list[int] | None = None
    negatives_of: Trainer | None = None
    same_epochs = False

    def __init__(
        self, stream: EventStream, model: Model, strategy: Strategy, lr: float, view: Trainer | None
    ) -> None:
        self.view = view
        super().__init__(Graph(stream, ENGINES["tuned"], torch.device("cpu")), model, strategy, 0, lr)
        self.network.register_forward_hook(self._note_scores)
        if self.cache:
            self.cache.cache = _Watched(self.cache.cache, self)

    def epoch(self) -> _Trace:
        self.trace = _Trace()
        self.train_until(
            self.events + len(self.graph.stream), lambda batch: self.trace.ends.append(batch.end)
        )
        return self.trace

    def _note_scores(self, _: Any, arguments: tuple[Any, ...], logits: Tensor) -> None:
        self.trace.events.append(arguments[-1].events)
        self.trace.logits.append(logits.detach())

    def next_end(self) -> int:
        own = super().next_end()
        return next(end for end in self.held_ends if end > self.position) if self.held_ends else own

    def epoch_key(self) -> int:
        return 0 if self.same_epochs else super().epoch_key()

    def negatives(self, key: int) -> np.ndarray:
        return self.negatives_of.negatives(key) if self.negatives_of else super().negatives(key)

    def shown_events(self) -> EventStream:
        return self.view.shown_events() if self.view else super().shown_events()

    def shown_epoch(self, negatives: np.ndarray) -> Epoch:
        return self.view.shown_epoch(negatives) if self.view else super().shown_epoch(negatives)


class _Watched(EmbeddingCache):
    def __init__(self, cache: EmbeddingCache, probe: _Probe) -> None:
        self._cache, self._probe = cache, probe

    def rows(self, request: RowRequest) -> Reused:
        def compute(queries: Queries) -> Tensor:
            self._probe.trace.computed.append((request.start, queries))
            return request.compute(queries)

        return self._cache.rows(request._replace(compute=compute))


class ContractCheck:
    """`strategy` makes a fresh instance for each trial. Each check returns what is wrong, or None."""

    def __init__(self, model: Model, strategy: Callable[[], Strategy]) -> None:
        self._model, self._strategy = model, strategy
        self._stream = load(STREAM)

    def results(self) -> Iterator[tuple[str, str | None]]:
        checks = {
            "every event once, in order": self._in_order,
            "epochs reset": self._resets,
            "repeats under a seed": self._repeats,
            "state restores": self._restores,
            "causal": self._causal,
        }
        for name, check in checks.items():
            try:
                yield name, check()
            except Exception as error:
                yield name, describe(error)

    def _probe(
        self, stream: EventStream | None = None, lr: float = 0.003, view: Trainer | None = None
    ) -> _Probe:
        return _Probe(stream or self._stream, self._model, self._strategy(), lr, view)

    def _in_order(self) -> str | None:
        ends = plan(self._stream, self._strategy(), self._model)
        # A rule that cuts very often is checked on fewer events.
        self._stream = self._stream.select(slice(max(ends[:MOST_BATCHES][-1], 200)))
        trained = torch.cat(self._probe().epoch().events)
        return (
            None
            if trained.equal(torch.arange(len(self._stream)))
            else "the events were not each trained once"
        )

    def _resets(self) -> str | None:
        probe = self._probe(lr=0)
        probe.network.eval()
        probe.same_epochs = True
        first = probe.epoch()
        if len(first.ends) > 3 and len(probe.epoch().ends) == 1:
            return "the second epoch is one batch: does a position carry over? Reset it in begin_epoch"
        probe.held_ends = first.ends
        moved = first.first_difference(probe.epoch())
        return (
            None
            if moved is None
            else f"with the same weights and cuts, a later epoch scores event {moved} otherwise"
        )

    def _repeats(self) -> str | None:
        def two_epochs() -> list[_Trace]:
            probe = self._probe()
            return [probe.epoch(), probe.epoch()]

        first, second = two_epochs(), two_epochs()
        return _mismatch(
            first, second, "two runs with one seed differ in their {}; draw from context.rng alone"
        )

    def _restores(self) -> str | None:
        probe = self._probe()
        probe.epoch()
        state, unbroken = probe.save_state(), probe.epoch()
        restored = self._probe()
        restored.load_state(state)
        problem = "a restored run differs from an unbroken one in its {}; see save_state"
        return _mismatch([unbroken], [restored.epoch()], problem)

    def _causal(self) -> str | None:
        """Events from j on are changed, and no score before j may move.

        A cache may plan ahead. So in one trial it is shown the unchanged events, and its plan stays; in the
        other it is shown the changed ones, and scores are compared for as long as it computes the same rows.
        """
        original = self._probe()
        original.network.eval()
        usual = original.epoch()
        starts = [0, *usual.ends[:-1]]
        for batch in {len(starts) // 2, len(starts) * 3 // 4}:
            j = max(1, (starts[batch] + usual.ends[batch]) // 2)
            for view in (original, None):
                probe = self._probe(_changed_from(self._stream, j), view=view)
                probe.network.eval()
                probe.held_ends, probe.negatives_of = usual.ends, original
                changed = probe.epoch()
                replanned = (
                    j if view else _first_replanned(usual, changed, starts[batch], j, self._stream.time[j])
                )
                if (moved := usual.first_difference(changed, before=replanned)) is not None:
                    return f"changing event {j} and later ones moved the score of event {moved}"
        return None


def _mismatch(first: list[_Trace], second: list[_Trace], problem: str) -> str | None:
    for a, b in zip(first, second, strict=True):
        if a.ends != b.ends or a.first_difference(b) is not None:
            return problem.format("cuts" if a.ends != b.ends else "scores")
    return None


def _changed_from(stream: EventStream, j: int) -> EventStream:
    src, dst, features = stream.src.copy(), stream.dst.copy(), stream.edge_features.copy()
    src[j:], dst[j:] = np.random.default_rng(j).integers(stream.num_nodes, size=(2, len(stream) - j))
    features[j:] += 3
    return replace(stream, src=src, dst=dst, edge_features=features)


def _first_replanned(usual: _Trace, changed: _Trace, last_start: int, j: int, time: float) -> int:
    """The start of the first batch in which the two caches compute different rows from before `time`; or j."""
    for (start, ours), (_, theirs) in zip(usual.computed, changed.computed, strict=False):
        earlier = [
            sorted(zip(q.nodes[q.times < time].tolist(), q.times[q.times < time].tolist(), strict=True))
            for q in (ours, theirs)
        ]
        if start <= last_start and earlier[0] != earlier[1]:
            return start
    return j
