"""The training loop. It knows no strategy by name."""

import copy
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.data.stream import EventStream
from harness.evaluation.negatives import GrowingPool
from harness.evaluation.protocols import PROTOCOLS, Protocol
from harness.kernels.draws import draw
from harness.models.parts.base import SLICE_EVENTS, Model, Pass
from harness.models.parts.graph import Graph
from harness.models.parts.memory import MemoryWrite
from harness.strategy import run_state
from harness.strategy.contract import BASE_SIZE, Batch, Context, Epoch, Strategy, cut
from harness.training.clock import Clock
from harness.training.reuse_audit import AuditedCache

LR_POWERS = {"none": 0.0, "sqrt": 0.5, "linear": 1.0}


class Trainer:
    """Trains one model under one strategy on `graph`, which holds the training events and no others.

    The seed alone sets the initial weights, the negatives and the random neighbours, so that runs of
    different strategies are paired. A step of more than `slice_events` runs in slices. Negatives come from `pool`,
    or else from the training events, as the protocol draws them.
    """

    def __init__(
        self,
        graph: Graph,
        model: Model,
        strategy: Strategy,
        seed: int,
        lr: float,
        slice_events: int = SLICE_EVENTS,
        protocol: Protocol = PROTOCOLS["default"],
        pool: GrowingPool | None = None,
    ) -> None:
        self.graph, self.strategy, self.protocol, self.seed, self.lr = graph, strategy, protocol, seed, lr
        self.pool = pool
        torch.manual_seed(seed)
        self.network = model.build(graph).to(graph.device)
        trainable: list[Tensor] = [weight for weight in self.network.parameters() if weight.requires_grad]
        self.optimiser = graph.engine.adam(trainable, lr)
        self.clock = Clock(graph.device)
        self.epochs = 0
        """How many are complete."""
        self.position = 0
        """The next event to train."""
        self.nodes = torch.stack([graph.src, graph.dst, graph.dst])
        """[(source, destination, negative), events]."""
        self.context = Context(self.shown_events(), model.facts(), graph.device, np.random.default_rng(seed))
        with self.clock.running(), self.clock.phase("prepare"):
            strategy.prepare(self.context)
            cache = strategy.embedding_cache()
        self.cache = None if cache is None else AuditedCache(cache, self.clock, len(graph.stream))
        self.rule = strategy.memory_versions if strategy.defines("memory_versions") else None
        self._observes = strategy.defines("observe")
        # In-batch versions span the whole batch, so it cannot be sliced.
        self.slice_events = len(graph.stream) if self.rule else slice_events

    @property
    def events(self) -> int:
        """Events trained so far, over all epochs."""
        return self.epochs * len(self.graph.stream) + self.position

    def train_until(self, events: int, on_step: Callable[[Batch], None] = lambda batch: None) -> None:
        """Run to the first step's end at or after a cumulative count of events. It never forces a cut."""
        with self.clock.running():
            while self.events < events:
                if self.position == 0:
                    self.begin_epoch()
                with self.clock.phase("schedule"):
                    start, end = self.position, self.next_end()
                rate = self.lr * ((end - start) / BASE_SIZE) ** LR_POWERS[self.strategy.lr_scale]
                batch = Batch(start, end, *self.step(start, end, rate))
                if self._observes:
                    self.clock.synchronise()  # it would wait for the step anyway, which is not its own work
                    with self.clock.phase("feedback"):
                        self.strategy.observe(batch)
                self.epochs, self.position = divmod(self.events + end - start, len(self.graph.stream))
                on_step(batch)

    def begin_epoch(self) -> None:
        self.network.forget()
        epoch_key = self.epoch_key()
        self.neighbour_key = draw(epoch_key, 1)
        negatives = self.negatives(draw(epoch_key, 0))
        self.nodes[2] = torch.from_numpy(negatives)
        with self.clock.phase("prepare"):
            self.strategy.begin_epoch(self.shown_epoch(negatives))

    def step(self, start: int, end: int, rate: float) -> tuple[Tensor, list[MemoryWrite]]:
        """One optimiser step: its loss and its memory writes, which come every `refresh` events, or else once."""
        span = self.strategy.refresh or end - start
        parts = [self.learn(first, min(first + span, end), end - start) for first in range(start, end, span)]
        with self.clock.phase("optimiser"):
            self.update(rate)
        return reduce(torch.add, (loss for loss, _ in parts)), [write for _, write in parts if write]

    def learn(self, first: int, last: int, step_events: int) -> tuple[Tensor, MemoryWrite | None]:
        """Add the gradients of events [first, last), all against the same memory; then write them to it."""
        events = torch.arange(first, last, device=self.graph.device)
        losses = []
        for part in events.split(self.slice_events):
            step = Pass(part, self.neighbour_key, self.cache, self.rule)
            losses.append(self._accumulate(step, share=len(part) / step_events))
        with self.clock.phase("memory"):
            whole = step if len(losses) == 1 else Pass(events, step.key)
            return reduce(torch.add, losses), self.network.remember(whole, self.strategy.wants_memory())

    def update(self, rate: float) -> None:
        self.optimiser.param_groups[0]["lr"] = rate
        self.optimiser.step()
        self.optimiser.zero_grad()

    def _accumulate(self, step: Pass, share: float) -> Tensor:
        """Add a slice's gradients, weighted by its share of the step's events, and return its share of the loss."""
        with self.clock.phase("embed"):
            nodes = self.nodes.index_select(1, step.events)
            logits = self.network(nodes[:1], nodes[1:], step)
            loss = self.graph.engine.link_loss(logits) * share
            extra = self.strategy.extra_loss(step.events, logits)
        with self.clock.phase("backward"):
            (loss if extra is None else loss + extra * share).backward()
        return loss.detach()

    # The plugin check holds each of these five still in turn.
    def next_end(self) -> int:
        return cut(self.strategy, self.position, len(self.graph.stream))

    def epoch_key(self) -> int:
        return draw(draw(0, self.seed), self.epochs)

    def negatives(self, key: int) -> np.ndarray:
        stream = self.graph.stream
        return (
            self.pool.draw(stream.dst, key)
            if self.pool
            else self.protocol.random_destinations(stream, 0, key)
        )

    def shown_events(self) -> EventStream:
        return self.graph.stream.read_only()

    def shown_epoch(self, negatives: np.ndarray) -> Epoch:
        return Epoch(self.epochs, negatives, partial(self.network.neighbours, key=self.neighbour_key))

    def warnings(self) -> list[str]:
        return []

    def metrics(self) -> dict[str, Any]:
        return {**self.strategy.metrics(), **(self.cache.metrics() if self.cache else {})}

    def save_state(self) -> dict[str, Any]:
        """Between epochs: a copy of all that the next one depends on."""
        assert self.position == 0
        on_gpu = self.graph.device.type == "cuda"
        state = {
            "epochs": self.epochs,
            "weights": self.network.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "generator": torch.cuda.get_rng_state(self.graph.device) if on_gpu else torch.get_rng_state(),
            "strategy": run_state.dump(self.strategy, self.context),
            "clock": (self.clock.phases, self.clock.off_clock),
            "audit": (self.cache.errors, self.cache.ages) if self.cache else None,
        }
        return copy.deepcopy(state)

    def load_state(self, state: dict[str, Any]) -> None:
        self.epochs = state["epochs"]
        self.network.load_state_dict(state["weights"])
        self.optimiser.load_state_dict(state["optimiser"])
        (torch.cuda if self.graph.device.type == "cuda" else torch).set_rng_state(state["generator"])
        run_state.restore(self.strategy, self.context, state["strategy"])
        self.clock.phases, self.clock.off_clock = state["clock"]
        if self.cache and (cache := self.strategy.embedding_cache()):
            self.cache.cache, (self.cache.errors, self.cache.ages) = cache, state["audit"]
