"""One evaluator for every strategy: frozen weights, no cache, and fixed negatives.

Validation starts from the node memory that training left, and the test goes on from validation.
"""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from harness.choices import SLICE_EVENTS
from harness.data.split import Split
from harness.errors import Diverged
from harness.evaluation.batches import KEY, EvaluationBatch, safe_to_write, scoring_order
from harness.evaluation.candidates import Candidates
from harness.evaluation.carrying import Carried, built_in_paths, find_carried, has_own_state, memory_of
from harness.evaluation.protocols import Protocol
from harness.evaluation.snapshot import Snapshot
from harness.fused.network import fuse
from harness.kernels.gpu.replays import Replays, Result
from harness.models.building import spare_network
from harness.models.parts.base import Model, Needs, Network, Pass
from harness.models.parts.graph import Graph
from harness.models.recency import Recency
from harness.strategy.additions import InBatchRule

Part = Literal["val", "test"]


class Evaluator:
    """Scores weights on a network of its own over the whole stream, so training is never touched."""

    rule: InBatchRule | None = None
    """The in-batch rule that the weights were trained under, if any. It is part of the model's function."""
    rule_needs = Needs.HOST_IN_PASS
    """Whether the in-batch rule can be captured in a CUDA graph. Set both before the first evaluation."""

    def __init__(
        self,
        graph: Graph,
        model: Model,
        split: Split,
        protocol: Protocol,
        batch_size: int | None = None,
        slice_events: int = SLICE_EVENTS,
        trained: slice | np.ndarray | None = None,
        boundaries: Sequence[int] = (),
    ) -> None:
        """`trained` are the events that the weights learned from, if not those that the protocol gives.

        On the way to the test events, a new batch starts at each position in `boundaries`.
        """
        self.network = spare_network(model, graph)
        self._model, self._boundaries = model, boundaries
        self._carried: Carried | None = None
        self.runner = fuse(self.network, model)
        """What runs the passes: the network, or the fused network round it."""
        self.protocol, self.batch_size = protocol, batch_size or protocol.batch_size
        self._trains, self._first, stream = model.facts().trains, split.train_end, graph.stream
        trained = np.arange(len(stream))[
            protocol.training_events(stream, split) if trained is None else trained
        ]
        events = {"train": trained, "val": np.arange(*split), "test": np.arange(split.val_end, len(stream))}
        self._events = {part: torch.as_tensor(chosen, device=graph.device) for part, chosen in events.items()}
        self.pairs = [
            torch.tensor(side, device=graph.device) for side in protocol.pairs(stream, self._first, KEY)
        ]
        # `slice_events` is for training, which has three roots to an event.
        self._roots, self._candidates = 3 * slice_events, protocol.candidates(stream)
        seen = np.zeros(stream.num_nodes, bool)
        seen[stream.src[trained]] = seen[stream.dst[trained]] = True
        self._unseen = torch.from_numpy(~(seen[stream.src] & seen[stream.dst]))
        fit = graph.engine.static and self._trains and Needs.HOST_IN_PASS not in self.network.step_needs()
        self.replays = Replays(graph.device) if fit else None
        self.moments = (
            graph.time if protocol.hides_equal_times else torch.arange(len(stream)).to(graph.device)
        )
        """Events with the same value here are hidden from each other."""
        self._held = graph.src.new_zeros(self.batch_size)
        """The events of the batch that a CUDA graph reads."""
        self.untied_events = int((stream.time[trained] < stream.time[split.train_end]).sum())
        """The number of training events with an earlier time than validation's. Only those may be in a snapshot."""

    def carried(self, training_graph: Graph) -> Carried:
        """Return which of the network's attributes go from training to evaluation."""
        if self._carried is not None:
            return self._carried
        if has_own_state(self.network):
            spare = spare_network(self._model, training_graph)
            with torch.random.fork_rng(devices=[]):
                self._carried = find_carried(spare, self.network, self._events["train"], self.batch_size)
        else:
            self._carried = Carried(built_in_paths(self.network), [])
        return self._carried

    def snapshot(self, trained: Network, position: int, weights: Mapping[str, Any] | None = None) -> Snapshot:
        """Copy a network whose memory holds `position` training events, with `weights` in place of its own."""
        weights = copy.deepcopy(dict(weights or trained.state_dict()))
        if position and (paths := self.carried(trained.graph).paths):
            memory = memory_of(trained, paths, self._events["train"])
            return Snapshot(weights, memory, position, trained.graph.num_nodes)
        return Snapshot(weights)

    def start_from(self, snapshot: Snapshot) -> Tensor:
        """Give the network the snapshot, and return the training events that its memory still lacks."""
        return snapshot.load_into(self.network, self._events["train"], self.batch_size, self.rule)

    def evaluate(self, snapshot: Snapshot, part: Part) -> dict[str, float | None]:
        """Return the protocol's metrics; for the test, also those over events with a node unseen in training."""
        logits = _finite(self.logits(snapshot, part))
        ranks = self._reciprocal_ranks(snapshot, part, self._candidates) if self._candidates else None

        def measured(events: Tensor | slice) -> dict[str, float]:
            ranked = {} if ranks is None else {"mrr": ranks[events].mean().item()}
            return ranked | self.protocol.measure(logits[:, events])

        found: dict[str, float | None] = dict(measured(slice(None)))
        unseen = self._unseen[self._events[part].cpu()]
        if part == "test" and unseen.any():
            found |= {f"unseen_{name}": value for name, value in measured(unseen).items()}
            found["unseen_share"] = unseen.double().mean().item()
        # Scores of 0 and 1 are no logits, and have no loss.
        return {name: value if self._trains or "loss" not in name else None for name, value in found.items()}

    def shows_equal_times(self) -> bool:
        """Whether some event is scored while the model's state holds another event of the same time."""
        time = self.network.graph.time
        firsts = torch.cat([self._events[part][:: self.batch_size] for part in ("val", "test")])
        tied = (time[firsts] == time[firsts - 1]) & (self.moments[firsts] != self.moments[firsts - 1])
        return bool(self.network.keeps_state() and tied.any())

    def heuristic_baseline(self) -> float | None:
        """Return the validation result of the untrained `recency` model, on the same pairs."""
        other = copy.copy(self)
        other.network = other.runner = spare_network(Recency(), self.network.graph)
        other.rule = other.replays = None
        return other.evaluate(Snapshot(other.network.state_dict()), "val")[self.protocol.metric]

    @torch.no_grad()
    def logits(self, snapshot: Snapshot, part: Part) -> Tensor:
        """Score a part of the stream, giving logits [(true, negatives...), events]."""

        def scored(batch: EvaluationBatch) -> Tensor:
            steps, write = batch.passes(self._roots // sum(map(len, self.pairs)), self.rule)
            found = [
                self.runner(*(side.index_select(1, step.events - self._first) for side in self.pairs), step)
                for step in steps
            ]
            self.runner.remember(write)
            return torch.cat(found, dim=1) if found else torch.empty(0)

        # A CUDA graph overwrites its result when it next runs.
        found = [each.clone() for each in self._over(self._go_to(snapshot, part), scored) if len(each)]
        return torch.cat(found, dim=1).cpu()

    @torch.no_grad()
    def _reciprocal_ranks(self, snapshot: Snapshot, part: Part, candidates: Candidates) -> Tensor:
        graph, ranks = self.network.graph, []
        for batch in self._go_to(snapshot, part):
            steps, write = batch.passes(self._roots // (candidates.most + 2), self.rule)
            for step in steps:
                others, counted = map(torch.from_numpy, candidates.of(step.events.cpu().numpy()))
                destinations = torch.cat([graph.dst[None, step.events], others.to(graph.device)])
                logits = [
                    self.runner(graph.src[None, step.events], some, replace(step))
                    for some in destinations.split(self._roots)
                ]
                ranks += candidates.reciprocal_ranks(_finite(torch.cat(logits).cpu()), counted).tolist()
            self.runner.remember(write)
        return torch.tensor(ranks, dtype=torch.float64)

    def _go_to(self, snapshot: Snapshot, part: Part) -> Iterator[EvaluationBatch]:
        """Give the network and the in-batch rule these weights, for as long as the part's batches are yielded."""
        with self.rule.set_to(snapshot.weights) if self.rule else nullcontext():
            yield from self._caught_up(snapshot, part)

    def _caught_up(self, snapshot: Snapshot, part: Part) -> Iterator[EvaluationBatch]:
        """Give the network the snapshot and the events before the part, and return the batches that remain."""
        network, size = self.network, self.batch_size
        before = [self.start_from(snapshot)]
        if part == "test":
            before += self._events["val"].tensor_split([each - self._first for each in self._boundaries])

        def remember(batch: EvaluationBatch) -> None:
            self.runner.remember(Pass(batch.written, KEY, rule=self.rule))

        scored, waiting = self._events[part], list[Tensor]()
        for earlier in before:
            safe = safe_to_write(earlier, scored[0], self.moments, size)
            waiting += earlier[safe:].split(size)
            if self._graphs and network.state_buffers() and safe:
                batches = (EvaluationBatch(each, each) for each in earlier[:safe].split(size))
                list(self._over(batches, remember))
            else:
                self.runner.catch_up(Pass(earlier[:safe], KEY, rule=self.rule), size)
        return scoring_order(scored, [*waiting, *scored.split(size)], self.moments)

    @property
    def _graphs(self) -> Replays | None:
        return None if self.rule and Needs.HOST_IN_PASS in self.rule_needs else self.replays

    def _over(
        self, batches: Iterable[EvaluationBatch], work: Callable[[EvaluationBatch], Result]
    ) -> Iterator[Result]:
        """Yield the result of `work` for each batch. Full batches that score their own events use CUDA graphs."""
        for batch in batches:
            if (
                (graphs := self._graphs)
                and batch.scored is batch.written
                and len(batch.written) == self.batch_size
            ):
                self._held.copy_(batch.written)
                yield graphs.run(work.__name__, lambda: work(EvaluationBatch(self._held, self._held)))
            else:
                yield work(batch)


def _finite(logits: Tensor) -> Tensor:
    if not logits.isfinite().all():
        raise Diverged("The model's scores are not finite; try a lower learning rate.")
    return logits
